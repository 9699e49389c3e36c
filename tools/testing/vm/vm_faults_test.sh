#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What takes long to show of tools/vm/run: mostly, ways in which a guest must fail.
# Stages: host-slow
# Needs: host

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

times_out()
{
	capture 124 vm --no-load --timeout 40 sleep 999
	grep 'timed out after 40 s' "$scratch/err"
	grep 'NMI backtrace for cpu' "$scratch/err"
}

stops_early()
{
	capture 125 vm --no-load sh -c 'echo o >/proc/sysrq-trigger; sleep 999'
	grep 'stopped before the command ended' "$scratch/err"
}

real_int3()
{
	provoke int3
	grep 'reported a fault.*int3' "$scratch/err"
	lacks 'starting again' "$scratch/err"
}

# is_caught KERNEL FAULT REPORT
is_caught()
{
	kernel=$1
	provoke "$2"
	grep "$3" "$scratch/err"
}

# From another project, with a checkout that it may only read, and a cache of its own.
serves_an_ordinary_user()
{
	local user=()

	mkdir -p "$scratch"/{project,cache,rnicpi}
	git -C "$top" ls-files -z | tar -C "$top" --null -T - -c | tar -C "$scratch/rnicpi" -x
	chmod -R a+rX,a-w "$scratch/rnicpi"
	trap 'chmod -R u+w "$scratch"' EXIT
	if ((!EUID)); then
		user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
		chown 65534 "$scratch"/{,project,cache}
	fi
	cd "$scratch/project" || return
	echo 'touch ~/written && rnicpi-hello' >check
	HOME=$scratch XDG_CACHE_HOME=$scratch/cache capture 0 "${user[@]}" ../rnicpi/tools/vm/run sh check
	grep 'Hello over RDMA' "$scratch/out"
}

check "a time-out fails the run, with backtraces" times_out
check "a guest that powers off fails the run" stops_early
check "an int3 in a module is not retried" real_int3
check "a leak fails the run" is_caught debug leak 'unreferenced object'
check "a use after free fails the run" is_caught debug use-after-free 'KASAN: slab-use-after-free'
check "a data race fails the run" is_caught kcsan race 'KCSAN: data-race in count_for_a_while'
check "an ordinary user runs it from another project" serves_an_ordinary_user
finish
