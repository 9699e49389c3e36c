#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# infiniband-diags, under the built-in manager.
# Stages: interop interop-quick bridge
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

keep_fabric
load_shape fat-tree 8 --radix 4 --link 4xQDR >/dev/null || exit

# says REGEX COMMAND...
says()
{
	local text

	text=$("${@:2}") || return
	echo "$text"
	[[ $text =~ $1 ]]
}

# A line for each end of each cable, whatever the nodes are named and in whatever order.
cables()
{
	ibnetdiscover --ports | tr -s ' \t' ' ' | sort
}

discovers_what_loads_back()
{
	local before lister

	rnicpi link set leaf1:3 speed FDR width 12x
	rnicpi link set leaf2:3 speed HDR width 2x
	before=$(cables)
	equal "$(wc -l <<<"$before")" 32
	[[ $before =~ 12x\ FDR && $before =~ 2x\ HDR ]]
	for lister in ibnetdiscover 'ibnetdiscover --ports' iblinkinfo 'iblinkinfo --line -p'; do
		$lister >"$scratch/$lister"
		load_shape star 2
		rnicpi fabric load "$scratch/$lister"
		equal "$(cables)" "$before"
	done
	for lister in 'ibnetdiscover -l' 'ibnetdiscover -H' ibswitches; do
		$lister | fails_with 1 'lists no cables' rnicpi fabric load -
	done
	iblinkinfo --switches-only | fails_with 1 'must be whole' rnicpi fabric load -
	load_shape fat-tree 8 --radix 4 --link 4xQDR
}

traces_as_we_do()
{
	local ours

	ours=$(rnicpi trace --json sim0 sim1 | jq -r '[.hops[].port] | join(" ")')
	equal "$(ibtracert "$(lid sim0)" "$(lid sim1)" | grep -oP '^\[\K\d+' | xargs)" "$ours"
}

ibpings()
{
	helper server ibping -S -C sim1
	eventually says ', 3 received' ibping -C sim0 -f -c 3 "$(lid sim1)"
}

counts_traffic()
{
	perfquery -R "$(lid sim1)" 1
	rnicpi perf write_bw --size 1M -n 4
	says 'PortRcvData:\.+105[0-9]{4}.*PortRcvPkts:\.+10[23][0-9]' perfquery -x "$(lid sim1)" 1
}

takes_a_port_down_and_up()
{
	ibportstate -D 0,1 4 disable
	says 'Down/.*Disabled' iblinkinfo -d
	rnicpi perf send_lat -n 10
	ibportstate -D 0,1 4 enable
	eventually says 'LinkState:\.+Active' ibportstate -D 0,1 4 query
}

finds_injected_errors()
{
	ibqueryerrors -k >/dev/null || true
	ibqueryerrors
	rnicpi link set sim1 rx corrupt-nth 3 opcode rc-write-middle
	rnicpi perf write_bw --size 64K -n 1
	fails_with 1 PortRcvErrors ibqueryerrors >"$scratch/errors"
	grep -A1 hca1 "$scratch/errors" | grep 'PortRcvErrors == 1'
}

check ibstat says 'State: Active.*LinkUp.*Rate: 40.*InfiniBand' ibstat sim0
check "the output of ibnetdiscover and of iblinkinfo loads back" discovers_what_loads_back
check iblinkinfo says 'leaf3.*4X +10.0 Gbps Active/ +LinkUp.*spine1' iblinkinfo
check ibroute says "hca1.*14 valid lids" ibroute 1
check ibtracert traces_as_we_do
check ibping ibpings
check perfquery counts_traffic
check "saquery's paths" says 'mtu\.+0x85.*rate\.+0x87' saquery --src-to-dst "$(lid sim0):$(lid sim1)"
check "saquery's groups" says 'ff12:401b:ffff::ffff:ffff.*0xC000' saquery -g
check "smpquery by LID" says 'LinkWidthActive:\.+4X.*10.0 Gbps.*VL0-7' smpquery portinfo "$(lid sim1)"
check "smpquery by directed route" says 'LinearFdbCap:\.+49152' smpquery -D switchinfo 0,1,3
check sminfo says 'sm lid 1 .*SMINFO_MASTER' sminfo
check ibportstate takes_a_port_down_and_up
check ibqueryerrors finds_injected_errors
finish
