// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Asks about the fabric, or one node. The keys and names here are a promise: add, never change. */
#include "fabric.h"
#include "lib/netlink.h"
#include "route/route.h"
#include "show/show.h"
#include "topology/cable.h"

static const char *const counter_names[] = {
	[RNICPI_SIM_XMIT_PACKETS] = "xmit_packets",
	[RNICPI_SIM_XMIT_BYTES] = "xmit_bytes",
	[RNICPI_SIM_RCV_PACKETS] = "rcv_packets",
	[RNICPI_SIM_RCV_BYTES] = "rcv_bytes",
	[RNICPI_SIM_RCV_ERRORS] = "rcv_errors",
	[RNICPI_SIM_RELAY_ERRORS] = "relay_errors",
	[RNICPI_SIM_XMIT_DISCARDS] = "xmit_discards",
	[RNICPI_SIM_XMIT_CONSTRAINT_ERRORS] = "xmit_constraint_errors",
	[RNICPI_SIM_RCV_CONSTRAINT_ERRORS] = "rcv_constraint_errors",
	[RNICPI_SIM_VL15_DROPS] = "vl15_drops",
	[RNICPI_SIM_LINK_DOWNS] = "link_downs",
	[RNICPI_SIM_XMIT_WAIT_NS] = "xmit_wait_ns",
	[RNICPI_SIM_HOQ_DROPS] = "hoq_drops",
	[RNICPI_SIM_LOOP_DROPS] = "loop_drops",
	[RNICPI_SIM_GMP_DROPS] = "gmp_drops",
	[RNICPI_SIM_FAULT_DROPS] = "fault_drops",
	[RNICPI_SIM_ROUTE_DROPS] = "route_drops",
	[RNICPI_SIM_HOP_LIMIT_DROPS] = "hop_limit_drops",
	[RNICPI_SIM_GROUP_FORWARDS] = "group_forwards",
	[RNICPI_SIM_MALFORMED_FRAMES] = "malformed_frames",
	[RNICPI_SIM_STRANGER_FRAMES] = "stranger_frames",
	[RNICPI_SIM_XMIT_MULTICAST] = "xmit_multicast",
	[RNICPI_SIM_RCV_MULTICAST] = "rcv_multicast",
	[RNICPI_SIM_SYMBOL_ERRORS] = "symbol_errors",
	[RNICPI_SIM_LINK_RECOVERIES] = "link_recoveries",
	[RNICPI_SIM_INTEGRITY_ERRORS] = "integrity_errors",
	[RNICPI_SIM_INACTIVE_DISCARDS] = "inactive_discards",
	[RNICPI_SIM_MTU_DISCARDS] = "mtu_discards",
	[RNICPI_SIM_NO_VL_DROPS] = "no_vl_drops",
};

_Static_assert(sizeof(counter_names) == RNICPI_SIM_PORT_COUNTERS * sizeof(char *),
	       "every counter needs a name");

static void copy_number(struct json_object *parent, const char *key, const struct reply *reply,
			enum rnicpi_sim_attr type)
{
	put_number(parent, key, sim_get_u32(reply, type));
}

static void copy_chance(struct json_object *parent, const char *key, const struct reply *reply,
			enum rnicpi_sim_attr type)
{
	put_real(parent, key, 100.0 * sim_get_u32(reply, type) / RNICPI_SIM_ALWAYS);
}

static void describe_arbitration(struct json_object *table, const struct reply *reply,
				 enum rnicpi_sim_attr type)
{
	size_t size;
	const uint8_t *pairs = sim_get_bytes(reply, type, &size);

	for (size_t i = 0; i + 1 < size; i += 2) {
		struct json_object *entry;

		/* The arbiter passes over these. */
		if (!pairs[i + 1])
			continue;
		entry = put_object(table, NULL);
		put_number(entry, "vl", pairs[i]);
		put_number(entry, "weight", pairs[i + 1]);
	}
}

static void describe_lanes(struct json_object *fabric, const struct reply *reply)
{
	struct json_object *map = put_array(fabric, "sl2vl");
	uint32_t lifetime = sim_get_u32(reply, RNICPI_SIM_ATTR_HOQ_LIFE);
	size_t size;
	const uint8_t *lanes = sim_get_bytes(reply, RNICPI_SIM_ATTR_SL_TO_VL, &size);

	for (size_t sl = 0; sl < size; sl++)
		put_number(map, NULL, lanes[sl]);
	describe_arbitration(put_array(fabric, "arb_high"), reply,
			     RNICPI_SIM_ATTR_ARBITRATION_HIGH);
	describe_arbitration(put_array(fabric, "arb_low"), reply, RNICPI_SIM_ATTR_ARBITRATION_LOW);
	copy_number(fabric, "high_limit", reply, RNICPI_SIM_ATTR_HIGH_LIMIT);
	if (lifetime < HOQ_FOREVER)
		put_number(fabric, "hoq_life_ns", hoq_life_ns(lifetime));
	else
		put_null(fabric, "hoq_life_ns");
}

void describe_fabric(struct json_object *fabric)
{
	struct reply reply, partition;
	struct json_object *pkeys;
	struct request request;

	sim_start(&request, RNICPI_SIM_CMD_FABRIC_GET);
	sim_ask(&request, &reply);
	copy_number(fabric, "switches", &reply, RNICPI_SIM_ATTR_SWITCHES);
	copy_number(fabric, "adapters", &reply, RNICPI_SIM_ATTR_ADAPTERS);
	copy_number(fabric, "routers", &reply, RNICPI_SIM_ATTR_ROUTERS);
	copy_number(fabric, "subnets", &reply, RNICPI_SIM_ATTR_SUBNETS);
	copy_number(fabric, "cables", &reply, RNICPI_SIM_ATTR_CABLES);
	copy_number(fabric, "active_cables", &reply, RNICPI_SIM_ATTR_ACTIVE_CABLES);
	put_bool(fabric, "sm_standby", sim_has(&reply, RNICPI_SIM_ATTR_SM_STANDBY));
	copy_number(fabric, "lmc", &reply, RNICPI_SIM_ATTR_LMC);
	put_bool(fabric, "timing", sim_get_u32(&reply, RNICPI_SIM_ATTR_TIMING));
	copy_number(fabric, "time_scale", &reply, RNICPI_SIM_ATTR_TIME_SCALE);
	put_bool(fabric, "disjoint_paths", sim_get_u32(&reply, RNICPI_SIM_ATTR_DISJOINT_PATHS));
	describe_lanes(fabric, &reply);
	pkeys = put_array(fabric, "partitions");
	for (size_t i = 0; sim_get_nest(&reply, RNICPI_SIM_ATTR_PARTITION, i, &partition); i++)
		put_text(pkeys, NULL, "0x%04x", sim_get_u32(&partition, RNICPI_SIM_ATTR_PKEY));
}

static void describe_cable(struct json_object *cable, const struct reply *record)
{
	put_text(cable, "peer", "%s", sim_get_string(record, RNICPI_SIM_ATTR_PEER_NODE));
	copy_number(cable, "peer_port", record, RNICPI_SIM_ATTR_PEER_PORT);
	put_bool(cable, "up", sim_get_u32(record, RNICPI_SIM_ATTR_UP));
	copy_number(cable, "width", record, RNICPI_SIM_ATTR_WIDTH);
	put_text(cable, "speed", "%s", speed_name(sim_get_u32(record, RNICPI_SIM_ATTR_SPEED)));
	copy_number(cable, "mtu", record, RNICPI_SIM_ATTR_MTU);
	copy_number(cable, "active_width", record, RNICPI_SIM_ATTR_ACTIVE_WIDTH);
	put_text(cable, "active_speed", "%s",
		 speed_name(sim_get_u32(record, RNICPI_SIM_ATTR_ACTIVE_SPEED)));
	copy_number(cable, "active_mtu", record, RNICPI_SIM_ATTR_ACTIVE_MTU);
	copy_number(cable, "length_cm", record, RNICPI_SIM_ATTR_LENGTH_CM);
}

static void describe_faults(struct json_object *faults, const struct reply *record)
{
	uint32_t stalled = sim_get_u32(record, RNICPI_SIM_ATTR_STALLED_VLS);
	struct json_object *lanes;

	copy_chance(faults, "loss_percent", record, RNICPI_SIM_ATTR_DROP_RATE);
	copy_chance(faults, "corrupt_percent", record, RNICPI_SIM_ATTR_CORRUPT_RATE);
	copy_chance(faults, "duplicate_percent", record, RNICPI_SIM_ATTR_DUPLICATE_RATE);
	copy_chance(faults, "reorder_percent", record, RNICPI_SIM_ATTR_REORDER_RATE);
	put_number(faults, "delay_ns", sim_get_u64(record, RNICPI_SIM_ATTR_DELAY_NS));
	copy_number(faults, "lanes", record, RNICPI_SIM_ATTR_WORKING_LANES);
	lanes = put_array(faults, "stalled_vls");
	for (int lane = 0; lane < RNICPI_SIM_DATA_VLS; lane++)
		if (stalled & 1U << lane)
			put_number(lanes, NULL, lane);
}

static void describe_port(struct json_object *port, const struct reply *record, uint32_t node_type)
{
	struct json_object *counters;

	copy_number(port, "port", record, RNICPI_SIM_ATTR_PORT);
	put_text(port, "state", "%s",
		 rnicpi_port_state_str(sim_get_u32(record, RNICPI_SIM_ATTR_STATE)));
	if (node_type != RNICPI_NODE_IB_SWITCH || !sim_get_u32(record, RNICPI_SIM_ATTR_PORT)) {
		put_guid(port, "guid", sim_get_u64(record, RNICPI_SIM_ATTR_GUID));
		put_gid(port, "gid", record);
		copy_number(port, "lid", record, RNICPI_SIM_ATTR_LID);
		copy_number(port, "lmc", record, RNICPI_SIM_ATTR_LMC);
	}
	if (sim_has(record, RNICPI_SIM_ATTR_PEER_PORT)) {
		describe_cable(port, record);
		describe_faults(put_object(port, "faults"), record);
	}
	describe_long_haul(port, record);
	counters = put_object(port, "counters");
	for (int i = 0; i < RNICPI_SIM_PORT_COUNTERS; i++)
		put_number(counters, counter_names[i], sim_get_counter(record, i));
}

static void describe_identity(struct json_object *node, const struct reply *record)
{
	enum rnicpi_sim_attr description = RNICPI_SIM_ATTR_WRITTEN_DESCRIPTION;

	if (!sim_has(record, description))
		description = RNICPI_SIM_ATTR_DESCRIPTION;
	put_text(node, "name", "%s", sim_get_string(record, RNICPI_SIM_ATTR_NODE));
	put_text(node, "description", "%s", sim_get_string(record, description));
	put_node_type(node, "node_type", sim_get_u32(record, RNICPI_SIM_ATTR_TYPE));
	put_guid(node, "node_guid", sim_get_u64(record, RNICPI_SIM_ATTR_GUID));
	put_guid(node, "system_guid", sim_get_u64(record, RNICPI_SIM_ATTR_SYSTEM_GUID));
	if (sim_has(record, RNICPI_SIM_ATTR_DEVICE))
		put_text(node, "device", "%s", sim_get_string(record, RNICPI_SIM_ATTR_DEVICE));
	else
		put_null(node, "device");
	copy_number(node, "num_ports", record, RNICPI_SIM_ATTR_NUM_PORTS);
	describe_routing_settings(put_object(node, "routing"), record);
}

void describe_node(struct json_object *node, const char *name)
{
	struct json_object *ports = NULL;
	struct reply reply, record;
	struct request request;
	uint32_t type = 0;

	sim_start(&request, RNICPI_SIM_CMD_FABRIC_DUMP);
	sim_put_string(&request, RNICPI_SIM_ATTR_NODE, name);
	sim_send(&request, NLM_F_DUMP);
	while (sim_receive(&reply)) {
		if (sim_get_nest(&reply, RNICPI_SIM_ATTR_NODE_RECORD, 0, &record)) {
			describe_identity(node, &record);
			type = sim_get_u32(&record, RNICPI_SIM_ATTR_TYPE);
			ports = put_array(node, "ports");
		} else if (ports && sim_get_nest(&reply, RNICPI_SIM_ATTR_PORT_RECORD, 0, &record)) {
			describe_port(put_object(ports, NULL), &record, type);
		}
	}
}
