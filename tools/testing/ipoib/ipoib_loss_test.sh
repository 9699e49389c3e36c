#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Our IPoIB delivers what it has taken, to its own kind and to Linux's.
# Stages: interop bridge debug-ipoib
# Needs: guest stock
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../lib/hosts.sh"

keep_fabric

# cases SETTING CASE...
cases()
{
	local name

	for name in "${@:2}"; do
		check "$1: ${name//_/ }" case_passes datagrams "$name"
	done
}

restore()
{
	rnicpi link set sim0 delay 0
}

# delayed TIME CASE: near has forgotten its paths, groups and connections, but not its neighbour.
delayed()
{
	local address

	trap end_helpers EXIT
	ip -n near link set ib0 down
	ip -n near link set ib0 up
	eventually carrier_is 1 near
	address=$(ip -n far -j link show ib0 | jq -r '.[0].address')
	ip -n near neighbour replace $FAR dev ib0 lladdr "$address"
	rnicpi link set sim0 delay "$1"
	case_passes datagrams "$2"
}

with_our_own()
{
	load_shape star 2
	add_hosts mode datagram
}

# A datagram QP fills only where a link can hold it back.
on_a_slow_link()
{
	delete_hosts
	load_shape star 2
	add_hosts mode datagram
	pings near $FAR
	rnicpi fabric set timing on time-scale 20000
	case_passes datagrams a_long_burst_arrives
}

with_linux()
{
	delete_hosts
	load_shape star 2
	rnicpi host add near sim0 $NEAR/24
	add_linux_host
}

both_connect()
{
	on near rnicpi ipoib set ib0 mode connected
	ip -n far link set ib0 type ipoib mode connected
	ip -n far link set ib0 mtu 65520
}

under_opensm()
{
	manage
	eventually pings near $FAR
	case_passes datagrams a_receiver_that_restarts_misses_nothing
	case_passes datagrams a_receiver_that_starts_late_misses_nothing
}

go_down()
{
	rnicpi host del near
	rmmod ib_ipoib
	ip netns delete far
}

check "two of our own" with_our_own
cases "our own" a_receiver_that_restarts_misses_nothing a_receiver_that_starts_late_misses_nothing \
	a_sender_reaches_any_number_of_groups
check "a burst waits for room in the datagram QP" on_a_slow_link

check "ours and Linux's" with_linux
cases "to Linux" a_broadcast_needs_no_p_key a_receiver_that_restarts_misses_nothing
check "a burst waits for a path" delayed 100ms a_short_burst_arrives
check "a burst waits for a join" delayed 100ms a_burst_to_a_new_group_arrives
check "both take connections" both_connect
check "a burst waits for a connection, and for room in it" delayed 100ms a_long_burst_arrives
check "a sender is told when the queue is full" delayed 400ms a_sender_is_told_when_the_queue_is_full
check "under OpenSM, a receiver that starts or restarts misses nothing" under_opensm
check "both go" go_down
rmmod rnicpi_ipoib
finish
