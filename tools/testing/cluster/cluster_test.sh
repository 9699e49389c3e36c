#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Nodes: what each has and sees, their power, and what is left afterwards.
# Stages: interop interop-quick bridge debug-bridge
# Needs: guest stock
# shellcheck source=tools/testing/cluster/lib.sh
. "$(dirname "$0")/lib.sh"

# The machine, as far as a cluster touches it.
snapshot()
{
	cat /proc/mounts /sys/module/ib_core/parameters/netns_mode /proc/sys/net/ipv4/neigh/default/gc_thresh*
	ls /run/rnicpi /sys/class/infiniband /sys/class/net /sys/bus/pci/devices
	ip netns
	rnicpi fabric dump
	pgrep -c '^rnicpi-agent' || true
}

is_as_at_first()
{
	equal "$(snapshot)" "$first"
}

# sees_only NODE DEVICES
# shellcheck disable=SC2016 # for the node's shell
sees_only()
{
	local count

	count=$(wc -w <<<"$2")
	equal "$(at "$1" sh -ec '
		ibv_devices | grep -o "sim[0-9]*" | sort
		rnicpi bypass ibv_devices | grep -o "sim[0-9]*" | sort
		rnicpi show | grep -o "^sim[0-9]*" | sort
		ibstat -l
		ls /sys/class/infiniband
		cat /sys/class/infiniband_verbs/*/ibdev /sys/class/infiniband_mad/umad*/ibdev
		ls /sys/bus/pci/devices | grep -c "^7"' | xargs)" "$2 $2 $2 $2 $2 $2 $2 $count"
}

# shellcheck disable=SC2016 # for the node's shell
is_a_machine_of_its_own()
{
	local facts='hostname; readlink /proc/self/ns/ipc; stat -c %d /dev/shm; cat /proc/sys/kernel/random/boot_id'

	{ sh -c "$facts" && at node0 sh -c "$facts" && at node1 sh -c "$facts"; } >"$scratch/facts"
	equal "$(sort -u "$scratch/facts" | wc -l)" 12
	equal "$(at node2 hostname)" node2
	at node1 sh -c 'echo kept >/dev/shm/file'
	equal "$(at node1 cat /dev/shm/file)" kept
	at node0 test ! -e /dev/shm/file
	at node2 sh -ec 'for name in node0 node1 node2 node1-ib1; do ping -nq -c 1 -W 20 $name; done'
	equal "$(at node1 cat /sys/class/infiniband/sim4/node_desc)" 'node1 sim4'
	equal "$(at node0 /run/rnicpi/rnicpi-rsh node0 ls /sys/class/infiniband_verbs | xargs)" 'abi_version uverbs0 uverbs3'
	at node0 ibhosts -C sim0 | grep '"node2 sim2"'
}

keeps_its_adapter_through_a_reset()
{
	rnicpi dev fail sim1
	sees_only node1 'sim1 sim4'
	sees_only node0 'sim0 sim3'
	at node1 ping -nq -c 1 -W 20 node2
	equal "$(at node1 cat /sys/class/infiniband/sim1/node_desc)" 'node1 sim1'
}

is_controlled_from_outside()
{
	equal "$(rnicpi show | grep -c '^sim')" 6
	rnicpi perf write_bw -n 10 --device sim0 --peer sim2
	refused 1 "not this host's" at node0 rnicpi perf write_bw -n 10 --device sim0 --peer sim2
	rnicpi link set 'node2 sim2' down
	at node2 grep DOWN /sys/class/infiniband/sim2/ports/1/state
	rnicpi link set sim2 up
}

has_a_manager_on_each_rail()
{
	equal "$(at node0 saquery -C sim0 | grep -o 'node. sim.' | xargs)" 'node0 sim0 node1 sim1 node2 sim2'
	equal "$(at node0 saquery -C sim3 | grep -o 'node. sim.' | xargs)" 'node0 sim3 node1 sim4 node2 sim5'
}

# shellcheck disable=SC2016 # for the node's shell
serves_other_users()
{
	local user=(setpriv --reuid=65534 --regid=65534 --groups '5,6' rnicpi cluster exec)

	cd /usr
	equal "$(echo in | VALUE='a b' "${user[@]}" node1 sh -c 'hostname; id -u; id -G; pwd; cat; echo $VALUE $0' '' | xargs)" \
		'node1 65534 65534 5 6 /usr in a b'
	"${user[@]}" node1 grep -E '^CapEff:\s+0+$' /proc/self/status
	equal "$(ulimit -n 77 && "${user[@]}" node1 sh -c 'ulimit -Hn')" 77
	equal "$("${user[@]}" node0 /run/rnicpi/rnicpi-rsh node2 hostname)" node2
	exits 7 "${user[@]}" node1 sh -c 'exit 7'
	fails_with 127 'cannot run' "${user[@]}" node1 /nosuch
	helper sleeper "${user[@]}" node1 sleep 1001
	eventually pgrep -fx 'sleep 1001'
	kill "$helper"
	exits 143 wait "$helper"
	refused 1 'run it as root' "${AS_NOBODY[@]}" rnicpi cluster down
	refused 1 CAP_SYS_ADMIN setpriv --bounding-set=-all rnicpi cluster exec node0 true
}

# shellcheck disable=SC2016 # for the node's shell
turns_off_and_on()
{
	local boot server

	boot=$(at node1 sh -c 'touch /dev/shm/file && ipcmk -M 4096 >&2 && cat /proc/sys/kernel/random/boot_id')
	helper server rnicpi cluster exec node1 ib_write_bw -F -D 600
	server=$helper
	eventually listens_at node1 18515
	helper client rnicpi cluster exec node0 ib_write_bw -F -D 600 node1
	eventually has_sent_since $(($(counter sim0 tx_packets) + 10000))
	rnicpi cluster stop node1
	exits 137 wait "$server"
	exits 1 wait "$helper"
	grep 'Failed status 12' "$scratch/client"
	refused 1 'node1 is off' at node1 true
	equal "$(words at node0 sh -c 'cat $HYDRA_HOST_FILE')" 'node0 node2'
	rnicpi cluster start node1
	at node1 sh -ec 'test ! -e /dev/shm/file; test $(wc -l </proc/sysvipc/shm) = 1; ping -nq -c 1 -W 20 node0-ib1'
	[[ $(at node1 cat /proc/sys/kernel/random/boot_id) != "$boot" ]]
	pingpong_across node0 node1
}

refuses_while_up()
{
	refused 1 'up already' rnicpi cluster up 2
	refused 1 'no node named node3' at node3 true
	refused 1 'no node named node3' rnicpi cluster stop node3
	refused 2 'cannot name a host' at ../netns true
	refused 1 'outside the nodes' at node0 rnicpi cluster down
	refused 1 "is the cluster's" rnicpi host del node2
	at node0 ls --help | grep 'Usage: ls'
}

leaves_nothing()
{
	local threaded

	at node2 sh -c 'setsid unshare --net --uts sleep 1002 &' &>/dev/null
	ip netns delete node2
	helper thread rnicpi cluster exec node0 /usr/bin/python3 -c \
		'import _thread, ctypes, time; _thread.start_new_thread(time.sleep, (600,)); ctypes.CDLL(None).pthread_exit(0)'
	threaded=$helper
	eventually grep -q zombie "/proc/$threaded/status"
	helper sleeper "${AS_NOBODY[@]}" rnicpi cluster exec node1 sleep 1002
	eventually has_two_sleepers
	rnicpi cluster down
	exits 255 wait "$helper"
	exits 137 wait "$threaded"
	exits 1 pgrep -fx 'sleep 1002'
	is_as_at_first
}

has_two_sleepers()
{
	[[ $(pgrep -cfx 'sleep 1002') == 2 ]]
}

does_all_or_nothing()
{
	refused 2 'from 1 to 1024' rnicpi cluster up 0
	refused 2 'at most 4096' rnicpi cluster up 1024 --rails 8
	refused 1 'MiB of memory' rnicpi cluster up 1024
	refused 1 'too few adapters' rnicpi cluster up 3 --topology - <<<$'Ca 1 "a"\n[1] "b"\nCa 1 "b"\nCa 1 "c"'
	ip netns add node1
	refused 1 'ip netns delete node1' rnicpi cluster up 2
	ip netns delete node1
	first=$(snapshot)
	# The third adapter cannot have its name.
	ip link add taken type dummy
	rnicpi dev add sim2 iwarp netdev taken
	fails_with 1 'another device has that name' rnicpi cluster up 4
	ip link delete taken
	eventually test ! -e /sys/bus/pci/devices/7002:00:00.0
	is_as_at_first
	helper up rnicpi cluster up 64
	eventually test -e /run/netns/node2
	kill "$helper"
	exits 1 wait "$helper"
	grep interrupted "$scratch/up"
	is_as_at_first
}

takes_a_files_adapters()
{
	cat >"$scratch/topo" <<-END
	Ca 1 "spare"
	Ca 1 "a1"
	[1] "a"[1]
	Ca 1 "b1"
	[1] "b"[1]
	Ca 1 "b2"
	[1] "b"[2]
	Ca 1 "a2"
	[1] "a"[2]
	Switch 2 "a"
	Switch 2 "b"
	END
	rnicpi dev detach sim0
	rnicpi cluster up 2 --rails 2 --topology "$scratch/topo"
	equal "$(for n in 0 1 2 3; do rnicpi fabric show --json sim$n; done | words jq -r .name)" 'a1 a2 b1 b2'
	at node0 ping -nq -c 1 -W 20 node1-ib1
	rnicpi cluster down
	equal "$(ls /sys/class/infiniband)" sim1
	equal "$(rnicpi dev attach hca0)" sim0
}

# Linux cannot leave its shared mode while another namespace exists.
isolates_in_shared_mode()
{
	use_mode shared
	first=$(snapshot)
	rnicpi cluster up 1
	grep N /sys/module/ib_core/parameters/netns_mode
	rnicpi cluster down
	is_as_at_first
	ip netns add other
	rnicpi cluster up 3
	grep Y /sys/module/ib_core/parameters/netns_mode
	sees_only node1 sim1
	rnicpi dev fail sim1
	sees_only node1 sim1
	equal "$(at node1 rnicpi cluster exec node2 ibv_devices | grep -o 'sim.')" sim2
	pingpong_across node1 node2
	rnicpi cluster down
	ip netns delete other
	use_mode exclusive
}

a_host_is_a_node()
{
	rnicpi host add a sim0 192.0.2.1/24
	equal "$(words ls /sys/class/infiniband)" sim1
	equal "$(rnicpi bypass ibv_devices | grep -o 'sim.')" sim1
	rnicpi host add b sim1 192.0.2.2/24
	equal "$(ip netns exec b ibv_devices | grep -o 'sim.')" sim1
	equal "$(ip netns exec b rnicpi bypass ibv_devices | grep -o 'sim.')" sim1
	sees_only a sim0
	at a ping -nq -c 1 -W 20 b
	equal "$(at b cat /sys/class/infiniband/sim1/node_desc)" 'b sim1'
	refused 1 'host del a' rnicpi cluster up 2
	ip -n a link add wire type dummy
	ip netns exec a rnicpi dev add rnic0 iwarp netdev wire
	equal "$(words ip netns exec a ls /sys/class/infiniband)" 'rnic0 sim0'
	equal "$(words ls /sys/class/infiniband)" ''
	ip netns delete b
	eventually test -e /sys/class/infiniband/sim1
	rnicpi host del a
	equal "$(</sys/class/infiniband/sim0/node_desc)" hca0
	ip -br address show ibsim0 | grep 172.31.0.1/24
}

modprobe dummy numdummies=0
first=$(snapshot)
check "up makes the nodes" rnicpi cluster up 3 --rails 2
check "each is a machine of its own" is_a_machine_of_its_own
check "a node sees only its own adapters" sees_only node2 'sim2 sim5'
both_ways "a ping-pong crosses the fabric by default" pingpong_across node0 node2
check "the command outside controls everything" is_controlled_from_outside
check "each rail has its own SA" has_a_manager_on_each_rail
check "other users can run programs" serves_other_users
check "a node can be turned off and on" turns_off_and_on
check "a node keeps its adapter through a reset" keeps_its_adapter_through_a_reset
check "bad requests are refused" refuses_while_up
check "down leaves nothing behind" leaves_nothing
check "up does all or nothing" does_all_or_nothing
check "nodes take a file's adapters, a plane for each rail" takes_a_files_adapters
check "exec isolates where devices must stay shared" isolates_in_shared_mode
check "a host is a node" a_host_is_a_node
finish
