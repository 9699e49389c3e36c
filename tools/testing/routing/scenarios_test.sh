#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The eight scenarios of the manual's page on routing.
# Stages: routed wires-core debug-routed
# Needs: guest stock
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

for scenario in tools/scenarios/routing/*; do
	check "${scenario##*/}" "$scenario"
done
finish
