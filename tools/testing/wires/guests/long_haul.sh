#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What either guest does for a long-haul link. Guest N is 192.0.2.N, and its host is 198.51.100.N.

# shellcheck source=tools/scenarios/fabric.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../scenarios/fabric.sh"

# become_a_subnet N PEER
become_a_subnet()
{
	cable=prefix=fec0:0:0:$1:: build_fabric "h$1:a" "r$1:a,-"
	rnicpi route long-haul "r$1:2" local :7001 peer "192.0.2.$2:7001"
}

has_learned_a_route()
{
	rnicpi route | grep learned
}

# add_host N
add_host()
{
	eventually has_learned_a_route
	rnicpi host add node sim0 "198.51.100.$1/24"
	modprobe rnicpi_sdp
}

on_host()
{
	nsenter --net=/run/netns/node "$@"
}

# serve_program PROGRAM OPTION...: one that meets its client by TCP.
serve_program()
{
	timeout 120 "$@" -d sim0 -p 18515 &>/dev/null &
	eventually listens 18515
}

host_listens()
{
	[[ $(on_host rdma resource show cm_id)$(on_host rnicpi show) =~ LISTEN.*$1 ]]
}

serve_rping_on_host()
{
	on_host timeout 120 rping -s -a 0.0.0.0 -C 10 -S 20000 &>/dev/null &
	eventually host_listens 7174
}

echo_by_sdp()
{
	on_host timeout 120 rnicpi sdp socat -t 60 TCP-LISTEN:5001,reuseaddr EXEC:cat &>/dev/null &
	eventually host_listens 5001
}
