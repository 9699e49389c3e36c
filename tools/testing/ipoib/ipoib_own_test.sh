#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Our IPoIB between hosts: partitions, routing, multicast, faults and removal.
# Stages: interop bridge debug-ipoib
# Needs: guest stock
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../lib/hosts.sh"

keep_fabric

comes_up_ready()
{
	load_shape star 4
	equal "$(add_hosts 2>&1)" ''
	pings near $FAR
	pings near $FAR6
	equal "$(on near rnicpi ipoib show)" \
		'ib0: up, on sim0:1, P_Key 0xffff, datagram mode, scope 2, MTU 2044'
	on near ethtool -i ib0 | grep -x 'bus-info: sim0'
	on near ethtool ib0 | grep 'Speed: 100000Mb/s'
	ip -n far -j -s link show ib0 | holds '.[0].stats64 | .rx.packets > 1 and .tx.packets > 1'
}

queues_for_a_path()
{
	ip -n near link set ib0 down
	ip -n near link set ib0 up
	ip -n near address replace $NEAR6/64 dev ib0 nodad
	eventually carrier_is 1 near
	ip -n near neighbour replace $FAR dev ib0 lladdr \
		"$(ip -n far -j link show ib0 | jq -r '.[0].address')"
	pings near $FAR -s 60000
	ip -n near neighbour delete $FAR dev ib0
}

connects_by_address()
{
	local link_local

	hello_works near far $FAR $FAR
	hello_works far near $NEAR6
	link_local=$(ip -n far -j address show ib0 scope link | jq -r '.[0].addr_info[].local // empty')
	eventually pings near "$link_local%ib0"
	hello_works near far "$link_local%ib0" ::
	hello_works near near $NEAR
	hello_works near near localhost
}

# cannot_connect HOST ADDRESS WORDS
cannot_connect()
{
	fails_with 1 "$3" on "$1" timeout 30 rnicpi-hello connect "$2"
}

fails_to_connect()
{
	# The listener is in another namespace than the address.
	helper_on near hello rnicpi-hello listen
	eventually we_listen near
	cannot_connect near $FAR 'nothing listens'
	cannot_connect near 192.0.2.99 'no host has that address'
	cannot_connect near 198.51.100.1 'no route'
}

switches_mode()
{
	ip netns exec near sh -c 'echo connected >/sys/class/net/ib0/mode'
	# Until far has changed too, it gets datagrams, and the stack is told how large.
	gets_no_reply near $FAR -M 'do' -s 3000
	[[ $(ip -n near route get $FAR) =~ mtu\ 2044 ]]
	pings near $FAR -s 60000

	on far rnicpi ipoib set ib0 mode connected
	ip -n near route flush cache
	ip -n near neighbour flush dev ib0
	ip -n far neighbour flush dev ib0
	eventually pings near $FAR -M 'do' -s 65492
	shows sim0 'RC RTS'
	sends_by_tcp near far $FAR
}

is_dissected()
{
	local fields=(-e _ws.col.Protocol -e _ws.col.Info -e _ws.malformed)

	helper_on far tcpdump tcpdump -n -l --immediate-mode -Z root -i ib0
	eventually grep listening "$scratch/tcpdump"
	helper_on far hello rnicpi-hello listen
	eventually we_listen far
	ip -n near neighbour flush dev ib0
	rnicpi capture sim0 -w "$scratch/pcap" -- nsenter --net=/run/netns/near sh -ec \
		"ping -c 1 -s 3000 $FAR; ping -c 1 $FAR6; rnicpi-hello connect $FAR; sleep 0.5"
	tshark -n -r "$scratch/pcap" -T fields "${fields[@]}" | tee "$scratch/frames"
	for text in "Who has $FAR" 'ICMP.*Echo (ping) request' 'ICMPv6.*Neighbor Solicitation' \
		PathRecord ConnectRequest ConnectReply ReadyToUse DisconnectRequest DisconnectReply; do
		grep -q "$text" "$scratch/frames"
	done
	lacks -i malformed "$scratch/frames"
	grep "IP $NEAR > $FAR: ICMP echo request" "$scratch/tcpdump"
	grep "IP $FAR > $NEAR: ICMP echo reply" "$scratch/tcpdump"
}

routers_have_heard()
{
	tell_group near 239.9.9.9
	[[ $(<"$scratch/tcpdump") =~ 239.9.9.9 ]]
}

# A sender must not keep their group alive itself.
finds_no_routers()
{
	local before

	before=$(statistic near tx_to_all_routers) &&
		tell_group near 239.9.9.8 &&
		(($(statistic near tx_to_all_routers) == before))
}

falls_back_to_all_routers()
{
	local before

	helper_on far tcpdump tcpdump -n -l --immediate-mode -Z root -i ib0 udp
	hears_group far 224.0.0.2
	eventually is_heard near 224.0.0.2
	eventually routers_have_heard

	# A group of link-local scope has no fallback.
	before=$(statistic near tx_to_all_routers)
	((before))
	tell_group near 224.0.0.99
	tell_group near 224.0.0.2
	equal "$(statistic near tx_to_all_routers)" "$before"
	kill "$helper"
	eventually finds_no_routers
	multicasts near far 239.9.9.9
}

# add_child HOST NAME ADDRESS SETTING...
add_child()
{
	on "$1" rnicpi ipoib add "$2" ib0 "${@:4}"
	ip -n "$1" address add "$3/24" dev "$2"
	ip -n "$1" link set "$2" up
}

follows_its_partition()
{
	add_child near blue 10.1.0.1 pkey 0x12
	add_child far blue 10.1.0.2 pkey 0x8012
	carrier_is 0 near blue
	rnicpi fabric set partition 0x12 hca0=full hca1=limited
	eventually carrier_is 1 near blue
	eventually carrier_is 1 far blue
	equal "$(ip netns exec near cat /sys/class/net/blue/pkey)" 0x8012
	eventually pings near 10.1.0.2 -s 60000
	hello_works near far 10.1.0.2

	rnicpi fabric set partition 0x12 hca0=full
	eventually carrier_is 0 far blue
	gets_no_reply near 10.1.0.2
	pings near $FAR
	rnicpi fabric set partition 0x12
	rnicpi fabric set partition 0x12 all
	ip -n near neighbour flush dev blue
	eventually pings near 10.1.0.2
	on near rnicpi ipoib del blue
	on far rnicpi ipoib del blue
}

has_its_own_scope()
{
	add_child near wide 10.2.0.1 scope 5
	add_child far wide 10.2.0.2 scope 5
	eventually pings near 10.2.0.2
	ip -n near link show wide | grep 'brd 00:ff:ff:ff:ff:15:40:1b:ff:ff'
	ip -n near maddress show wide | grep ':ff:15:60:1b:'
}

# near is in connected mode, and beyond in datagram mode, so the router must also say "too big".
forwards_between_links()
{
	rnicpi fabric set partition 0x13 all
	rnicpi host add beyond "$(rnicpi dev attach hca2)" 10.3.0.2/24 pkey 0x13
	add_child far out 10.3.0.1 pkey 0x13 mode datagram
	on far sysctl -w net.ipv4.ip_forward=1
	ip -n near route add 10.3.0.0/24 via $FAR
	ip -n beyond route add default via 10.3.0.1
	eventually pings near 10.3.0.2
	sends_by_tcp near beyond 10.3.0.2
	cannot_connect near 10.3.0.2 'behind an IP router'
}

follows_its_port()
{
	rnicpi link set sim1 down
	eventually carrier_is 0 far
	gets_no_reply near $FAR
	cannot_connect far $NEAR 'ib0 is down'
	rnicpi link set sim1 up
	eventually carrier_is 1 far
	eventually pings near $FAR -s 60000
}

# fails_qp DEV TYPE
fails_qp()
{
	shows "$1" "QP ([0-9]+): $2 RTS"
	rnicpi dev fail "$1" qp "${BASH_REMATCH[1]}"
	ip -n near neighbour flush dev ib0
	eventually pings near $FAR -s 60000
}

survives_failed_qps()
{
	fails_qp sim0 RC
	fails_qp sim1 UD
}

keeps_its_mtu_through_an_outage()
{
	ip -n near route flush cache
	ip -n far link set ib0 down
	gets_no_reply near $FAR -s 60000
	ip -n far link set ib0 up
	ip -n far address replace $FAR6/64 dev ib0 nodad
	eventually pings near $FAR -M 'do' -s 60000
}

ignores_a_forged_broadcast_address()
{
	rnicpi host add near sim0 $NEAR/24
	ip -n near link set ib0 down
	ip -n near link set ib0 broadcast 00:00:00:05:ff:12:40:1b:ff:ff:00:00:00:00:00:00:ff:ff:ff:ff
	ip -n near link set ib0 up
	eventually carrier_is 1 near
	gets_no_reply near $FAR
	(($(statistic near tx_no_path_drops)))
}

# The link's work runs every two seconds when it has nothing to do.
work_is_idle()
{
	local tracing=$scratch/tracing runs

	mkdir "$tracing"
	mount -t tracefs none "$tracing"
	: >"$tracing/trace"
	echo 1 >"$tracing/events/workqueue/workqueue_execute_start/enable"
	eventually grep ipoib_link_work "$tracing/trace"
	sleep 1
	echo 0 >"$tracing/events/workqueue/workqueue_execute_start/enable"
	runs=$(grep -c ipoib_link_work "$tracing/trace")
	umount "$tracing"
	echo "it ran $runs times"
	((runs < 20))
}

rests_after_a_failed_cq()
{
	shows sim0 'QP ([0-9]+): UD RTS'
	rnicpi dev fail sim0 recv-cq "${BASH_REMATCH[1]}"
	eventually carrier_is 0 near
	eventually shows sim0 'UD RESET'
	work_is_idle
}

lid_is_not()
{
	(($(lid "$1") != $2))
}

# The neighbours are pinned, so nothing but the interface itself can find the new way.
recovers_after_a_new_manager()
{
	local old guid manager

	ip -n near neighbour change $FAR dev ib0 nud permanent
	ip -n far neighbour change $NEAR dev ib0 nud permanent
	old=$(lid sim1)
	guid=$(rnicpi show --json sim1 | jq -r '.devices[0].ports[0].guid')
	mkdir "$scratch/opensm.d"
	echo "$guid 0x0040 0x0040" >"$scratch/opensm.d/guid2lid"
	start_opensm opensm sim0 --honor_guid2lid
	manager=$helper
	logs opensm 'SUBNET UP'
	eventually lid_is_not sim1 "$old"
	eventually pings near $FAR -s 60000
	multicasts near far 239.1.2.3
	hello_works far near $NEAR
	kill "$manager"
	wait "$manager"
	eventually pings near $FAR -s 60000
	multicasts far near 239.1.2.4
}

# floods: traffic runs both ways until the check ends.
floods()
{
	local before

	before=$(hw_counter sim1 rx_bytes)
	helper_on near flood ping -q -f -l 8 -s 30000 $FAR
	helper_on far flood6 ping -q -f -l 8 ff02::1%ib0
	eventually has_received sim1 $((before + 1000000))
}

has_received()
{
	(($(hw_counter "$1" rx_bytes) > $2))
}

has_no_interface()
{
	[[ -z $(on "$1" rnicpi ipoib show) ]]
}

# goes_under_traffic MODE COMMAND...
goes_under_traffic()
{
	delete_hosts
	load_shape star 2
	add_hosts mode "$1"
	floods
	timeout 60 "${@:2}"
	kill "$helper"
	[[ ! -e /run/netns/far ]] || has_no_interface far
	[[ $2 == rnicpi && $3 == dev ]] || eventually omits sim1 'owner rnicpi_ipoib'
}

names_the_cure()
{
	delete_hosts
	rnicpi host add near sim0 $NEAR/24
	rnicpi fabric load - <<<$'Ca 2 "a"\n[2] "b"\nCa 1 "b"'
	refused 1 "after a fabric load; run 'rnicpi host del near'" rnicpi host add near sim0 $NEAR/24
	rnicpi host del near
	touch /run/netns/near
	refused 1 "run 'rnicpi host del near'" rnicpi host add near sim0 $NEAR/24
	rnicpi host del near
	refused 1 'run it as root' "${AS_NOBODY[@]}" rnicpi host add near sim0 $NEAR/24
	refused 1 'rnicpi dev attach' rnicpi host add near sim2 $NEAR/24
	refused 2 'given twice' rnicpi host add near sim0 $NEAR6/64 2001:db8:0::1/48
	refused 2 'give a unicast one' rnicpi host add near sim0 ff02::1/64
	refused 2 'mtu of at least 1280' rnicpi host add near sim0 $NEAR6/64 mtu 1000
	add_hosts
	on near rnicpi ipoib show | grep 'up, on sim0:2,'
	pings near $FAR
	refused 1 'run it as root' "${AS_NOBODY[@]}" rnicpi host del near
}

refuses_bad_input()
{
	delete_hosts
	load_shape star 2
	refused 2 ADDR/LEN rnicpi host add x sim0 192.0.2.1
	refused 2 'prefix length' rnicpi host add x sim0 192.0.2.1/33
	refused 2 'cannot name a host' rnicpi host add ../x sim0 192.0.2.1/24
	refused 1 nosuch rnicpi host add x nosuch 192.0.2.1/24
	refused 1 port rnicpi host add x sim0:2 192.0.2.1/24
	refused 1 'needs connected mode' rnicpi host add x sim0 192.0.2.1/24 mtu 9000
	refused 1 'no partition' rnicpi host add x sim0 192.0.2.1/24 pkey 0x8000
	[[ ! -e /run/netns/x ]]
	refused 1 'no host named x' rnicpi host del x
	refused 1 'no interface of rnicpi' rnicpi ipoib del lo
	refused 1 'has that name' rnicpi ipoib add lo sim0
	refused 2 'datagram or connected' rnicpi ipoib add ib9 sim0 mode fast
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi ipoib add ib9 sim0
	refused 1 CAP_NET_ADMIN unshare --user --map-root-user --net rnicpi ipoib add ib9 sim0
	fails_with 2 'needs an RDMA device' ip link add ib9 type rnicpi_ipoib
	rnicpi host add near sim0 $NEAR/24
	refused 1 "is a host already, on sim0.*'rnicpi host del near'" rnicpi host add near sim1 $FAR/24
	on near rnicpi ipoib show | grep '^ib0: up, on sim0'
	fails_with 2 'mtu greater than device maximum' ip -n near link set ib0 mtu 2045
	delete_hosts
	eventually has_no_qps
}

check "two hosts come up ready" comes_up_ready
check "packets wait for a path" queues_for_a_path
check "our CM connects by IPv4, IPv6, link-local and loopback addresses" connects_by_address
check "it says why it cannot" fails_to_connect
check "the mode can change" switches_mode
check "tshark and tcpdump dissect it all" is_dissected
check "multicast falls back to all routers" falls_back_to_all_routers
check "a child follows its partition" follows_its_partition
check "the scope can be wider" has_its_own_scope
check "IP is forwarded between two links" forwards_between_links
check "the carrier follows the port" follows_its_port
check "it survives failed QPs" survives_failed_qps
check "a short outage does not lower the MTU" keeps_its_mtu_through_an_outage
check "it recovers after a new manager and new LIDs" recovers_after_a_new_manager
for mode in datagram connected; do
	check "$mode: deleting the interface under traffic" \
		goes_under_traffic $mode ip -n far link delete ib0
	check "$mode: deleting the namespace under traffic" goes_under_traffic $mode ip netns delete far
	check "$mode: removing the device under traffic" goes_under_traffic $mode rnicpi dev detach sim1
done
check "unloading under traffic" goes_under_traffic connected rmmod rnicpi_ipoib
check "host add names the cure, and takes the first active port" names_the_cure
check "bad input is refused" refuses_bad_input
check "a forged broadcast address does no harm" ignores_a_forged_broadcast_address
check "it rests after a failed CQ" rests_after_a_failed_cq
delete_hosts
rmmod rnicpi_ipoib
finish
