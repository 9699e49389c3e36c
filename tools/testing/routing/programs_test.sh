#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Stock programs across a router, under the built-in managers and under OpenSM.
# Stages: routed
# Needs: guest stock
# shellcheck source=tools/testing/routing/lib.sh
. "$(dirname "$0")/lib.sh"

# crosses BYTES COMMAND...
crosses()
{
	local before

	before=$(port_fact r1:2 counters.xmit_bytes)
	"${@:2}"
	(($(port_fact r1:2 counters.xmit_bytes) - before >= $1))
}

perftests()
{
	crosses 500000 server_and_client ib_write_bw -F -x 0 -n 10 -s 65536
	crosses 1000 server_and_client ib_read_lat -F -x 0 -n 20
	crosses 1000 server_and_client ib_send_lat -F -x 0 -n 20 -c UD
}

sent_by_ip()
{
	ip -n near -s -j link show ib0 | jq -e '.[0].stats64.tx.bytes'
}

carries_sdp()
{
	local before

	before=$(sent_by_ip)
	head -c 3M "$RNICPI_KERNEL_IMAGE" >"$scratch/sent"
	helper_on far server rnicpi sdp socat -u -b 262144 TCP-LISTEN:5001,reuseaddr \
		"CREATE:$scratch/arrived"
	eventually we_listen far
	ALWAYS_USE_SDP=1 on near timeout 120 rnicpi sdp socat -u -b 262144 "$scratch/sent" TCP:$FAR:5001
	server_succeeds
	cmp "$scratch/sent" "$scratch/arrived"
	(($(sent_by_ip) < before + (1 << 20)))
}

# manage_subnet DEV PREFIX
manage_subnet()
{
	echo '* *' >"$scratch/$1.routes"
	printf 'subnet_prefix %s\nprefix_routes_file %s\n' "$2" "$scratch/$1.routes" >"$scratch/$1.conf"
	start_opensm "$1" "$1" -F "$scratch/$1.conf"
	logs "$1" 'SUBNET UP'
}

has_prefix()
{
	rnicpi route | grep -E "$1 +attached"
}

works_under_opensm()
{
	build_fabric h1:a h2:b h3:a r1:a,b
	manage_subnet sim0 0xfec00000000000aa
	manage_subnet sim1 0xfec00000000000bb
	has_prefix fec0:0:0:aa::
	has_prefix fec0:0:0:bb::
	saquery -C sim0 --sgid-to-dgid "$(port_fact h1:1 gid)-$(port_fact h2:1 gid)" | tee "$scratch/path"
	grep "dlid\.*$(port_fact r1:1 lid)$" "$scratch/path"
	crosses 1000000 traffic by-cm sim0 sim1
	crosses 40000 server_and_client ibv_rc_pingpong -g 0 -n 10
}

names_a_repeated_prefix()
{
	build_fabric h1:a h2:b h3:c r1:a,b,c
	manage_subnet sim2 0xfec0000000000002
	rnicpi route | grep 'fec0:0:0:2:: *repeated.*same prefix'
	counts r1:2 route_drops is_dropped 'r1 has two subnets with one prefix'
}

modprobe rnicpi_sdp
build_fabric h1:a h2:b h3:a r1:a,b || exit
both_ways "ibv_rc_pingpong, by GID" crosses 40000 server_and_client ibv_rc_pingpong -g 0 -n 10
both_ways "perftest" perftests
check "hosts come up" add_hosts mode connected
both_ways "rping" crosses 100000 rpings $FAR
check "TCP over connected IPoIB" crosses $TCP_BYTES sends_by_tcp near far $FAR
check "SDP" crosses $((3 << 20)) carries_sdp
delete_hosts
check "each subnet has an OpenSM" works_under_opensm
check "a prefix that OpenSM repeats is named" names_a_repeated_prefix
unload rnicpi_sdp rnicpi_ipoib
finish
