#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# A plain mpirun, and libfabric, across nodes.
# Stages: cluster
# Needs: guest stock
# shellcheck source=tools/testing/cluster/lib.sh
. "$(dirname "$0")/lib.sh"

NODES=(node0 node1 node2)
# Each rank gets at least this much from the others.
BYTES=320000

# For each node, the bytes that its adapter has received, and those that were IP's.
received()
{
	local node

	for node in "${NODES[@]}"; do
		at "$node" sh -c 'cat /sys/class/infiniband/*/ports/1/hw_counters/rx_bytes /sys/class/net/ib0/statistics/rx_bytes'
	done | words cat
}

# runs MPIRUN PROGRAM [RUNNER]...
runs()
{
	local before after i ip

	cd /tmp
	equal "$("${@:3}" rnicpi cluster exec node0 timeout 200 "$1" -n 3 hostname | sort | xargs)" "${NODES[*]}"
	read -ra before <<<"$(received)"
	"${@:3}" rnicpi cluster exec node0 timeout 400 "${way[@]}" "$1" -n 3 "$scratch/$2" 2>&1 | tee "$scratch/said"
	equal "$(<"$scratch/said")" 'all 3 ranks agree'
	read -ra after <<<"$(received)"
	for i in 0 2 4; do
		ip=$((after[i + 1] - before[i + 1]))
		echo "$((after[i] - before[i])) bytes in all, $ip by IP"
		((after[i] - before[i] - ip >= BYTES && ip < BYTES / 2))
	done
}

as_root()
{
	cp "$RNICPI_BUILD/tests/$2" "$scratch"
	runs "$@"
}

# Root's folders are opened, in the guest only.
as_a_user()
{
	local path

	for path in "$OPEN_MPI_5" "$scratch/."; do
		while [[ $path ]]; do
			chmod o+x "$path"
			path=${path%/*}
		done
	done
	as_root "$@" env HOME=/tmp USER=tester setpriv --reuid=4242 --regid=4242 --clear-groups
}

fabric_pingpongs()
{
	local before

	before=$(fabric_count sim1 rcv_bytes)
	helper server rnicpi cluster exec node1 fi_pingpong -I 100 -S 4096
	eventually listens_at node1 47592
	at node0 timeout 200 fi_pingpong -I 100 -S 4096 node1
	wait "$helper"
	(($(fabric_count sim1 rcv_bytes) - before >= 409600))
}

echo tester:x:4242:4242::/tmp:/bin/bash >>/etc/passwd
rnicpi cluster up 3 &>/dev/null || exit
for user in as_root as_a_user; do
	check "Open MPI 4, ${user//_/ }" $user /usr/bin/mpirun.openmpi collectives
	check "Open MPI 5, ${user//_/ }" $user "$OPEN_MPI_5/bin/mpirun" collectives-openmpi
	check "MPICH, ${user//_/ }" $user "$MPICH/bin/mpirun" collectives-mpich
done
way=(rnicpi bypass)
check "MPICH, with the preload" as_root "$MPICH/bin/mpirun" collectives-mpich
check "fi_pingpong" fabric_pingpongs
rnicpi cluster down
finish
