#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What monitors and topology tools learn of an adapter.
# Stages: interop interop-quick bridge
# Needs: guest stock
# shellcheck source=tools/testing/cluster/lib.sh
. "$(dirname "$0")/lib.sh"

SIM0=/sys/class/infiniband/sim0

restore()
{
	ip link delete wire 2>/dev/null || true
}

# field NAME COMMAND...: the value of a line such as "Name:....5".
field()
{
	"${@:2}" | sed -n "s/^$1:\.*//p"
}

is_a_pci_function()
{
	local name

	equal "$(words cat $SIM0/device/{vendor,device,class,numa_node} $SIM0/{board_id,hca_type,fw_ver})" \
		'0x726e 0x1021 0x020700 0 rnicpi sim_hca 1.0.0'
	name=$(rnicpi show --json sim0 | jq -r '.devices[0].pci')
	[[ /sys/bus/pci/devices/$name -ef $SIM0/device && /sys/class/net/ibsim0/device -ef $SIM0/device ]]
	equal "$(ls $SIM0/device/net)" ibsim0
	[[ $SIM0/device/driver -ef /sys/bus/pci/drivers/rnicpi && ! -e $SIM0/device/driver/unbind ]]
	[[ ! -e $SIM0/device/remove ]]
	echo 1 >/sys/bus/pci/rescan
	lstopo-no-graphics | grep -A2 "PCI $name (InfiniBand)" | words cat | grep 'Net ibsim0 OpenFabrics sim0'
}

reports_its_identity()
{
	"${way[@]}" ibv_devinfo -d sim0 | words cat | grep 'fw_ver: 1.0.0.*vendor_id: 0x02c9 vendor_part_id: 4129'
}

exports_metrics()
{
	local device

	trap end_helpers EXIT
	ip link add wire up type dummy
	rnicpi dev add roce0 roce netdev wire
	rnicpi dev add rnic0 iwarp netdev wire
	ip address add 198.51.100.1/24 dev wire
	rnicpi perf write_bw --size 1M -n 1
	rnicpi perf write_bw --size 1M -n 1 --device roce0 --peer roce0
	helper exporter prometheus-node-exporter --web.listen-address=127.0.0.1:9100 \
		--collector.disable-defaults --collector.infiniband
	eventually listens 9100
	curl -sS 127.0.0.1:9100/metrics | grep infiniband | tee "$scratch/metrics"
	grep -x 'node_scrape_collector_success{collector="infiniband"} 1' "$scratch/metrics"
	for device in sim0 roce0 rnic0; do
		grep "^node_infiniband_info{board_id=\"rnicpi\",device=\"$device\",firmware_version=\"1.0.0\"" "$scratch/metrics"
	done
	for device in sim0 roce0; do
		grep -E "^node_infiniband_port_data_transmitted_bytes_total.device=.$device.* [0-9.]+e\+06" "$scratch/metrics"
	done
	ip link set wire down
	ip link set wire name renamed
	equal "$(ls /sys/class/infiniband/roce0/device/net)" renamed
	ip link set renamed name wire
}

# OpenSM sweeps only when a trap asks it to.
tells_of_a_new_description()
{
	manage -s 0
	printf 'far away' >/sys/class/infiniband/sim1/node_desc
	equal "$(</sys/class/infiniband/sim1/node_desc)" 'far away'
	smpquery nodedesc "$(lid sim1)" | grep 'far away$'
	eventually sh -c "saquery $(lid sim1) | grep 'far away'"
	rnicpi fabric dump | lacks 'far away'
}

counts_unicast_and_multicast()
{
	local lid

	lid=$(lid sim1)
	perfquery -x -R "$lid" 1
	rnicpi perf write_bw --size 1M -n 1
	ping -bnq -I ibsim0 -c 7 -i 0.01 -W 0.1 172.31.0.255 || true
	rnicpi link set sim1 rx delay 1us
	ping -bnq -I ibsim0 -c 2 -i 0.01 -W 0.1 172.31.0.255 || true
	rnicpi link set sim1 clear
	perfquery -x "$lid" 1 | tee "$scratch/counters"
	equal "$(field PortMulticastRcvPkts cat "$scratch/counters")" 9
	equal $(($(field PortUnicastRcvPkts cat "$scratch/counters") + 9)) "$(field PortRcvPkts cat "$scratch/counters")"
	(($(field PortUnicastRcvPkts cat "$scratch/counters") >= 256))
	equal "$(</sys/class/infiniband/sim1/ports/1/counters/multicast_rcv_packets)" 9
	(($(<$SIM0/ports/1/counters/multicast_xmit_packets) >= 9))
}

gives_the_details()
{
	local lid

	lid=$(lid sim1)
	ibqueryerrors -k >/dev/null || true
	rnicpi link set sim1 rx symbol-errors 300 recoveries 4 integrity-errors 99 corrupt-nth 3 opcode rc-write-middle
	rnicpi perf write_bw --size 64K -n 1
	equal "$(perfquery "$lid" 1 | grep -E '^(Symbol|LinkErr|LocalLink|Excess)' | grep -o '[0-9]*$' | xargs)" '301 4 15 0'
	equal "$(field LocalLinkIntegrityErrors perfquery -x "$lid" 1)" 99
	equal "$(field PortLocalPhysicalErrors perfquery -E "$lid" 1)" 1
	rnicpi link set sim0 down
	exits 255 smpquery -C sim0 -P 1 -t 20 -D nodedesc 0,1
	rnicpi link set sim0 up
	fails_with 1 'SymbolErrorCounter == 301' ibqueryerrors --details | tee "$scratch/errors"
	# It gives each of the two kinds of details the other's names.
	grep -E 'PortRcvErrors == 1 [^]]*. .Port(LocalPhysicalErrors|InactiveDiscards) == 1]' "$scratch/errors"
	grep -E 'PortXmitDiscards == ([1-9]) [^]]*. .Port(LocalPhysicalErrors|InactiveDiscards) == \1]' "$scratch/errors"
	(($(field PortInactiveDiscards perfquery -D "$(lid sim0)" 1) > 0))
	lacks -i 'fail' "$scratch/errors"
	ibqueryerrors -k --details >/dev/null || true
	equal "$(field SymbolErrorCounter perfquery -x "$lid" 1)" 0
}

counts_what_is_too_long()
{
	load_shape ring 2
	rnicpi link set switch0:1 mtu 256
	rnicpi link set switch0:2 mtu 256
	exits 1 server_and_client ibv_rc_pingpong -m 1024
	perfquery -D "$(rnicpi fabric show --json switch0 | jq '.ports[0].lid')" 255 >"$scratch/details"
	(($(field PortNeighborMTUDiscards cat "$scratch/details") > 0))
	equal "$(field PortInactiveDiscards cat "$scratch/details")" 0
}

flaps_and_comes_back_narrower()
{
	local downs

	downs=$(fabric_count sim1 link_downs)
	helper events stdbuf -oL ibv_asyncwatch -d sim1
	eventually grep -q 'async event FD' "$scratch/events"
	rnicpi link set sim1 flap 200ms
	eventually grep -qz 'PORT_ERR.*PORT_ACTIVE' "$scratch/events"
	equal "$(fabric_count sim1 link_downs)" $((downs + 1))
	rnicpi link set sim1 lanes 3
	iblinkinfo | grep -E '2X .*Active.*Could be 4X'
	rnicpi link set sim1 clear
	grep '(4X' /sys/class/infiniband/sim1/ports/1/rate
	helper flap rnicpi link set sim1 flap 60s
	eventually grep DOWN /sys/class/infiniband/sim1/ports/1/state
	kill "$helper"
	exits 143 wait "$helper"
	grep ACTIVE /sys/class/infiniband/sim1/ports/1/state
}

has_node_and_port_records()
{
	load_shape star 3
	equal "$(saquery | sed -n 's/.*NodeDescription\.*//p' | xargs)" 'hca0 hca1 hca2 switch0'
	saquery "$(lid sim1)" | grep -c NodeDescription | grep -x 1
	equal "$(saquery -s | sed -n 's/.*EndPortLid\.*//p')" 1
	equal "$(saquery PIR 1 | grep -c EndPortLid)" 4
	saquery PIR 1/2 | grep 'LinkState:\.*Active'
	rnicpi link set hca2 down
	saquery | lacks hca2
}

manages_each_plane()
{
	rnicpi fabric load - <<<$'Ca 2 "one"\n[1] "a"[1]\n[2] "b"[1]\nCa 2 "two"\n[1] "a"[2]\n[2] "b"[2]\nSwitch 2 "a"\nSwitch 2 "b"'
	rnicpi fabric show --json | holds '.subnets == 2'
	equal "$(saquery -C sim0 -P 1 | sed -n 's/.*NodeDescription\.*//p' | xargs)" 'one two a'
	equal "$(saquery -C sim0 -P 2 | sed -n 's/.*NodeDescription\.*//p' | xargs)" 'one two b'
	equal "$(sort -u /sys/class/infiniband/sim?/ports/?/lid | wc -l)" 4
	manage
	sminfo -C sim0 -P 2 | grep "sm guid $(rnicpi fabric show --json b | jq -r .node_guid | sed 's/0x0*/0x/')"
}

runs_at_xdr()
{
	local rate='800 Gb/sec (4X XDR)'

	rnicpi fabric load - <<<$'Ca 1 "a"\n[1] "b"[1] # 4xXDR\nCa 1 "b"' 2>"$scratch/warnings"
	equal "$(<"$scratch/warnings")" ''
	rnicpi fabric dump | grep 4xXDR
	shows sim0 '800'
	[[ $RNICPI_KERNEL != 6.1 ]] || rate='400 Gb/sec (4X NDR)'
	equal "$(<$SIM0/ports/1/rate)" "$rate"
	saquery --src-to-dst "$(lid sim0):$(lid sim1)" | grep 'rate\.*0x97'
	# Byte 56 of PortInfo: active, supported and enabled.
	equal "$(smpdump "$(lid sim1)" 0x15 1 | xargs | cut -d' ' -f29)" 2900
}

keep_fabric
rnicpi fabric dump | sed 's/^devid=.*/devid=0x1021/; s/^vendid=.*/vendid=0x2c9/' | rnicpi fabric load - >/dev/null
rnicpi ipoib defaults on
modprobe dummy numdummies=0
check "it is a PCI function, which hwloc lists" is_a_pci_function
both_ways "verbs give the file's vendor and device" reports_its_identity
check "Prometheus has metrics of each kind of device" exports_metrics
check "unicast and multicast are counted apart" counts_unicast_and_multicast
check "faults raise errors, with their details" gives_the_details
check "a link flaps, and comes back narrower" flaps_and_comes_back_narrower
check "a new description reaches OpenSM by its trap" tells_of_a_new_description
check "discards for the MTU are told apart" counts_what_is_too_long
check "the SA has node and port records" has_node_and_port_records
check "each plane has its own manager" manages_each_plane
check "XDR is XDR" runs_at_xdr
finish
