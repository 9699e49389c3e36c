#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The programs of ibverbs-utils, iproute2's rdma, and sysfs.
# Stages: interop interop-quick newest-rdma-core
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

describes_the_device()
{
	local text

	text=$("${way[@]}" ibv_devinfo -v -d sim1)
	echo "$text"
	[[ $text =~ node_guid:.*0672:6e00:0000:0200.*max_qp:[[:space:]]+65536.*PORT_ACTIVE ]]
	[[ $text =~ port_lid:[[:space:]]+3.*InfiniBand.*4X.*25.0\ Gbps.*GID.*fe80:.*0201 ]]
}

pingpongs_every_way()
{
	pingpongs "$1" 50 1024
	pingpongs "$1" 50 1024 -g 0 -e
}

serves_an_ordinary_user()
{
	way=("${AS_NOBODY[@]}" "${way[@]}")
	pingpongs rc 50 1024
}

# Linux lists a QP only if it was made through the bridge, and we list both kinds.
takes_the_way_that_was_asked()
{
	local listed=no qps

	helper server "${way[@]}" ibv_rc_pingpong -d sim1 -p 9999
	eventually listens 9999
	shows sim1 "RC INIT.*ibv_rc_pingpong"
	qps=$(rdma resource show qp link sim1/1)
	[[ ! $qps =~ type\ RC\ state\ INIT.*pid\ $helper ]] || listed=yes
	equal $listed "$( ((${#way[@]})) && echo no || echo yes)"
}

the_two_ways_meet()
{
	helper server rnicpi bypass ibv_rc_pingpong -d sim1 -p 9998 -c
	eventually listens 9998
	carries 8000000 ibv_rc_pingpong -d sim0 -p 9998 -c 127.0.0.1
	wait "$helper"
}

shows_in_rdma_and_sysfs()
{
	local before port=/sys/class/infiniband/sim0/ports/1

	[[ $(rdma link show sim0/1) =~ subnet_prefix\ fe80:.*lid\ 2\ sm_lid\ 1.*ACTIVE.*LINK_UP ]]
	equal "$(</sys/class/infiniband/sim0/node_desc)" hca0
	equal "$(<$port/rate)" '100 Gb/sec (4X EDR)'
	before=$(<$port/counters/port_xmit_packets)
	server_and_client ibv_uc_pingpong -n 1 -s 65536 -m 4096
	equal $(($(<$port/counters/port_xmit_packets) - before)) 16
	[[ $(rdma statistic show link sim0/1) =~ tx_packets\ [1-9] ]]

	rnicpi link set sim0 down
	eventually grep DOWN $port/state
	rnicpi link set sim0 up
	eventually grep ACTIVE $port/state
}

both_ways "ibv_devinfo" describes_the_device
for type in rc uc ud srq; do
	both_ways "the $type ping-pong, by LID and polling, and by GID with events" pingpongs_every_way $type
done
both_ways "an ordinary user" serves_an_ordinary_user
both_ways "the way that is taken" takes_the_way_that_was_asked
check "one end with the preload, and one without" the_two_ways_meet
check "rdma and sysfs" shows_in_rdma_and_sysfs
way=(rnicpi bypass)
check "the preload has ibv_wr_* and timestamps" pingpongs rc 50 1024 -N -t
finish
