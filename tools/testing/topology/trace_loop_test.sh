#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rnicpi trace on the tables of looping.c.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/topology/lib.sh
. "$(dirname "$0")/lib.sh"

notices_a_loop()
{
	build build/guest/tests/rnicpi-looping
	capture 1 timeout 60 "$top/build/guest/tests/rnicpi-looping" trace 1 lid:9 --json
	equal "$(jq -c '[.hops[].node, .end, .delivered, .reason]' "$scratch/out")" \
		'["1","2","3","4","2",false,"the forwarding tables make a loop"]'
}

check "trace stops at the first switch that it meets again" notices_a_loop
finish
