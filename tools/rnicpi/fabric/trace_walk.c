// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Follows a packet through the forwarding tables. The keys here are a promise too. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "lib/default_port.h"
#include "lib/netlink.h"
#include "topology/topology.h"
#include "trace.h"

#define ANY_INDEX UINT32_MAX

/* A node, and the port that the packet is at. */
struct stop {
	char name[RNICPI_SIM_MAX_TEXT + 1];
	uint64_t guid;
	uint32_t index;
	bool is_switch;
	bool is_router;
	uint32_t num_ports;
	uint32_t port;
	/* The port's or, on a switch, those of port 0. */
	uint32_t lid;
	uint32_t lmc;
	uint64_t prefix;
	struct in6_addr gid;
};

struct packet {
	struct trace_options header;
	bool is_routed;
	struct in6_addr sgid;
	struct in6_addr dgid;
};

static void take_node(struct stop *stop, const struct reply *record)
{
	snprintf(stop->name, sizeof(stop->name), "%s",
		 sim_get_string(record, RNICPI_SIM_ATTR_NODE));
	stop->guid = sim_get_u64(record, RNICPI_SIM_ATTR_GUID);
	stop->index = sim_get_u32(record, RNICPI_SIM_ATTR_INDEX);
	stop->is_switch = sim_get_u32(record, RNICPI_SIM_ATTR_TYPE) == RNICPI_NODE_IB_SWITCH;
	stop->is_router = sim_get_u32(record, RNICPI_SIM_ATTR_TYPE) == RNICPI_NODE_IB_ROUTER;
	stop->num_ports = sim_get_u32(record, RNICPI_SIM_ATTR_NUM_PORTS);
}

static void take_port(struct stop *stop, const struct reply *record)
{
	uint32_t number = sim_get_u32(record, RNICPI_SIM_ATTR_PORT);
	size_t size;
	const uint8_t *gid = sim_get_bytes(record, RNICPI_SIM_ATTR_GID, &size);

	if (number == (stop->is_switch ? 0 : stop->port)) {
		stop->lid = sim_get_u32(record, RNICPI_SIM_ATTR_LID);
		stop->lmc = sim_get_u32(record, RNICPI_SIM_ATTR_LMC);
		stop->prefix = sim_get_u64(record, RNICPI_SIM_ATTR_PREFIX);
		if (size == sizeof(stop->gid))
			memcpy(&stop->gid, gid, size);
	}
}

/* Without a @name, it goes through all nodes. The GUID stays 0 if none has the @index. */
static struct stop look_up(const char *name, uint32_t index, uint32_t port)
{
	struct stop stop = { .port = port };
	struct reply reply, record;
	struct request request;
	bool wanted = false;

	sim_start(&request, RNICPI_SIM_CMD_FABRIC_DUMP);
	if (name)
		sim_put_string(&request, RNICPI_SIM_ATTR_NODE, name);
	sim_send(&request, NLM_F_DUMP);
	while (sim_receive(&reply)) {
		if (sim_get_nest(&reply, RNICPI_SIM_ATTR_NODE_RECORD, 0, &record)) {
			wanted = index == ANY_INDEX ||
				 index == sim_get_u32(&record, RNICPI_SIM_ATTR_INDEX);
			if (wanted)
				take_node(&stop, &record);
		}
		if (wanted && sim_get_nest(&reply, RNICPI_SIM_ATTR_PORT_RECORD, 0, &record))
			take_port(&stop, &record);
	}
	return stop;
}

static struct stop find_end(struct port_name name)
{
	struct stop stop = look_up(name.device, ANY_INDEX, name.port);

	if (name.port > stop.num_ports)
		die("%s has no port %u", name.device, name.port);
	if (!stop.is_switch && !stop.port)
		stop = look_up(name.device, ANY_INDEX, first_active_port(name.device));
	if (!stop.is_switch && !stop.port)
		die("%s has no cable", name.device);
	return stop;
}

static struct stop cross_cable(const struct reply *record)
{
	uint32_t index = sim_get_u32(record, RNICPI_SIM_ATTR_PEER_INDEX);
	uint32_t port = sim_get_u32(record, RNICPI_SIM_ATTR_PEER_PORT);
	struct stop stop = look_up(sim_get_string(record, RNICPI_SIM_ATTR_PEER_NODE), index, port);

	/* A node named sim0 is hidden by the device of that name. */
	if (!stop.guid)
		stop = look_up(NULL, index, port);
	if (!stop.guid)
		die("the fabric was replaced meanwhile; try again");
	return stop;
}

static void ask_route(const struct stop *at, const struct packet *packet, struct reply *reply)
{
	struct request request;
	char guid[32];

	snprintf(guid, sizeof(guid), "0x%016" PRIx64, at->guid);
	sim_start(&request, RNICPI_SIM_CMD_ROUTE_GET);
	sim_put_string(&request, RNICPI_SIM_ATTR_NODE, guid);
	sim_put_u32(&request, RNICPI_SIM_ATTR_PORT, at->port);
	sim_put_u32(&request, RNICPI_SIM_ATTR_LID, packet->header.lid);
	sim_put_u32(&request, RNICPI_SIM_ATTR_SL, packet->header.sl);
	if (packet->is_routed) {
		sim_put(&request, RNICPI_SIM_ATTR_GID, &packet->dgid, sizeof(packet->dgid));
		sim_put(&request, RNICPI_SIM_ATTR_SOURCE_GID, &packet->sgid, sizeof(packet->sgid));
		sim_put_u32(&request, RNICPI_SIM_ATTR_FLOW_LABEL, packet->header.flow_label);
		sim_put_u32(&request, RNICPI_SIM_ATTR_TRAFFIC_CLASS, packet->header.traffic_class);
	}
	sim_ask(&request, reply);
}

static void describe_hop(struct json_object *hop, const struct stop *at, const struct reply *reply,
			 const struct reply *record)
{
	put_text(hop, "node", "%s", at->name);
	put_number(hop, "port", sim_get_u32(record, RNICPI_SIM_ATTR_PORT));
	put_text(hop, "peer", "%s", sim_get_string(record, RNICPI_SIM_ATTR_PEER_NODE));
	put_number(hop, "peer_port", sim_get_u32(record, RNICPI_SIM_ATTR_PEER_PORT));
	put_number(hop, "lid", sim_get_u32(reply, RNICPI_SIM_ATTR_LID));
	put_number(hop, "sl", sim_get_u32(reply, RNICPI_SIM_ATTR_SL));
	put_number(hop, "vl", sim_get_u32(reply, RNICPI_SIM_ATTR_VL));
	put_number(hop, "width", sim_get_u32(record, RNICPI_SIM_ATTR_ACTIVE_WIDTH));
	put_text(hop, "speed", "%s", speed_name(sim_get_u32(record, RNICPI_SIM_ATTR_ACTIVE_SPEED)));
	put_number(hop, "mtu", sim_get_u32(record, RNICPI_SIM_ATTR_ACTIVE_MTU));
}

static bool answers_to(const struct stop *stop, uint32_t lid)
{
	return stop->lid && lid >> stop->lmc == stop->lid >> stop->lmc;
}

/* Returns NULL if the packet reaches the port with its LID, or why not. That happens @at. */
static const char *cross_subnet(struct json_object *hops, struct stop *at, struct packet *packet)
{
	/* A switch's choice depends on the LID alone, so a second visit repeats for ever. */
	bool visited[RNICPI_SIM_MAX_LIDS] = {};
	struct reply reply, record;

	/* An adapter does not use its cable to reach itself. */
	if (!packet->is_routed && !at->is_switch && answers_to(at, packet->header.lid))
		return NULL;
	do {
		if (visited[at->index % ARRAY_SIZE(visited)])
			return "the forwarding tables make a loop";
		visited[at->index % ARRAY_SIZE(visited)] = true;
		ask_route(at, packet, &reply);
		if (!sim_get_nest(&reply, RNICPI_SIM_ATTR_PORT_RECORD, 0, &record))
			return sim_get_string(&reply, RNICPI_SIM_ATTR_REASON);
		if (!sim_get_u32(&record, RNICPI_SIM_ATTR_PORT))
			break;
		if (!sim_has(&record, RNICPI_SIM_ATTR_PEER_PORT))
			return "the route leaves this machine by a long-haul link";
		if (packet->is_routed) {
			packet->header.lid = sim_get_u32(&reply, RNICPI_SIM_ATTR_LID);
			packet->header.sl = sim_get_u32(&reply, RNICPI_SIM_ATTR_SL);
		}
		describe_hop(put_object(hops, NULL), at, &reply, &record);
		*at = cross_cable(&record);
	} while (at->is_switch);
	return answers_to(at, packet->header.lid) ? NULL :
	       "the tables lead here, but the LID is another's";
}

static const char *walk(struct json_object *hops, struct stop *at, struct packet *packet)
{
	bool visited[RNICPI_SIM_MAX_LIDS] = {};

	for (;;) {
		const char *reason = cross_subnet(hops, at, packet);

		if (reason || !packet->is_routed || IN6_ARE_ADDR_EQUAL(&at->gid, &packet->dgid))
			return reason;
		if (!at->is_router)
			return "the tables lead here, but the GID is another's";
		if (visited[at->index % ARRAY_SIZE(visited)])
			return "the routers' tables make a loop";
		visited[at->index % ARRAY_SIZE(visited)] = true;
	}
}

void describe_path(struct json_object *path, struct port_name from, struct port_name to,
		   const struct trace_options *options)
{
	struct stop at = find_end(from), end = options->lid ? at : find_end(to);
	struct packet packet = { *options, at.prefix != end.prefix, at.gid, end.gid };
	char gid[INET6_ADDRSTRLEN];
	const char *reason;

	if (!options->lid && !end.lid)
		die("%s has no LID", to.device);
	packet.header.lid = packet.is_routed ? 0 : options->lid ?: end.lid;
	put_text(path, "from", "%s", at.name);
	put_number(path, "lid", options->lid ?: end.lid);
	if (packet.is_routed)
		put_text(path, "gid", "%s", inet_ntop(AF_INET6, &end.gid, gid, sizeof(gid)));
	put_number(path, "sl", options->sl);
	reason = walk(put_array(path, "hops"), &at, &packet);
	put_text(path, "end", "%s", at.name);
	put_bool(path, "delivered", !reason);
	if (reason)
		put_text(path, "reason", "%s", reason);
	else
		put_null(path, "reason");
}
