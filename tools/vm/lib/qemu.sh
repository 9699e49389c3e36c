# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# One boot of the guest. Its streams are virtio ports (see guest/main), and
# everything that it says lands in files, so a slow reader never stalls it.

# The guest starts on one CPU because most code patching happens at boot (see is_int3_race).
KERNEL_ARGUMENTS='loglevel=5 printk.devkmsg=on sysrq_always_enabled oops=panic panic=-1'
KERNEL_ARGUMENTS+=' panic_print=0xc8 maxcpus=1 mitigations=off cryptomgr.notests fb_tunnels=none'
KERNEL_ARGUMENTS+=' pty.legacy_count=0'
# So that a host sees only its own adapters.
KERNEL_ARGUMENTS+=' ib_core.netns_mode=0'
# The debug kernel's lock statistics read the clock at every lock, so they start off.
KERNEL_ARGUMENTS+=' sysctl.kernel.lock_stat=0'

# QEMU's arguments for a cable to another guest.
NETWORK=()

# /dev/kvm can open and then hang the guest, on a CPU that cannot virtualise.
kvm_works()
{
	[[ -r /dev/kvm && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo
}

# background COMMAND...: a helper that cannot outlive this script.
background()
{
	setpriv --pdeathsig KILL "$@" <&0 &
}

# start_qemu CPUS MEMORY TTY: in the run's directory.
start_qemu()
{
	local arguments=(
		-nodefaults -no-user-config -no-reboot -display none -smp "$1" -m "$2"
		-kernel "$KERNEL_BOOT" -initrd initramfs -append "$MACHINE_ARGUMENTS $KERNEL_ARGUMENTS"
		-virtfs 'local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap'
		-serial file:console -monitor pipe:monitor
		-device 'virtio-serial-pci,max_ports=6,ioeventfd=off'
		-chardev 'stdio,id=stdin,signal=off' "${NETWORK[@]}"
	) port number=2

	if (($3)); then
		arguments+=(-device 'virtconsole,chardev=stdin,nr=0')
	else
		arguments+=(-device 'virtserialport,chardev=stdin,nr=1')
	fi
	for port in stdout stderr status files; do
		arguments+=(-chardev "file,id=$port,path=$port,append=on"
			-device "virtserialport,chardev=$port,nr=$((number++))")
	done
	background "${MACHINE[@]}" "${arguments[@]}" 2>qemu.log
}

# await_exit PID SECONDS: fails if the process is still there by then.
await_exit()
{
	background timeout --foreground "$2" tail -s 0.05 -f --pid="$1" /dev/null >/dev/null
	wait $!
}

# relay QEMU FILE: to standard output. As in a pipeline, a write that fails ends the writer.
relay()
{
	# shellcheck disable=SC2016 # for the inner shell
	background sh -c 'tail -c +1 -s 0.05 -f --pid="$1" "$2" | env --default-signal=PIPE cat ||
		{ echo $? >>undelivered && echo quit 1<>monitor.in; }' relay "$@"
}

# boot_guest CPUS MEMORY SECONDS TTY: leaves "console", "qemu.log", "files", "status" (empty
# unless the guest finished) and, if they apply, "timed-out" and "undelivered".
boot_guest()
{
	local qemu feeder='' readers=()

	rm -f stdout stderr status files console input monitor.{in,out}
	touch stdout stderr status console stdin
	mkfifo input monitor.{in,out}

	if (($4)); then
		start_qemu "$1" "$2" "$4"
		qemu=$!
	else
		# Input is kept, so that another attempt can be given it again.
		background sh -c 'exec 3>input && cat stdin >&3 && exec tee /dev/fd/3 >>stdin' \
			2>/dev/null
		feeder=$!
		start_qemu "$1" "$2" "$4" <input >/dev/null
		qemu=$!
	fi
	relay "$qemu" stdout
	readers+=($!)
	relay "$qemu" stderr >&2
	readers+=($!)

	if ! await_exit "$qemu" "$3"; then
		touch timed-out
		echo nmi 1<>monitor.in
		await_exit "$qemu" 15 || kill -KILL "$qemu"
	fi
	[[ -z $feeder ]] || kill "$feeder" 2>/dev/null || true
	wait "$qemu" "${readers[@]}" 2>/dev/null || true
}
