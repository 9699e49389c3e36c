#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Sockets that may use SDP or TCP: they obey firewalls, and do not wait for hosts that lack SDP.
# Stages: wires
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

MEET=$(dirname "$0")/sdp_meet.py
HEAD_START=/sys/module/rnicpi_sdp/parameters/head_start_ms

# ends 'OUTCOME...' [NAME=VALUE]... [ADDRESS]...: by default, by IPv4 and then by IPv6.
ends()
{
	local words=("${@:2}")

	[[ $# -gt 1 && ${*: -1} != *=* ]] || words+=("$FAR" "$FAR6")
	equal "$(/usr/bin/python3 -IS "$MEET" "${words[@]}")" "$1"
}

# rules HOST [FAMILY CHAIN_HEAD RULES]...: its whole firewall.
rules()
{
	local host=$1 script='flush ruleset'

	while (($# > 1)); do
		script+=$'\n'"table $2 t { chain c$# { type $3; $4; }; }"
		shift 3
	done
	on "$host" nft "$script"
}

INPUT='filter hook input priority 0'
OUTPUT='filter hook output priority 0'

# filters HOST FAMILY CHAIN_HEAD RULES 'OUTCOME...' [ARGUMENT]...
filters()
{
	rules "${@:1:4}"
	ends "${@:5}"
	rules "$1"
}

picks_by_source()
{
	rules far inet "$INPUT" "ip saddr $NEAR tcp dport 5001 reject"
	ends 'ECONNREFUSED sdp'
	rules far inet "$INPUT" "ip6 saddr $NEAR6 tcp dport 5001 reject"
	ends 'sdp ECONNREFUSED'
	rules far inet "$INPUT" 'tcp sport 4001 reject with tcp reset'
	ends 'ECONNREFUSED ECONNREFUSED' port=4001
	ends 'sdp sdp' port=4002
	rules far
}

# picks_by_interface NAME
picks_by_interface()
{
	rules far inet "$INPUT" "iifname $1 tcp dport 5001 reject with tcp reset"
	ends 'ECONNREFUSED ECONNREFUSED'
	rules far inet "$INPUT" "iifname != $1 tcp dport 5001 reject with tcp reset"
	ends 'sdp sdp'
	rules far
}

# far has yet to learn that address when the request comes.
picks_by_mac_address()
{
	local address

	address=$(ip -n near -j link show eth0 | jq -r '.[0].address')
	ip -n far neighbour flush dev eth0
	ends 'sdp sdp'
	ip -n far neighbour flush dev eth0
	filters far netdev 'filter hook ingress device eth0 priority 0' \
		"ether saddr $address tcp dport 5001 drop" 'unanswered unanswered' wait=0.1
}

# counted HOST: the packets of the first counter in its firewall.
counted()
{
	[[ $(on "$1" nft list ruleset) =~ counter\ packets\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# tracked_calls HOST
tracked_calls()
{
	on "$1" grep -c 'tcp.*dport=5001' /proc/net/nf_conntrack || (($? == 1))
}

# As most hosts have it, in both directions. Only TCP's connections are ever in the table.
passes_a_stateful_firewall()
{
	local usual='meta l4proto != tcp accept; ct state invalid drop; ct state established accept'
	local before

	rules near inet "$INPUT; policy drop" "$usual" \
		inet "$OUTPUT; policy drop" "$usual; ct state new tcp dport 5001 accept" \
		inet 'nat hook postrouting priority 100' masquerade
	rules far inet "$OUTPUT; policy drop" "$usual" \
		inet "$INPUT; policy drop" "$usual; ct state new tcp dport 5001 accept"
	before="$(tracked_calls near) $(tracked_calls far)"
	ends 'sdp sdp' port=4003
	equal "$(tracked_calls near) $(tracked_calls far)" "$before"
	ends 'tcp tcp' port=4003 client=tcp
	[[ "$(tracked_calls near) $(tracked_calls far)" != "$before" ]]
	rules near
	rules far
}

# A reject's answer to the check would spend the host's ration of ICMP.
a_reject_answers_only_tcp()
{
	rules near inet "$OUTPUT" 'tcp dport 5001 counter'
	rules far inet "$INPUT" 'tcp dport 5001 reject with icmpx admin-prohibited' \
		inet "$OUTPUT" 'icmpv6 type != destination-unreachable accept;
			meta l4proto { icmp, icmpv6 } counter'
	ends 'EHOSTUNREACH EACCES'
	equal "$(counted far)" "$(counted near)"
	rules near
	rules far
}

# One token is enough for a client, whichever way it ends.
spends_a_limit_once()
{
	local limit='tcp flags == syn limit rate over 1/day burst 1 packets reject with tcp reset'

	rules near inet "$OUTPUT" "$limit"
	rules far inet "$INPUT" "$limit"
	ends tcp server=tcp $FAR
	rules near
	rules far inet "$INPUT" "$limit"
	ends 'sdp ECONNREFUSED' $FAR $FAR
	rules far
}

# by_iptables SUFFIX
by_iptables()
{
	on far "iptables-$1" -A INPUT -i eth0 -s $NEAR -p tcp --dport 5001 \
		-m conntrack --ctstate NEW -j REJECT
	ends 'ECONNREFUSED sdp'
	on far "iptables-$1" -F
	on far "ip6tables-$1" -t raw -A PREROUTING -p tcp --syn -j DROP
	ends 'sdp unanswered' wait=0.1
	on far "ip6tables-$1" -t raw -F
}

knows_a_client_of_its_own_host()
{
	local all=(host=far "$FAR" "$FAR6" 127.0.0.1 ::1) refused=ECONNREFUSED

	rules far inet "$INPUT" 'iif != lo tcp dport 5001 drop; ct state invalid drop'
	ends 'sdp sdp sdp sdp' "${all[@]}"
	rules far inet "$INPUT" 'iif lo tcp dport 5001 reject with tcp reset'
	ends "$refused $refused $refused $refused" "${all[@]}"
	rules far inet "$OUTPUT" 'meta skuid 0 tcp dport 5001 reject with tcp reset'
	ends "$refused $refused $refused $refused" "${all[@]}"
	rules far
}

# The client's first requests are lost, so the decoy is calling too when the listener looks.
judges_the_right_socket()
{
	local others=(host=far port=4004 "decoy=$NEAR" "$FAR")
	local slow=(inet "$INPUT" 'iif lo udp dport 4791 numgen inc mod 100000 < 4 drop')

	rules near inet "$INPUT" 'udp dport 4791 drop'
	rules far "${slow[@]}" inet "$OUTPUT" 'meta mark 7 tcp dport 5001 reject with tcp reset'
	ends sdp "${others[@]}"
	rules far "${slow[@]}" inet "$OUTPUT" 'meta mark 8 tcp dport 5001 reject with tcp reset'
	ends ECONNREFUSED mark=8 "${others[@]}"
	rules near
	rules far
}

put_far_behind_a_bridge()
{
	part_hosts
	join_hosts
	add_bridge far
	address_host far $FAR $FAR6 br0
	add_device near roce
	add_device far roce br0
	eventually pings near $FAR
	ends sdp $FAR
}

# obeys_tc INTERFACE
obeys_tc()
{
	tc -n far qdisc add dev "$1" clsact
	tc -n far filter add dev "$1" ingress u32 match ip dport 5001 0xffff action drop
	ends unanswered wait=0.1 $FAR
	tc -n far qdisc del dev "$1" clsact
	ends sdp $FAR
}

obeys_ipsec_policy()
{
	trap 'ip -n far xfrm policy flush' EXIT
	ip -n far xfrm policy add dir in src $NEAR dst $FAR proto tcp tmpl proto esp
	ends 'unanswered sdp' wait=0.1
}

obeys_a_cgroup()
{
	ends unanswered cgroup=egress wait=0.1 $FAR
	ends EPERM cgroup=connect $FAR
}

# near's requests for far arrive on ib0, but far routes TCP's answers into another interface.
an_address_from_elsewhere_is_not_believed()
{
	trap 'ip -n far link del decoy' EXIT
	ip -n far link add decoy up type veth
	ip -n far route add $NEAR/32 dev decoy
	ends unanswered wait=0.1 $FAR
}

sdp_alone_is_not_filtered()
{
	rules near inet "$INPUT" 'meta l4proto tcp drop'
	rules far inet "$INPUT" 'meta l4proto tcp drop'
	ends 'sdp sdp' server=sdp
	ends 'ECONNREFUSED ECONNREFUSED' client=sdp
	rules near
	rules far
}

# SDP alone would send its request 16 times, over 3 s.
a_silent_host_is_remembered()
{
	local requests

	((default_head_start <= 300))
	echo "$default_head_start" >$HEAD_START
	rules far inet "$INPUT" 'udp dport 4791 counter drop'
	ends tcp $FAR
	echo 60000 >$HEAD_START
	requests=$(counted far)
	((requests >= 1 && requests < 8))
	ends tcp $FAR
	equal "$(counted far)" "$requests"

	rules far
	ends 'sdp tcp' $FAR6 $FAR
	ends sdp server=sdp $FAR
	ends sdp $FAR
}

# late_sdp_wins TCP_VERDICT: the first requests are lost, so TCP has its turn.
late_sdp_wins()
{
	echo 500 >$HEAD_START
	rules far inet "$INPUT" "udp dport 4791 numgen inc mod 100000 < 5 drop;
		tcp dport 5001 counter $1"
	ends sdp server=sdp $FAR
	(($(counted far)))
	rules far
}

# An orphan that loses its interface would keep the module for as long as TCP retries.
has_closed()
{
	[[ ! $(on "$1" ss -Htn state connected exclude time-wait) ]]
}

# SDP's answer comes first, but TCP's has come too before the client can take its SYN back.
tcp_wins_a_tie()
{
	trap 'tc -n far qdisc del dev eth0 root' EXIT
	echo 100 >$HEAD_START
	pings near $FAR
	tc -n far qdisc add dev eth0 root netem delay 1500ms
	ends tcp stall=2.5 $FAR
	eventually has_closed near
	eventually has_closed far
}

# The listener answers by SDP in vain. Many servers accept only once.
the_loser_is_never_accepted()
{
	echo 500 >$HEAD_START
	rules near inet "$INPUT" 'udp dport 4791 counter drop'
	ends tcp $FAR6
	(($(counted near)))
	rules near
}

a_silent_host_can_refuse()
{
	echo "$default_head_start" >$HEAD_START
	rnicpi dev del far
	rules far inet "$INPUT" 'tcp dport 5001 reject with tcp reset'
	ends 'ECONNREFUSED ECONNREFUSED' $FAR $FAR
	rules far
}

# try NAME COMMAND...: a check, after whose failure no rule is left.
try()
{
	local before=$tap_failures

	check "$@"
	((tap_failures == before)) || { rules near && rules far; }
}

modprobe -a rnicpi_sdp sch_netem
default_head_start=$(<$HEAD_START)
# So that TCP is tried only once SDP has failed, however slow the guest is.
echo 60000 >$HEAD_START
REFUSED='ECONNREFUSED ECONNREFUSED'

add_hosts mode datagram || exit
try 'InfiniBand: rules by interface' picks_by_interface ib0
try 'an address from elsewhere is not believed' an_address_from_elsewhere_is_not_believed
delete_hosts
fresh_hosts iwarp || exit
try 'iWARP: rules by interface' picks_by_interface eth0
try 'a listener behind a bridge' put_far_behind_a_bridge
try "a bridge's table" filters far bridge "$INPUT" 'tcp dport 5001 drop' unanswered wait=0.1 $FAR
try "a lower interface's chain" filters far netdev 'filter hook ingress device eth0 priority 0' \
	'tcp dport 5001 drop' unanswered wait=0.1 $FAR
try "tc's filters" obeys_tc br0
try "tc's filters on a lower interface" obeys_tc eth0
try 'an XDP program' ends tcp xdp=br0 $FAR
fresh_hosts roce || exit
try 'RoCE: rules by interface' picks_by_interface eth0
try 'rules by source' picks_by_source
try 'a dropped client gets no answer' filters far inet "$INPUT" 'tcp dport 5001 drop' \
	'unanswered unanswered unanswered' wait=0.1 $FAR $FAR6 "$(link_local far)%eth0"
try 'a link-local client passes' ends sdp "$(link_local far)%eth0"
try 'rules at ingress, by MAC address' picks_by_mac_address
try 'rules at egress' filters near netdev 'filter hook egress device eth0 priority 0' \
	'tcp dport 5001 drop' 'unanswered unanswered' wait=0.1
try 'a port that is redirected' filters far inet 'nat hook prerouting priority -100' \
	'tcp dport 5001 redirect to 5002' "$REFUSED"
try "rules for the listener's answer" filters far inet "$OUTPUT" 'tcp sport 5001 drop' \
	'unanswered unanswered' wait=0.1
try "rules of the client's host" filters near inet "$OUTPUT" \
	'meta skuid 0 tcp dport 5001 reject with tcp reset' "$REFUSED"
try "a client of the listener's own host" knows_a_client_of_its_own_host
try 'of the sockets on one port, the caller is judged' judges_the_right_socket
try 'a stateful firewall lets SDP pass, and keeps no trace' passes_a_stateful_firewall
try 'a reject answers only TCP' a_reject_answers_only_tcp
try 'a limit is spent once' spends_a_limit_once
try 'iptables-nft' by_iptables nft
try 'iptables-legacy' by_iptables legacy
try 'an IPsec policy' obeys_ipsec_policy
try "a cgroup's programs" obeys_a_cgroup
try 'a least TTL' ends unanswered min_ttl=255 wait=0.1 $FAR
try 'a listener for SDP alone is not filtered' sdp_alone_is_not_filtered
try 'a silent host is remembered, until it answers' a_silent_host_is_remembered
try 'SDP wins while TCP waits' late_sdp_wins drop
try 'SDP wins after TCP is refused' late_sdp_wins 'reject with tcp reset'
try 'TCP wins a tie' tcp_wins_a_tie
try 'the loser is never accepted' the_loser_is_never_accepted
try 'a silent host can refuse' a_silent_host_can_refuse
part_hosts
check 'the module unloads' unload rnicpi_sdp
rmmod rnicpi_ipoib
finish
