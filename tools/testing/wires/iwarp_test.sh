#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# iWARP's own rules: MPA, READs, and how long a connection lasts.
# Stages: wires
# Needs: guest stock
# shellcheck source=tools/testing/wires/late.sh
. "$(dirname "$0")/late.sh"

has_failed()
{
	shows "$1" 'ERR.*the peer has stopped answering'
}

# gives_up HOST SYSCTL...: that host's TCP does, once the cable is out.
gives_up()
{
	fresh_hosts iwarp
	on "$1" sysctl -qw "${@:2}"
	connect_pair stays 3
	ip -n far link set eth0 down
	all_send
	eventually has_failed "$1"
}

reports_one_sge_for_a_read()
{
	[[ $("${way[@]}" ibv_devinfo -v -d far) =~ max_sge:[[:space:]]+30.*max_sge_rd:[[:space:]]+1$'\n' ]]
}

has_fetched()
{
	on far rnicpi show --json | holds '[.. | .received?.zero_copied? | numbers] | add > 0'
}

sdp_reads_into_its_sink()
{
	modprobe rnicpi_sdp
	helper_on far reader rnicpi sdp socat -u -b 262144 TCP-LISTEN:5001 /dev/null
	eventually sdp_listens
	ALWAYS_USE_SDP=1 helper_on near writer rnicpi sdp socat -u -b 262144 /dev/zero TCP:$FAR:5001
	eventually has_fetched 2>/dev/null
}

check "devices are added" fresh_hosts iwarp
rules=$(iwarp_rules) || exit
for rule in $rules; do
	check "it ${rule//_/ }" iwarp_rules "$rule"
done
both_ways "a READ has one SGE" reports_one_sge_for_a_read
check "SDP's zero copy opens its sink" sdp_reads_into_its_sink
check "tcp_retries2 bounds the wait for an acknowledgment" gives_up near net.ipv4.tcp_retries2=1
check "keepalives find a peer that has gone" gives_up far net.ipv4.tcp_keepalive_{time,intvl,probes}=1
part_hosts
eventually rmmod rnicpi_sdp
finish
