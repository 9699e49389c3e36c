#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Devices on interfaces: adding them, following the interface, and losing it under traffic.
# Stages: wires debug-wires kcsan-wires
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

# port_holds DEV JQ_CONDITION
port_holds()
{
	rnicpi show --json "$1" | holds ".devices[0].ports[0] | $2"
}

# tells_the_truth KIND NODE_TYPE PROTOCOL LINUX_TYPE
tells_the_truth()
{
	fresh_hosts "$1"
	rnicpi show --json near | holds ".devices[0].node_type == \"$2\""
	port_holds near ".link_layer == \"ethernet\" and .protocol == \"$3\" and .netdev == \"eth0\""
	shows near 'interface +eth0.*capabilities +rc .*ip'
	[[ $(ibv_devinfo -d near) =~ transport:.*$4.*PORT_ACTIVE.*Ethernet ]]
	[[ $(rnicpi bypass ibv_devinfo -d near) =~ transport:.*$4.*PORT_ACTIVE.*Ethernet ]]
}

follows_its_interface()
{
	port_holds near '.active_mtu == 1024'
	ip -n near link set eth0 mtu 4200
	port_holds near '.active_mtu == 4096'
	ip -n near address add 198.51.100.7/24 dev eth0
	ip -n near address add 2001:db8:1::7/64 dev eth0
	shows near '::ffff:198.51.100.7.*2001:db8:1::7'
	ip -n near address delete 198.51.100.7/24 dev eth0
	ip -n near address delete 2001:db8:1::7/64 dev eth0
	omits near '198.51.100.7|2001:db8:1::7'
	ip -n near address add 198.51.100.8/24 dev eth0
	shows near '\[5\] ::ffff:198.51.100.8'
	ip -n far link set eth0 down
	eventually port_holds near '.state == "DOWN" and .phys_state == "POLLING"'
	port_holds far '.state == "DOWN" and .phys_state == "DISABLED"'
	ip -n far link set eth0 up
	eventually port_holds near '.state == "ACTIVE"'
}

index_0_works()
{
	fresh_hosts roce
	moves near 20000 pingpongs_with far $FAR rc 0
}

keeps_to_its_interface()
{
	fresh_hosts roce
	ip -n near link add other up type dummy
	ip -n near route add $FAR6 dev other
	moves near 20000 pingpongs_with far $FAR rc "$(gid_index near $NEAR6)"
}

# index_0_fails_promptly [OTHER_ADDRESS]: Linux makes that entry from the MAC address, whether
# or not the interface has it.
index_0_fails_promptly()
{
	fresh_hosts roce
	ip -n far address flush dev eth0 scope link
	[[ -z ${1-} ]] || ip -n far address add "$1" dev eth0
	dmesg --clear
	exits 1 pingpongs_with far $FAR rc 0
	{ cat "$scratch/server" && dmesg; } | grep 'GID 0 of far is fe80::.*not an address of eth0'
}

has_received()
{
	(($(hw_counter far rx_bytes) > $1))
}

has_ended()
{
	! kill -0 "$1" 2>/dev/null
}

# A debug kernel on a busy machine can take longer over a burst than the default ACK time-out allows.
streams()
{
	local command=("${way[@]}" ib_write_bw -F -n 10000000 -t 8 --qp-timeout=17 "${@:2}")
	local far=-R near=-R

	fresh_hosts "$1"
	[[ $1 == iwarp ]] || far=-x$(gid_index far $FAR) near=-x$(gid_index near $NEAR)
	helper_on far server "${command[@]}" -d far "$far"
	eventually has_socket far tcp 18515
	helper_on near client "${command[@]}" -d near "$near" $FAR
	eventually has_received 2000000 || { cat "$scratch/client" && false; }
}

# loses KIND COMMAND...: far's device goes, and the program that was writing to it is told.
loses()
{
	streams "$1"
	# An interface that has moved sends no reset, and TCP would wait for 15 minutes.
	on near sh -c 'echo 3 >/proc/sys/net/ipv4/tcp_retries2'
	timeout 60 "${@:2}"
	eventually has_no_device far
	eventually has_ended "$helper"
	exits 1 wait "$helper"
	# Its own device goes too, if the veth pair does.
	cat "$scratch/client"
	grep -E "Completion with error|Couldn't post send|poll CQ failed" "$scratch/client"
}

# Its programs hold the namespace, so they go too.
kill_far()
{
	ip netns pids far | xargs kill -KILL
	ip netns delete far
}

loses_its_namespace()
{
	streams "$1"
	kill_far
	eventually has_no_device far
	eventually has_no_device near
}

keeps_going_when_renamed()
{
	# The retries must outlast the time that the interface is down.
	streams "$1" --qp-timeout=19
	# Before Linux 6.2, only an interface that is down can be renamed.
	ip -n far -batch - <<<$'link set eth0 down\nlink set eth0 name wire\nlink set wire up'
	port_holds far '.netdev == "wire"'
	eventually has_received $(($(hw_counter far rx_bytes) + 2000000))
}

serves_one_of_two_vlans()
{
	local host id number=1

	part_hosts
	join_hosts
	for host in near far; do
		for id in 10 20; do
			ip -n $host link add vlan$id link eth0 up type vlan id $id
			ip -n $host address add 10.$id.0.$number/24 dev vlan$id
			on $host rnicpi dev add $host$id roce netdev vlan$id
		done
		number=2
	done
	rpings 10.20.0.2 near20
	rpings 10.10.0.2 near10
}

# The peer takes the call, and says nothing.
goes_during_a_call()
{
	fresh_hosts iwarp
	helper_on far silent socat -u TCP-LISTEN:7174 "CREATE:$scratch/request"
	eventually has_socket far tcp 7174
	helper_on near client rping -c -a $FAR
	eventually test -s "$scratch/request"
	rnicpi dev del near
	exits 255 wait "$helper"
	cat "$scratch/client"
	# Linux reports the call's failure and the removal from two threads, and rping ends at the first.
	grep -E 'RDMA_CM_EVENT|detected device removal' "$scratch/client"
	lacks 'error -110' "$scratch/client"
}

# The first call to the port is refused.
calls_again()
{
	fresh_hosts iwarp
	on far nft -f - <<-END
	table inet stubborn {
		set callers { type ipv4_addr; flags dynamic; }
		chain in {
			type filter hook input priority 0
			ip saddr @callers accept
			tcp dport 7174 add @callers { ip saddr } counter reject with tcp reset
		}
	}
	END
	helper_on far server rping -s -a $FAR -C 1
	eventually has_socket far tcp 7174
	on near timeout 60 rping -c -a $FAR -C 1 -V
	server_succeeds
	on far nft list table inet stubborn | grep 'packets 1 '
}

refuses_bad_input()
{
	fresh_hosts roce
	refused 2 'expected add' rnicpi dev add x roce eth0
	refused 1 'no interface named eth9' on near rnicpi dev add x roce netdev eth9
	refused 1 'no module provides' on near rnicpi dev add x token-ring netdev eth0
	refused 1 'has a device of that kind' on near rnicpi dev add x roce netdev eth0
	refused 1 'has that name' on near rnicpi dev add sim0 iwarp netdev eth0
	for name in '' ../x 'x%d' "$(printf '%032d' 0)"; do
		refused 1 'a name is' on near rnicpi dev add "$name" iwarp netdev eth0
	done
	refused 1 'no device on an interface' rnicpi dev del sim0
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi dev del near
	refused 1 CAP_NET_ADMIN unshare --user --map-root-user --net rnicpi dev add x roce netdev lo
}

listens_only_with_a_device()
{
	part_hosts
	join_hosts
	modprobe sim_rnic
	helper_on far hello rnicpi-hello listen
	eventually we_listen far
	equal "$(on far ss -Hlntu)" ''
	add_device far iwarp
	add_device near iwarp
	on near rnicpi-hello connect $FAR
	wait "$helper"
	equal "$(on far ss -Hlntu)" ''
}

check "RoCE is an IB CA on Ethernet" tells_the_truth roce ib_ca roce_v2 InfiniBand
check "the port follows its interface" follows_its_interface
both_ways "GID index 0 works" index_0_works
both_ways "a GID that the interface lacks fails, and says why" index_0_fails_promptly
check "and so it does beside another link-local address" index_0_fails_promptly fe80::2/64
check "packets keep to the device's interface, whatever the IPv6 routes" keeps_to_its_interface
check "iWARP is an RNIC" tells_the_truth iwarp rnic iwarp iWARP
for kind in roce iwarp; do
	both_ways "$kind: deleting the interface under traffic" loses $kind ip -n far link delete eth0
	check "$kind: moving it" loses $kind ip -n far link set eth0 netns near name eth1
	check "$kind: deleting the device" loses $kind rnicpi dev del far
	check "$kind: deleting the namespace" loses_its_namespace $kind
	check "$kind: renaming the interface" keeps_going_when_renamed $kind
done
check "iWARP: a call that is refused at first still connects" calls_again
check "iWARP: a device goes while it waits for a reply" goes_during_a_call
check "RoCE: devices on two VLANs of one interface" serves_one_of_two_vlans
check "bad input is refused" refuses_bad_input
check "nothing listens until a device is added" listens_only_with_a_device
check "sim_rnic unloads, and takes its devices" unload sim_rnic
part_hosts
finish
