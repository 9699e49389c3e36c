#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Our connection manager and Linux's on the same ports, and as each other's peer.
# Stages: interop
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

keep_fabric

# cases WIRE CASE...
cases()
{
	local name

	for name in "${@:2}"; do
		check "$1: ${name//_/ }" case_passes two_cms "$name"
	done
}

on_infiniband()
{
	load_shape star 2
	add_hosts mode datagram
	ip -n far address add 192.0.2.3/24 dev ib0
	eventually pings near $FAR
}

# on_ethernet KIND
on_ethernet()
{
	fresh_hosts "$1"
	ip -n far address add 192.0.2.3/24 dev eth0
	# Linux sits out its whole time-out if the neighbour answers before it has begun to wait.
	eventually pings near $FAR
	[[ $1 != roce ]] || eventually gid_index far 192.0.2.3
}

rping_is_refused()
{
	fails_with 255 'rdma_bind_addr: Address already in use' \
		on far timeout 20 rping -s -a $FAR -p 7471
}

# The listener cannot let go of its port while it is stopped.
outlasts_the_bridge_and_the_device()
{
	rmmod rnicpi_bridge
	helper_on far hello rnicpi-hello listen $FAR
	eventually we_listen far
	kill -STOP "$helper"
	modprobe rnicpi_bridge
	rping_is_refused
	timeout 60 rmmod rnicpi_bridge
	modprobe rnicpi_bridge
	rping_is_refused
	timeout 60 rnicpi dev detach sim1
}

with_short_lifetimes()
{
	load_shape star 2
	echo 'subnet_timeout 12' >"$scratch/opensm.conf"
	manage -F "$scratch/opensm.conf"
	add_hosts mode datagram
	eventually pings near $FAR
	case_passes two_cms ack_time_outs_are_those_of_linux
}

check "two hosts on InfiniBand" on_infiniband
cases InfiniBand a_port_has_one_owner a_port_on_a_gid_has_one_owner our_ports_outlast_each_other \
	a_picked_port_is_free_in_both a_low_port_that_a_namespace_allows_is_kept \
	we_wait_for_a_slow_server their_client_outlasts_our_full_backlog \
	their_reply_sets_our_read_depths
check "a listener keeps its port as the bridge comes and goes" outlasts_the_bridge_and_the_device
check "the hosts go" delete_hosts
check "under OpenSM, ACK time-outs are those of Linux" with_short_lifetimes
delete_hosts
rmmod rnicpi_ipoib

check "two hosts on RoCE" on_ethernet roce
cases RoCE a_port_has_one_owner their_reply_sets_our_read_depths

check "two hosts on iWARP" on_ethernet iwarp
cases iWARP a_port_has_one_owner
both_ways "iWARP: a QP connects after setuid" case_passes two_cms a_qp_connects_after_setuid
both_ways "iWARP: another process of the user cannot take a QP" \
	case_passes two_cms another_process_of_the_user_cannot_take_a_qp
check "the hosts part" part_hosts
finish
