#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Linux's ib_ipoib, and what finds its peer through that: librdmacm, libfabric and NVMe over Fabrics.
# Stages: interop interop-quick bridge debug-ipoib
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

NEAR=192.0.2.1 FAR=192.0.2.2
# In a namespace of its own, or IP would go by loopback.
AFAR=(ip netns exec far)

has_carrier()
{
	[[ $("${@:2}" ip link show "$1") =~ LOWER_UP ]]
}

comes_up()
{
	modprobe ib_ipoib
	ip netns add far
	ip link set ib1 netns far
	ip address add $NEAR/24 dev ib0
	ip link set ib0 up
	ip -n far address add $FAR/24 dev ib1
	ip -n far link set ib1 up
	eventually has_carrier ib0
	eventually has_carrier ib1 "${AFAR[@]}"
}

listens_afar()
{
	[[ $("${AFAR[@]}" ss -ltn) =~ :$1 ]]
}

sends_a_file_by_tcp()
{
	head -c 2M "$RNICPI_KERNEL_IMAGE" >"$scratch/file"
	helper copy "${AFAR[@]}" busybox nc -l -p 5001 -e busybox dd of="$scratch/copy.bin"
	eventually listens_afar 5001
	cat "$scratch/file" >/dev/tcp/$FAR/5001
	wait "$helper"
	cmp "$scratch/file" "$scratch/copy.bin"
}

# carries_ip MODE MTU
carries_ip()
{
	ip link set ib0 type ipoib mode "$1"
	ip link set ib0 mtu "$2"
	ip -n far link set ib1 type ipoib mode "$1"
	ip -n far link set ib1 mtu "$2"
	ip neighbour flush dev ib0
	ip -n far neighbour flush dev ib1
	eventually ping -c 1 -W 1 -M 'do' -s $(($2 - 28)) $FAR
	carries 2097152 sends_a_file_by_tcp
	[[ $1 == datagram ]] || shows sim0 'RC RTS'
}

cm_listens()
{
	[[ $("${AFAR[@]}" rdma resource show cm_id) =~ LISTEN ]]
}

rpings_from_here()
{
	helper server "${AFAR[@]}" rping -s -a $FAR -C 20 -S 5000
	eventually cm_listens
	carries 200000 timeout 120 rping -c -a $FAR -C 20 -S 5000 -V
	wait "$helper"
}

pingpongs_by_libfabric()
{
	local command=(fi_pingpong -p verbs -e msg -I 20 -S 4096 -c)

	helper server "${AFAR[@]}" "${command[@]}" -d sim1
	eventually listens_afar 47592
	carries 163840 timeout 200 "${command[@]}" -d sim0 $FAR
	wait "$helper"
}

# The NVMe host uses only the first namespace, so both its ends are there.
writes_and_verifies_a_disk()
{
	ip -n far link set ib1 netns 1
	ip address add $FAR/24 dev ib1
	ip link set ib1 up
	eventually has_carrier ib1
	sysctl -w net.ipv4.conf.{all,ib0,ib1}.{accept_local=1,rp_filter=0,arp_ignore=1}
	export_a_disk $NEAR
	nvme connect -t rdma -a $NEAR -w $FAR -s 4420 -n disk
	eventually test -b /dev/nvme0n1
	head -c 4M "$RNICPI_KERNEL_IMAGE" >"$scratch/file"
	truncate -s 4M "$scratch/file"
	carries 4194304 dd if="$scratch/file" of=/dev/nvme0n1 bs=1M oflag=direct
	cmp -n 4M "$scratch/file" /dev/ram0
	carries 4194304 dd if=/dev/nvme0n1 of="$scratch/back" bs=64K count=64 iflag=direct
	cmp "$scratch/file" "$scratch/back"
}

# Linux's own users must let go of a device that is pulled from under them.
goes_with_its_devices()
{
	rnicpi dev fail sim1
	rnicpi dev fail sim0
	nvme disconnect -n disk
	withdraw_the_disk
	ip netns delete far
	rmmod ib_ipoib
}

check "the interfaces come up" comes_up
check "ping and TCP in datagram mode" carries_ip datagram 2044
check "ping and TCP in connected mode" carries_ip connected 65520
check "rping" rpings_from_here
check "fi_pingpong" pingpongs_by_libfabric
check "NVMe over Fabrics" writes_and_verifies_a_disk
check "removal" goes_with_its_devices
finish
