#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A SEND that has succeeded on iWARP arrives, however its sender ends.
# Stages: slow
# Needs: guest
# shellcheck source=tools/testing/wires/late.sh
. "$(dirname "$0")/late.sh"

ORPHANS=/proc/sys/net/ipv4/tcp_max_orphans
max_orphans=$(<$ORPHANS)

restore()
{
	echo "$max_orphans" >$ORPHANS
}

# TCP takes minutes to give up a closed socket whose peer has no room, unless it has too many.
waits_at_a_breakpoint()
{
	fresh_hosts iwarp
	connect_every_pair
	echo 0 >$ORPHANS
	all_send
	sleep 45
	all_receive
}

# It writes the file's second half, and exits, once $scratch/go is there.
start_sdp()
{
	head -c 64K "$RNICPI_KERNEL_IMAGE" >"$scratch/sent"
	helper_on far reader rnicpi sdp socat -u TCP-LISTEN:5001 "CREATE:$scratch/arrived"
	reader=$helper
	eventually sdp_listens
	ALWAYS_USE_SDP=1 helper_on near writer rnicpi sdp socat -u "SYSTEM:cd $scratch; head -c 32K sent;
		until test -e go; do sleep 1; done; tail -c 32K sent" TCP:$FAR:5001
	eventually test -s "$scratch/arrived"
	(($(on near ss -Htn state established dport = 3935 | wc -l) == 1))
}

survives_an_outage()
{
	local reader

	fresh_hosts iwarp
	start_sdp
	connect_every_pair
	ip -n far link set eth0 down
	touch "$scratch/go"
	all_send
	sleep 120
	ip -n far link set eth0 up
	all_receive
	timeout 150 tail --pid="$reader" -f /dev/null
	wait "$reader"
	cmp "$scratch/sent" "$scratch/arrived"
}

modprobe rnicpi_sdp
check "a receiver at a breakpoint loses nothing" waits_at_a_breakpoint
check "an outage of two minutes loses nothing, by verbs or by SDP" survives_an_outage
part_hosts
rmmod rnicpi_sdp sim_rnic
finish
