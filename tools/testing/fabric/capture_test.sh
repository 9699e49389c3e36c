#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi capture, as tshark and a second implementation of the CRCs see it.
# Stages: slow
# Needs: guest

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "$0")/../lib/command.sh"

CHECK_CRCS=$(dirname "$0")/check_crcs.py
FIELDS=(frame.time_epoch erf.flags.cap _ws.malformed infiniband.{lrh.{vl,sl,slid,dlid},bth.opcode}
	infiniband.{bth.{padcnt,p_key},reth.dmalen,immdt,atomiceth.{swapdt,cmpdt}}
	infiniband.{atomicacketh.origremdt,deth.q_key}
	infiniband.grh.{tclass,flowlabel,hoplmt,dgid})

keep_fabric

# Once for all the checks, as tshark is slow to start in an emulated guest.
kinds=$(mktemp -d)

dissects_every_kind()
{
	rnicpi fabric generate star 2 | rnicpi fabric load -
	date +%s >"$kinds/start"
	rnicpi capture sim0 -w "$kinds/pcap" -- "$RNICPI_BUILD/tests/packet_kinds_test" 2>"$kinds/err"
	# That dissector tries every SEND, and calls an empty one malformed.
	tshark -n --disable-protocol rpcordma -r "$kinds/pcap" -T json "${FIELDS[@]/#/-e}" |
		jq 'map(._source.layers | with_entries(.key |= sub(".*[.]"; "") | .value |= .[0]))' \
			>"$kinds/json"
	grep -x "rnicpi capture: $(jq length "$kinds/json") frames saved, 0 lost" "$kinds/err"
	holds '(map(.opcode | tonumber) | unique) ==
		[0, 1, 2, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 36, 100] and
		all(has("malformed") | not)' <"$kinds/json"
}

# shellcheck disable=SC2016 # jq's variables
has_the_right_fields()
{
	holds 'def of($opcode): map(select(.opcode == "\($opcode)"));
		of(5)[0].immdt == "01020304" and of(11)[0].immdt == "05060708" and
		[of(10, 11, 6, 12)[].dmalen] == ["77", "78", "8197", "79", "8197"] and
		[of(1, 2)[].padcnt] == [(range(7) | "0"), "3"] and
		of(20)[0].swapdt == "234" and (of(19)[0] | [.cmpdt, .swapdt]) == ["1234", "5678"] and
		[of(18)[].origremdt] == ["1000", "1234"] and all(.p_key == "65535") and
		(of(100) | all((.q_key | endswith("11223344")) and .sl == "5" and (.vl | endswith("5")))
			and map([.tclass, .flowlabel, .hoplmt, .dgid]) ==
			[[null, null, null, null], ["165", "99999", "9", $gid]])' \
		--arg gid "$(rnicpi show --json sim1 | jq -r '.devices[0].ports[0].gids[0].gid')" \
		<"$kinds/json"
}

# Opcodes 13 to 18 are the responses.
# shellcheck disable=SC2016 # jq's variables
has_directions_and_times()
{
	holds 'all([.cap, .slid, .dlid] == if .opcode | tonumber | . >= 13 and . <= 18
			then ["1", $lids[1], $lids[0]] else ["0", $lids[0], $lids[1]] end) and
		all(.time_epoch | tonumber | . >= $start and . <= now)' \
		--argjson lids "$(rnicpi show --json | jq '[.devices[].ports[0].lid | tostring]')" \
		--argjson start "$(<"$kinds/start")" <"$kinds/json"
}

has_right_crcs()
{
	equal "$("$CHECK_CRCS" "$kinds/pcap" | sort -u | xargs)" '0 good 1 good'
}

shows_corruption()
{
	rnicpi link set sim1 rx corrupt-nth 2
	rnicpi capture sim1 -w "$scratch/pcap" -- rnicpi perf write_bw --size 16K -n 1
	"$CHECK_CRCS" "$scratch/pcap" | grep -vn good | tee "$scratch/bad"
	[[ $(<"$scratch/bad") =~ ^[0-9]:1\ [A-Za-z\ ]*VCRC$ ]]
	rnicpi fabric show --json sim1 | holds '.ports[0].counters.rcv_errors == 1'
}

stops_at_a_count()
{
	rnicpi capture switch0:2 -w - -c 3 -- "$RNICPI_BUILD/tests/packet_kinds_test" \
		>"$scratch/pcap" 2>"$scratch/err"
	equal "$("$CHECK_CRCS" "$scratch/pcap" | xargs)" '0 good 1 good 0 good'
	grep -x 'ok 6 .*' "$scratch/err"
}

start_capture()
{
	in_background rnicpi capture sim0 -w "$scratch/pcap" "$@"
	eventually grep 'capturing on sim0:1' "$scratch/output"
}

# ends_by COMMAND...: which gets the capture's process.
ends_by()
{
	start_capture
	refused 1 'has a capture already' rnicpi capture switch0:1 -w "$scratch/second"
	[[ ! -e $scratch/second ]]
	rnicpi perf write_bw --size 8 -n 1
	"$@" "$initiator"
	wait "$initiator"
	grep "$("$CHECK_CRCS" "$scratch/pcap" | grep -c good) frames saved, 0 lost" "$scratch/output"
}

replace_fabric()
{
	rnicpi fabric generate star 2 | rnicpi fabric load -
}

follows_its_command()
{
	exits 7 rnicpi capture sim0 -w "$scratch/pcap" -- sh -c 'exit 7'
	fails_with 1 'cannot run /nosuch' rnicpi capture sim0 -w "$scratch/pcap" -- /nosuch
	start_capture -- sleep 1000
	kill -TERM "$initiator"
	exits 143 wait "$initiator"
}

crossed()
{
	rnicpi fabric show --json sim0 | jq '.ports[0].counters | .xmit_packets + .rcv_packets'
}

# More than the socket holds, while the capture is stopped.
counts_what_it_loses()
{
	local before

	before=$(crossed)
	start_capture
	kill -STOP "$initiator"
	rnicpi perf write_bw --size 1M -n 200
	kill -TERM "$initiator"
	kill -CONT "$initiator"
	wait "$initiator"
	[[ $(<"$scratch/output") =~ ([0-9]+)\ frames\ saved,\ ([1-9][0-9]*)\ lost ]]
	equal $((BASH_REMATCH[1] + BASH_REMATCH[2])) $(($(crossed) - before))
}

explains_refusals()
{
	refused 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" rnicpi capture sim0 -w /dev/null
	refused 1 port rnicpi capture sim0:2 -w /dev/null
	refused 1 'cannot create' rnicpi capture sim0 -w /nosuch/file
	refused 1 'cannot write /dev/full: No space' rnicpi capture sim0 -w /dev/full
}

check "tshark dissects every kind of packet" dissects_every_kind
check "it finds the values that were posted" has_the_right_fields
check "it finds directions, LIDs and times" has_directions_and_times
check "the ICRCs and VCRCs are right" has_right_crcs
check "a corrupted frame fails that check" shows_corruption
check "a count ends it, and a pipe gets only frames" stops_at_a_count
check "SIGINT ends it" ends_by kill -INT
check "SIGTERM ends it" ends_by kill -TERM
check "a new fabric ends it" ends_by replace_fabric
check "it exits as its command does, and ends it" follows_its_command
check "frames saved and lost add up" counts_what_it_loses
check "refusals are explained" explains_refusals
rm -r "$kinds"
finish
