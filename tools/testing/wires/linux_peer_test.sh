#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Our devices on near, against rxe and siw on far, which is the first namespace.
# Stages: wires
# Needs: guest stock siw
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

far_is_first=1
modprobe -a rdma_rxe siw sch_netem || exit

# face OUR_KIND THEIR_KIND
face()
{
	part_hosts
	# Linux's RDMA CM ends a connection when any namespace's neighbour with its interface index
	# and address has another MAC. An earlier test's namespace may linger, so take a new index.
	near_index=$((1000 + RANDOM)) join_hosts
	add_device near "$1"
	rdma link add far type "$2" netdev eth0
	be_patient_with_perftest near
}

# meet SERVER_HOST PORT SERVER... -- CLIENT...: an @ in a word is the server's IPv4 address.
meet()
{
	local server=() client_host=near address=$FAR port=$2 server_host=$1

	[[ $1 == far ]] || client_host=far address=$NEAR
	shift 2
	while [[ $1 != -- ]]; do
		server+=("${1/@/$address}")
		shift
	done
	shift
	helper_on "$server_host" server "${way[@]}" "${server[@]/%DEV/$server_host}"
	eventually is_listening "$server_host" "$port"
	set -- "${@/@/$address}"
	on $client_host timeout 200 "${way[@]}" "${@/%DEV/$client_host}"
	server_succeeds
}

# Port 0 stands for one of the RDMA CM's, on RoCE.
is_listening()
{
	if (($2)); then has_socket "$1" tcp "$2"; else linux_listens; fi
}

cm_port()
{
	[[ $kind == roce ]] && echo 0 || echo "$1"
}

# rping_with SERVER_HOST [ADDRESS]
rping_with()
{
	local command=(rping -a "${2:-@}" -C 10 -S 20000 -V)

	moves near 400000 meet "$1" "$(cm_port 7174)" "${command[@]}" -s -- "${command[@]}" -c
}

rpings_both_ways()
{
	rping_with far
	rping_with near
}

rpings_by_ipv6()
{
	rping_with far $FAR6
	rping_with near $NEAR6
}

# perftests PROGRAM SIZE [OPTION]...: on RoCE they meet by TCP, and name their GIDs.
perftests()
{
	local command=("ib_$1" -F -d DEV -n 20 "${@:3}") host
	local -A how=([near]=-R [far]=-R) other=([near]=far [far]=near)

	[[ $1 == atomic* ]] || command+=(-s "$2")
	# rxe and siw would ask for 128 in flight.
	[[ $1 != @(read|atomic)* ]] || command+=(-o 16)
	[[ $kind == iwarp ]] || how=([near]=-x$(gid_index near $NEAR) [far]=-x$(gid_index far $FAR))
	for host in far near; do
		moves near $(($2 * 20)) meet $host 18515 "${command[@]}" "${how[$host]}" -- \
			"${command[@]}" "${how[${other[$host]}]}" @
	done
}

every_operation()
{
	local operation

	for operation in send write read; do
		perftests ${operation}_bw 70000
		perftests ${operation}_lat 3000
	done
	[[ $kind == roce ]] || return 0
	perftests atomic_bw 0
	perftests atomic_lat 0
}

restore()
{
	tc -n near qdisc delete dev eth0 root 2>/dev/null || true
	tc qdisc delete dev eth0 root 2>/dev/null || true
	on near nft delete table inet meddler 2>/dev/null || true
	restore_preemption
	[[ $kind == roce ]] || tee /sys/module/sim_rnic/parameters/{crc,enhanced} <<<Y >/dev/null
}

# A count that grows when packets are lost or overtaken.
disorder()
{
	if [[ $kind == roce ]]; then
		hw_counter near retransmits
	else
		on near nstat -asz TcpExtTCPOFOQueue | awk 'NR > 1 { print $2 }'
	fi
}

# impaired NETEM_OPTION...
impaired()
{
	local before

	trap end_helpers EXIT
	tc -n near qdisc add dev eth0 root netem "$@"
	tc qdisc add dev eth0 root netem "$@"
	before=$(disorder)
	rpings_both_ways
	perftests write_bw 20000
	perftests read_bw 20000
	(($(disorder) > before))
}

traffic=(rping_with near)

# is_dissected TEXT...: tshark finds each in a capture of $traffic, and nothing malformed.
is_dissected()
{
	local capture text

	on near ethtool -K eth0 tso off gso off
	ethtool -K eth0 tso off gso off
	helper_on near tcpdump tcpdump -U --immediate-mode -B 8192 -s 1600 -Z root -i eth0 \
		-w "$scratch/pcap"
	capture=$helper
	eventually grep listening "$scratch/tcpdump"
	"${traffic[@]}"
	kill -INT $capture
	wait $capture
	# Those dissectors try every SEND.
	tshark -n --disable-protocol rpcordma --disable-protocol smb_direct -r "$scratch/pcap" -V \
		>"$scratch/frames"
	for text; do
		grep -q "$text" "$scratch/frames" || { echo "no $text" && false; }
	done
	lacks -i 'malformed\|bad crc' "$scratch/frames"
}

# without PARAMETER TEXT...: it only SENDs, since siw lets rping READ nothing with revision 1.
without()
{
	echo N >"/sys/module/sim_rnic/parameters/$1"
	trap end_helpers EXIT
	traffic=(perftests send_lat 3000)
	is_dissected "${@:2}"
}

names_a_stag()
{
	traffic=(rping_with far)
	is_dissected 'RDMA Read Message Size: 0 ' 'OpCode: Write'
	lacks -E '(Steering Tag|Data S\w+ STag): 0x00000000' "$scratch/frames"
}

PREEMPT=/sys/kernel/debug/sched/preempt
# Bytes 8 to 11 of MPA's keys.
MPA_REQUEST='@ih,64,32 0x65712046' MPA_REPLY='@ih,64,32 0x65702046'

restore_preemption()
{
	[[ ! -s $scratch/preemption ]] || cat "$scratch/preemption" >$PREEMPT
}

# siw watches its socket only from just after its reply, and here anything preempts it.
# ucmatose's server sends first, so nothing but our own messages can wake it.
wakes_a_slow_listener()
{
	mountpoint -q /sys/kernel/debug || mount -t debugfs debug /sys/kernel/debug
	grep -oP '\(\K\w+' $PREEMPT >"$scratch/preemption"
	trap end_helpers EXIT
	echo full >$PREEMPT
	meet far 7471 taskset 1 chrt --idle 0 ucmatose -c 5 -C 1 -- timeout 60 ucmatose -c 5 -C 1 -s @
}

# meddled_with HOOK NFT_RULE COMMAND...: the rule applies to some of near's packets.
meddled_with()
{
	trap end_helpers EXIT
	on near nft -f - <<-END
	table inet meddler {
		chain mpa {
			type filter hook $1 priority 0
			meta l4proto tcp $2
		}
	}
	END
	"${@:3}"
	[[ $(on near nft list table inet meddler) =~ packets\ [1-9] ]]
}

# against OUR_KIND THEIR_KIND
against()
{
	kind=$1
	check "$2: both devices come up" face "$@"
	both_ways "$2: rping, each side as the server" rpings_both_ways
	check "$2: rping over IPv6" rpings_by_ipv6
	both_ways "$2: perftest, every operation" every_operation
	check "$2: with loss" impaired loss 3%
	check "$2: with reordering" impaired delay 2ms reorder 10%
}

has_a_clear_conflict()
{
	ip link add taken type veth
	refused 1 '4791 is taken.*rdma_rxe' rnicpi dev add taken roce netdev taken
	ip link delete taken
}

against roce rxe
both_ways "rxe: UC" perftests send_lat 1000 -c UC
both_ways "rxe: UD" perftests send_lat 1000 -c UD
check "tshark dissects RoCE" is_dissected 'CM ConnectRequest' 'RDMA READ Request' 'RDMA WRITE First'
check "a taken UDP port is explained" has_a_clear_conflict
against iwarp siw
check "siw: MPA revision 1" without enhanced 'Revision: 1'
check "siw: without CRCs" without crc 'CRC: 0x00000000'
check "tshark dissects iWARP" is_dissected 'Good CRC32' 'OpCode: Read Request' 'OpCode: Write'
check "siw: our empty messages have a STag" names_a_stag
check "siw: a second try with revision 1" meddled_with output \
	"$MPA_REQUEST @ih,136,8 2 counter reject with tcp reset" perftests send_lat 3000
check "siw: a reply that leaves the depths open" meddled_with input \
	"$MPA_REPLY counter @ih,160,32 set 0xbfffbfff" rping_with far
check "siw: a listener that misses our first messages" wakes_a_slow_listener
part_hosts
rmmod rdma_rxe siw
finish
