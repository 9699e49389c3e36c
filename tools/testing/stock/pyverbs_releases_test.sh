#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The Python suites of later rdma-cores, each with its own libraries, and with no preload.
# Stages: releases
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"
# shellcheck source=tools/testing/stock/pyverbs.sh
. "$(dirname "$0")/pyverbs.sh"

passes_on_infiniband()
{
	trap 'delete_hosts; rmmod rnicpi_ipoib' EXIT
	add_hosts mode datagram
	carries 100000 run_suite ours --hosts --dev sim0
	passed_all_of_rxes ours roce
	equal "$(named ours fail)" ''
}

say_totals()
{
	echo "# $(named "$1" pass | wc -l) passed, $(named "$1" skip | wc -l) skipped"
}

for release in ${PYVERBS_ROOTS:?}; do
	unpack "$release" || exit
	check "${release##*-}: the suite runs on rxe" runs_on_rxe
	say_totals rxe
	check "${release##*-}: all that passes there passes on RoCE" passes_on_roce
	say_totals ours
	part_hosts
	check "${release##*-}: and on InfiniBand, but for the tests of RoCE" passes_on_infiniband
	say_totals ours
done
echo 0 >/proc/sys/vm/nr_hugepages
finish
