#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# OpenSM's routing engines on a fat tree of 650 adapters.
# Stages: interop interop-quick
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

keep_fabric

# The port that OpenSM's own dump of its tables gives for sim1 at a switch.
planned_port()
{
	awk -v name="('$1'):" -v lid="$(printf 0x%04x "$(lid sim1)")" '
		/^Unicast/ { here = $NF == name }
		here && $1 == lid { print $2 + 0 }' "$scratch/opensm.d/opensm-lfts.dump"
}

# routes ENGINE
routes()
{
	local node port

	load_shape fat-tree 650
	rnicpi fabric dump | awk -F'[=(]' '/^switchguid/ { guid = $2 } /^Switch.*"core/ { print guid }' \
		>"$scratch/roots"
	manage -R "$1,no_fallback" -a "$scratch/roots" -D 0x43 --reassign_lids
	grep "$1 tables configured on all switches" "$scratch/opensm.log"
	# That is written after the unicast tables' dump.
	eventually test -e "$scratch/opensm.d/opensm.mcfdbs"

	rnicpi perf write_bw --size 1M -n 4
	rnicpi trace --json sim0 sim1 | jq -r '.hops[1:][] | "\(.node) \(.port)"' >"$scratch/hops"
	equal "$(wc -l <"$scratch/hops")" 5
	while read -r node port; do
		equal "$(planned_port "$node")" "$port"
		rnicpi fabric show --json "$node" |
			holds ".ports[] | select(.port == $port).counters.xmit_bytes > 4194304"
	done <"$scratch/hops"
}

for engine in minhop updn ftree; do
	check "data follows the tables of $engine" routes $engine
done
finish
