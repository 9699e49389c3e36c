#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For the tests of nodes and their adapters.

AS_THE_GUEST_BOOTS=1
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/stock.sh"

# at NODE COMMAND...
at()
{
	rnicpi cluster exec "$@"
}

# words COMMAND...: its output on one line.
words()
{
	"$@" | xargs
}

# fabric_count NODE COUNTER: of its first port.
fabric_count()
{
	rnicpi fabric show --json "$1" | jq -er ".ports[0].counters.$2"
}

# listens_at NODE PORT: by TCP.
listens_at()
{
	[[ $(nsenter "--net=/run/netns/$1" ss -Hltn "sport = $2") ]]
}

# pingpong_across CLIENT SERVER: with no device named, each end uses its own node's.
pingpong_across()
{
	local before

	before=$(fabric_count "sim${2#node}" rcv_bytes)
	helper server rnicpi cluster exec "$2" "${way[@]}" ibv_rc_pingpong -c -n 100
	eventually listens_at "$2" 18515
	at "$1" timeout 100 "${way[@]}" ibv_rc_pingpong -c -n 100 "$2"
	wait "$helper"
	(($(fabric_count "sim${2#node}" rcv_bytes) - before >= 409600))
}
