#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The lint of the "may use" column finds what it should.
# Stages: host
# Needs: host

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

HCA=drivers/hw/sim_hca

# finds FILE LINE FINDING: in a tree that has only that, and the headers.
finds()
{
	cd "$scratch"
	mkdir -p $HCA/{transport,fabric/ib} "${1%/*}" samples userlib tools/{rnicpi/show,sanitize}
	cp -r "$top/include" .
	touch Kbuild $HCA/transport/qp.{c,h} $HCA/fabric/ib/forward.h tools/rnicpi/show/show.h
	echo "$2" >"$1"
	capture 1 "$top/tools/build/layers"
	equal "$(wc -l <out)" 1
	grep -F "$3" out
}

finds_a_full_folder()
{
	mkdir -p "$scratch/userlib/sdp"
	touch "$scratch"/userlib/sdp/{1..25}.h
	finds userlib/sdp/a.c '' 'userlib/sdp: has 26 .c and .h files'
}

# The transport declares a function of the fabric's by itself, and so includes nothing of it.
finds_a_hidden_call()
{
	local tree=$scratch/tree/$HCA

	mkdir -p "$tree"/{transport,fabric/ib}
	gcc -xc -c -o "$tree/fabric/ib/a.o" - <<<'void carry(void) {}'
	gcc -xc -c -o "$tree/transport/b.o" - <<<'void carry(void); void run(void) { carry(); }'
	printf '%s\n' "$tree"/{fabric/ib/a,transport/b}.o >"$tree/sim_hca.mod"
	cp "$tree/transport/b.o" "$tree/sim_hca.ko"
	cd "$top"
	capture 1 tools/build/layers "$tree/sim_hca.ko"
	grep -x "$HCA/transport/b.c: may not use carry, of $HCA/fabric/ib" "$scratch/out"
}

check "the transport, when it uses the fabric" finds $HCA/transport/a.c \
	'#include "fabric/ib/forward.h"' "may not include $HCA/fabric/ib/forward.h"
check "another folder's source" finds $HCA/adapter/a.c '#include "transport/qp.c"' 'may not include'
check "a cable that knows a LID" finds $HCA/fabric/cable/a.c 'return packet->dlid;' 'knows no LID'
check "a call that no include shows" finds_a_hidden_call
check "a folder with too many files" finds_a_full_folder
check "a protocol that uses the providers' header" finds drivers/ulp/sdp/a.c \
	'#include <rnicpi/provider.h>' 'may not include include/rnicpi/provider.h'
check "the core, when it uses a provider" finds drivers/rdma_core/cm/a.c \
	'#include "../../hw/sim_hca/transport/qp.h"' 'may not include drivers/hw/sim_hca/transport/qp.h'
check "a library that uses the kernel's header" finds userlib/sdp/a.c \
	'#include <rnicpi/soft.h>' 'may not include include/rnicpi/soft.h'
check "the sanitizer's helper, when it uses a family of commands" finds tools/sanitize/a.c \
	'#include "show/show.h"' 'may not include tools/rnicpi/show/show.h'
check "a directory with no rule" finds drivers/ulp/new/a.c '#include <linux/mm.h>' 'has no rule'
check "a test of the kernel's version" finds drivers/hw/soft/a.c '#if LINUX_VERSION_CODE' include/compat
check "a test of a probe's result" finds drivers/hw/soft/a.c '#ifdef COMPAT_LACKS_X' include/compat
finish
