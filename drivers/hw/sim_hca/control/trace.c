// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One step of a packet's path, by the same tables and checks as a packet.
 */
#include "control.h"
#include "fabric/ib/egress.h"
#include "mgmt/routing/routing.h"

struct trace_step {
	struct sim_port *at;
	struct sim_packet packet;
};

static __printf(2, 3) int put_reason(struct sk_buff *skb, const char *format, ...)
{
	char text[RNICPI_SIM_MAX_TEXT + RNICPI_REASON_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return nla_put_string(skb, RNICPI_SIM_ATTR_REASON, text);
}

/* These two return the port that the packet leaves by, or NULL after putting the reason. */
static struct sim_port *pass_router(struct sk_buff *skb, struct trace_step *step, int *err)
{
	struct sim_hop hop;
	const char *fault = sim_router_decide(step->at, &step->packet, &hop);

	if (fault) {
		*err = put_reason(skb, "%s %s", step->at->node->name, fault);
		return NULL;
	}
	step->packet.dlid = hop.dlid;
	step->packet.sl = hop.sl;
	return hop.out;
}

static struct sim_port *pass_switch(struct sk_buff *skb, struct trace_step *step, int *err)
{
	struct sim_port *at = step->at;
	struct sim_port *out = sim_switch_route(at->node, step->packet.dlid);

	if (!out)
		*err = put_reason(skb, "%s has no route to LID %u", at->node->name,
				  step->packet.dlid);
	else if (out == at && at->number)
		*err = put_reason(skb, "%s would send it back by port %u", at->node->name,
				  at->number);
	else
		return out;
	return NULL;
}

static int put_step(struct sk_buff *skb, void *data)
{
	struct trace_step *step = data;
	struct sim_packet *packet = &step->packet;
	struct sim_port *at = step->at, *out = at;
	u8 input = sim_is_switch(at->node) ? at->number : 0;
	struct sim_obstacle obstacle = {};
	int err = 0;

	if (packet->has_grh && !packet->dlid)
		sim_find_next_hop(sim_end_port(at), packet);
	else if (packet->has_grh && sim_is_router(at->node))
		out = pass_router(skb, step, &err);
	if (!packet->dlid)
		return put_reason(skb, "%s knows no router that works", at->node->name);
	if (sim_is_switch(at->node))
		out = pass_switch(skb, step, &err);
	if (!out)
		return err;
	/* A port that is active with no cable has a long-haul link. */
	if (out->number && (out->peer || out->state != RNICPI_PORT_ACTIVE))
		obstacle = sim_link_obstacle(out, input, packet->sl, false);
	if (obstacle.text)
		return put_reason(skb, "%s port %u %s", obstacle.port->node->name,
				  obstacle.port->number, obstacle.text);
	return sim_put_port(skb, out, false) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_VL, sim_port_sl_to_vl(out, input)[packet->sl]) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_LID, packet->dlid) ||
	       nla_put_u32(skb, RNICPI_SIM_ATTR_SL, packet->sl);
}

static void read_packet(struct nlattr **attrs, struct sim_packet *packet)
{
	*packet = (struct sim_packet){
		.dlid = sim_get_u32(attrs[RNICPI_SIM_ATTR_LID], 0),
		.sl = sim_get_u32(attrs[RNICPI_SIM_ATTR_SL], 0),
		.has_grh = attrs[RNICPI_SIM_ATTR_GID] && attrs[RNICPI_SIM_ATTR_SOURCE_GID],
		.traffic_class = sim_get_u32(attrs[RNICPI_SIM_ATTR_TRAFFIC_CLASS], 0),
		.hop_limit = SIM_ROUTED_HOP_LIMIT,
		.flow_label = sim_get_u32(attrs[RNICPI_SIM_ATTR_FLOW_LABEL], 0),
		.pkey = IB_DEFAULT_PKEY_FULL,
	};
	if (packet->has_grh) {
		nla_memcpy(&packet->dgid, attrs[RNICPI_SIM_ATTR_GID], sizeof(packet->dgid));
		nla_memcpy(&packet->sgid, attrs[RNICPI_SIM_ATTR_SOURCE_GID], sizeof(packet->sgid));
	}
}

int sim_cmd_route_get(struct genl_info *info)
{
	struct trace_step step = { .at = sim_named_port(info->attrs, info->extack) };
	const struct sim_packet *packet = &step.packet;
	int err;

	if (IS_ERR(step.at))
		return PTR_ERR(step.at);
	read_packet(info->attrs, &step.packet);
	if ((!packet->dlid && !packet->has_grh) || sim_lid_is_multicast(packet->dlid))
		return sim_refuse(info->extack, info->attrs[RNICPI_SIM_ATTR_LID], -EINVAL,
				  "the command needs a unicast LID");
	mutex_lock(&sim_active_fabric->lock);
	err = sim_reply(info, put_step, &step);
	mutex_unlock(&sim_active_fabric->lock);
	return err;
}
