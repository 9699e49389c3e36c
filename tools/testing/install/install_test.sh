#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A plain build, as a user makes it: installed, built against, and loaded.
# Stages: host-slow
# Needs: host

# shellcheck source=tools/testing/lib/vm.sh
. "$(dirname "$0")/../lib/vm.sh"

build=build/install-test
prefix=/opt/rdma
destination=$(mktemp -d)
trap 'rm -rf "$destination"' EXIT
kdir=$("$top/tools/vm/prepare" kernel "$kernel")

plain_make()
{
	make -s -j"$(nproc)" -C "$top" B=$build KDIR="$kdir" DESTDIR="$destination" PREFIX=$prefix "$@"
}

installs()
{
	plain_make install
	cd "$destination" || return
	ls lib/modules/"$(<"${kdir%/build}/release")"/updates/rnicpi/{rnicpi{,_soft,_bridge,_ipoib,_sdp},sim_hca,sim_rnic}.ko
	ls .$prefix/share/man/{man1/rnicpi.1,man3/rnicpi_open.3}
	.$prefix/bin/rnicpi bypass cat /proc/self/maps | grep -F "$prefix/lib/librnicpi-verbs.so"
	.$prefix/bin/rnicpi sanitize cat /proc/self/maps | grep -F "$prefix/lib/librnicpi-sanitize.so"
	.$prefix/bin/rnicpi sdp --check /dev/null
	ls .$prefix/lib/libsdp.so .$prefix/include/rnicpi/sdp.h
}

builds_examples()
{
	local example flags

	read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$destination \
		PKG_CONFIG_LIBDIR=$destination$prefix/lib/pkgconfig pkg-config --cflags --libs librnicpi)
	for example in "$top"/userlib/examples/*.c; do
		cc -Wall -Wextra -Werror -o "$scratch/example" "$example" "${flags[@]}"
		readelf -d "$scratch/example" | grep -F '[librnicpi.so.1]'
	done
}

# The guest's modules are another build of the same source, with the same symbol versions.
builds_the_sample()
{
	cp -r "$top/samples/loopgram" "$scratch"
	make -s -C "$scratch/loopgram" RNICPI="$destination$prefix/src/rnicpi" KDIR="$kdir" \
		RELEASE="$(<"${kdir%/build}/release")" CONFIG_DEBUG_INFO_BTF_MODULES=
	cd "$scratch/loopgram" || return
	capture 0 vm sh -ec 'insmod loopgram.ko; portable loopgram0 loopgram0 - -'
	grep -x sends_datagrams "$scratch/out"
}

follows_readme()
{
	local commands

	commands=$(sed -nE 's/^ *(sudo )?(insmod .*|modprobe -a ib_.*)/\2/p' "$top/README.md")
	equal "$(wc -l <<<"$commands")" 5
	cd "$scratch" || return
	ln -s "$top/$build" build
	capture 0 vm --no-load sh -ec "$commands"$'\nbuild/bin/rnicpi show\nls /sys/class/infiniband'
	grep 'sim0.' "$scratch/out"
	grep -x sim1 "$scratch/out"
}

uninstalls()
{
	test -e "$destination$prefix/bin/rnicpi"
	plain_make uninstall
	equal "$(find "$destination" ! -type d)" ''
}

check "make install" installs
check "the examples build against it with pkg-config" builds_examples
check "the sample provider builds against it, and works" builds_the_sample
check "the README's insmod commands bring up sim0 and sim1" follows_readme
check "make uninstall leaves no file" uninstalls
finish
