#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The lint of the "may use" column finds what it should.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

# finds FILE LINE FINDING: in a tree that has only that, and the headers.
finds()
{
	cd "$scratch"
	mkdir -p drivers/hw/sim_hca "${1%/*}" samples userlib tools/rnicpi
	cp -r "$top/include" .
	touch Kbuild drivers/hw/sim_hca/qp.h
	echo "$2" >"$1"
	capture 1 "$top/tools/build/layers"
	equal "$(wc -l <out)" 1
	grep -F "$3" out
}

check "a protocol that uses the providers' header" finds drivers/ulp/sdp/a.c \
	'#include <rnicpi/provider.h>' 'may not include include/rnicpi/provider.h'
check "the core, when it uses a provider" finds drivers/rdma_core/cm/a.c \
	'#include "../../hw/sim_hca/qp.h"' 'may not include drivers/hw/sim_hca/qp.h'
check "a library that uses the kernel's header" finds userlib/sdp/a.c \
	'#include <rnicpi/soft.h>' 'may not include include/rnicpi/soft.h'
check "a directory with no rule" finds drivers/ulp/new/a.c '#include <linux/mm.h>' 'has no rule'
check "a test of the kernel's version" finds drivers/hw/soft/a.c '#if LINUX_VERSION_CODE' include/compat
check "a test of a probe's result" finds drivers/hw/soft/a.c '#ifdef COMPAT_LACKS_X' include/compat
finish
