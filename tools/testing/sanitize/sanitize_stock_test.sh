#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi sanitize raises no false alarm on stock programs. An error would be their status.
# Stages: interop
# Needs: guest stock
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../lib/hosts.sh"

way=(rnicpi sanitize)

# is_clean COMMAND...: and its server was checked.
is_clean()
{
	"$@"
	grep 'rnicpi sanitize: 0 errors' "$scratch/server"
}

perftests()
{
	is_clean server_and_client "ib_$1" -F -n 300 "${@:2}"
}

listens_afar()
{
	[[ $(on far ss -ltn) =~ :47592 ]]
}

# libfabric ENDPOINT
libfabric()
{
	local command=("${way[@]}" fi_pingpong -p verbs -e "$1" -I 200 -S 4096 -c)

	helper_on far server "${command[@]}" -d sim1
	eventually listens_afar
	carries 1600000 on near timeout 200 "${command[@]}" -d sim0 $FAR
	server_succeeds
}

for type in rc uc ud srq; do
	check "the $type ping-pong" is_clean pingpongs $type 300 1001
done
# With both -e and -t, the program gives up at an event that finds its CQ empty, as any may.
check 'a ping-pong with events and ibv_wr_*' is_clean pingpongs rc 300 1001 -e -N
check 'a ping-pong with an extended CQ' is_clean pingpongs rc 300 1001 -t
for test in {send,write,read,atomic}_{lat,bw}; do
	check "ib_$test" perftests "$test"
done
check 'perftest, both ways at once' perftests send_bw -b
check 'perftest, with lists, an SRQ and events' perftests send_bw -s 64 -l 20 -Q 20 --use-srq -e
check 'UCX over RC' is_clean ucx_pair rc_verbs,ud_verbs -n 200 -t tag_bw -s 100000
check 'UCX over UD' is_clean ucx_pair ud_verbs -n 200 -t tag_lat -s 1000
check 'Open MPI' is_clean carries 1000000 runs_four_ranks
add_hosts mode datagram || exit
check 'rping' is_clean rpings $FAR
check 'libfabric, connected' is_clean libfabric msg
check 'libfabric, by rxm' is_clean libfabric rdm
delete_hosts
rmmod rnicpi_ipoib
finish
