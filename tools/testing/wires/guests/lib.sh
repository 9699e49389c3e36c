#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What either of two guests can be asked to do.

# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/stock.sh"
# shellcheck source=tools/testing/wires/guests/long_haul.sh
. "$(dirname "${BASH_SOURCE[0]}")/long_haul.sh"

# become roce|iwarp|rxe|siw: eth0 gets one device of that kind, named wire.
become()
{
	rnicpi dev del wire 2>/dev/null || rdma link delete wire 2>/dev/null || true
	case $1 in
	roce | iwarp)
		[[ ! -d /sys/module/rdma_rxe ]] || rmmod rdma_rxe
		rnicpi dev add wire "$1" netdev eth0
		;;
	*) rdma link add wire type "$1" netdev eth0 ;;
	esac
}

# The RDMA CM lists an iWARP listener a moment before that has its socket.
rping_listens()
{
	[[ $(rdma resource show cm_id) =~ LISTEN.*:7174 ]] &&
		{ [[ $(</sys/class/infiniband/wire/node_type) != *RNIC ]] || listens 7174; }
}

serve_rping()
{
	timeout 120 rping -s -a 0.0.0.0 -C 10 -S 20000 &>/dev/null &
	eventually rping_listens
}

call_rping()
{
	timeout 120 rping -c -a "$1" -C 10 -S 20000 -V
}

test_data()
{
	head -c 2M "$RNICPI_KERNEL_IMAGE"
}

# use_the_disk ADDRESS: writes it, and reads it back in other sizes.
use_the_disk()
{
	modprobe nvme-rdma
	nvme connect -t rdma -a "$1" -s 4420 -n disk
	eventually test -b /dev/nvme0n1
	test_data | dd of=/dev/nvme0n1 bs=512K iflag=fullblock oflag=direct
	dd if=/dev/nvme0n1 bs=32K count=64 iflag=direct | cmp - <(test_data)
	nvme disconnect -n disk
}

check_and_wipe_the_disk()
{
	cmp -n 2M /dev/ram0 <(test_data)
	withdraw_the_disk
	dd if=/dev/zero of=/dev/ram0 bs=1M count=2
}

# impair [NETEM_OPTION]...: with none, the cable is good again.
impair()
{
	if (($#)); then tc qdisc replace dev eth0 root netem "$@"; else tc qdisc delete dev eth0 root; fi
}

has_lost_packets()
{
	tc -s qdisc show dev eth0 | grep 'dropped [1-9]'
}
