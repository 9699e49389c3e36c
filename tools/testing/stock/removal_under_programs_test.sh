#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Stock programs that are killed, or that lose their device or the bridge.
# Stages: interop interop-quick bridge debug-bridge
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

restore()
{
	modprobe rnicpi_bridge
	rnicpi show sim0 >/dev/null || rnicpi dev attach hca0
	rnicpi show sim1 >/dev/null || rnicpi dev attach hca1
	eventually has_no_qps
}

has_received()
{
	(($(hw_counter sim1 rx_bytes) > $1))
}

# streaming TEST: sets $server and $client.
streaming()
{
	local port=$((10000 + RANDOM % 20000)) before

	before=$(hw_counter sim1 rx_bytes)
	helper server "${way[@]}" "ib_$1" -F -D 1000 -d sim1 -p $port
	server=$helper
	eventually listens $port
	helper client "${way[@]}" "ib_$1" -F -D 1000 -d sim0 -p $port 127.0.0.1
	client=$helper
	eventually has_received $((before + 1000000))
}

nothing_is_pinned()
{
	rnicpi show --json | holds 'all(.devices[]; .pinned_pages == 0)'
}

killed()
{
	streaming send_bw
	kill -KILL "$server" "$client"
	eventually has_no_qps
	eventually nothing_is_pinned
}

detached()
{
	streaming write_bw
	rnicpi dev detach sim1
	[[ ! -e /sys/class/infiniband/sim1 ]]
	exits 1 wait "$client"
	grep 'Failed status 12' "$scratch/client"
}

# Both ends are posting and polling. The bridge goes while they still have their files.
detached_while_busy()
{
	streaming send_bw
	rnicpi dev detach sim0
	rnicpi dev detach sim1
	rmmod rnicpi_bridge
	rnicpi show --json | holds '.devices == []'
}

unloaded()
{
	streaming write_bw
	start_opensm opensm sim0
	logs opensm 'SUBNET UP'
	rmmod rnicpi_bridge
	rnicpi fabric show --json | holds '.sm_standby == false'
	has_no_qps
	nothing_is_pinned
}

# Then only the preload finds the devices.
hidden()
{
	trap end_helpers EXIT
	rmmod rnicpi_bridge
	ibv_devices | tee "$scratch/devices"
	grep 'node GUID' "$scratch/devices"
	lacks sim0 "$scratch/devices"
	[[ $(rnicpi bypass ibv_devices) =~ sim0.*sim1 ]]
	way=(rnicpi bypass)
	server_and_client ibv_rc_pingpong -n 10
}

both_ways "both are killed in mid-transfer" killed
both_ways "a device is detached under them" detached
both_ways "both devices are detached, and then the bridge is unloaded" detached_while_busy
check "the bridge is unloaded under them" unloaded
check "the preload needs no bridge" hidden
finish
