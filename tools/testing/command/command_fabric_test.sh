#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi link and rnicpi dev.
# Stages: slow
# Needs: guest

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "$0")/../lib/command.sh"

restore()
{
	rnicpi show sim1 || rnicpi dev attach hca1
	rnicpi link set sim0:1 drop-nth 0 duplicate-nth 0 reorder-nth 0
}

# strikes COUNTER TIMES SETTING...: on a WRITE of sixteen packets, which has far fewer ACKs.
strikes()
{
	local before

	trap clean_up EXIT
	before=$(counter sim0 "$1")
	rnicpi link set sim0:1 "${@:3}"
	rnicpi perf write_bw --size 64K -n 1
	equal $(($(counter sim0 "$1") - before)) "$2"
}

zero_cancels()
{
	rnicpi link set sim0 drop-nth 1 duplicate-nth 1
	strikes link_dropped 0 drop-nth 0
}

others_stay()
{
	rnicpi link set sim0 tx drop-nth 1
	strikes link_dropped 1 duplicate-nth 0
}

# The kernel's own words, not an errno's.
explained()
{
	refused 1 "$1" rnicpi "${@:2}"
	lacks 'the kernel refused' "$scratch/err"
}

explains_refusals()
{
	explained 'node' link set nosuch:1 drop-nth 1
	explained 'port' link set sim0:2 drop-nth 1
	explained 'device' dev detach nosuch
	explained 'adapter|node' dev attach nosuch
	explained 'already' dev attach hca0
}

needs_privilege()
{
	trap clean_up EXIT
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi link set sim0:1 drop-nth 1
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi dev detach sim1
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi dev attach hca1
}

detaches_and_attaches()
{
	trap clean_up EXIT
	rnicpi dev detach sim1
	rnicpi show --json | holds '.devices | map(.name) == ["sim0"]'
	equal "$(rnicpi dev attach hca1)" sim1
	rnicpi perf send_lat -n 10
}

detach_ends_perf()
{
	running "$1"
	rnicpi dev detach sim1
	exits 1 wait "$initiator"
	grep '^rnicpi perf: sim[01]: ' "$scratch/output"
}

# strace holds show early, midway and late in its queries of sim1, which goes at that moment.
show_skips_a_removed_device()
{
	local ioctls when

	strace -o "$scratch/trace" -e trace=ioctl rnicpi show --json >/dev/null
	# Up to the last counter: one query of sim1 follows that.
	ioctls=$(grep ^ioctl "$scratch/trace" | grep -n '0x1b, 0x46' | tail -n 1 | cut -d : -f 1)
	for when in $((ioctls / 2 + 3)) $((ioctls * 3 / 4)) "$ioctls"; do
		rm "$scratch/trace"
		in_background strace -D -o "$scratch/trace" -e trace=ioctl \
			-e inject=ioctl:signal=STOP:when="$when" rnicpi show --json
		eventually grep 'stopped by SIGSTOP' "$scratch/trace"
		rnicpi dev detach sim1
		kill -CONT "$initiator"
		wait "$initiator"
		holds '.devices | map(.name) == ["sim0"]' <"$scratch/output"
		rnicpi dev attach hca1
	done
}

check "drop-nth" strikes link_dropped 1 tx drop-nth 16
check "duplicate-nth" strikes link_duplicated 1 tx duplicate-nth 16
check "reorder-nth" strikes link_reordered 1 tx reorder-nth 3
check "rx counts only what arrives" strikes link_duplicated 0 rx duplicate-nth 16
check "rx strikes what arrives" strikes link_duplicated 1 rx duplicate-nth 1
check "with no direction, both are set" strikes link_duplicated 2 duplicate-nth 1
check "0 cancels a fault" zero_cancels
check "faults that are not named stay" others_stay
check "refusals are explained" explains_refusals
check "changes need CAP_NET_ADMIN" needs_privilege
check "a device can be detached and attached" detaches_and_attaches
check "a detach ends write_lat" detach_ends_perf write_lat
check "a detach ends read_bw" detach_ends_perf read_bw
check "show skips a device that goes meanwhile" show_skips_a_removed_device
finish
