#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Linux's SRP target and initiator. The target's service ID is its first adapter's GUID.
# Stages: interop interop-quick
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

TARGETS=/sys/kernel/config/target
DISK=$TARGETS/core/rd_mcp_0/disk

# digits FILE: a GUID or a GID from sysfs, without its colons.
digits()
{
	tr -d : <"/sys/class/infiniband/$1"
}

portal()
{
	echo "$TARGETS/srpt/0x$(digits sim1/ports/1/gids/0)/tpgt_1"
}

export_by_srp()
{
	local portal acl

	modprobe -a ib_srpt ib_srp sd_mod
	lacks 'ib_cm_listen() failed' <<<"$(dmesg)"
	mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
	mkdir -p $DISK
	echo rd_pages=1024 >$DISK/control
	echo 1 >$DISK/enable
	portal=$(portal)
	acl=$portal/acls/0x$(digits sim0/ports/1/gids/0)
	mkdir -p "$portal/lun/lun_0" "$acl/lun_0"
	ln -s $DISK "$portal/lun/lun_0/"
	ln -s "$portal/lun/lun_0" "$acl/lun_0/"
	echo 1 >"$portal/enable"
}

log_in()
{
	local guid gid

	guid=$(digits sim0/node_guid)
	gid=$(digits sim1/ports/1/gids/0)
	# It finds the target by the SA's port and node records.
	ibsrpdm -c | grep "^id_ext=$guid,ioc_guid=$guid,dgid=$gid,pkey=ffff,service_id=$guid"
	echo "id_ext=$guid,ioc_guid=$guid,dgid=$gid,pkey=ffff,service_id=$guid,initiator_ext=fe80000000000000" \
		>/sys/class/infiniband_srp/srp-sim0-1/add_target
	eventually test -b /dev/sda
}

writes_and_verifies_a_disk()
{
	export_by_srp
	log_in
	head -c 2M /dev/urandom >"$scratch/file"
	carries 2097152 dd if="$scratch/file" of=/dev/sda bs=256K oflag=direct
	carries 2097152 dd if=/dev/sda of="$scratch/back" bs=64K count=32 iflag=direct
	cmp "$scratch/file" "$scratch/back"
}

unloads()
{
	local portal

	portal=$(portal)
	rmmod ib_srp
	rm "$portal"/acls/*/lun_0/lun_0 "$portal/lun/lun_0/disk"
	rmdir "$portal"/acls/*{/lun_0,} "$portal"{/lun/lun_0,} "${portal%/*}" $TARGETS/srpt \
		$DISK ${DISK%/*}
	rmmod ib_srpt
}

check "a disk is written and read by SRP, with the default GUIDs" writes_and_verifies_a_disk
check "the target and the initiator unload" unloads
finish
