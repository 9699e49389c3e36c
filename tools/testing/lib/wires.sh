#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034 # variables are for the scripts that source this one
# For tests between the hosts near and far, each with an interface eth0 and a device of its name.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "${BASH_SOURCE[0]}")/hosts.sh"

modprobe veth || exit

# address_host HOST IPV4 IPV6 [INTERFACE]
address_host()
{
	ip -n "$1" -batch - <<-END
	link set lo up
	address add $2/24 dev ${4:-eth0}
	address add $3/64 dev ${4:-eth0} nodad
	link set ${4:-eth0} up
	END
}

# has_come_up HOST: Linux may take a second to notice the carrier, and adds this address only then.
has_come_up()
{
	[[ $(ip -n "$1" address show eth0) =~ state\ UP.*inet6\ fe80: ]]
}

# join_hosts [MTU]: by a veth pair. far is the first namespace, if $far_is_first is set.
join_hosts()
{
	ip netns add near
	if [[ ${far_is_first-} ]]; then
		ip netns attach far 1
	else
		ip netns add far
	fi
	on near sysctl -qw net.ipv6.conf.default.accept_dad=0
	on far sysctl -qw net.ipv6.conf.default.accept_dad=0
	ip -n near link add eth0 ${near_index:+index "$near_index"} mtu "${1:-1500}" type veth \
		peer eth0 mtu "${1:-1500}" netns far
	address_host near $NEAR $NEAR6
	address_host far $FAR $FAR6
	eventually has_come_up near
	eventually has_come_up far
}

# add_bridge HOST: eth0 loses its addresses, and becomes a port of br0.
add_bridge()
{
	ip -n "$1" -batch - <<-END
	address flush dev eth0 scope global
	link add br0 up type bridge
	link set eth0 master br0
	END
}

# add_device HOST KIND [INTERFACE]
add_device()
{
	on "$1" rnicpi dev add "$1" "$2" netdev "${3:-eth0}"
}

has_no_device()
{
	omits '' "(^|"$'\n'")$1: " && [[ ! -e /sys/class/infiniband/$1 ]]
}

part_hosts()
{
	[[ ! -e /run/netns/far ]] || ip -n far link delete eth0 2>/dev/null || true
	rnicpi dev del near 2>/dev/null || true
	rnicpi dev del far 2>/dev/null || true
	ip -all netns delete
	eventually has_no_device far
}

# fresh_hosts KIND [MTU]
fresh_hosts()
{
	part_hosts
	join_hosts "${2-}"
	add_device near "$1"
	add_device far "$1"
}

# link_local HOST
link_local()
{
	ip -n "$1" -j address show eth0 scope link | jq -r '.[0].addr_info[].local // empty'
}

# gid_index DEV ADDRESS: in Linux's table.
gid_index()
{
	local index

	index=$(ibv_devinfo -v -d "$1" | sed -nE "s/.*GID\[ *([0-9]+)\]:\s+(::ffff:)?$2,.*/\1/p")
	[[ $index ]] && echo "$index"
}

# pingpongs_with HOST ADDRESS TYPE GID_INDEX: from near, whose output is in $scratch/client.
# These programs give a hop limit of 1.
pingpongs_with()
{
	local command=("${way[@]}" "ibv_$3_pingpong" -n 10 -s 1000 -g "$4")

	helper_on "$1" server "${command[@]}" -d "$1"
	eventually has_socket "$1" tcp 18515 || return 2
	on near timeout 60 "${command[@]}" -d near "$2" 2>&1 | tee "$scratch/client" || return
	server_succeeds
}

# be_patient_with_perftest HOST: with -R, a client on siw may call a second time before its server
# listens again. With no reset for that, the call is repeated.
be_patient_with_perftest()
{
	on "$1" nft -f - <<-END
	table inet perftest {
		chain out {
			type filter hook output priority 0
			tcp sport 18515 tcp sequence 0 tcp flags & rst == rst drop
		}
	}
	END
}
