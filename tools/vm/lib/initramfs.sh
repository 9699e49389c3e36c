# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The guest's initramfs. Its /upper is laid over the host's files, and holds
# copies of what we built, so that rebuilding does not disturb a running guest.

BOOT_MODULES=(virtio_pci virtio_console 9pnet_virtio 9p overlay)
# Links to what we put in /usr/local/bin, which may hold the host's programs too.
OWN_PROGRAMS=/run/rnicpi-vm/bin

# index_recipe DIR EXTRA_DIR
index_recipe()
{
	local release modules

	release=$(<"$KERNEL_DIR/release")
	modules=$1/lib/modules/$release
	say "indexing the modules of Linux $release"
	mkdir -p "$modules"
	ln -s "$KERNEL_DIR/lib/modules/$release"/{kernel,modules.order,modules.builtin{,.modinfo}} \
		"$2" "$modules"
	depmod -b "$1" "$release"
	rm "$modules/extra"
}

# stage_modules UPPER MODULE...: sets INDEX_DIR to a root for "modprobe -d".
stage_modules()
{
	local release modules entry

	release=$(<"$KERNEL_DIR/release")
	modules=$1/usr/lib/modules/$release
	mkdir -p "$modules/extra"
	(($# == 1)) || cp -t "$modules/extra" "${@:2}"

	# depmod is slow, and its answer changes only with these fields.
	entry=index-${KERNEL_DIR##*/}-$release-$(
		find "$modules/extra" -name '*.ko' -print0 | sort -z | xargs -0r modinfo |
			sed -nE '/^(name|depends|alias|softdep):/p' | digest)
	cached "$entry" index_recipe "$modules/extra"
	INDEX_DIR=$CACHE/$entry
	ln -s "$INDEX_DIR/lib/modules/$release"/* "$KERNEL_DIR/build" "$modules"
}

# stage_boot_modules DIR: numbered in the order to load them.
stage_boot_modules()
{
	local number=10 path

	mkdir "$1"
	modprobe -C /dev/null -d "$INDEX_DIR" -S "$(<"$KERNEL_DIR/release")" \
		--show-depends -a "${BOOT_MODULES[@]}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r path; do
			xz -dcf "$path" >"$1/$number.ko"
			number=$((number + 1))
		done
}

# quote WORD...: as one line for a POSIX shell.
quote()
{
	local word

	for word; do
		printf " '%s'" "${word//\'/\'\\\'\'}"
	done
}

# make_initramfs FILE BUILD_DIR: the settings for guest/main come from
# standard input.
make_initramfs()
{
	local root=$1.d build=$2 modules=("$2"/*.ko)
	local upper=$root/upper
	local private=$upper/run/rnicpi-vm program

	mkdir -p "$root"/{bin,dev,proc,host,rw,root} "$private" "$upper"/{boot,usr/local/bin} \
		"$upper/usr/lib/$TRIPLET" "$upper$OWN_PROGRAMS"
	cat >"$private/settings"
	[[ -z $FOREIGN_ROOT ]] || mkdir "$root/foreign"
	cp "$BUSYBOX" "$root/bin/"
	ln -s /run/rnicpi-vm/busybox "$upper/usr/local/bin/"
	cp "$VM_DIR/guest/init" "$root/"
	cp "$VM_DIR/guest/main" "$private/"
	cp -r "$build/bin/." "$upper/usr/local/bin/"
	for program in "$upper"/usr/local/bin/*; do
		ln -s "${program#"$upper"}" "$upper$OWN_PROGRAMS/"
	done
	cp -r "$build/lib/." "$upper/usr/lib/$TRIPLET/"
	cp "$KERNEL_DIR/config" "$upper/boot/config-$(<"$KERNEL_DIR/release")"
	stage_modules "$upper" "${modules[@]}" "${PEER_MODULES[@]}"
	stage_boot_modules "$root/modules"
	chmod -R a+rX "$root"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$1"
	rm -r "$root"
}
