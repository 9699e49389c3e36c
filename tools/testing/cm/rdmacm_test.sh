#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Stock librdmacm programs between two hosts.
# Stages: interop interop-quick
# Needs: guest stock
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../lib/hosts.sh"

keep_fabric

ucmatoses()
{
	carries 200000 serve_and_call ucmatose -c 4 -C 25 -S 1000 -- ucmatose -s $FAR -c 4 -C 25 -S 1000
	server_succeeds
	grep 'return status 0' "$scratch/client"
}

udaddies()
{
	carries 40000 serve_and_call udaddy -C 20 -S 1000 -- udaddy -s $FAR -C 20 -S 1000
	server_succeeds
	grep 'return status 0' "$scratch/client"
}

# The sender waits three seconds after it has joined, and the receiver must have joined by then.
mckeys()
{
	local options=(-m 239.5.6.7 -C 20 -S 1000)

	helper server ip netns exec far stdbuf -oL "${way[@]}" mckey "${options[@]}" -b $FAR
	eventually grep joined "$scratch/server"
	carries 20000 timeout 100 ip netns exec near "${way[@]}" mckey "${options[@]}" -b $NEAR -s
	server_succeeds
	grep 'return status 0' "$scratch/server"
}

# perftests PROGRAM BYTES
perftests()
{
	carries $((100 * $2)) serve_and_call "$1" -R -F -n 100 -s "$2" -d sim1 -- \
		"$1" -R -F -n 100 -s "$2" -d sim0 $FAR
	server_succeeds
}

riostreams()
{
	local options=(-S 16384 -C 10 -I 2 -T verify)

	carries 655360 serve_and_call riostream "${options[@]}" -- riostream -s $FAR "${options[@]}"
	server_succeeds
	lacks -i 'fail' "$scratch/client" "$scratch/server"
}

# Under the preload the data path makes no call into uverbs, which a context there would show.
uses_our_rings()
{
	way=(rnicpi bypass)
	helper server ip netns exec far "${way[@]}" rping -s -a $FAR
	eventually linux_listens
	helper client ip netns exec near "${way[@]}" rping -c -a $FAR
	eventually shows sim0 'RC RTS.*owner rping'
	grep rnicpi-rings "/proc/$helper/maps"
	[[ ! $(rdma resource show qp) =~ RC ]]
}

is_refused_at_once()
{
	fails_with 255 'RDMA_CM_EVENT_REJECTED, error 8' timeout 30 ip netns exec near rping -c -a $FAR -C 1
}

works_under_opensm()
{
	load_shape fat-tree 4 --radix 4
	manage
	add_hosts mode connected
	eventually pings near $FAR -s 60000
	eventually pings near $FAR6
	sends_by_tcp near far $FAR
	multicasts near far 239.1.2.3
	hello_works near far $FAR
	rpings $FAR
	udaddies
	mckeys
	rnicpi perf connect -n 3000
}

check "two hosts" add_hosts
both_ways "rping" rpings $FAR
both_ways "rping by IPv6" rpings $FAR6
both_ways "ucmatose" ucmatoses
both_ways "udaddy" udaddies
both_ways "mckey" mckeys
both_ways "ib_send_bw -R" perftests ib_send_bw 65536
both_ways "ib_read_lat -R" perftests ib_read_lat 64
both_ways "riostream" riostreams
check "the preload uses our rings" uses_our_rings
check "with no listener, rping is refused" is_refused_at_once
check "the hosts go" delete_hosts
check "IPoIB and both CMs under OpenSM" works_under_opensm
delete_hosts
rmmod rnicpi_ipoib
finish
