#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Devices that have rxe's driver ID, beside rxe itself; and Linux's own ways to manage a device.
# Stages: interop interop-quick bridge debug-bridge
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"

CGROUP=/sys/fs/cgroup/limited

is_listed()
{
	[[ -e /sys/class/infiniband/$1 ]]
}

# link_works KIND
link_works()
{
	local name

	part_hosts
	join_hosts
	for name in near far; do
		on $name rdma link add $name type "rnicpi_$1" netdev eth0
	done
	fails_with 1 'File exists' on near rdma link add far type "rnicpi_$1" netdev lo
	rpings $FAR near
	rdma link delete far
	exits 1 is_listed far
	on far rdma link add far type "rnicpi_$1" netdev eth0
	rdma link delete far
	eventually has_no_device far
}

refuses_bad_links()
{
	fails_with 1 'Invalid argument' rdma link add 'a b' type rnicpi_roce netdev lo
	fails_with 1 'Invalid argument' rdma link delete sim0
	rdma dev set sim0 name taken
	trap 'rdma dev set taken name sim0' EXIT
	fails_with 1 error rdma link add taken type rnicpi_iwarp netdev lo
	eventually omits '' taken:
}

# rxe's notifier looks for a device of its own on each interface that changes.
changes_interfaces()
{
	ip -n near link set eth0 down mtu 4200
	ip -n near link set eth0 up
	ip -n near link delete eth0
	eventually has_no_device near
	eventually has_no_device far
}

# beside_rxe before|after
beside_rxe()
{
	trap 'rmmod rdma_rxe' EXIT
	[[ $1 == after ]] || modprobe rdma_rxe
	fresh_hosts roce
	modprobe rdma_rxe
	on near rnicpi dev add rnic iwarp netdev eth0
	add_rxe
	moves near 20000 pingpongs_with far $FAR rc "$(gid_index near $NEAR)"
	changes_interfaces
	remove_rxe
}

has_received()
{
	(($(hw_counter sim1 rx_bytes) > $1))
}

outlives_rxe()
{
	local before

	fresh_hosts roce
	modprobe rdma_rxe
	rdma link delete far
	rdma dev set near name renamed
	before=$(hw_counter sim1 rx_bytes)
	helper watcher ibv_asyncwatch -d sim0
	helper server ibv_rc_pingpong -d sim1 -n 1000000000 -e
	eventually listens 18515
	helper client ibv_rc_pingpong -d sim0 -n 1000000000 -e 127.0.0.1
	eventually has_received $((before + 100000))
	rmmod rdma_rxe
	exits 1 wait "$helper"
	eventually grep DEVICE_FATAL "$scratch/watcher"
	is_listed renamed
	has_no_device far
	pingpongs rc 10 1000
}

is_listed_once()
{
	rdma dev set sim1 name other
	rnicpi bypass ibv_devices | tee "$scratch/devices"
	strace -e trace=openat -o "$scratch/opened" rnicpi bypass ibv_devinfo -d other
	rdma dev set other name sim1
	equal "$(awk 'NR > 2 { print $1 }' "$scratch/devices" | sort | xargs)" 'other sim0'
	lacks /dev/infiniband/uverbs "$scratch/opened"
}

# The subshell is the only process in the cgroup.
in_cgroup()
(
	echo $BASHPID >$CGROUP/cgroup.procs
	exec "${way[@]}" "$@"
)

# Linux keeps a pointer to a cgroup that is removed with a limit, and crashes when the device goes.
remove_cgroup()
{
	echo 'sim0 hca_handle=max hca_object=max' >$CGROUP/rdma.max
	rmdir $CGROUP
}

# ibv_rc_pingpong makes a PD, a region, a CQ and a QP.
keeps_to_the_cgroup()
{
	echo +rdma >${CGROUP%/*}/cgroup.subtree_control
	mkdir $CGROUP
	trap remove_cgroup EXIT
	echo 'sim0 hca_handle=0' >$CGROUP/rdma.max
	fails_with 1 "Couldn't get context" in_cgroup ibv_rc_pingpong -d sim0 127.0.0.1
	echo 'sim0 hca_handle=1 hca_object=3' >$CGROUP/rdma.max
	fails_with 1 "Couldn't create QP" in_cgroup ibv_rc_pingpong -d sim0 127.0.0.1
	echo 'sim0 hca_object=4' >$CGROUP/rdma.max
	fails_with 1 "Couldn't connect" in_cgroup ibv_rc_pingpong -d sim0 127.0.0.1
	eventually grep -x 'sim0 hca_handle=0 hca_object=0 *' $CGROUP/rdma.current
}

# Nothing but the program, libibverbs, the rxe provider and the libraries that they need.
runs_in_a_bare_root()
{
	local program provider

	program=$(command -v ibv_rc_pingpong)
	provider=$(dirname "$(realpath "$(ldd "$program" | awk '/libibverbs/ { print $3 }')")")
	provider=$(echo "$provider"/libibverbs/librxe-*)
	mkdir -p "$scratch/root/"{dev,sys}
	# shellcheck disable=SC2046 # a list
	cp -L --parents "$program" "$provider" /etc/libibverbs.d/rxe.driver \
		$(ldd "$program" | grep -o '/[^ ]*') "$scratch/root"
	# shellcheck disable=SC2016 # for the inner shell
	way=(unshare --mount sh -c 'mount --bind /dev "$0/dev" && mount --bind /sys "$0/sys" &&
		exec chroot "$0" "$@"' "$scratch/root")
	pingpongs rc 10 1000
}

runs_when_static()
{
	carries 10 "$RNICPI_BUILD/tests/exchange-static" | grep -x exchanged
}

rmmod rdma_rxe 2>/dev/null || true
check "a renamed device is listed once under the preload" is_listed_once
both_ways "the rdma cgroup's limits hold" keeps_to_the_cgroup
check "a static program" runs_when_static
check "a root with only libibverbs and its provider" runs_in_a_bare_root
check "rdma link adds and deletes RoCE devices" link_works roce
check "rdma link adds and deletes iWARP devices" link_works iwarp
check "rdma link refuses a bad name, a name that Linux has, and an adapter" refuses_bad_links
check "interfaces change, with rxe loaded before our devices" beside_rxe before
check "interfaces change, with rxe loaded after them" beside_rxe after
check "rxe is unloaded under traffic, and our devices return" outlives_rxe
part_hosts
finish
