#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi show.
# Stages: core arm64 debug
# Needs: guest

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "$0")/../lib/command.sh"

# shellcheck disable=SC2016 # jq's variables
describes_devices()
{
	"$@" rnicpi show --json | holds '.devices | map(.name) == ["sim0", "sim1"] and
		(map(.ports[0].lid) | .[0] != .[1] and min > 0) and all(
		.provider == "sim_hca" and .node_type == "ib_ca" and
		(.node_guid | test("^0x[0-9a-f]{16}$")) and any(.capabilities[]; . == "atomic") and
		.limits.max_qp == 65536 and .limits.max_sge == 30 and .limits.max_inline == 512 and
		(.ports | length == 1) and (.ports[0] |
			.state == "ACTIVE" and .link_layer == "infiniband" and .protocol == "ib" and
			.phys_state == "LINK_UP" and (.cap_mask | test("^0x[0-9a-f]{8}$")) and
			["smi", "gsi", "sa"] - .capabilities == [] and
			.active_mtu == 4096 and .max_msg_size == 2147483648 and .rate_mbps > 0 and
			any(.capabilities[]; . == "rc") and (.counters | has("tx_packets")) and
			(.gids | length == 1 and (.[0].gid | startswith("fe80::"))) and
			.pkeys == [{index: 0, pkey: "0xffff"}, {index: 1, pkey: "0x7fff"}]))'
}

prints_text()
{
	"$@" rnicpi show >"$scratch/text"
	equal "$(grep -oE '^sim[0-9]+: ib_ca' "$scratch/text" | xargs)" 'sim0: ib_ca sim1: ib_ca'
	grep -x '  port 1: ACTIVE, link layer infiniband, protocol ib' "$scratch/text"
	grep -E '^ +GIDs +\[0\] fe80::' "$scratch/text"
	grep -E '^ +P_Keys +\[0\] 0xffff' "$scratch/text"
	grep -E '^ +MTU +4096' "$scratch/text"
	lacks -F '(null)' "$scratch/text"
}

picks_one_device()
{
	rnicpi show sim1 --json | holds '.devices | map(.name) == ["sim1"]'
	refused 1 nosuch rnicpi show --json nosuch
}

# shellcheck disable=SC2016 # jq's variables
describes_qps()
{
	connected rnicpi perf send_bw -n 3 --size 4K --depth 16 --linger 1000
	eventually grep verified "$scratch/output"
	rnicpi show --json | holds '.devices as [$a, $b] |
		[$a, $b | .qps[].pid] == [$initiator, $peer] and
		$a.qps[0].peer == {qpn: $b.qps[0].qpn, lid: $b.ports[0].lid, gid: null} and
		all($a, $b; .contexts == 1 and .pinned_pages == 2 and
			(.objects | [.pd, .mr, .cq, .qp, .srq] == [1, 1, 2, 1, 0]) and (.qps[0] |
			.type == "RC" and .state == "RTS" and .owner == "rnicpi" and .why == null and
			.send_queue == {posted: 0, capacity: 16} and
			.recv_queue == {posted: 512, capacity: 512}))' \
		--argjson initiator "$initiator" --argjson peer "$peer"
	shows sim0 "RC RTS, peer QP .*, sends 0/16, receives 512/512, owner rnicpi\[$initiator\]"
	"${AS_NOBODY[@]}" rnicpi show --json | holds 'all(.devices[]; .qps == [])'
}

lists_own_qps()
{
	connected "${AS_NOBODY[@]}" rnicpi perf write_lat -n 1 --linger 1000
	"${AS_NOBODY[@]}" rnicpi show sim0 | grep -F "owner rnicpi[$initiator]"
}

explains_a_stall()
{
	local qpn

	running send_bw --size 64
	kill -STOP "$peer"
	qpn=$(rnicpi show sim1 | grep -oP '^  QP \K[0-9]+')
	eventually shows sim0 " why +.*no receive posted at sim1 QP $qpn"
	eventually reason_is_in_json "no receive posted at sim1 QP $qpn"
}

reason_is_in_json()
{
	rnicpi show --json sim0 |
		holds ".devices[0].qps[0] | .send_queue.posted > 0 and (.why | contains(\"$1\"))"
}

# A quote, an escape sequence, a newline, a backslash, an accent, a C1 control and a cut character.
escapes_names()
{
	local name=$'"\e[2J\n\\\xc3\xa9\xc2\x9b\xe2\x82'
	local printed=$'"\\x1b[2J\\x0a\\x5c\xc3\xa9\\xc2\\x9b\\xe2\\x82'

	ln -s "$(command -v rnicpi)" "$scratch/$name"
	connected "$scratch/$name" perf write_lat -n 1 --linger 1000
	equal "$(rnicpi show --json sim0 | jq -r '.devices[0].qps[0].owner')" "$printed"
	rnicpi show sim0 | grep -F "owner ${printed}[$initiator]"
}

check "JSON describes the devices" describes_devices
check "JSON describes them to an ordinary user" describes_devices "${AS_NOBODY[@]}"
check "text describes the devices" prints_text
check "text describes them to an ordinary user" prints_text "${AS_NOBODY[@]}"
check "a name picks one device" picks_one_device
check "QPs are described, but not to another user" describes_qps
check "an ordinary user sees their own QPs" lists_own_qps
check "a stall is explained" explains_a_stall
check "a hostile process name is escaped" escapes_names
finish
