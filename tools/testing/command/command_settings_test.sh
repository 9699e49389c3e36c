#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The words of rnicpi fabric set, link set and dev fail reach the kernel, and show reads them back.
# Stages: slow
# Needs: guest

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "$0")/../lib/command.sh"

keep_fabric

load_sample()
{
	rnicpi fabric load tools/testing/topology/dump.topo
}

load_star()
{
	rnicpi fabric generate star 3 | rnicpi fabric load -
}

sets_the_fabric()
{
	load_star
	rnicpi fabric set lmc 2 timing on time-scale 7 sl2vl 3,15,0 arb-high 2:9,1:255 \
		arb-low 0:1 high-limit 4 hoq-life 5us partition 0x8005 all
	rnicpi fabric show --json | holds '. == {switches: 1, adapters: 3, cables: 3,
		routers: 0, subnets: 1, disjoint_paths: true,
		active_cables: 3, sm_standby: false, lmc: 2, timing: true, time_scale: 7,
		sl2vl: [3, 15, 0, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7],
		arb_high: [{vl: 2, weight: 9}, {vl: 1, weight: 255}], arb_low: [{vl: 0, weight: 1}],
		high_limit: 4, hoq_life_ns: 8192, partitions: ["0x7fff", "0x0005"]}'
	[[ $(rnicpi fabric show) =~ timing\ +on.*arb-high\ +2:9,1:255.*hoq-life\ +8.192us ]]
	fails_with 1 'dropped at .*VL' rnicpi trace sim0 sim1 --sl 1
	rnicpi fabric set timing off arb-high none hoq-life forever partition 5
	rnicpi fabric show --json | holds '[.lmc, .timing, .arb_high, .hoq_life_ns, .partitions] ==
		[2, false, [], null, ["0x7fff"]]'
}

sets_members()
{
	load_star
	rnicpi fabric set partition 9 all=limited hca1:1=full
	rnicpi fabric set partition 10 sim0
	rnicpi show --json | holds '[.devices[].ports[0] | [.pkeys[].pkey | select(test("fff$") | not)]]
		== [["0x0009", "0x800a"], ["0x8009"]]'
}

sets_a_link()
{
	load_star
	rnicpi link set sim0 tx loss 1.5% corrupt 0.001% duplicate 100% reorder 2% seed 0x10 \
		delay 1.5ms stall-vl 1,7 width 12x speed fdr10 mtu 512 length 2km
	rnicpi fabric show --json sim0 | holds '.name == "hca0" and .device == "sim0" and
		(.ports[0] | [.width, .speed, .mtu, .length_cm] == [12, "FDR10", 512, 200000] and
		.faults == {loss_percent: 1.5, corrupt_percent: 0.001, duplicate_percent: 100,
			reorder_percent: 2, delay_ns: 1500000, lanes: 0, stalled_vls: [1, 7]})'
	[[ $(rnicpi fabric show hca0) =~ switch0:1,\ 12xFDR10,\ MTU\ 512,\ 2km.*loss\ +1.5% ]]
	[[ $(rnicpi fabric dump) =~ 12xFDR10\ mtu=512\ length=2000m ]]
	rnicpi link set sim0 clear down
	rnicpi fabric show --json sim0 | holds '.ports[0] | .state == "DOWN" and .up == false and
		.counters.link_downs > 0 and all(.faults[]; . == 0 or . == [])'
	rnicpi show --json sim0 | holds '.devices[0].ports[0].phys_state != "LINK_UP"'
}

# A WRITE of sixteen packets has one last packet, and no first SEND.
counts_by_opcode()
{
	load_star
	rnicpi link set sim0 tx drop-nth 1 opcode rc-write-last
	rnicpi link set sim0 tx corrupt-nth 1 opcode rc-send-first
	rnicpi perf write_bw --size 64K -n 1
	rnicpi fabric show --json switch0 | holds '.ports[1].counters | .rcv_errors == 0'
	rnicpi fabric show --json sim0 | holds '.ports[0].counters | .fault_drops == 1 and
		.xmit_packets > 16'
}

finds_nodes()
{
	load_sample
	rnicpi link set 'MF0;rack 1:edge/U1:12' down
	rnicpi fabric show --json 0x2aa000000000100 |
		holds '[.ports[] | [.port, .up]] == [[0, null], [1, true], [3, false]]'
	refused 1 'several nodes have that description' rnicpi fabric show twin
	refused 1 'no such node' rnicpi fabric show nosuch
}

# shellcheck disable=SC2016 # jq's variables
traces_every_kind_of_end()
{
	local ways='[., inputs | [.end, (.hops | length)]] == $ways'

	rnicpi fabric load - <<-'END'
	Hca 2 "sim1"
	[2] "s"[1]
	Hca 1 "sim0"
	[1] "s"[2]
	Switch 2 "s"
	END
	{
		rnicpi trace --json sim0 sim1
		rnicpi trace --json sim0:2 sim0
		rnicpi trace --json sim1 s
		rnicpi trace --json s sim0
	} | holds "$ways" --argjson ways '[["sim0", 2], ["sim1", 0], ["s", 1], ["sim1", 1]]'
	refused 1 'no port 3' rnicpi trace sim0:3 s
}

fails_a_qp()
{
	load_star
	connected rnicpi perf write_bw -n 1 --linger 1000
	refused 1 'has no SRQ' rnicpi dev fail sim0 srq \
		"$(rnicpi show --json sim0 | jq '.devices[0].qps[0].qpn')"
	rnicpi dev fail sim0 qp "$(rnicpi show --json sim0 | jq '.devices[0].qps[0].qpn')"
	eventually shows sim0 'RC ERR'
	shows sim1 'RC RTS'
}

fails_a_device()
{
	load_star
	running write_bw
	rnicpi dev fail sim0
	exits 1 wait "$initiator"
	eventually shows sim0 ACTIVE
	rnicpi perf send_lat -n 10
}

shows_progress()
{
	rnicpi fabric generate fat-tree 10000 | rnicpi fabric load - >"$scratch/out" 2>"$scratch/err"
	grep -E '^bringing up 1[0-9]{4} nodes$' "$scratch/err"
	[[ $(<"$scratch/out") == loaded*' 10000 adapters '* ]]
	equal "$(load_star 2>&1 >/dev/null)" ''
}

check "fabric set and fabric show" sets_the_fabric
check "the members of a partition" sets_members
check "link set and fabric show" sets_a_link
check "faults by opcode" counts_by_opcode
check "a node by description or GUID" finds_nodes
check "trace from and to switches, second ports and hidden names" traces_every_kind_of_end
check "dev fail strikes a QP" fails_a_qp
check "dev fail strikes a device" fails_a_device
check "only a large fabric gets a progress line" shows_progress
finish
