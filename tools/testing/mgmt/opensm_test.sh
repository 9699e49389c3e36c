#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# OpenSM on small fabrics. opensm_routing_test.sh has the large one.
# Stages: interop
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

keep_fabric

standing_by()
{
	rnicpi fabric show --json | holds ".sm_standby == $1"
}

takes_over_and_hands_back()
{
	load_shape torus 3x3
	rnicpi link set sim1 down
	manage --reassign_lids
	standing_by true
	rnicpi link set sim1 up
	eventually grep ACTIVE /sys/class/infiniband/sim1/ports/1/state
	equal $(($(</sys/class/infiniband/sim1/ports/1/sm_lid))) "$(lid sim0)"
	rnicpi perf write_bw -n 10
	equal "$(saquery -N | grep -c NodeRecord)" 18

	kill "$helper"
	wait "$helper"
	standing_by false
	rnicpi link set switch0:1 down
	rnicpi perf write_bw -n 10
	saquery --src-to-dst "$(lid sim0):$(lid sim1)" | grep PathRecord
}

# writes_time_out OPTION...: 12 is IBV_WC_RETRY_EXC_ERR.
writes_time_out()
{
	exits 1 server_and_client ib_write_bw -F -n 100 -u 8 "$@"
	grep 'Failed status 12' "$scratch/client"
}

sets_partitions()
{
	local manager

	load_shape star 3
	cat >"$scratch/partitions" <<-'END'
	Default=0x7fff : ALL=limited, SELF=limited;
	Blue=0x12 : ALL=full;
	END
	manage -P "$scratch/partitions"
	manager=$helper
	eventually grep -l 0x8012 /sys/class/infiniband/sim1/ports/1/pkeys/1
	smpquery -D portinfo 0,1 2 | grep 'PartEnforceOutb:\.*1'
	carries 6553600 server_and_client ib_write_bw -F -n 100 --pkey_index 1

	echo 'Default=0x7fff : ALL=limited;' >"$scratch/partitions"
	kill -HUP "$manager"
	eventually grep -l 0x0000 /sys/class/infiniband/sim1/ports/1/pkeys/1
	writes_time_out --pkey_index 1
	rnicpi fabric show --json switch0 | holds '.ports[1].counters.rcv_constraint_errors > 0'
}

sets_quality_of_service()
{
	load_shape star 2
	cat >"$scratch/options" <<-'END'
	qos TRUE
	qos_max_vls 8
	qos_sl2vl 0,5,15,0,0,0,0,0,0,0,0,0,0,0,0,0
	qos_vlarb_low 0:8,5:24
	qos_vlarb_high 0:0
	END
	manage -F "$scratch/options"
	rnicpi trace --json sim0 sim1 --sl 1 | holds '[.hops[].vl] == [5, 5]'
	smpquery -D vlarb 0,1 2 | grep 'WEIGHT: |0x8 |0x18|'
	rnicpi fabric set timing on
	carries 6553600 server_and_client ib_write_bw -F -n 100 -S 1
	writes_time_out -S 2
}

sets_an_lmc()
{
	local first second

	load_shape fat-tree 4 --radix 4
	manage --lmc 1 --reassign_lids
	eventually grep -x 1 /sys/class/infiniband/sim1/ports/1/lid_mask_count
	first=$(rnicpi trace --json sim0 "lid:$(lid sim1)" | jq -r .hops[1].peer)
	second=$(rnicpi trace --json sim0 "lid:$(($(lid sim1) + 1))" | jq -r .hops[1].peer)
	equal "$(printf '%s\n' "$first" "$second" | sort | xargs)" 'spine0 spine1'
	carries 6553600 server_and_client ib_write_bw -F -n 100
}

fails_over()
{
	local master

	load_shape ring 4
	printf 'sminfo_polling_timeout 500\npolling_retry_number 2\n' >"$scratch/options"
	manage -F "$scratch/options" --priority 9
	master=$helper
	start_opensm second sim1 -F "$scratch/options" --priority 1
	logs second 'Entering STANDBY'
	kill -KILL $master
	logs second 'SUBNET UP'
	standing_by true
	sminfo -C sim0 | grep "sm lid $(lid sim1) .*SMINFO_MASTER"
	rnicpi perf write_bw -n 10
}

manages_two_adapters_with_no_switch()
{
	rnicpi fabric load - <<<$'Ca 1 "a"\n[1] "b"[1]\nCa 1 "b"'
	manage
	standing_by true
	equal "$(saquery -C sim1 -N | grep -c NodeRecord)" 2
}

sent_by()
{
	rnicpi fabric show --json leaf0 | jq -e ".ports[] | select(.port == $1).counters.xmit_bytes"
}

has_sent()
{
	(($(sent_by "$1") > $2))
}

survives_a_pulled_cable()
{
	local port transfer

	load_shape fat-tree 8 --radix 4
	manage
	# So that the transfer cannot end before the cable is pulled.
	rnicpi link set sim0 rx delay 1s
	port=$(rnicpi trace --json sim0 sim1 | jq .hops[1].port)
	server_and_client ib_write_bw -F -u 20 -n 2000 &
	transfer=$!
	eventually has_sent "$port" 1000000
	rnicpi link set "leaf0:$port" down
	rnicpi link set sim0 rx delay 0s
	wait $transfer
	(($(sent_by "$port") <= 1000 * 65536))
	has_sent $((7 - port)) $((1000 * 65536))
}

check "it takes over from the built-in manager, and hands back" takes_over_and_hands_back
check "partitions" sets_partitions
check "quality of service" sets_quality_of_service
check "an LMC" sets_an_lmc
check "failover between two instances" fails_over
check "no switch" manages_two_adapters_with_no_switch
both_ways "ib_write_bw survives a re-route" survives_a_pulled_cable
finish
