#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdma-core's own Python suite. pyverbs_skips lists what it skips on our devices, and why.
# Stages: interop
# Needs: guest stock
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../lib/hosts.sh"
# shellcheck source=tools/testing/stock/pyverbs.sh
. "$(dirname "$0")/pyverbs.sh"

# behaves NAME: nothing fails, and only what is listed is skipped.
behaves()
{
	carries 100000 run_suite "$1" --hosts --dev sim0
	equal "$(named "$1" fail)" ''
	awk -v way="$1" '$1 == "both" || $1 == way { print $2 }' $here/pyverbs_skips |
		sort | diff - <(named "$1" skip | sort)
}

passes_what_rxe_passes()
{
	trap remove_rxe EXIT
	add_rxe
	run_suite rxe --dev rxe0 --gid 1
	(($(named rxe pass | wc -l) > 80))
	named rxe pass | grep -v roce | lacks -vxFf <(named preload pass)
}

# The suite reads each message after it has posted that buffer again, and so finds poison. With
# those two lines swapped it passes. Two of its tests change a region under a receive on purpose,
# send into that, and never poll the receiver.
has_only_real_mistakes()
{
	sed -i '/post_recv(/ { N; s/\(.*\)\n\(.*msg_received = .*\)/\2\n\1/; P; D }' \
		"$work"/tests/{,rdmacm_}utils.py
	way=(rnicpi sanitize --json "$scratch/json")
	exits 3 run_suite sanitized --hosts --dev sim0
	diff "$work/preload" "$work/sanitized"
	holds '[.findings[] | select(.severity == "error") | .kind] | unique ==
		["deregistered", "unpolled-failure"]' <"$scratch/json"
}

unpack && add_hosts mode datagram || exit
check "with no preload" behaves bridge
way=(rnicpi bypass)
check "with the preload" behaves preload
way=()
check "the preload passes all that rxe passes, but for RoCE" passes_what_rxe_passes
check "rnicpi sanitize finds only its real mistakes" has_only_real_mistakes
echo 0 >/proc/sys/vm/nr_hugepages
delete_hosts
rmmod rnicpi_ipoib
finish
