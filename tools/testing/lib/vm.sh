# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For tests that run on the host and start guests of their own.

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
kernel=${KERNEL:-6.12}
# These tests run what they build on the host too.
[[ $kernel != arm64 ]] || kernel=6.12
scratch=
unset MAKEFLAGS MAKELEVEL

# shellcheck source=tools/testing/lib/tap.sh
. "$top/tools/testing/lib/tap.sh"

vm()
{
	"$top/tools/vm/run" --kernel "$kernel" --timeout 300 "$@"
}

# capture STATUS COMMAND...: leaves its output in $scratch/out and $scratch/err.
capture()
{
	exits "$@" >"$scratch/out" 2>"$scratch/err" && return
	cat "$scratch/out" "$scratch/err"
	return 1
}

# provoke FAULT: the guest must fail, though its command succeeds.
provoke()
{
	local kdir

	kdir=$("$top/tools/vm/prepare" kernel "$kernel")
	cp "$top"/tools/testing/vm/faulty/* "$scratch"
	make -s -C "$kdir" M="$scratch" CONFIG_DEBUG_INFO_BTF_MODULES= modules
	capture 125 vm --no-load insmod "$scratch/faulty.ko" fault="$1"
}
