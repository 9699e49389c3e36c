#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Mock peers send what no adapter would. WIRE_ROUNDS and WIRE_SEED set the fuzzing.
# Stages: wires wires-core debug-wires kcsan-wires
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

withstands()
{
	part_hosts
	join_hosts
	add_device far "$1"
	pings near $FAR
	# It ends with most connections that go wrong.
	helper_on far stock sh -c "while :; do rping -s -P -a $FAR; done"
	eventually linux_listens
	"hostile_$1" "${WIRE_ROUNDS:-500}" "${WIRE_SEED:-1}"
}

counts_bad_pkeys()
{
	local counted

	counted=$(printf %#x "$(hw_counter far bad_pkey_drops)")
	[[ $("${way[@]}" ibv_devinfo -v -d far) =~ bad_pkey_cntr:[[:space:]]+$counted$'\n' ]]
}

check "RoCE withstands a hostile peer" withstands roce
both_ways "libibverbs sees the bad P_Keys counted" counts_bad_pkeys
check "iWARP withstands a hostile peer" withstands iwarp
part_hosts
finish
