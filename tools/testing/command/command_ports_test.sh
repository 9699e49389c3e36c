#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Which port the tools and the examples take, when they are given none.
# Stages: core debug
# Needs: guest subnet
. "$(dirname "$0")/../lib/command.sh"

keep_fabric

# sim0 has a cable on its second port only, and sim1 on both.
load()
{
	rnicpi fabric load - <<-'END'
	Ca 2 "a"
	[2] "s"[2]
	Ca 2 "b"
	[1] "s"[3]
	[2] "s"[4]
	Switch 4 "s"
	END
}

perf_uses()
{
	rnicpi perf send_lat -n 1 --json "${@:2}" | holds "[.initiator.port, .peer.port] == $1"
}

programs_take_the_active_port()
{
	load
	perf_uses '[2, 1]'
	perf_uses '[2, 2]' --device sim0 --peer sim1:2
	refused 1 'sim0:1 is DOWN' rnicpi perf send_lat --device sim0:1
	rnicpi-hello | grep 'sim0 received'
	rnicpi-copy "$0" "$scratch/copy"
	cmp "$0" "$scratch/copy"
	rnicpi capture sim0 -w "$scratch/pcap" -- true 2>&1 | grep 'capturing on sim0:2'
}

interfaces_take_the_active_port()
{
	trap 'rmmod rnicpi_ipoib' EXIT
	rnicpi ipoib add ib0 sim0
	rnicpi ipoib show | grep 'on sim0:2,'
}

# The bridge may be missing here, which is another problem.
the_doctor_needs_one_port()
{
	rnicpi doctor >"$scratch/said" || true
	grep '^ok: .*sim0:1 is down, but port 2 is ACTIVE' "$scratch/said"
	lacks '^PROBLEM: *sim[01]' "$scratch/said"
}

a_pulled_cable_is_passed_over_and_put_back()
{
	rnicpi link set sim1 down
	perf_uses '[2, 2]'
	rnicpi trace --json sim1 sim0 | holds '.hops[0].port == 2'
	rnicpi link set sim0 down
	rnicpi link set sim0 up
	rnicpi link set sim1 up
	perf_uses '[2, 1]'
}

check "perf, capture and the examples take the first active port" programs_take_the_active_port
check "so does an interface" interfaces_take_the_active_port
check "the doctor is content with one active port" the_doctor_needs_one_port
check "link set takes the first port with a cable" a_pulled_cable_is_passed_over_and_put_back
finish
