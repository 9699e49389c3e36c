// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A link's life and its counters.
 */
#include "link.h"

static const char *const counter_names[SIM_COUNTER_COUNT] = {
	[SIM_TX_PACKETS] = "tx_packets",
	[SIM_RX_PACKETS] = "rx_packets",
	[SIM_TX_BYTES] = "tx_bytes",
	[SIM_RX_BYTES] = "rx_bytes",
	[SIM_RETRANSMITS] = "retransmits",
	[SIM_TIMEOUTS] = "timeouts",
	[SIM_RNR_NAKS_SENT] = "rnr_naks_sent",
	[SIM_RNR_NAKS_RECEIVED] = "rnr_naks_received",
	[SIM_SEQ_NAKS_SENT] = "seq_naks_sent",
	[SIM_SEQ_NAKS_RECEIVED] = "seq_naks_received",
	[SIM_DUPLICATE_REQUESTS] = "duplicate_requests",
	[SIM_BAD_PKEY_DROPS] = "bad_pkey_drops",
	[SIM_BAD_QKEY_DROPS] = "bad_qkey_drops",
	[SIM_NO_QP_DROPS] = "no_qp_drops",
	[SIM_NO_RECEIVE_DROPS] = "no_receive_drops",
	[SIM_OTHER_DROPS] = "other_drops",
	[SIM_LINK_DROPPED] = "link_dropped",
	[SIM_LINK_DUPLICATED] = "link_duplicated",
	[SIM_LINK_REORDERED] = "link_reordered",
	[SIM_LINK_CORRUPTED] = "link_corrupted",
	[SIM_BAD_ICRC_DROPS] = "bad_icrc_drops",
	[SIM_MALFORMED_DROPS] = "malformed_drops",
	[SIM_SEND_DROPS] = "send_drops",
};

const char *sim_counter_name(enum sim_counter index)
{
	return counter_names[index];
}

void sim_link_counter(const struct sim_link *link, enum sim_counter index,
		      struct rnicpi_counter *counter)
{
	int cpu;

	strscpy(counter->name, counter_names[index], sizeof(counter->name));
	for_each_possible_cpu(cpu)
		counter->value += READ_ONCE(per_cpu_ptr(link->counters, cpu)[index]);
}

/* For a link that is zeroed. */
void sim_link_init(struct sim_link *link, u8 number)
{
	link->number = number;
	link->mtu_shift = SIM_MTU_SHIFT;
	link->time_scale = 1;
	link->pkeys[0] = IB_DEFAULT_PKEY_FULL;
}

/* Ready a link for a device. Most ports of a large fabric never get one, and need no counters. */
int sim_link_open(struct sim_link *link, const struct sim_link_ops *ops)
{
	link->ops = ops;
	if (!link->counters)
		WRITE_ONCE(link->counters,
			   __alloc_percpu(SIM_COUNTER_COUNT * sizeof(u64), __alignof__(u64)));
	return link->counters ? 0 : -ENOMEM;
}

void sim_link_cleanup(struct sim_link *link)
{
	free_percpu(link->counters);
}
