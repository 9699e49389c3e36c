#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For tests of iWARP connections whose messages are received long after they were sent.

# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/wires.sh"

# More messages than TCP has room for.
FLOOD=100000
declare -A receivers

sdp_listens()
{
	[[ $(on far rnicpi show) =~ LISTEN ]]
}

# connect_pair ENDING MESSAGES
connect_pair()
{
	helper "$1-$2" late_receiver $((7200 + ${#receivers[@]})) "$1" "$2"
	receivers[$1-$2]=$helper
	eventually grep -x connected "$scratch/$1-$2"
}

connect_every_pair()
{
	local ending

	for ending in stays disconnects destroys exits; do
		connect_pair $ending 3
		connect_pair $ending $FLOOD
	done
}

all_send()
{
	local name

	kill -USR1 "${receivers[@]}"
	for name in "${!receivers[@]}"; do
		eventually grep -x sent "$scratch/$name"
	done
}

all_receive()
{
	local name losses=0

	kill -USR1 "${receivers[@]}"
	for name in "${!receivers[@]}"; do
		wait "${receivers[$name]}" || losses=$((losses + 1))
		echo "$name: $(tail -n +3 "$scratch/$name")"
	done
	equal $losses 0
}
