#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The largest cluster that the default guest is to hold.
# Stages: cluster
# Needs: guest stock
# shellcheck source=tools/testing/cluster/lib.sh
. "$(dirname "$0")/lib.sh"

the_last_node_works()
{
	at node255 saquery | grep -c 'node[0-9]* sim' | grep -x 256
	at node255 rnicpi cluster exec node0 smpquery -D nodedesc 0 | grep 'node0 sim0'
	pingpong_across node0 node255
}

check "256 nodes come up in 4 GiB" rnicpi cluster up 256
check "the last is like the first" the_last_node_works
check "they go down" rnicpi cluster down
finish
