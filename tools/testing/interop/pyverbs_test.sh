#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdma-core's own Python suite. pyverbs_skips lists what it skips on our devices, and why.
# shellcheck source=tools/testing/interop/hosts.sh
. "$(dirname "$0")/hosts.sh"
# shellcheck source=tools/testing/interop/pyverbs.sh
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

unpack && add_hosts mode datagram || exit
check "with no preload" behaves bridge
way=(rnicpi bypass)
check "with the preload" behaves preload
way=(rnicpi sanitize --suppressions "$here/pyverbs_mistakes")
check "under rnicpi sanitize" behaves preload
way=()
check "the preload passes all that rxe passes, but for RoCE" passes_what_rxe_passes
echo 0 >/proc/sys/vm/nr_hugepages
delete_hosts
rmmod rnicpi_ipoib
finish
