#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Linux's NFS over RDMA, iSER and RDS, with their default settings, from sim0 to sim1.
# Stages: interop bridge
# Needs: guest stock
# shellcheck source=tools/testing/lib/stock.sh
. "$(dirname "$0")/../lib/stock.sh"

NEAR=192.0.2.1 FAR=192.0.2.2
BYTES=$((2 << 20))
TARGETS=/sys/kernel/config/target
DISK=$TARGETS/core/rd_mcp_0/disk
TARGET=iqn.2003-01.org.example:disk
PORTAL=$TARGETS/iscsi/$TARGET/tpgt_1

has_carrier()
{
	[[ $(ip link show "$1") =~ LOWER_UP ]]
}

# iSER and RDS use only the first namespace, where a call to one of its own addresses would
# stay within one adapter. So a rule sends it out by sim0.
join_adapters()
{
	local near far

	modprobe ib_ipoib
	# Their numbers follow the order in which the devices last came.
	near=$(ls /sys/class/infiniband/sim0/device/net) far=$(ls /sys/class/infiniband/sim1/device/net)
	sysctl -qw net.ipv4.conf.{all,ib0,ib1}.{accept_local=1,rp_filter=0,arp_ignore=1}
	ip -batch - <<-END
	address add $NEAR/24 dev $near
	address add $FAR/24 dev $far
	link set ib0 up
	link set ib1 up
	rule add preference 2 table local
	rule delete preference 0
	rule add preference 1 iif lo to $FAR table 100
	END
	eventually has_carrier ib0
	eventually has_carrier ib1
	ip route add $FAR dev "$near" src $NEAR table 100
}

part_adapters()
{
	ip -batch - <<-END
	rule add preference 0 table local
	rule delete preference 1
	rule delete preference 2
	END
	unload ib_ipoib
}

# arrives DEV COMMAND...: all the data comes in by that adapter, and has left by the other.
arrives()
{
	local other=sim$((1 - ${1#sim})) received sent

	received=$(hw_counter "$1" rx_bytes) sent=$(hw_counter $other tx_bytes)
	"${@:2}"
	(($(hw_counter "$1" rx_bytes) - received >= BYTES))
	(($(hw_counter $other tx_bytes) - sent >= BYTES))
}

# writes_and_reads FILE
writes_and_reads()
{
	head -c $BYTES /dev/urandom >"$scratch/sent"
	arrives sim1 dd if="$scratch/sent" of="$1" bs=256K oflag=direct
	arrives sim0 dd if="$1" of="$scratch/back" bs=64K count=$((BYTES >> 16)) iflag=direct
	cmp "$scratch/sent" "$scratch/back"
}

serves_nfs()
{
	modprobe -a nfsd nfsv4 rpcrdma
	mkdir -p "$scratch/"{served,mounted} /var/lib/nfs/v4recovery
	touch /var/lib/nfs/{etab,rmtab}
	mount -t tmpfs served "$scratch/served"
	mount -t nfsd nfsd /proc/fs/nfsd
	exportfs -i -o fsid=0,rw,insecure,no_root_squash "*:$scratch/served"
	helper mountd rpc.mountd --foreground --no-nfs-version 3
	echo -3 >/proc/fs/nfsd/versions
	echo 10 >/proc/fs/nfsd/nfsv4gracetime
	echo 'rdma 20049' >/proc/fs/nfsd/portlist
	echo 2 >/proc/fs/nfsd/threads
	mount -i -t nfs4 -o vers=4.2,proto=rdma,port=20049,addr=$FAR,clientaddr=$NEAR $FAR:/ \
		"$scratch/mounted"
	writes_and_reads "$scratch/mounted/file"
	cmp "$scratch/sent" "$scratch/served/file"
	umount "$scratch/mounted"
	echo 0 >/proc/fs/nfsd/threads
	exportfs -au
	umount --lazy "$scratch/served" /proc/fs/nfsd
	unload rpcrdma
}

export_by_iser()
{
	modprobe -a iscsi_target_mod ib_isert ib_iser sd_mod
	mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
	mkdir -p $DISK $PORTAL/lun/lun_0 $PORTAL/np/$FAR:3260
	echo rd_pages=1024 >$DISK/control
	echo 1 >$DISK/enable
	ln -s $DISK $PORTAL/lun/lun_0/
	echo 0 | tee $PORTAL/attrib/{authentication,demo_mode_write_protect}
	echo 1 | tee $PORTAL/{attrib/generate_node_acls,np/$FAR:3260/iser,enable}
}

serves_iser()
{
	local node=(iscsiadm --mode node --targetname "$TARGET" --portal "$FAR" --interface iser)

	export_by_iser
	mkdir -p /etc/iscsi /run/lock
	echo InitiatorName=iqn.2003-01.org.example:host >/etc/iscsi/initiatorname.iscsi
	helper iscsid iscsid --foreground
	"${node[@]}" --op new
	eventually "${node[@]}" --login
	eventually test -b /dev/sda
	writes_and_reads /dev/sda
	"${node[@]}" --logout
	rm $PORTAL/lun/lun_0/disk
	rmdir $PORTAL{/lun/lun_0,/np/$FAR:3260,} ${PORTAL%/*} $TARGETS/iscsi $DISK ${DISK%/*}
	unload ib_iser ib_isert
}

serves_rds()
{
	modprobe rds_rdma
	BYTES=$((256 << 10)) arrives sim1 timeout 200 tools/testing/stock/rds.py $NEAR $FAR
	unload rds_rdma
}

join_adapters || exit
check "a file is written and read by NFS" serves_nfs
check "a disk is written and read by iSER" serves_iser
check "RDS carries messages, RDMA and an atomic" serves_rds
part_adapters
finish
