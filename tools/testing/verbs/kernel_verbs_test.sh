#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The verbs for kernel consumers, through tools/testing/modules/verbs/.
# Stages: core arm64 debug debug-core
# Needs: guest
. "$(dirname "$0")/../lib/tap.sh"
. "$(dirname "$0")/../lib/module_case.sh"

module=rnicpi_verbs_test
directory=/sys/kernel/debug/$module

# A case reads this limit, and pins that much.
ulimit -l 64

# The cases that fail allocations need every kind to be open to that, with no backtrace.
if [[ $RNICPI_KERNEL == debug ]]; then
	for knob in {failslab,fail_page_alloc}/{verbose,ignore-gfp-wait} \
		fail_page_alloc/{ignore-gfp-highmem,min-order}; do
		echo 0 >"/sys/kernel/debug/$knob"
	done
fi

loading_finds_both_devices()
{
	modprobe $module
	equal "$(sort $directory/devices)" $'add sim0: works\nadd sim1: works'
}

a_client_follows_detach_and_attach()
{
	local before

	before=$(<$directory/devices)
	rnicpi dev detach sim1
	equal "$(rnicpi dev attach hca1)" sim1
	equal "$(<$directory/devices)" "$before"$'\nremove sim1: works\nadd sim1: works'
	equal "$(<$directory/cases/sends_arrive_on_rc_uc_and_ud)" pass
}

check "loading finds both devices" loading_finds_both_devices
for file in "$directory"/cases/*; do
	run_case "$file"
done
check "a client follows detach and attach" a_client_follows_detach_and_attach
check "the module unloads" rmmod $module
finish
