#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# perftest.
# Stages: interop newest-rdma-core
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

# What the two adapters have received and then thrown away, which rx_bytes counts too.
drops()
{
	cat /sys/class/infiniband/sim[01]/ports/1/hw_counters/*_drops | awk '{ sum += $1 } END { print sum }'
}

# runs BYTES TEST OPTION...
runs()
{
	local before

	before=$(drops)
	carries "$1" server_and_client "ib_$2" -F "${@:3}"
	grep -E '^ *[0-9]+ +[0-9]+ +[0-9.]+ +[0-9.]+' "$scratch/client"
	equal "$(drops) drops" "$before drops"
}

# once_listening PORT COMMAND...
once_listening()
{
	eventually listens "$1"
	exec "${@:2}"
}

# Each side waits to see the other's data, and has no lkey with which to send its own.
writes_inline()
{
	way=(env "LD_PRELOAD=$RNICPI_BUILD/tests/spoiled_keys.so" "${way[@]}")
	runs 40000 write_lat -s 200 -I 220 -n 100
	# The server writes first, and the client would wait for ever.
	helper client once_listening 18515 "${way[@]}" ib_write_lat -F -s 200 -I 0 -d sim0 127.0.0.1
	fails_with 1 'Failed status 4' timeout 60 "${way[@]}" ib_write_lat -F -s 200 -I 0 -d sim1
}

posts_by_the_new_calls()
{
	runs 6553600 write_bw -n 100
	grep -E 'ibv_wr\* API +: ON' "$scratch/client"
}

# An atomic's operands are in its headers, and count as no data.
runs_atomics()
{
	local before

	before=$(hw_counter sim1 rx_packets)
	runs 0 "$@" -n 100
	(($(hw_counter sim1 rx_packets) - before >= 100))
}

for verb in send write read; do
	both_ways "${verb}_lat" runs 6400 ${verb}_lat -s 64 -n 100
	both_ways "${verb}_bw at all sizes" runs 80000000 ${verb}_bw -a -n 5
done
way=(chrt -f 50 rnicpi bypass)
check "a real-time program" runs 209715200 write_bw -s 1M -n 200
both_ways "atomic_lat" runs_atomics atomic_lat -A CMP_AND_SWAP
both_ways "atomic_bw" runs_atomics atomic_bw
both_ways "UC WRITEs" runs 6553600 write_bw -c UC -n 100
both_ways "UC WRITEs, which the peer waits to see" runs 4000000 write_lat -c UC -s 20000 -n 100
both_ways "UC SENDs" runs 6400 send_lat -c UC -s 64 -n 100
both_ways "UD" runs 6400 send_lat -c UD -s 64 -n 100
both_ways "UD bandwidth" runs 204800 send_bw -c UD -s 2048 -n 100
both_ways "both directions" runs 13107200 write_bw -b -n 100
both_ways "several QPs" runs 26214400 read_bw -q 4 -n 100
both_ways "lists of requests, an SRQ and events" runs 6400 send_bw -s 64 -l 20 -Q 20 -n 100 --use-srq -e
both_ways "multicast" runs 6400 send_bw -c UD -g -s 64 -n 100

# perftest tries these only on an adapter that it knows, such as this ConnectX-5.
keep_fabric
rnicpi fabric dump | sed 's/^devid=.*/devid=0x1017/' | rnicpi fabric load - >/dev/null
both_ways "inline data" writes_inline
both_ways "ibv_wr_*" posts_by_the_new_calls
finish
