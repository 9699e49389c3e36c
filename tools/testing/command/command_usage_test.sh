#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The rnicpi command's help, manual and usage errors.
# Stages: slow
# Needs: guest

# shellcheck source=tools/testing/lib/command.sh
. "$(dirname "$0")/../lib/command.sh"

MANUAL=tools/rnicpi/rnicpi.1

commands()
{
	rnicpi --help | awk '/^  [a-z]/ { print $1 }'
}

has_help()
{
	local command

	equal "$(commands | xargs)" \
		'show doctor perf bypass sanitize sdp cluster host ipoib fabric link route dev trace capture'
	for command in $(commands); do
		rnicpi "$command" --help | grep "^Usage: rnicpi $command"
	done
	equal "$(rnicpi link set sim0:1 -h)" "$(rnicpi link --help)"
	rnicpi --version | grep -xE 'rnicpi [0-9]+\.[0-9]+\.[0-9]+'
}

renders_cleanly()
{
	equal "$(groff -man -Tutf8 -ww -z $MANUAL 2>&1)" ''
}

# Counters are the provider's, so the manual does not list them.
manual_is_complete()
{
	local command

	groff -man -Tascii -P-cbou $MANUAL >"$scratch/manual"
	connected rnicpi perf write_bw -n 1 --linger 1000
	{
		rnicpi show --json
		rnicpi fabric show --json
		rnicpi fabric show --json sim0
		rnicpi trace --json sim0 sim1
		rnicpi perf --json send_lat -n 1
		rnicpi perf --json send_bw -n 1
	} | jq -r 'del(.devices[]?.ports[].counters[]) | paths | .[] | strings' >"$scratch/words"
	for command in $(commands); do
		rnicpi "$command" --help
	done | grep -oE -- '--[a-z-]+|[a-z]+-nth|[a-z]+_(lat|bw)' >>"$scratch/words"
	grep -q p99_9 "$scratch/words"
	tr -cs 'a-z0-9_-' '\n' <"$scratch/manual" | grep . | lacks -vxFf - "$scratch/words"
}

# misuse REGEX ARGUMENT...
misuse()
{
	check "usage error: rnicpi${2+ ${*:2}}" refused 2 "$1" rnicpi "${@:2}"
}

check "every command has help" has_help
check "the manual renders without a warning" renders_cleanly
check "the manual names every option and key" manual_is_complete
check "a failed write is an error" refused 1 'cannot write' sh -c 'rnicpi show >/dev/full'

misuse 'no command'
misuse "unknown command 'frob'" frob
misuse "bad option '--frob'" show --frob
misuse "bad option '-x'" show -xj
misuse "unexpected argument 'sim1'" show sim0 sim1
misuse 'no test' perf
misuse "unknown test 'frob'" perf frob
misuse '--size needs a value' perf send_lat --size
for size in 0 -1 1x 1KK 3G 18446744073709551616 17179869185G ''; do
	misuse '--size needs a number from 1 to 2147483648' perf send_lat --size "$size"
done
for seconds in 0 nan 1s; do
	misuse '--duration needs seconds' perf send_lat --duration $seconds
done
misuse 'not both' perf send_lat -n 1 -D 1
misuse 'bandwidth tests' perf send_lat --depth 2
misuse 'above the depth' perf send_bw --depth 2 --cq-mod 3
misuse 'send and write' perf read_lat --inline
misuse 'always 8 bytes' perf atomic_bw --size 16
misuse 'no device' perf memcpy --peer sim0
misuse 'expected' link
misuse 'nothing to set' link set sim0:1 tx
misuse 'names no device' link set :1 drop-nth 1
misuse 'the port needs a number' link set sim0:0 drop-nth 1
misuse "unknown setting 'frob'" link set sim0:1 frob 1
misuse 'drop-nth needs a value' link set sim0:1 drop-nth
misuse 'drop-nth needs a number' link set sim0:1 drop-nth 4294967296
misuse 'twice' link set sim0:1 drop-nth 1 drop-nth 2
misuse 'not both' link set sim0 up down
for chance in 5 101% -1% 1e1% 1,5% 0.00000000001%; do
	misuse 'loss needs a percentage' link set sim0 loss $chance
done
misuse 'delay needs a time' link set sim0 delay 50
misuse 'up to 60s' link set sim0 delay 61s
misuse "unknown opcode 'ud-ack'" link set sim0 drop-nth 1 opcode ud-ack
misuse 'opcode needs a fault' link set sim0 loss 1% opcode rc-ack
misuse 'from 0 to 7' link set sim0 stall-vl 0,8
misuse 'width needs' link set sim0 width 3x
misuse 'speed needs' link set sim0 speed GDR
misuse 'mtu needs' link set sim0 mtu 1500
misuse 'expected load' fabric
misuse "expected 'load FILE'" fabric load
misuse 'nothing to set' fabric set
misuse 'on or off' fabric set timing 1
misuse '15 to drop' fabric set sl2vl 8
misuse 'at most 16' fabric set sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0
misuse 'VL:WEIGHT' fabric set arb-low 1
misuse 'up to 2.147s' fabric set hoq-life 3s
misuse 'invalid P_Key' fabric set partition 0x8000 all
misuse 'where to' trace sim0
misuse 'the LID needs' trace sim0 lid:49152
misuse '-w FILE' capture sim0
misuse 'a command after' capture sim0 -w f --
misuse 'send-cq' dev fail sim0 cq 1
misuse 'expected a command' sdp
misuse 'expected' dev attach
misuse 'expected' dev frob sim0
finish
