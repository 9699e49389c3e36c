/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The subnet management agent's attributes.
 */
#ifndef _SIM_SMA_H
#define _SIM_SMA_H

#include "mgmt/mgmt.h"

#define SMA_BAD_VALUE	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE
#define SMA_UNSUPPORTED	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB

/**
 * struct sma_call - one Get or Set. A Set changes all or nothing, and then does a Get.
 * @port: that it came in by
 * @modifier: the attribute's
 * @set: the new value, or NULL for a Get
 * @get: zeroed, for the present value
 * @hides_m_key: the asker may not learn the M_Key
 */
struct sma_call {
	struct sim_port *port;
	u32 modifier;
	const void *set;
	void *get;
	bool hides_m_key;
};

/* Returns a switch's port of that number, or NULL; on an adapter, the one that was asked. */
static inline struct sim_port *sma_port(const struct sma_call *call, u32 number)
{
	struct sim_node *node = call->port->node;

	if (!sim_is_switch(node))
		return call->port;
	return number <= node->num_ports ? &node->ports[number] : NULL;
}

/* Each returns the MAD's status. */

/* sma.c */
u16 sma_node_description(const struct sma_call *call);
u16 sma_node_info(const struct sma_call *call);

/* port_info.c */
u16 sma_port_info(const struct sma_call *call);
u16 sma_vendor_port_info(const struct sma_call *call);

/* tables.c */
u16 sma_guid_info(const struct sma_call *call);
u16 sma_pkey_table(const struct sma_call *call);
u16 sma_sl_to_vl(const struct sma_call *call);
u16 sma_vl_arbitration(const struct sma_call *call);
u16 sma_unicast_table(const struct sma_call *call);
u16 sma_multicast_table(const struct sma_call *call);

#endif /* _SIM_SMA_H */
