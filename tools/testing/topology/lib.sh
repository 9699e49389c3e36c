# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For the tests of what rnicpi does with topologies without a kernel.

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/vm.sh"

samples=$top/tools/testing/topology
PATH=$top/build/guest/bin:$PATH

# build TARGET: where tools/vm/run builds, so that neither repeats the other's work.
build()
{
	mkdir -p "$top/build/guest"
	flock "$top/build/guest/lock" make -s -C "$top" B=build/guest KDIR=none STRICT=1 "$1"
}

# gives REGEX...: each matches a line of the output.
gives()
{
	local regex

	for regex; do
		grep -P "$regex" "$scratch/out" || { cat "$scratch/out" && false; }
	done
}

build user >&2 || exit
cd "$samples" || exit
