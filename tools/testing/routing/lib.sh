#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# For tests across routers.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/hosts.sh"
# shellcheck source=tools/scenarios/fabric.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scenarios/fabric.sh"

# counts NODE:PORT COUNTER COMMAND...: the counter goes up.
counts()
{
	local before

	before=$(port_fact "$1" "counters.$2")
	"${@:3}"
	(($(port_fact "$1" "counters.$2") > before))
}

# is_dropped REGEX OPTION...: traffic from sim0 to sim1 fails, and says why.
is_dropped()
{
	fails_with 1 "$1" traffic by-hand sim0 sim1 timeout=8 "${@:2}"
}

keep_fabric
