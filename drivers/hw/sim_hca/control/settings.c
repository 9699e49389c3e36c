// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A fabric's settings: timing, and what the built-in subnet manager programs.
 */
#include "control.h"
#include "fabric/ib/egress.h"
#include "mgmt/mgmt.h"

static bool needs_manager(struct nlattr **attrs)
{
	for (int type = RNICPI_SIM_ATTR_SL_TO_VL; type <= RNICPI_SIM_ATTR_PARTITION; type++)
		if (attrs[type])
			return true;
	return attrs[RNICPI_SIM_ATTR_LMC] || attrs[RNICPI_SIM_ATTR_DISJOINT_PATHS];
}

/* A table that is given short ends in entries with no weight. */
static void read_table(void *table, size_t size, const struct nlattr *attr)
{
	if (attr)
		nla_memcpy(table, attr, size);
}

static void read_qos(struct nlattr **attrs, struct sim_qos *qos)
{
	struct sim_vl_arbitration *tables = &qos->arbitration;

	read_table(qos->sl_to_vl, sizeof(qos->sl_to_vl), attrs[RNICPI_SIM_ATTR_SL_TO_VL]);
	read_table(tables->high, sizeof(tables->high), attrs[RNICPI_SIM_ATTR_ARBITRATION_HIGH]);
	read_table(tables->low, sizeof(tables->low), attrs[RNICPI_SIM_ATTR_ARBITRATION_LOW]);
	tables->high_limit = sim_get_u32(attrs[RNICPI_SIM_ATTR_HIGH_LIMIT], tables->high_limit);
	qos->hoq_life = sim_get_u32(attrs[RNICPI_SIM_ATTR_HOQ_LIFE], qos->hoq_life);
}

static bool any_stands_by(struct sim_fabric *fabric)
{
	struct sim_subnet *subnet;

	sim_for_each_subnet(subnet, fabric)
		if (subnet->sm->external_sms)
			return true;
	return false;
}

static int set_managed(struct sim_fabric *fabric, struct genl_info *info)
{
	const struct nlattr *partition = info->attrs[RNICPI_SIM_ATTR_PARTITION];
	struct sim_sm_settings *settings = &fabric->mgmt->settings;
	u8 lmc = sim_get_u32(info->attrs[RNICPI_SIM_ATTR_LMC], settings->lmc);
	struct sim_subnet *subnet;
	int err = 0, slot;

	if (any_stands_by(fabric))
		return sim_refuse(info->extack, NULL, -EBUSY,
				  "another subnet manager is in charge; set this there");
	sim_for_each_subnet(subnet, fabric)
		err = err ?: sim_sm_prepare(subnet->sm, lmc);
	if (err == -ENOSPC)
		return sim_refuse(info->extack, info->attrs[RNICPI_SIM_ATTR_LMC], err,
				  "with that LMC the fabric needs more than 49151 LIDs");
	if (err)
		return err;
	if (partition) {
		slot = sim_partition_prepare(partition, info->extack);
		if (slot < 0)
			return slot;
		sim_partition_commit(partition, slot);
	}
	settings->lmc = lmc;
	settings->disjoint_paths =
		sim_get_u32(info->attrs[RNICPI_SIM_ATTR_DISJOINT_PATHS], settings->disjoint_paths);
	read_qos(info->attrs, &settings->qos);
	sim_for_each_subnet(subnet, fabric)
		sim_sm_commit(subnet->sm);
	return 0;
}

int sim_cmd_fabric_set(struct genl_info *info)
{
	struct sim_fabric *fabric = sim_active_fabric;
	bool timing = sim_get_u32(info->attrs[RNICPI_SIM_ATTR_TIMING], fabric->timing);
	u32 scale = sim_get_u32(info->attrs[RNICPI_SIM_ATTR_TIME_SCALE], fabric->time_scale);
	int err = 0;

	mutex_lock(&fabric->lock);
	if (timing)
		err = sim_fabric_prepare_timing(fabric);
	if (!err && needs_manager(info->attrs))
		err = set_managed(fabric, info);
	if (!err && (timing != fabric->timing || scale != fabric->time_scale))
		sim_fabric_set_timing(fabric, timing, scale);
	mutex_unlock(&fabric->lock);
	return err;
}

static u32 count_active_cables(struct sim_fabric *fabric)
{
	struct sim_node *node;
	struct sim_port *port;
	u32 ends = 0;

	sim_for_each_node(node, fabric) {
		sim_for_each_port(port, node)
			ends += port->peer && port->state == RNICPI_PORT_ACTIVE &&
				port->peer->state == RNICPI_PORT_ACTIVE;
		cond_resched();
	}
	return ends / 2;
}

static bool put_qos(struct sk_buff *skb, const struct sim_qos *qos)
{
	const struct sim_vl_arbitration *tables = &qos->arbitration;

	return nla_put(skb, RNICPI_SIM_ATTR_SL_TO_VL, sizeof(qos->sl_to_vl), qos->sl_to_vl) ||
	       nla_put(skb, RNICPI_SIM_ATTR_ARBITRATION_HIGH, sizeof(tables->high), tables->high) ||
	       nla_put(skb, RNICPI_SIM_ATTR_ARBITRATION_LOW, sizeof(tables->low), tables->low) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_HIGH_LIMIT, tables->high_limit) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_HOQ_LIFE, qos->hoq_life);
}

static bool put_partitions(struct sk_buff *skb, const u16 *partitions)
{
	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++) {
		struct nlattr *nest;

		if (!partitions[i])
			continue;
		nest = nla_nest_start(skb, RNICPI_SIM_ATTR_PARTITION);
		if (!nest || nla_put_u32(skb, RNICPI_SIM_ATTR_PKEY, partitions[i]))
			return true;
		nla_nest_end(skb, nest);
	}
	return false;
}

static int put_settings(struct sk_buff *skb, void *data)
{
	struct sim_fabric *fabric = data;
	const struct sim_sm_settings *settings = &fabric->mgmt->settings;

	return nla_put_u32(skb, RNICPI_SIM_ATTR_SWITCHES, fabric->num_switches) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_ADAPTERS,
			   fabric->num_nodes - fabric->num_switches - fabric->num_routers) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_ROUTERS, fabric->num_routers) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_SUBNETS, fabric->num_subnets) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_DISJOINT_PATHS, settings->disjoint_paths) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_CABLES, fabric->num_cables) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_ACTIVE_CABLES, count_active_cables(fabric)) ||
	       (any_stands_by(fabric) && nla_put_flag(skb, RNICPI_SIM_ATTR_SM_STANDBY)) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_LMC, settings->lmc) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_TIMING, fabric->timing) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_TIME_SCALE, fabric->time_scale) ||
	       put_qos(skb, &settings->qos) || put_partitions(skb, settings->partitions);
}

int sim_cmd_fabric_get(struct genl_info *info)
{
	int err;

	mutex_lock(&sim_active_fabric->lock);
	err = sim_reply(info, put_settings, sim_active_fabric);
	mutex_unlock(&sim_active_fabric->lock);
	return err;
}
