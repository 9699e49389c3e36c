#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Management datagrams and the SA client, through tools/testing/modules/mad/.
# Stages: core arm64 debug
# Needs: guest
. "$(dirname "$0")/../lib/tap.sh"
. "$(dirname "$0")/../lib/module_case.sh"

module=rnicpi_mad_test
cases=/sys/kernel/debug/$module/cases

check "the module loads" modprobe $module
for file in "$cases"/*; do
	run_case "$file"
done
check "the module unloads" rmmod $module
finish
