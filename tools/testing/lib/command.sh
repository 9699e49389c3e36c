# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034 # variables are for the scripts that source this one
# For the tests of the rnicpi command.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# holds JQ_CONDITION [JQ_OPTION]...: of the JSON on standard input.
holds()
{
	local json

	json=$(cat)
	[[ $(jq "${@:2}" "$1" <<<"$json") == true ]] && return
	printf 'not true: %s\nof: %s\n' "$1" "$json" >&2
	return 1
}

# eventually COMMAND...
eventually()
{
	local deadline=$((SECONDS + 60))

	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.1
	done
}

# shows DEV REGEX: of the whole text. Starting grep would cost as much again in a guest.
shows()
{
	[[ $(rnicpi show "$1") =~ $2 ]]
}

# omits DEV REGEX: show works, and its text has no match. An empty DEV is all of them.
omits()
{
	local text

	text=$(rnicpi show ${1:+"$1"}) && [[ ! $text =~ $2 ]]
}

has_no_qps()
{
	omits '' 'qp [0-9]'
}

# counter DEV NAME: the text leaves out a zero.
counter()
{
	local text

	text=$(rnicpi show "$1") || return
	if [[ $text =~ \ $2\ ([0-9]+) ]]; then
		echo "${BASH_REMATCH[1]}"
	else
		echo 0
	fi
}

# Run when a check ends. A check that needs more defines its own restore().
clean_up()
{
	[[ -z ${initiator-} ]] || kill -KILL "$initiator" 2>/dev/null || true
	wait
	! declare -F restore >/dev/null || restore
	eventually has_no_qps
}

# in_background COMMAND...: its output goes to $scratch/output. Sets $initiator.
in_background()
{
	trap clean_up EXIT
	"$@" >"$scratch/output" 2>&1 &
	initiator=$!
}

# connected COMMAND...: the same for an rnicpi perf, waiting until both QPs are ready. Also sets $peer.
connected()
{
	in_background "$@"
	eventually shows sim0 'QP .* RTS'
	eventually shows sim1 'QP .* RTS'
	peer=$(pgrep -P "$initiator")
}

has_sent_since()
{
	(($(counter sim0 tx_packets) > $1))
}

# running TEST [OPTION]...: the same for a test with no end, waiting until its traffic flows.
running()
{
	local before

	before=$(counter sim0 tx_packets)
	connected rnicpi perf --duration 1000 "$@"
	eventually has_sent_since "$before"
}

# unload MODULE...: a socket that is closing holds its module for a moment.
unload()
{
	local module

	for module; do
		eventually rmmod "$module" || return
	done
}

# keep_fabric: the fabric is loaded again when the script ends.
keep_fabric()
{
	first_fabric=$(rnicpi fabric dump) || exit
	trap 'rnicpi fabric load - <<<"$first_fabric" >/dev/null || exit' EXIT
}
