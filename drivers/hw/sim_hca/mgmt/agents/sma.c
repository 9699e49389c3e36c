// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The subnet management agent: who may ask, and the attributes of a whole node.
 */
#include "sma.h"

#define SMP_CLASS_VERSION	1
#define VENDOR_PORT_INFO	cpu_to_be16(0xff90)
#define SM_STATE_MASTER		3
#define LED_ON			0x80

enum m_key_protection {
	PROTECT_HIDE = 1, /* a Get without the key works, but does not show it */
	PROTECT_REFUSE = 2,
};

struct switch_info {
	__be16 unicast_cap;
	__be16 random_cap;
	__be16 multicast_cap;
	__be16 unicast_top;
	u8 default_ports[3];
	u8 life_state; /* packet life: 5, a port's state has changed: 1, SL-to-VL wildcards: 2 */
	__be16 lids_per_port;
	__be16 enforcement_cap;
	u8 flags;
} __packed;

#define SWITCH_LIFE_SHIFT	3
#define SWITCH_STATE_CHANGED	0x04
#define SWITCH_SL_WILDCARDS	0x01
#define SWITCH_ENFORCES		0xc0
#define SWITCH_ENHANCED_PORT0	0x08

struct sm_info {
	__be64 guid;
	__be64 key;
	__be32 activity;
	u8 priority_state;
} __packed;

u16 sma_node_description(const struct sma_call *call)
{
	const char *text = sim_node_description(call->port->node);

	memcpy(call->get, text, strnlen(text, IB_SMP_DATA_SIZE));
	return call->set ? SMA_UNSUPPORTED : 0;
}

u16 sma_node_info(const struct sma_call *call)
{
	const struct sim_node *node = call->port->node;
	struct ib_node_info *info = call->get;

	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = SMP_CLASS_VERSION;
	info->node_type = node->type;
	info->num_ports = node->num_ports;
	info->sys_guid = cpu_to_be64(node->system_guid);
	info->node_guid = cpu_to_be64(node->guid);
	info->port_guid = cpu_to_be64(sim_port_guid(sim_end_port(call->port)));
	info->partition_cap = cpu_to_be16(SIM_PKEY_TABLE_LEN);
	info->device_id = cpu_to_be16(node->device_id);
	info->local_port_num = call->port->number;
	put_unaligned_be24(node->vendor_id, info->vendor_id);
	return call->set ? SMA_UNSUPPORTED : 0;
}

static u16 switch_info(const struct sma_call *call)
{
	struct sim_node *node = call->port->node;
	const struct switch_info *new = call->set;
	struct switch_info *info = call->get;
	bool valid = !new || !sim_lid_is_multicast(be16_to_cpu(new->unicast_top));

	if (!sim_is_switch(node))
		return SMA_UNSUPPORTED;
	if (new && valid) {
		WRITE_ONCE(node->top_lid, be16_to_cpu(new->unicast_top));
		node->packet_life = new->life_state >> SWITCH_LIFE_SHIFT;
		/* Writing a one clears it. */
		node->port_state_changed &= !(new->life_state & SWITCH_STATE_CHANGED);
	}
	info->unicast_cap = cpu_to_be16(SIM_FIRST_MULTICAST_LID);
	info->multicast_cap = cpu_to_be16(SIM_MULTICAST_LIDS);
	info->unicast_top = cpu_to_be16(node->top_lid);
	info->life_state = node->packet_life << SWITCH_LIFE_SHIFT | SWITCH_SL_WILDCARDS |
			   (node->port_state_changed ? SWITCH_STATE_CHANGED : 0);
	info->enforcement_cap = cpu_to_be16(SIM_PKEY_TABLE_LEN);
	info->flags = SWITCH_ENFORCES | (node->enhanced_port0 ? SWITCH_ENHANCED_PORT0 : 0);
	return valid ? 0 : SMA_BAD_VALUE;
}

static u16 sm_info(const struct sma_call *call)
{
	const struct sim_sm *sm = call->port->subnet->sm;
	struct sm_info *info = call->get;

	if (sim_end_port(call->port) != sm->home || sm->external_sms || call->set)
		return SMA_UNSUPPORTED;
	info->guid = cpu_to_be64(sim_port_guid(sm->home));
	info->activity = cpu_to_be32(sm->sweeps);
	info->priority_state = SM_STATE_MASTER;
	return 0;
}

static u16 led_info(const struct sma_call *call)
{
	struct sim_node *node = call->port->node;

	if (call->set)
		node->led = *(const u8 *)call->set & LED_ON;
	*(u8 *)call->get = node->led ? LED_ON : 0;
	return 0;
}

static u16 run_attribute(__be16 attribute, const struct sma_call *call)
{
	static const struct {
		__be16 id;
		u16 (*run)(const struct sma_call *call);
	} attributes[] = {
		{ IB_SMP_ATTR_NODE_DESC, sma_node_description },
		{ IB_SMP_ATTR_NODE_INFO, sma_node_info },
		{ IB_SMP_ATTR_SWITCH_INFO, switch_info },
		{ IB_SMP_ATTR_GUID_INFO, sma_guid_info },
		{ IB_SMP_ATTR_PORT_INFO, sma_port_info },
		{ IB_SMP_ATTR_PKEY_TABLE, sma_pkey_table },
		{ IB_SMP_ATTR_SL_TO_VL_TABLE, sma_sl_to_vl },
		{ IB_SMP_ATTR_VL_ARB_TABLE, sma_vl_arbitration },
		{ IB_SMP_ATTR_LINEAR_FORWARD_TABLE, sma_unicast_table },
		{ IB_SMP_ATTR_MCAST_FORWARD_TABLE, sma_multicast_table },
		{ IB_SMP_ATTR_SM_INFO, sm_info },
		{ IB_SMP_ATTR_LED_INFO, led_info },
		{ VENDOR_PORT_INFO, sma_vendor_port_info },
	};

	for (int i = 0; i < ARRAY_SIZE(attributes); i++)
		if (attributes[i].id == attribute)
			return attributes[i].run(call);
	return SMA_UNSUPPORTED;
}

/* A violation starts the lease. If the manager does not show the key in time, protection ends. */
static bool m_key_admits(struct sim_port *end, u16 slid, const struct ib_smp *smp, bool *hidden)
{
	struct sim_port_mgmt *mgmt = end->mgmt;

	if (mgmt->lease_end && time_after_eq(jiffies, mgmt->lease_end)) {
		mgmt->m_key = 0;
		mgmt->m_key_protection = 0;
	}
	if (!mgmt->m_key || mgmt->m_key == be64_to_cpu(smp->mkey)) {
		mgmt->lease_end = 0;
		return true;
	}
	*hidden = mgmt->m_key_protection >= PROTECT_HIDE;
	if (smp->method == IB_MGMT_METHOD_GET && mgmt->m_key_protection < PROTECT_REFUSE)
		return true;
	if (!mgmt->lease_end && mgmt->lease_seconds)
		mgmt->lease_end = (jiffies + mgmt->lease_seconds * HZ) ?: 1;
	sim_m_key_violation(end, slid, smp);
	return false;
}

/* The reply's route is the request's. */
enum rnicpi_mad_result sim_sma_process(struct sim_port *port, u16 slid, const struct ib_smp *smp,
				       struct ib_smp *reply)
{
	struct sma_call call = {
		.port = port,
		.modifier = be32_to_cpu(smp->attr_mod),
		.set = smp->method == IB_MGMT_METHOD_SET ? smp->data : NULL,
		.get = reply->data,
	};
	u16 status;

	lockdep_assert_held(&port->node->fabric->lock);
	if (!m_key_admits(sim_end_port(port), slid, smp, &call.hides_m_key))
		return RNICPI_MAD_CONSUMED;
	if (smp->method == IB_MGMT_METHOD_TRAP_REPRESS) {
		sim_trap_repress(sim_end_port(port), smp->tid);
		return RNICPI_MAD_CONSUMED;
	}

	sim_mad_start_reply((const struct ib_mad *)smp, (struct ib_mad *)reply);
	memset(reply->data, 0, sizeof(reply->data));
	if (smp->base_version != IB_MGMT_BASE_VERSION || smp->class_version != SMP_CLASS_VERSION)
		status = IB_MGMT_MAD_STATUS_BAD_VERSION;
	else if (smp->method != IB_MGMT_METHOD_GET && smp->method != IB_MGMT_METHOD_SET)
		status = IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;
	else
		status = run_attribute(smp->attr_id, &call);
	reply->status = cpu_to_be16(status);
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		reply->status |= IB_SMP_DIRECTION;
	return RNICPI_MAD_REPLIED;
}
