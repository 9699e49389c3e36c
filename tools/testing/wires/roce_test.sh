#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What RoCE takes from the network: its routes, its flows and its speeds.
# Stages: wires
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

BEYOND=198.51.100.2 BEYOND6=2001:db8:1::2

# near, and the host beyond, with far as their router.
route_through_far()
{
	part_hosts
	join_hosts
	ip netns add beyond
	on beyond sysctl -qw net.ipv6.conf.default.accept_dad=0
	ip -n far link add eth1 type veth peer eth0 netns beyond
	address_host far 198.51.100.1 2001:db8:1::1 eth1
	address_host beyond $BEYOND $BEYOND6
	on far sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	ip -n near -batch - <<<"route add default via $FAR"$'\n'"route add ::/0 via $FAR6"
	ip -n beyond -batch - <<<$'route add default via 198.51.100.1\nroute add ::/0 via 2001:db8:1::1'
	eventually carrier_is 1 beyond eth0
	add_device near roce
	add_device beyond roce
}

has_captured()
{
	(($(grep -c '\.4791: UDP' "$scratch/packets") >= 40))
}

# Linux's formula gives both ends of a connection the same port.
sends_from_the_port_that_rxe_does()
{
	part_hosts
	far_is_first=1 join_hosts
	add_device near roce
	modprobe rdma_rxe
	rdma link add far type rxe netdev eth0
	helper_on near packets tcpdump -nl --immediate-mode -s 100 -i eth0 udp port 4791
	eventually grep -q listening "$scratch/packets"
	moves near 20000 pingpongs_with far $FAR rc "$ipv4"
	eventually has_captured
	sed -nE 's/.* IP ([0-9.]+)\.([0-9]+) > .*/\1 \2/p' "$scratch/packets" | sort -u >"$scratch/flows"
	port=$(awk '{ print $2; exit }' "$scratch/flows")
	equal "$(<"$scratch/flows")" "$NEAR $port"$'\n'"$FAR $port"
}

# has_speed MBPS RATE: as sysfs words it. A tap has whatever speed it is given.
has_speed()
{
	local lanes='active_width:\s+([0-9]+X).*active_speed:\s+([0-9.]+)' bridge

	on near ethtool -s tap0 speed "$1" duplex full autoneg off
	add_device near roce tap0
	equal "$(</sys/class/infiniband/near/ports/1/rate)" "$2"
	rnicpi show --json near | holds ".devices[0].ports[0].rate_mbps == $1"
	[[ $(ibv_devinfo -v -d near) =~ $lanes ]]
	bridge=${BASH_REMATCH[0]}
	[[ $(rnicpi bypass ibv_devinfo -v -d near) =~ $lanes ]]
	equal "${BASH_REMATCH[0]}" "$bridge"
	rnicpi dev del near
}

tap_is_up()
{
	[[ $(ip -n near link show) == *tap0*LOWER_UP* ]]
}

has_the_speeds_that_linux_gives()
{
	part_hosts
	ip netns add near
	modprobe tun
	helper_on near tap socat -u TUN,tun-name=tap0,tun-type=tap,iff-up /dev/null
	eventually tap_is_up
	has_speed 40000 '40 Gb/sec (4X FDR10)'
	has_speed 10000 '10 Gb/sec (1X FDR10)'
	has_speed 50000 '50 Gb/sec (2X EDR)'
	has_speed 400000 '400 Gb/sec (4X NDR)'
}

# Every host has the same kinds of address, so Linux numbers them alike.
route_through_far && ipv4=$(gid_index near $NEAR) && ipv6=$(gid_index near $NEAR6) || exit
both_ways "RC crosses an IPv4 router" moves near 20000 pingpongs_with beyond $BEYOND rc "$ipv4"
both_ways "UD crosses an IPv6 router" moves near 20000 pingpongs_with beyond $BEYOND ud "$ipv6"
check "the UDP source port is Linux's" sends_from_the_port_that_rxe_does
check "a port has the speed and width that Linux gives its interface" has_the_speeds_that_linux_gives
part_hosts
rmmod rdma_rxe
finish
