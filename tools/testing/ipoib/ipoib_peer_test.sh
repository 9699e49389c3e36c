#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Our IPoIB and our CM on near, against Linux's on far.
# Stages: interop bridge debug-ipoib
# Needs: guest stock
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../lib/hosts.sh"

keep_fabric

come_up()
{
	load_shape star 2
	rnicpi host add near sim0 $NEAR/24 $NEAR6/64
	add_linux_host
}

# set_modes OURS THEIRS
set_modes()
{
	local -A mtus=([datagram]=2044 [connected]=65520)

	on near rnicpi ipoib set ib0 mode "$1"
	ip -n far link set ib0 type ipoib mode "$2"
	ip -n far link set ib0 mtu "${mtus[$2]}"
	ip -n near neighbour flush dev ib0
	ip -n far neighbour flush dev ib0
	eventually pings near $FAR
	eventually pings far $NEAR
}

carries_all()
{
	local size

	set_modes "$1" "$1"
	for size in 0 2016 2017 60000; do
		pings near $FAR -s $size
	done
	pings far $NEAR -s 60000
	eventually pings near $FAR6 -s 60000
	pings far $NEAR6 -s 60000
	sends_by_tcp near far $FAR
	sends_by_tcp far near $NEAR6
	multicasts near far 239.1.2.3
	multicasts far near 239.1.2.4
	multicasts near far ff15::3
	multicasts far near ff15::4
	if [[ $1 == connected ]]; then
		pings near $FAR -M 'do' -s 65492
		pings far $NEAR -M 'do' -s 65492
		(($(statistic near connections_made) && $(statistic near connections_accepted)))
	fi
}

# Linux loses the first packet that is too large for a datagram, as we do.
modes_may_differ()
{
	set_modes "$@"
	eventually pings near $FAR -s 60000
	eventually pings far $NEAR -s 60000
	sends_by_tcp near far $FAR
}

we_call_rdma_server()
{
	helper server ip netns exec far rdma_server
	eventually linux_listens
	on near rnicpi-hello connect $FAR | grep 'sim0 received'
	server_succeeds
	grep 'end 0' "$scratch/server"
	fails_with 1 'nothing listens' on near rnicpi-hello connect $FAR
}

rdma_client_calls_us()
{
	helper_on near hello rnicpi-hello listen
	eventually we_listen near
	timeout 60 ip netns exec far rdma_client -s "$1" | grep 'end 0'
	wait "$helper"
	grep 'sim0 received' "$scratch/hello"
}

linux_takes_no_child()
{
	fails_with 2 'Invalid argument' ip -n near link add link ib0 name child type ipoib pkey 0x8001
	fails_with 2 'Operation not supported' ip -n near link set ib0 type ipoib mode datagram
	pings near $FAR
}

go_down()
{
	rnicpi host del near
	rmmod ib_ipoib
	ip netns delete far
}

check "both come up" come_up
check "datagram mode: ping, IPv6, multicast and TCP" carries_all datagram
check "connected mode: ping, IPv6, multicast and TCP" carries_all connected
check "our CM calls rdma_server" we_call_rdma_server
check "rdma_client calls our CM" rdma_client_calls_us $NEAR
check "rdma_client calls our CM by IPv6" rdma_client_calls_us $NEAR6
check "ours connected, and Linux's datagram" modes_may_differ connected datagram
check "ours datagram, and Linux's connected" modes_may_differ datagram connected
check "'ip link add type ipoib' on our interface fails cleanly" linux_takes_no_child
check "both go" go_down
rmmod rnicpi_ipoib
finish
