#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What a router passes, what it drops, and how the commands show it.
# Stages: routed wires-core wires-quick debug-routed
# Needs: guest stock
# shellcheck source=tools/testing/routing/lib.sh
. "$(dirname "$0")/lib.sh"

line() { build_fabric h1:a h2:c r1:a,b r2:b,c; }

crosses_two_routers()
{
	line
	equal "$(port_fact h1:1 lid)" "$(port_fact h2:1 lid)"
	counts r2:2 xmit_bytes traffic by-hand sim0 sim1 hops=1
	traffic by-hand sim0 sim1 hops=3 size=131072
	rnicpi trace --json h1 h2 | holds '.delivered and [.hops[].sl] == [0, 0, 1, 1, 2, 2] and
		[.hops[].node] == ["h1", "a", "r1", "b", "r2", "c"]'
}

# frames FILE: of each SEND, its SL, DLID, SLID, hop limit and ICRC.
frames()
{
	tshark -n --disable-protocol rpcordma -r "$1" -Y 'infiniband.bth.opcode == 4' -T fields \
		-e infiniband.lrh.sl -e infiniband.lrh.dlid -e infiniband.lrh.slid \
		-e infiniband.grh.hoplmt -e infiniband.invariant.crc
}

rewrites_the_lrh()
{
	local port pids=() before after

	build_fabric h1:a h2:b h3:a r1:a,b
	rnicpi route set r1 class2sl 0,0,5 vl-steps off
	for port in 1 2; do
		helper "capture$port" rnicpi capture "r1:$port" -w "$scratch/$port.pcap"
		pids+=("$helper")
		eventually test -s "$scratch/$port.pcap"
	done
	traffic by-hand sim0 sim1 count=1 size=64 class=70 hops=9
	kill -INT "${pids[@]}"
	wait "${pids[0]}"
	wait "${pids[1]}"
	read -ra before < <(frames "$scratch/1.pcap")
	read -ra after < <(frames "$scratch/2.pcap")
	equal "${before[*]:0:4}" "0 $(port_fact r1:1 lid) $(port_fact h1:1 lid) 9"
	equal "${after[*]}" "5 $(port_fact h2:1 lid) $(port_fact r1:2 lid) 8 ${before[4]}"
}

drops_what_it_must()
{
	line
	counts r2:1 hop_limit_drops is_dropped 'r2 found the hop limit used up' hops=2
	rnicpi route set r2 advertise off
	counts r1:1 route_drops is_dropped 'r1 has no route'
	rnicpi route add r1 default via r2
	rnicpi route add r2 fec0:0:0:1:: via r1:2
	traffic by-hand sim0 sim1
	rnicpi route del r1 default
	is_dropped 'r1 has no route'
}

ends_a_loop()
{
	build_fabric h1:a h2:c r1:a,b r2:a,b r3:b,c
	rnicpi route add r1 fec0:0:0:2:: via r2
	rnicpi route add r2 fec0:0:0:2:: via r1
	is_dropped 'r. is in a routing loop'
	(($(port_fact r1:1 counters.loop_drops) + $(port_fact r2:1 counters.loop_drops) > 0))
	exits 1 rnicpi trace --json h1 h2 | holds '.reason | test("make a loop")'
}

enforces_partitions()
{
	build_fabric h1:a h2:b r1:a,b
	rnicpi fabric set partition 0x12 h1 h2 r1:1
	counts r1:2 xmit_constraint_errors is_dropped 'r1 is outside' pkey-index=2
	fails_with 1 'no path' traffic by-cm sim0 sim1 pkey=0x8012
	rnicpi fabric set partition 0x12 h1 h2 r1
	traffic by-cm sim0 sim1 pkey=0x8012
}

keeps_to_the_smallest_mtu()
{
	line
	rnicpi link set h2 mtu 1024
	traffic by-cm sim0 sim1
	is_dropped 'MTU below'
}

passes_no_smp()
{
	line
	ibnetdiscover -C sim0 >"$scratch/found"
	equal "$(grep -oE '^(Switch|Ca|Rt)' "$scratch/found" | sort | xargs)" 'Ca Rt Switch'
	smpquery -C sim0 -D nodeinfo 0,1,2 | grep 'NodeType.*Router'
	fails_with 255 'node info query failed' smpquery -C sim0 -t 100 -D nodeinfo 0,1,2,2
	rnicpi fabric check "$scratch/found" | lacks prefix=
}

works_without_switches()
{
	rnicpi fabric load - <<-END
	Ca 1 "h1"
	[1] "r1"[1]
	Ca 1 "h2"
	[1] "r2"[2] # prefix=2001:db8:0:7::/64
	Rt 2 "r1"
	[2] "r2"[1]
	Rt 2 "r2"
	END
	[[ $(port_fact h2:1 gid) == 2001:db8:0:7:* ]]
	traffic by-cm sim0 sim1
}

# One round of their adverts has far more parts than the management inbox takes otherwise.
hears_a_crowd()
{
	local key routers

	routers=$(printf 'r%d:a,b ' {1..31})
	# shellcheck disable=SC2086 # a list
	topology h1:a h2:c $routers r32:b,c | sed 's/^Switch 8/Switch 40/' | rnicpi fabric load -
	for key in {1..12}; do
		rnicpi fabric set partition "$key" all
	done
	traffic by-cm sim0 sim1 pkey=0x800c
	equal "$(port_fact r32:1 counters.vl15_drops) $(port_fact r1:2 counters.vl15_drops)" '0 0'
}

is_dumped_and_drawn()
{
	line
	rnicpi fabric dump >"$scratch/first"
	rnicpi fabric load "$scratch/first" | grep '3 switches, 2 routers, 2 adapters'
	rnicpi fabric dump | cmp - "$scratch/first"
	rnicpi fabric show --json | holds '.subnets == 3 and .routers == 2 and .adapters == 2'
	rnicpi fabric draw | dot -Tsvg >"$scratch/drawing"
	equal "$(grep -c 'class="cluster"' "$scratch/drawing")" 3
	rnicpi route --json | holds '.routers[0].routes | map(.kind) == ["attached", "attached", "learned"]'
}

refuses_bad_input()
{
	line
	refused 1 'not a router' rnicpi route show h1
	refused 1 'not a router' rnicpi route add r1 default via a
	refused 1 'another router, in a subnet' rnicpi route add r1 default via r2:2
	refused 1 'no cable' rnicpi route add r1 default port 1
	refused 1 link-local rnicpi route add r1 fe80:: via r2
	refused 2 'a prefix is' rnicpi route add r1 fec0::1 via r2
	refused 1 'no such static route' rnicpi route del r1 fec0:0:0:2::
	refused 1 'for an adapter' rnicpi route set r1 lid-match strict running off
	refused 1 'for a router' rnicpi route set h1 credits off
	refused 2 'needs on or off' rnicpi route set r1 running maybe
	refused 1 'not an adapter' rnicpi dev attach r1
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi route set r1 running off
	"${AS_NOBODY[@]}" rnicpi route --json | holds '.routers[0].routing.running == "on"'
}

check "packets cross two routers, between subnets with the same LIDs" crosses_two_routers
check "a router writes a new LRH, and keeps the ICRC" rewrites_the_lrh
check "an expired hop limit and a missing route are counted and named" drops_what_it_must
check "so is a routing loop" ends_a_loop
check "it enforces partitions" enforces_partitions
check "a path has the smallest MTU of any subnet on its way" keeps_to_the_smallest_mtu
check "it passes no SMP" passes_no_smp
check "subnets need no switch" works_without_switches
check "a subnet may have 32 routers, in many partitions" hears_a_crowd
check "several subnets are dumped, drawn and listed" is_dumped_and_drawn
check "bad input is refused" refuses_bad_input
finish
