#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Programs that connect by address, with no set-up at all. By its name it comes first in its guest.
# Stages: cluster
# Needs: guest stock
# shellcheck source=tools/testing/cluster/lib.sh
. "$(dirname "$0")/lib.sh"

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

both_ways "rping, on one adapter" moves sim1 400000 rpings -a 172.31.0.2
both_ways "rping, from one adapter to the other" moves sim0 200000 rpings -I 172.31.0.1 -a 172.31.0.2
check "Open MPI 5" runs_open_mpi_5
finish
