#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# XDR, which only a newer libibverbs than Debian 12's can name. MPICH brings one.
# Stages: cluster
# Needs: guest stock
# shellcheck source=tools/testing/cluster/lib.sh
. "$(dirname "$0")/lib.sh"

has_lanes_of_200()
{
	"${way[@]}" "$MPICH/bin/ibv_devinfo" -v -d sim0 | grep -E 'active_speed:\s+200.0 Gbps'
}

keep_fabric
load_shape star 2 --link 4xXDR >/dev/null || exit
both_ways "ibv_devinfo gives XDR's speed" has_lanes_of_200
finish
