#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# One program, and SDP and the examples, on every transport.
# Stages: wires wires-core wires-quick debug-wires kcsan-wires
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

MISTAKES=(shows_a_{reused_buffer,missing_fence,freed_window}
	shows_an_early_{read,atomic,deregistration} shows_mistakes_{with_sends,on_an_srq})
CONNECTED=("${MISTAKES[@]}" is_rejected finds_no_listener names_both_ends sends
	waits_for_a_receive completes_what_was_delivered
	writes_and_reads keeps_order_both_ways writes_with_immediate does_atomics invalidates_a_window
	refuses_a_{read,write}_beyond_the_region refuses_a_{long_send,bad_lkey} disconnects
	refuses_{a_read,a_write,an_atomic}_without_the_right reads_with_the_least_rights)
INFINIBAND=("${CONNECTED[@]}" sends_with_immediate writes_atomically sends_unreliably
	shows_mistakes_on_{uc,ud} sends_datagrams multicasts finds_a_datagram_qp)

# passes 'ARGUMENTS' CASE...: the suite runs just these cases.
passes()
{
	local ran

	# shellcheck disable=SC2086 # a list
	ran=$(portable $1) || { echo "$ran" && false; }
	equal "$(sort <<<"$ran")" "$(printf '%s\n' refuses_what_it_lacks "${@:2}" | sort)"
}

# Both ends are in one namespace, so far's interface moves to near.
copies_a_file()
{
	local interface=ib1 device=sim1

	if [[ $1 == InfiniBand ]]; then
		ip -n far link set ib0 netns near name $interface
	else
		interface=eth1 device=far
		ip -n far link set eth0 netns near name $interface
		on near rnicpi dev add far "$1" netdev $interface
	fi
	address_host near $FAR $FAR6 $interface
	eventually carrier_is 1 near $interface
	head -c 3M "$RNICPI_KERNEL_IMAGE" >"$scratch/sent"
	moves $device $((3 << 20)) on near rnicpi-copy "$scratch/sent" "$scratch/arrived" $NEAR $FAR
	cmp "$scratch/sent" "$scratch/arrived"
}

sdp_listens()
{
	[[ $(on far rnicpi show) =~ LISTEN ]]
}

# The server listens by TCP too, which must not get in the way.
carries_sdp()
{
	local before

	head -c 3M "$RNICPI_KERNEL_IMAGE" >"$scratch/sent"
	helper_on far server rnicpi sdp socat -u -b 262144 TCP-LISTEN:5001,reuseaddr \
		"CREATE:$scratch/arrived"
	eventually sdp_listens
	before=$(hw_counter "$1" rx_bytes)
	ALWAYS_USE_SDP=1 on near timeout 120 rnicpi sdp socat -u -b 262144 "$scratch/sent" TCP:$FAR:5001
	server_succeeds
	cmp "$scratch/sent" "$scratch/arrived"
	(($(hw_counter "$1" rx_bytes) - before >= 3 << 20))
}

# programs_run TRANSPORT FAR_DEVICE
programs_run()
{
	check "$1: rnicpi-hello" hello_works near far $FAR
	check "$1: SDP" carries_sdp "$2"
	check "$1: rnicpi-copy" copies_a_file "$1"
}

# shows_on_one_cpu NEAR_DEVICE FAR_DEVICE
shows_on_one_cpu()
{
	taskset -c 0 portable "$@" $NEAR $FAR shows_ >"$scratch/ran"
	printf '%s\n' "${MISTAKES[@]}" | lacks -vxFf "$scratch/ran"
}

# on_interfaces KIND CASE...
on_interfaces()
{
	local near far

	check "$1: devices are added" fresh_hosts "$1"
	check "$1: the suite over IPv4" passes "near far $NEAR $FAR" "${@:2}"
	check "$1: mistakes show on one CPU" shows_on_one_cpu near far
	check "$1: the suite over IPv6" passes "near far $NEAR6 $FAR6" "${@:2}"
	near=$(link_local near) far=$(link_local far)
	check "$1: the suite, link-local" passes "near far $near $far%eth0" "${@:2}"
	programs_run "$1" far
	check "$1: the suite on a VLAN of a bridge, with jumbo frames" on_a_vlan "$@"
	check "$1: the suite on lo" on_loopback "$@"
	check "$1: the suite in a tunnel over our own IPoIB" in_a_tunnel "$@"
}

on_a_vlan()
{
	local host

	part_hosts
	join_hosts 9000
	for host in near far; do
		add_bridge $host
		ip -n $host link add vlan7 link br0 type vlan id 7
	done
	address_host near $NEAR $NEAR6 vlan7
	address_host far $FAR $FAR6 vlan7
	add_device near "$1" vlan7
	add_device far "$1" vlan7
	eventually pings near $FAR
	passes "near far $NEAR $FAR" "${@:2}"
	rpings $FAR near
}

on_loopback()
{
	part_hosts
	ip netns add near
	touch /run/netns/far
	mount --bind /run/netns/near /run/netns/far
	ip -n near link set lo up
	add_device near "$1" lo
	passes "near near 127.0.0.1 127.0.0.1" "${@:2}"
}

# Each packet that one adapter sends makes another send, within the same call.
in_a_tunnel()
{
	part_hosts
	add_hosts
	ip -n near link add eth0 type vxlan id 1 dstport 4789 remote $FAR
	ip -n far link add eth0 type vxlan id 1 dstport 4789 remote $NEAR
	address_host near 203.0.113.1 2001:db8:2::1
	address_host far 203.0.113.2 2001:db8:2::2
	add_device near "$1"
	add_device far "$1"
	eventually pings near 203.0.113.2
	moves sim1 $((1 << 20)) passes "near far 203.0.113.1 203.0.113.2" "${@:2}"
	delete_hosts
}

# Each ACK is still on its way when the receiver has the message.
with_slow_acks()
{
	fresh_hosts roce
	tc -n far qdisc add dev eth0 root netem delay 5ms
	equal "$(portable near far $NEAR $FAR "$1")" "$1"
}

sample_passes()
{
	modprobe loopgram
	passes "loopgram0 loopgram0 - -" sends_datagrams
	rnicpi show --json loopgram0 | holds '.devices[0] | .node_type == "128" and
		(.ports[0] | .link_layer == "128" and .capabilities == ["ud"])'
	[[ ! -e /sys/class/infiniband/loopgram0 ]]
	rmmod loopgram
}

modprobe -a rnicpi_sdp sch_netem
add_hosts mode datagram || exit
check "InfiniBand: the suite" passes "sim0 sim1 $NEAR $FAR" "${INFINIBAND[@]}"
programs_run InfiniBand sim1
delete_hosts
on_interfaces roce "${INFINIBAND[@]}"
check "roce: a disconnect waits for the last ACK" with_slow_acks completes_what_was_delivered
on_interfaces iwarp "${CONNECTED[@]}"
check "the sample provider: the suite" sample_passes
part_hosts
unload rnicpi_sdp rnicpi_ipoib
finish
