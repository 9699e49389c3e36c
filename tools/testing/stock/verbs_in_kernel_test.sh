#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Linux's kernel verbs on the bridge, through tools/testing/modules/bridge/.
# Stages: interop interop-quick bridge debug-bridge newest-rdma-core
# Needs: guest stock
. "$(dirname "$0")/../lib/stock.sh"
. "$(dirname "$0")/../lib/module_case.sh"

module=rnicpi_bridge_test

check "the module loads" modprobe $module
for file in "/sys/kernel/debug/$module"/cases/*; do
	run_case "$file"
done
check "the module unloads" rmmod $module
finish
