#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A short run of the fuzzer on the rxe provider's rings.
# Stages: debug-bridge
# Needs: guest stock
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

short_run()
{
	rnicpi-fuzz --rxe --programs 60 --seed 1 | tee "$scratch/output"
	grep -E "60 programs, .* good \\([1-9][0-9]+ in rxe's rings" "$scratch/output"
}

check "a short run moves data through the bridge and finds nothing" short_run
finish
