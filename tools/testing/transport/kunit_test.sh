#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The KUnit suites. Their sources say which cases must have run.
# Stages: debug debug-core
# Needs: guest debug-kernel
. "$(dirname "$0")/../lib/tap.sh"

sources=tools/testing/modules/kunit
results=/sys/kernel/debug/kunit

# passed SUITE CASE
passed()
{
	cat "$results/$1/results"
	grep -qE "^ *ok [0-9]+ $2\$" "$results/$1/results"
}

check "the suites load" modprobe rnicpi_kunit
for source in "$sources"/*.c; do
	[[ $source != */main.c ]] || continue
	suite=rnicpi_$(basename "$source" .c)
	mapfile -t cases < <(sed -n 's/^\tKUNIT_CASE(\(.*\)),$/\1/p' "$source")
	((${#cases[@]})) || check "$suite has cases" false
	for name in "${cases[@]}"; do
		check "$suite: ${name//_/ }" passed "$suite" "$name"
	done
done
check "the suites unload" rmmod rnicpi_kunit
finish
