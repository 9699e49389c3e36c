// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Asks a device about itself. The keys and names here are a promise: add, never change. */
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "lib/command.h"
#include "show.h"

/* A table of these ends with a NULL name. */
struct name {
	uint64_t value;
	const char *name;
};

static const struct name node_types[] = {
	{ RNICPI_NODE_IB_CA, "ib_ca" },
	{ RNICPI_NODE_IB_SWITCH, "ib_switch" },
	{ RNICPI_NODE_IB_ROUTER, "ib_router" },
	{ RNICPI_NODE_RNIC, "rnic" },
	{ RNICPI_NODE_USNIC, "usnic" },
	{}
};

static const struct name link_layers[] = {
	{ RNICPI_LINK_INFINIBAND, "infiniband" },
	{ RNICPI_LINK_ETHERNET, "ethernet" },
	{ RNICPI_LINK_OPA, "opa" },
	{}
};

static const struct name protocols[] = {
	{ RNICPI_PROTOCOL_IB, "ib" },
	{ RNICPI_PROTOCOL_ROCE_V2, "roce_v2" },
	{ RNICPI_PROTOCOL_IWARP, "iwarp" },
	{ RNICPI_PROTOCOL_USNIC, "usnic" },
	{ RNICPI_PROTOCOL_OPA, "opa" },
	{}
};

static const struct name phys_states[] = {
	{ RNICPI_PHYS_POLLING, "POLLING" },
	{ RNICPI_PHYS_DISABLED, "DISABLED" },
	{ RNICPI_PHYS_LINK_UP, "LINK_UP" },
	{}
};

static const struct name qp_types[] = {
	{ RNICPI_QP_RC, "RC" },
	{ RNICPI_QP_UC, "UC" },
	{ RNICPI_QP_UD, "UD" },
	{}
};

static const struct name object_types[] = {
	{ RNICPI_OBJECT_PD, "pd" },
	{ RNICPI_OBJECT_MR, "mr" },
	{ RNICPI_OBJECT_MW, "mw" },
	{ RNICPI_OBJECT_CHANNEL, "channel" },
	{ RNICPI_OBJECT_CQ, "cq" },
	{ RNICPI_OBJECT_SRQ, "srq" },
	{ RNICPI_OBJECT_QP, "qp" },
	{ RNICPI_OBJECT_AH, "ah" },
	{}
};

static const struct name device_caps[] = {
	{ RNICPI_DEVICE_CAP_ATOMIC, "atomic" },
	{ RNICPI_DEVICE_CAP_ATOMIC_WRITE, "atomic_write" },
	{ RNICPI_DEVICE_CAP_IMMEDIATE, "immediate" },
	{ RNICPI_DEVICE_CAP_INVALIDATE, "invalidate" },
	{ RNICPI_DEVICE_CAP_REREG_MR, "rereg_mr" },
	{ RNICPI_DEVICE_CAP_RESIZE_CQ, "resize_cq" },
	{ RNICPI_DEVICE_CAP_RESIZE_SRQ, "resize_srq" },
	{ RNICPI_DEVICE_CAP_TIMESTAMP, "timestamp" },
	{ RNICPI_DEVICE_CAP_LAST_BYTE_LAST, "last_byte_last" },
	{ RNICPI_DEVICE_CAP_PATH_MIGRATION, "path_migration" },
	{}
};

static const struct name port_caps[] = {
	{ RNICPI_PORT_CAP_RC, "rc" },
	{ RNICPI_PORT_CAP_UC, "uc" },
	{ RNICPI_PORT_CAP_UD, "ud" },
	{ RNICPI_PORT_CAP_MULTICAST, "multicast" },
	{ RNICPI_PORT_CAP_LID, "lid" },
	{ RNICPI_PORT_CAP_GRH_REQUIRED, "grh_required" },
	{ RNICPI_PORT_CAP_SMI, "smi" },
	{ RNICPI_PORT_CAP_GSI, "gsi" },
	{ RNICPI_PORT_CAP_SA, "sa" },
	{ RNICPI_PORT_CAP_IB_CM, "ib_cm" },
	{ RNICPI_PORT_CAP_OWN_CM, "own_cm" },
	{ RNICPI_PORT_CAP_IP, "ip" },
	{ RNICPI_PORT_CAP_REMOTE_SINK, "remote_sink" },
	{}
};

static const struct name access_flags[] = {
	{ RNICPI_ACCESS_LOCAL_WRITE, "local_write" },
	{ RNICPI_ACCESS_REMOTE_WRITE, "remote_write" },
	{ RNICPI_ACCESS_REMOTE_READ, "remote_read" },
	{ RNICPI_ACCESS_REMOTE_ATOMIC, "remote_atomic" },
	{}
};

/* A provider's private value, or a newer kernel's, is given as its number. */
static void put_name(struct json_object *parent, const char *key, const struct name *names,
		     uint64_t value)
{
	while (names->name && names->value != value)
		names++;
	if (names->name)
		put_text(parent, key, "%s", names->name);
	else
		put_text(parent, key, "%llu", (unsigned long long)value);
}

void put_node_type(struct json_object *parent, const char *key, uint32_t type)
{
	put_name(parent, key, node_types, type);
}

static void put_flags(struct json_object *parent, const char *key, const struct name *names,
		      uint64_t flags)
{
	struct json_object *array = put_array(parent, key);

	for (uint64_t bit = 1; bit; bit <<= 1)
		if (flags & bit)
			put_name(array, NULL, names, bit);
}

static void put_gid(struct json_object *parent, const char *key, const struct rnicpi_gid *gid)
{
	char text[INET6_ADDRSTRLEN];

	put_text(parent, key, "%s", inet_ntop(AF_INET6, gid->raw, text, sizeof(text)));
}

static void describe_limits(struct json_object *limits, const struct rnicpi_device_attr *attr)
{
	put_number(limits, "max_pd", attr->max_pd);
	put_number(limits, "max_mr", attr->max_mr);
	put_number(limits, "max_mr_size", attr->max_mr_size);
	put_number(limits, "max_mw", attr->max_mw);
	put_number(limits, "max_cq", attr->max_cq);
	put_number(limits, "max_srq", attr->max_srq);
	put_number(limits, "max_qp", attr->max_qp);
	put_number(limits, "max_ah", attr->max_ah);
	put_number(limits, "max_wr", attr->max_wr);
	put_number(limits, "max_cqe", attr->max_cqe);
	put_number(limits, "max_sge", attr->max_sge);
	put_number(limits, "max_sge_rd", attr->max_sge_rd);
	put_number(limits, "max_inline", attr->max_inline);
	put_number(limits, "max_rd_atomic", attr->max_rd_atomic);
	put_number(limits, "max_fast_reg_pages", attr->max_fast_reg_pages);
	put_number(limits, "max_mcast_attach", attr->max_mcast_attach);
}

static int describe_usage(struct json_object *device, struct rnicpi_context *context)
{
	struct rnicpi_usage usage;
	int error = rnicpi_query_usage(context, &usage);
	struct json_object *objects;

	if (error)
		return error;
	/* Leave out the context that asks. */
	put_number(device, "contexts", usage.contexts - 1);
	put_number(device, "pinned_pages", usage.pinned_pages);
	put_number(device, "connections", usage.connections);
	objects = put_object(device, "objects");
	for (const struct name *type = object_types; type->name; type++)
		put_number(objects, type->name, usage.objects[type->value]);
	return 0;
}

static int describe_gids(struct json_object *gids, struct rnicpi_context *context, uint32_t port,
			 uint32_t count)
{
	static const struct rnicpi_gid empty;

	for (uint32_t i = 0; i < count; i++) {
		struct rnicpi_gid gid;
		int error = rnicpi_query_gid(context, port, i, &gid);
		struct json_object *entry;

		if (error)
			return error;
		if (!memcmp(&gid, &empty, sizeof(gid)))
			continue;
		entry = put_object(gids, NULL);
		put_number(entry, "index", i);
		put_gid(entry, "gid", &gid);
	}
	return 0;
}

static int describe_pkeys(struct json_object *pkeys, struct rnicpi_context *context, uint32_t port,
			  uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		uint16_t pkey;
		int error = rnicpi_query_pkey(context, port, i, &pkey);
		struct json_object *entry;

		if (error)
			return error;
		if (!pkey)
			continue;
		entry = put_object(pkeys, NULL);
		put_number(entry, "index", i);
		put_text(entry, "pkey", "0x%04x", pkey);
	}
	return 0;
}

static int describe_counters(struct json_object *counters, struct rnicpi_context *context,
			     uint32_t port, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct rnicpi_counter counter;
		int error = rnicpi_query_counter(context, port, i, &counter);

		if (error)
			return error;
		put_number(counters, counter.name, counter.value);
	}
	return 0;
}

static int describe_port(struct json_object *port, struct rnicpi_context *context, uint32_t number)
{
	struct rnicpi_port_attr attr;
	int error = rnicpi_query_port(context, number, &attr);

	if (error)
		return error;
	put_number(port, "port", number);
	put_text(port, "state", "%s", rnicpi_port_state_str(attr.state));
	put_name(port, "phys_state", phys_states, attr.phys_state);
	put_name(port, "link_layer", link_layers, attr.link_layer);
	put_name(port, "protocol", protocols, attr.protocol);
	put_flags(port, "capabilities", port_caps, attr.caps);
	if (attr.caps & RNICPI_PORT_CAP_IP)
		put_text(port, "netdev", "%s", attr.netdev);
	else
		put_null(port, "netdev");
	put_guid(port, "guid", attr.guid);
	put_number(port, "lid", attr.lid);
	put_number(port, "lmc", attr.lmc);
	put_number(port, "sm_lid", attr.sm_lid);
	put_number(port, "sm_sl", attr.sm_sl);
	put_number(port, "subnet_timeout", attr.subnet_timeout);
	put_text(port, "cap_mask", "0x%08x", attr.cap_mask);
	put_number(port, "active_mtu", attr.active_mtu);
	put_number(port, "max_mtu", attr.max_mtu);
	put_number(port, "max_msg_size", attr.max_msg_size);
	put_number(port, "width", attr.width);
	put_number(port, "rate_mbps", (uint64_t)attr.width * attr.lane_mbps);
	return describe_gids(put_array(port, "gids"), context, number, attr.gid_table_len) ?:
	       describe_pkeys(put_array(port, "pkeys"), context, number, attr.pkey_table_len) ?:
	       describe_counters(put_object(port, "counters"), context, number, attr.num_counters);
}

static void describe_peer(struct json_object *qp, const struct rnicpi_qp_info *info)
{
	const struct rnicpi_qp_attr *attr = &info->attr;
	struct json_object *peer;

	/* A QP that failed before it was connected has no path MTU. */
	if (info->type == RNICPI_QP_UD || attr->state < RNICPI_QPS_RTR || !attr->path_mtu) {
		put_null(qp, "peer");
		return;
	}
	peer = put_object(qp, "peer");
	put_number(peer, "qpn", attr->dest_qpn);
	put_number(peer, "lid", attr->av.dlid);
	if (attr->av.flags & RNICPI_AH_GRH)
		put_gid(peer, "gid", &attr->av.dgid);
	else
		put_null(peer, "gid");
}

static void describe_queue(struct json_object *queue, uint32_t posted, uint32_t capacity)
{
	put_number(queue, "posted", posted);
	put_number(queue, "capacity", capacity);
}

static void describe_qp_attr(struct json_object *attributes, const struct rnicpi_qp_attr *attr)
{
	put_flags(attributes, "access", access_flags, attr->access);
	put_number(attributes, "path_mtu", attr->path_mtu);
	put_number(attributes, "pkey_index", attr->pkey_index);
	put_number(attributes, "sq_psn", attr->sq_psn);
	put_number(attributes, "rq_psn", attr->rq_psn);
	put_number(attributes, "timeout", attr->timeout);
	put_number(attributes, "retry_cnt", attr->retry_cnt);
	put_number(attributes, "rnr_retry", attr->rnr_retry);
	put_number(attributes, "min_rnr_timer", attr->min_rnr_timer);
	put_number(attributes, "max_rd_atomic", attr->max_rd_atomic);
	put_number(attributes, "max_dest_rd_atomic", attr->max_dest_rd_atomic);
}

static void describe_qp(struct json_object *qp, const struct rnicpi_qp_info *info)
{
	put_number(qp, "qpn", info->qpn);
	put_name(qp, "type", qp_types, info->type);
	put_text(qp, "state", "%s", rnicpi_qp_state_str(info->attr.state));
	put_number(qp, "port", info->attr.port);
	put_text(qp, "owner", "%s", info->owner);
	put_number(qp, "pid", info->pid);
	describe_peer(qp, info);
	describe_queue(put_object(qp, "send_queue"), info->sends_posted, info->cap.max_send_wr);
	describe_queue(put_object(qp, "recv_queue"), info->recvs_posted, info->cap.max_recv_wr);
	describe_qp_attr(put_object(qp, "attributes"), &info->attr);
	if (info->why[0])
		put_text(qp, "why", "%s", info->why);
	else
		put_null(qp, "why");
}

static int describe_qps(struct json_object *qps, struct rnicpi_context *context)
{
	struct rnicpi_qp_info info;
	uint32_t qpn = 0;
	int error;

	while (!(error = rnicpi_next_qp(context, qpn, &info))) {
		describe_qp(put_object(qps, NULL), &info);
		qpn = info.qpn + 1;
	}
	return error == ENOENT ? 0 : error;
}

/* Returns 0, or the errno of the query that failed. */
int describe_device(struct json_object *device, struct rnicpi_context *context)
{
	const struct rnicpi_device_attr *attr = &context->attr;
	struct json_object *ports;
	int error;

	put_text(device, "name", "%s", attr->name);
	put_text(device, "provider", "%s", attr->provider);
	if (attr->pci_domain)
		put_text(device, "pci", "%04x:00:00.0", attr->pci_domain);
	else
		put_null(device, "pci");
	put_node_type(device, "node_type", attr->node_type);
	put_guid(device, "node_guid", attr->node_guid);
	put_guid(device, "system_guid", attr->system_guid);
	put_flags(device, "capabilities", device_caps, attr->caps);
	describe_limits(put_object(device, "limits"), attr);
	error = describe_usage(device, context);
	ports = put_array(device, "ports");
	for (uint32_t port = 1; port <= attr->num_ports && !error; port++)
		error = describe_port(put_object(ports, NULL), context, port);
	return error ?: describe_qps(put_array(device, "qps"), context);
}
