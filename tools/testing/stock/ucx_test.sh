#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# UCX, and Open MPI over it. Only verbs transports are allowed, so neither can fall back.
# Stages: interop
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

# It needs UD too, to connect, so its log must say which has the messages.
perftest_over_rc()
{
	UCX_LOG_LEVEL=info ucx_pair rc_verbs,ud_verbs -n 20 -t tag_bw -s 100000
	grep 'tag(rc_verbs/sim1:1)' "$scratch/server"
}

both_ways "ucx_perftest over rc_verbs" carries 2000000 perftest_over_rc
both_ways "ucx_perftest over ud_verbs" carries 40000 ucx_pair ud_verbs -n 20 -t tag_lat -s 1000
both_ways "MPI's collectives" carries 1000000 runs_four_ranks
finish
