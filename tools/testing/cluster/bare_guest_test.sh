#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Programs that connect by address, with no set-up at all. By its name it comes first in its guest.
# Stages: cluster
# Needs: guest stock
# shellcheck source=tools/testing/cluster/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/testing/stock/pyverbs.sh
. "$(dirname "$0")/../stock/pyverbs.sh"

listens_by_rdma()
{
	[[ $(rdma resource show cm_id) =~ LISTEN ]]
}

# rpings OPTION...
rpings()
{
	helper server "${way[@]}" rping -s -C 20 -S 5000
	eventually listens_by_rdma
	timeout 100 "${way[@]}" rping -c -C 20 -S 5000 -V "$@"
	wait "$helper"
}

runs_open_mpi_5()
{
	timeout 400 "$OPEN_MPI_5/bin/mpirun" --allow-run-as-root -n 2 collectives-openmpi | grep -x 'all 2 ranks agree'
}

# It finds the address by sysfs, and so runs its tests of connections too.
passes_the_python_suite()
{
	run_suite bare --dev sim0
	equal "$(named bare fail)" ''
	named bare pass | grep test_rdmacm_sync_traffic
}

both_ways "rping, on one adapter" moves sim1 400000 rpings -a 172.31.0.2
both_ways "rping, from one adapter to the other" moves sim0 200000 rpings -I 172.31.0.1 -a 172.31.0.2
check "Open MPI 5" runs_open_mpi_5
unpack '' || exit
check "rdma-core's Python suite" passes_the_python_suite
echo 0 >/proc/sys/vm/nr_hugepages
finish
