// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The counters of an adapter's ports, for both link layers.
 */
#include "transport/device.h"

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

void sim_query_counter(struct rnicpi_device *base, u32 number, u32 index,
		       struct rnicpi_counter *counter)
{
	const struct sim_port *port = sim_device_port(base, number);
	int cpu;

	strscpy(counter->name, counter_names[index], sizeof(counter->name));
	for_each_possible_cpu(cpu)
		counter->value += READ_ONCE(per_cpu_ptr(port->counters, cpu)[index]);
}

/* Most adapters of a large fabric are never attached, and so have none. */
int sim_make_counters(struct sim_node *node)
{
	struct sim_port *port;

	sim_for_each_port(port, node) {
		if (!port->counters)
			WRITE_ONCE(port->counters, __alloc_percpu(SIM_COUNTER_COUNT * sizeof(u64),
								  __alignof__(u64)));
		if (!port->counters)
			return -ENOMEM;
	}
	return 0;
}
