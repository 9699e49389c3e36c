#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi perf: what it does and reports, never how fast.
# Stages: slow
# Needs: guest

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "$0")/../lib/command.sh"

# measures TEST SIZE VERIFIED_BYTES [OPTION]...: 300 operations wrap write_lat's sequence byte.
measures()
{
	local figures='.latency_us | .min > 0 and .min <= .mean and .mean <= .max and
		([.min, .median, .p99, .p99_9, .max] | . == sort)'
	local before

	[[ $1 == *_lat ]] || figures='(.operations_per_second * .seconds / 300 | . > 0.99 and . < 1.01)
		and (.bytes_per_second / .operations_per_second / .size | . > 0.99 and . < 1.01)'
	before=$(counter sim1 rx_packets)
	rnicpi perf "$1" --json --iterations 300 --size "$2" "${@:4}" | holds "($figures) and
		.test == \"$1\" and .size == $2 and .operations == 300 and .verified_bytes == $3 and
		.initiator.device == \"sim0\" and .peer.device == \"sim1\" and
		.initiator.syscalls >= 1 and .initiator.syscalls <= 300"
	(($(counter sim1 rx_packets) >= before + 300))
}

copies_memory()
{
	rnicpi perf memcpy --json -s 1M -n 3 |
		holds '.operations == 3 and .verified_bytes == 1048576 and .bytes_per_second > 0'
}

# The peer has to learn when the test ends.
runs_for_a_time()
{
	local test

	for test in send_lat write_lat send_bw atomic_bw; do
		rnicpi perf $test --json --duration 0.2
	done | holds 'length == 4 and all(.seconds >= 0.2 and .verified_bytes > 0)' --slurp
}

prints_text()
{
	"${AS_NOBODY[@]}" rnicpi perf send_lat -n 10 -d sim1:1 -p sim1 >"$scratch/text"
	grep '^send_lat: 10 operations of 64 bytes' "$scratch/text"
	grep 'sim1:1 to sim1:1' "$scratch/text"
	grep -E 'median [0-9.]+ us.*p99 [0-9.]+, max [0-9.]+' "$scratch/text"
	rnicpi perf write_bw -n 10 | grep -E '[0-9.]+ MiB/s'
}

counts_connections()
{
	local before

	before=$(counter sim1 cm_received)
	rnicpi perf connect -n 20 --json | holds '.operations == 20 and .operations_per_second > 0'
	(($(counter sim1 cm_received) - before >= 3 * 20))
}

explains_refusals()
{
	refused 1 'nosuch: cannot open' rnicpi perf send_lat --device nosuch
	refused 1 'nosuch: cannot open' rnicpi perf send_lat --peer nosuch
	refused 1 'sim0: cannot use the port' rnicpi perf send_lat --device sim0:2
	refused 1 'max_inline 513 is above' rnicpi perf send_lat --inline --size 513
	refused 1 'cannot register' prlimit --memlock=4096 "${AS_NOBODY[@]}" rnicpi perf write_bw
}

# strace stops the initiator at its first word to the peer, when its buffers are full.
notices_wrong_data()
{
	local start end

	in_background strace -D -o "$scratch/trace" -e inject=write:signal=STOP:when=1 \
		rnicpi perf write_bw --size 1M -n 1
	eventually grep 'stopped by SIGSTOP' "$scratch/trace"
	while IFS='- ' read -r start end _; do
		((0x$end - 0x$start < 2 << 20)) || break
	done < <(awk 'NF == 5' "/proc/$initiator/maps")
	printf xx | dd of="/proc/$initiator/mem" oflag=seek_bytes conv=notrunc \
		seek=$((0x$start + (512 << 10)))
	kill -CONT "$initiator"
	exits 1 wait "$initiator"
	grep 'wrong data' "$scratch/output"
	lacks MiB/s "$scratch/output"
}

ends_with_its_peer()
{
	running "$1"
	kill -KILL "$peer"
	exits 1 wait "$initiator"
	grep '^rnicpi perf: ' "$scratch/output"
}

takes_its_peer_along()
{
	running write_lat
	kill -KILL "$initiator"
	eventually has_no_qps
}

check "send_lat" measures send_lat 64 128
check "send_lat, inline" measures send_lat 512 1024 --inline
check "write_lat" measures write_lat 5000 10000
check "write_lat, one byte inline" measures write_lat 1 2 --inline
check "read_lat" measures read_lat 64 64
check "atomic_lat" measures atomic_lat 8 16
check "send_bw" measures send_bw 100 3200 --depth 7
check "write_bw" measures write_bw 64 4096 --cq-mod 128
check "read_bw" measures read_bw 70001 70001
check "atomic_bw" measures atomic_bw 8 1024
check "memcpy" copies_memory
check "a test can run for a time" runs_for_a_time
check "text, for an ordinary user, on one device" prints_text
check "connections are counted" counts_connections
check "refusals are explained" explains_refusals
check "wrong data fails the test" notices_wrong_data
check "write_lat ends when its peer dies" ends_with_its_peer write_lat
check "send_bw ends when its peer dies" ends_with_its_peer send_bw
check "the peer ends when the initiator dies" takes_its_peer_along
finish
