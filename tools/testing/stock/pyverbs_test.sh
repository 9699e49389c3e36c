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

unpack '' && add_hosts mode datagram || exit
check "with no preload" behaves bridge
way=(rnicpi bypass)
check "with the preload" behaves preload
way=()
check "the suite runs on rxe" runs_on_rxe
check "all that passes there passes with no preload, but for RoCE" passed_all_of_rxes bridge roce
check "and with the preload" passed_all_of_rxes preload roce
check "rnicpi sanitize finds only its real mistakes" has_only_real_mistakes
echo 0 >/proc/sys/vm/nr_hugepages
delete_hosts
rmmod rnicpi_ipoib
finish
