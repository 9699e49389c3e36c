#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make deb, and the packages in a guest.
# Stages: host-slow
# Needs: host

# shellcheck source=tools/testing/install/lib.sh
. "$(dirname "$0")/lib.sh"

# An emulated compiler would take most of an hour. So DKMS builds here first, under the
# same paths, and its build in the guest finds the compiler's results in a cache.
warm_the_compiler_cache()
{
	local kdir source

	kdir=$("$top/tools/vm/prepare" kernel 6.12)
	tar -C "${kdir%/*}/usr/src" -cf headers.tar .
	dpkg-deb -x rnicpi-dkms_*.deb unpacked
	source=$(echo "$PWD"/unpacked/usr/src/rnicpi-*)
	# shellcheck disable=SC2016 # for the inner shell
	PATH=/usr/lib/ccache:$PATH:/usr/sbin CCACHE_DIR=$PWD/ccache CCACHE_SLOPPINESS=locale,file_stat_matches \
		unshare --map-root-user --mount sh -c 'mount -t tmpfs none /var/lib/dkms && exec "$@"' sh \
		dkms build --sourcetree "${source%/*}" --kernelsourcedir "$kdir" \
		-k "$(<"${kdir%/*}/release")" "rnicpi/${source##*/rnicpi-}"
}

make -s -C "$top" deb >&2
cp "$top"/build/deb/*.deb .
"$top/tools/vm/prepare" packages ccache
warm_the_compiler_cache >&2
be_a_newcomer packages
