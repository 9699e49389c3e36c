#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Between two guests: us to us, to rxe and to siw; and two subnets with a long-haul link.
# Stages: guests
# Needs: guest stock peer
# shellcheck source=tools/testing/wires/guests/lib.sh
. "$(dirname "$0")/guests/lib.sh"

HERE=192.0.2.1 THERE=192.0.2.2
SILENT=/run/peer-is-silent

reach_the_peer()
{
	exec 7<>/dev/tcp/$THERE/4000
}

# there CALL...: its output is on the second guest's standard error.
there()
{
	local status

	[[ ! -e $SILENT ]] || { echo "the second guest has stopped answering" && false; }
	echo "$*" >&7
	read -r -t 600 status <&7 || touch "$SILENT"
	equal "status $status" 'status 0'
}

# are OUR_KIND THEIR_KIND
are()
{
	become "$1"
	there become "$2"
}

rpings_each_way()
{
	there serve_rping
	moves wire 400000 call_rping $THERE
	serve_rping
	moves wire 400000 there call_rping $HERE
	wait $!
}

share_disks()
{
	there export_a_disk $THERE
	moves wire $((4 << 20)) use_the_disk $THERE
	there check_and_wipe_the_disk
	export_a_disk $HERE
	moves wire $((4 << 20)) there use_the_disk $HERE
	check_and_wipe_the_disk
}

on_a_bad_cable()
{
	trap 'impair; there impair' EXIT
	impair loss 0.5% delay 1ms reorder 0.5%
	there impair loss 0.5% delay 1ms reorder 0.5%
	share_disks
	has_lost_packets
	there has_lost_packets
}

join_subnets()
{
	become_a_subnet 1 2
	there become_a_subnet 2 1
	add_host 1
	there add_host 2
	eventually on_host ping -c 1 -W 1 198.51.100.2
}

# meet BYTES PROGRAM OPTION...
meet()
{
	there serve_program "${@:2}"
	moves sim0 "$1" timeout 120 "${@:2}" -d sim0 -p 18515 $THERE
}

rpings_by_long_haul()
{
	there serve_rping_on_host
	moves sim0 400000 on_host timeout 120 rping -c -a 198.51.100.2 -C 10 -S 20000 -V
}

echoes_by_sdp()
{
	there echo_by_sdp
	test_data | ALWAYS_USE_SDP=1 on_host timeout 120 rnicpi sdp socat -t 60 - TCP:198.51.100.2:5001 |
		cmp - <(test_data)
	(($(on_host ip -s -j link show ib0 | jq -e '.[0].stats64.tx.bytes') < 100000))
}

eventually reach_the_peer 2>/dev/null || eventually reach_the_peer || exit
for pair in 'roce roce' 'iwarp iwarp' 'roce rxe' 'iwarp siw'; do
	# shellcheck disable=SC2086 # two words
	check "${pair/ / to }: the devices come up" are $pair
	check "${pair/ / to }: rping, each side as the server" rpings_each_way
	check "${pair/ / to }: NVMe over Fabrics, each side as the target" share_disks
	[[ $pair != *\ @(rxe|siw) ]] || check "${pair/ / to }: NVMe with loss and reordering" on_a_bad_cable
done
check "long haul: each guest is a subnet, and IPoIB spans them" join_subnets
check "long haul: ibv_rc_pingpong" meet 80000 ibv_rc_pingpong -g 0 -n 10
check "long haul: perftest" meet 3000000 ib_write_bw -F -x 0 -n 50
check "long haul: rping" rpings_by_long_haul
check "long haul: SDP" echoes_by_sdp
echo exit >&7
finish
