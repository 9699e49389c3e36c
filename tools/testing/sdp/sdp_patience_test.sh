#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Two of SDP's quick tests, with waits that would be too long there.
# Stages: slow
# Needs: guest

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

check 'no byte is lost while the cables are out for two minutes' \
	env OUTAGE_SECONDS=120 sdp_outage_test -t no_byte_is_lost
check 'with no memory left, a closed socket keeps its data for a late reader' \
	env ORPHAN_SECONDS=25 sdp_own_test -t with_no_memory_left_an_orphan_waits_as_long_as_tcp_retries
finish
