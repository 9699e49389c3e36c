# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2034 # for the scripts that source this one
# What differs between the guest's architectures.

# The host's programs cannot run in an arm64 guest, so these are laid over them.
ARM64_PACKAGES=(bash busybox-static coreutils dash diffutils findutils grep iproute2 jq kmod
	libc6-dev libdw-dev libibverbs-dev libjson-c-dev libmnl-dev libseccomp-dev mawk procps sed
	util-linux)

arm64_root_recipe()
{
	local archive=arm64

	refresh_package_lists
	unpack_with_dependencies "$1" "${ARM64_PACKAGES[@]}"
	ln -s mawk "$1/usr/bin/awk"
	# The linker would follow these out to the host's files.
	find "$1/usr/lib" -lname '/*' -printf '%l\0%p\0' |
		while read -rd '' target && read -rd '' link; do
			ln -sfnr "$1$target" "$link"
		done
}

# Installing it would remove the busybox that most machines have.
busybox_recipe()
{
	refresh_package_lists
	unpack_packages "$1" busybox-static
}

use_x86_64()
{
	TRIPLET=x86_64-linux-gnu FOREIGN_ROOT='' BUSYBOX=$CACHE/busybox/bin/busybox
	install_packages qemu-system-x86 libc6-dev-i386 lib32gcc-12-dev
	cached busybox busybox_recipe
	MACHINE=(qemu-system-x86_64 -machine 'q35,sata=off,smbus=off,i8042=off')
	if kvm_works; then
		MACHINE+=(-accel kvm -cpu host)
	else
		# Emulated "rep movsb" is far slower than any other copy.
		MACHINE+=(-accel 'tcg,thread=multi' -cpu 'max,-erms,-fsrm,-la57')
	fi
	# An NMI makes the guest print its CPUs, locks and blocked tasks.
	MACHINE_ARGUMENTS='console=ttyS0 unknown_nmi_panic noreplace-smp tsc=reliable no_timer_check'
	MACHINE_ARGUMENTS+=' lpj=10000000'
}

use_arm64()
{
	local entry

	entry=root-arm64-$(digest <<<"${ARM64_PACKAGES[*]}")
	cached "$entry" arm64_root_recipe
	TRIPLET=aarch64-linux-gnu FOREIGN_ROOT=$CACHE/$entry
	install_packages qemu-system-arm
	BUSYBOX=$FOREIGN_ROOT/bin/busybox
	# In the environment, CC does not reach kbuild.
	export CC="$TRIPLET-gcc --sysroot=$FOREIGN_ROOT" CC32='' PKG_CONFIG_SYSROOT_DIR=$FOREIGN_ROOT
	export PKG_CONFIG_LIBDIR=$FOREIGN_ROOT/usr/lib/$TRIPLET/pkgconfig
	MACHINE=(qemu-system-aarch64 -machine virt -accel 'tcg,thread=multi' -cpu neoverse-n1
		-virtfs "local,path=$FOREIGN_ROOT,mount_tag=foreign,security_model=none,readonly=on")
	MACHINE_ARGUMENTS=console=ttyAMA0
}
