// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A port's own counters, as hw_counters in sysfs and in "rdma statistic"; and the standard
 * ones of a port that has no agent.
 */
#include <rdma/ib_pma.h>

#include "bridge.h"

/* ib_core keeps pointers to the names. */
int bridge_counters_init(struct bridge_port *port)
{
	struct rnicpi_context *context = port->device->context;
	struct rnicpi_port_attr attr;

	rnicpi_query_port(context, port->number, &attr);
	port->num_counters = attr.num_counters;
	port->counters = kcalloc(attr.num_counters, sizeof(*port->counters), GFP_KERNEL);
	port->counter_descs = kcalloc(attr.num_counters, sizeof(*port->counter_descs), GFP_KERNEL);
	if (!port->counters || !port->counter_descs)
		return -ENOMEM;
	for (u32 i = 0; i < attr.num_counters; i++) {
		rnicpi_query_counter(context, port->number, i, &port->counters[i]);
		port->counter_descs[i].name = port->counters[i].name;
	}
	return 0;
}

void bridge_counters_free(struct bridge_port *port)
{
	kfree(port->counter_descs);
	kfree(port->counters);
}

static struct rdma_hw_stats *alloc_hw_port_stats(struct ib_device *ib, u32 number)
{
	const struct bridge_port *port = bridge_port(ib, number);

	/* With no lifespan, each read is fresh. */
	return rdma_alloc_hw_stats_struct(port->counter_descs, port->num_counters, 0);
}

static int get_hw_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 number, int index)
{
	struct rnicpi_counter counter;

	for (int i = 0; i < stats->num_counters; i++) {
		int err = rnicpi_query_counter(bridge_of(device, ib)->context, number, i, &counter);

		if (err)
			return err;
		stats->value[i] = counter.value;
	}
	return stats->num_counters;
}

const struct ib_device_ops bridge_counter_ops = {
	.alloc_hw_port_stats = alloc_hw_port_stats,
	.get_hw_stats = get_hw_stats,
};

static u64 count_of(struct bridge_port *port, const char *name)
{
	struct rnicpi_counter counter = {};

	for (u32 i = 0; i < port->num_counters; i++)
		if (!strcmp(port->counters[i].name, name))
			rnicpi_query_counter(port->device->context, port->number, i, &counter);
	return counter.value;
}

static void count_traffic(struct bridge_port *port, struct ib_pma_portcounters_ext *counters)
{
	counters->port_xmit_data = cpu_to_be64(count_of(port, "tx_bytes") / sizeof(u32));
	counters->port_rcv_data = cpu_to_be64(count_of(port, "rx_bytes") / sizeof(u32));
	counters->port_xmit_packets = cpu_to_be64(count_of(port, "tx_packets"));
	counters->port_rcv_packets = cpu_to_be64(count_of(port, "rx_packets"));
}

/*
 * Monitors give up on all devices if one lacks the "counters" folder, which ib_core fills by
 * MADs that have no completion. The errors of InfiniBand's links are zero on Ethernet.
 */
static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *mad, struct ib_mad *reply,
		       size_t *reply_size, u16 *pkey_index)
{
	void *data = ((struct ib_pma_mad *)reply)->data;
	struct ib_class_port_info *info = data;

	if (wc || mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT)
		return IB_MAD_RESULT_SUCCESS;
	if (mad->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO)
		info->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
	else if (mad->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT)
		count_traffic(bridge_port(ib, port), data);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops bridge_port_counter_ops = { .process_mad = process_mad };
