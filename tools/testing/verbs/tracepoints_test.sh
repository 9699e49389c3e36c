#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The tracepoints follow a request.
# Stages: core
# Needs: guest subnet tracing

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "$0")/../lib/command.sh"

TRACING=/sys/kernel/tracing
[[ -e $TRACING/events ]] || mount -t tracefs none $TRACING

# traced COMMAND...: its events are then in $scratch/trace.
traced()
{
	: >$TRACING/trace
	echo 1 >$TRACING/events/rnicpi/enable
	"$@"
	echo 0 >$TRACING/events/rnicpi/enable
	sed -n 's/.* rnicpi_//p' $TRACING/trace | tee "$scratch/trace"
}

# events REGEX: those that match, on one line, without the numbers that vary.
events()
{
	grep -E "$1" "$scratch/trace" | sed -E 's/ (qpn|wr_id|seq)=\w+//g' | paste -sd '|'
}

follows_a_send()
{
	local expected=(
		'post_send: sim0 opcode=SEND length=64'
		'transmit: sim0 opcode=0x4 packets=1 bytes=64'
		'post_recv: sim1 length=64'
		'complete: sim1 opcode=RECV status=SUCCESS length=64'
		'transmit: sim1 opcode=0x11 packets=1 bytes=0'
		'complete: sim0 opcode=SEND status=SUCCESS length=64'
	)

	traced rnicpi perf send_bw -n 1 --size 64
	equal "$(events '^(post_|transmit|complete.*SUCCESS)')" "$(IFS='|' && echo "${expected[*]}")"
	events '^qp_state: sim0' | grep 'from=RESET to=INIT|.*from=INIT to=RTR|.*from=RTR to=RTS'
}

names_a_drop()
{
	rnicpi link set sim0 tx drop-nth 1 opcode rc-write-only
	traced rnicpi perf write_bw -n 1 --size 64
	equal "$(events '^(drop|transmit: sim0)')" "$(printf '%s|%s|%s' \
		'transmit: sim0 opcode=0xa packets=1 bytes=64' \
		'drop: a fault on the cable of hca0 port 1 dropped a packet' \
		'transmit: sim0 opcode=0xa packets=1 bytes=64')"
}

send_too_much()
{
	socat -u -b 30000 /dev/zero,readbytes=30000 UDP:127.0.0.1:4791
}

# No QP hears of this one.
names_a_drop_at_a_port()
{
	rnicpi dev add traced roce netdev lo
	trap 'rnicpi dev del traced' EXIT
	traced send_too_much
	equal "$(events ^drop)" 'drop: traced port 1 dropped a packet: it is too long'
}

follows_a_connection()
{
	traced rnicpi-hello
	events '^cm_state' | grep 'from=CONNECTING to=ESTABLISHED'
}

pull_and_plug()
{
	rnicpi link set sim0 down
	rnicpi link set sim0 up
}

follows_a_port()
{
	traced pull_and_plug
	equal "$(events 'event=PORT_')" \
		'port_event: sim0 port=1 event=PORT_ERR|port_event: sim0 port=1 event=PORT_ACTIVE'
}

check 'a SEND, from its post to its completion' follows_a_send
check 'a drop, and the retransmission' names_a_drop
check "a drop at a port" names_a_drop_at_a_port
check "a connection's states" follows_a_connection
check 'a port that goes down and up' follows_a_port
finish
