#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A short run of the fuzzer, and the programs that once found a bug.
# Stages: debug debug-core
# Needs: guest debug-kernel
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
shopt -s nullglob

short_run()
{
	local summary='40 programs, corpus [1-9][0-9]+, .* completions [1-9][0-9]+ good'

	summary+='.* [1-9][0-9]* ends connected'
	rnicpi-fuzz --programs 40 --seed 1 | tee "$scratch/output"
	grep -E "$summary" "$scratch/output"
}

printed_programs_replay()
{
	rnicpi-fuzz --programs 2 --journal | sed -n 's/^running //p' >"$scratch/invented"
	equal "$(wc -l <"$scratch/invented")" 2
	rnicpi-fuzz --journal "$scratch/invented" | sed -n 's/^running //p' >"$scratch/replayed"
	cmp "$scratch/invented" "$scratch/replayed"
}

check "a short run moves data and finds nothing" short_run
check "a printed program reads back the same" printed_programs_replay
for find in tools/testing/fuzz/finds/*; do
	check "${find##*/} stays fixed" rnicpi-fuzz --repeat 10 "$find"
done
finish
