#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# rdma-core's Python suite and UCX, on RoCE.
# Stages: wires
# Needs: guest stock
# shellcheck source=tools/testing/lib/wires.sh
. "$(dirname "$0")/../lib/wires.sh"
# shellcheck source=tools/testing/stock/pyverbs.sh
. "$(dirname "$0")/../stock/pyverbs.sh"

# runs_ucx TRANSPORTS OPTION...
runs_ucx()
{
	export UCX_TLS=$1 UCX_IB_GID_INDEX
	UCX_IB_GID_INDEX=$(gid_index far $FAR)
	UCX_NET_DEVICES=far:1 helper server ip netns exec far "${way[@]}" ucx_perftest
	eventually has_socket far tcp 13337
	UCX_IB_GID_INDEX=$(gid_index near $NEAR)
	UCX_NET_DEVICES=near:1 timeout 120 ip netns exec near "${way[@]}" ucx_perftest $FAR -n 20 -w 2 \
		"${@:2}"
	server_succeeds
}

unpack '' || exit
check "the Python suite runs on rxe" runs_on_rxe
both_ways "it passes all that it passes there" passes_on_roce
echo 0 >/proc/sys/vm/nr_hugepages
fresh_hosts roce
both_ways "UCX over RC and IPv4" moves near 2000000 runs_ucx rc_verbs,ud_verbs -t tag_bw -s 100000
both_ways "UCX over UD and IPv4" moves near 20000 runs_ucx ud_verbs -t tag_lat -s 500
part_hosts
finish
