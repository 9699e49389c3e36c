#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What tools/vm/run promises of the guest, and the other tests rely on.
# Stages: core arm64 debug
# Needs: guest

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

as_nobody()
{
	setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}

has_only_loopback()
{
	equal "$(ls /sys/class/net)" lo
	equal "$(</sys/class/net/lo/carrier)" 1
}

has_file_systems()
{
	grep -w memory /sys/fs/cgroup/cgroup.subtree_control
	grep '/sys/kernel/debug debugfs' /proc/mounts
}

finds_modules()
{
	modprobe --show-depends rdma_rxe | grep ib_core
	[[ $RNICPI_KERNEL =~ ^(6.1|newest)$ || $HOSTTYPE != x86_64 ]] ||
		modprobe --show-depends siw | grep siw.ko
}

needs_no_ib_core()
{
	local depends

	depends=$(modinfo -F depends rnicpi rnicpi_soft sim_hca)
	echo "$depends"
	[[ $depends == *rnicpi_soft* && $depends != *ib_core* ]]
}

shows_kernel_image()
{
	as_nobody grep -qaF "$(uname -r)" "$RNICPI_KERNEL_IMAGE"
}

check "all CPUs are online" cmp /sys/devices/system/cpu/{online,present}
check "loopback is up, and is the only network device" has_only_loopback
check "cgroup2 and debugfs are mounted" has_file_systems
check "modprobe finds the stock modules and siw" finds_modules
check "none of our modules depends on ib_core" needs_no_ib_core
check "any user can read the kernel's image" shows_kernel_image
finish
