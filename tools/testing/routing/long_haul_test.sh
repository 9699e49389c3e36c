#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Long-haul links within one machine: between two of its routers, and to a hostile peer.
# Stages: routed debug-routed
# Needs: guest stock
# shellcheck source=tools/testing/routing/lib.sh
. "$(dirname "$0")/lib.sh"

has_route()
{
	rnicpi route show "$1" | grep -E "$2"
}

# join HOST: the two routers, by that address.
join()
{
	{ cable=prefix=fec0:0:0:1:: topology h1:a r1:a,- &&
		cable=prefix=fec0:0:0:2:: topology h2:b r2:b,-; } | rnicpi fabric load -
	rnicpi route long-haul r1:2 local "$1:7001" peer "$1:7002"
	rnicpi route long-haul r2:2 local "$1:7002" peer "$1:7001"
	eventually has_route r1 'fec0:0:0:2:: +learned +port 2'
	eventually has_route r2 'fec0:0:0:1:: +learned +port 2'
}

carries_connections()
{
	join "$1"
	eventually traffic by-cm sim0 sim1 count=1 timeout=18
	counts r2:2 rcv_bytes traffic by-cm sim0 sim1 count=40 size=131072 timeout=18
	rnicpi route | grep -F "from $1:7001 to $1:7002"
	exits 1 rnicpi trace --json h1 h2 | holds '.end == "r1" and (.reason | test("long-haul"))'
}

carries_multicast()
{
	join 127.0.0.1
	add_hosts mode datagram
	eventually pings near $FAR
	multicasts near far 239.1.2.3
	delete_hosts
}

ends_under_traffic()
{
	join 127.0.0.1
	helper stream traffic by-hand sim0 sim1 count=100000000 size=131072 timeout=15
	eventually counts r2:2 rcv_bytes true
	"$@"
	exits 1 wait "$helper"
	grep RETRY_EXC "$scratch/stream"
	rnicpi route show r1 | lacks learned
}

refuses_bad_input()
{
	join 127.0.0.1
	refused 1 'has a long-haul link already' rnicpi route long-haul r1:2 local :1 peer 127.0.0.1:2
	rnicpi route long-haul r1:2 off
	refused 1 'no cable' rnicpi route long-haul r1:1 local :1 peer 127.0.0.1:2
	refused 1 'port is taken' rnicpi route long-haul r1:2 local :7002 peer 127.0.0.1:2
	refused 1 "not this machine's" rnicpi route long-haul r1:2 local $NEAR:1 peer 127.0.0.1:2
	refused 1 'one host' rnicpi route long-haul r1:2 local :1 peer 224.0.0.1:2
	refused 2 HOST:PORT rnicpi route long-haul r1:2 local :1 peer ::1
	refused 2 'UDP port' rnicpi route long-haul r1:2 local :0 peer 127.0.0.1:2
}

withstands_a_hostile_peer()
{
	cable=prefix=fec0:0:0:1:: build_fabric h1:a h2:a r1:a,-
	rnicpi route long-haul r1:2 local 127.0.0.1:7001 peer 127.0.0.1:7002
	/usr/bin/python3 -B "$(dirname "$0")/hostile_long_haul.py" "${WIRE_ROUNDS:-2000}" \
		"${WIRE_SEED:-1}"
	traffic by-cm sim0 sim1
}

check "connections cross it by IPv4" carries_connections 127.0.0.1
check "and by IPv6" carries_connections '[::1]'
check "IPoIB crosses it" carries_multicast
check "it can be ended under traffic" ends_under_traffic rnicpi route long-haul r1:2 off
check "bad input is refused" refuses_bad_input
check "it withstands a hostile peer" withstands_a_hostile_peer
rmmod rnicpi_ipoib
finish
