#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# One table of calls, verdicts.c, by both ways and on rxe. verdict_differences has the exceptions.
# Stages: interop interop-quick
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

# agrees NAME DEV: it differs from the table in what is listed for NAME, and in nothing else.
agrees()
{
	timeout 100 "${way[@]}" "$RNICPI_BUILD/tests/verdicts" "$2" >"$scratch/seen" ||
		{ cat "$scratch/seen" && false; }
	awk -v name="$1" '/^[a-z]/ && name ~ $1 { print $2, $3 }' \
		tools/testing/stock/verdict_differences | sort >"$scratch/listed"
	sort "$scratch/seen" | diff "$scratch/listed" -
}

far_is_first=1
modprobe rdma_rxe && join_hosts && add_device near roce && rdma link add far type rxe netdev eth0 ||
	exit

check "rxe" agrees rxe far
check "InfiniBand through the bridge" agrees bridge-ib sim0
check "RoCE through the bridge" agrees bridge-roce near
way=(rnicpi bypass)
check "InfiniBand with the preload" agrees preload-ib sim0
check "RoCE with the preload" agrees preload-roce near
part_hosts
finish
