/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The simulated fabric: nodes, their ports, and the cables between them.
 *
 * Nodes and cables are fixed for a fabric's life. All else changes under its
 * lock, and packets read it with none: one that meets a change may go by the
 * old value or the new, as on hardware.
 */
#ifndef _SIM_FABRIC_H
#define _SIM_FABRIC_H

#include <linux/hrtimer.h>
#include <linux/percpu.h>
#include <linux/timerqueue.h>
#include <uapi/rnicpi/sim.h>

#include "link/packet.h"

#define SIM_MTU_SHIFT		12
#define SIM_GID_TABLE_LEN	8
#define SIM_PKEY_TABLE_LEN	64
#define SIM_WIDTHS		(BIT(1) | BIT(2) | BIT(4) | BIT(8) | BIT(12))
#define SIM_SLS			16
#define SIM_MANAGEMENT_VL	15
#define SIM_FIRST_MULTICAST_LID	0xc000
#define SIM_MULTICAST_LIDS	4096
#define SIM_NO_ROUTE		0xff
#define SIM_PKEY_FULL		0x8000
#define SIM_LINK_LOCAL_PREFIX	0xfe80000000000000ULL
/* A multicast table has the ports in groups of this many. */
#define SIM_MASK_PORTS		16
#define SIM_MAX_MASKS		DIV_ROUND_UP(RNICPI_SIM_MAX_NODE_PORTS + 1, SIM_MASK_PORTS)

/* An attached adapter's own counts. Packets are counted as on a wire, but a run drops as one. */
enum sim_counter {
	SIM_TX_PACKETS,
	SIM_RX_PACKETS,
	SIM_TX_BYTES,
	SIM_RX_BYTES,
	SIM_RETRANSMITS,
	SIM_TIMEOUTS,
	SIM_RNR_NAKS_SENT,
	SIM_RNR_NAKS_RECEIVED,
	SIM_SEQ_NAKS_SENT,
	SIM_SEQ_NAKS_RECEIVED,
	SIM_DUPLICATE_REQUESTS,
	SIM_BAD_PKEY_DROPS,
	SIM_BAD_QKEY_DROPS,
	SIM_NO_QP_DROPS,
	SIM_NO_RECEIVE_DROPS,
	SIM_OTHER_DROPS,
	SIM_FIRST_LINK_COUNTER,
	SIM_LINK_DROPPED = SIM_FIRST_LINK_COUNTER,
	SIM_LINK_DUPLICATED,
	SIM_LINK_REORDERED,
	SIM_LINK_CORRUPTED,
	SIM_FIRST_ROCE_COUNTER,
	SIM_BAD_ICRC_DROPS = SIM_FIRST_ROCE_COUNTER,
	SIM_MALFORMED_DROPS,
	SIM_SEND_DROPS,
	SIM_COUNTER_COUNT
};

struct sim_traffic {
	u64 packets;
	u64 bytes;
};

struct sim_rate {
	u8 width; /* lanes */
	u8 speed; /* enum rnicpi_sim_speed */
};

/* The best that a link can do. Both ends have the same. */
struct sim_cable {
	struct sim_rate rate;
	u8 mtu_shift;
	bool pulled;
	u32 length_cm;
};

struct sim_vl_arbitration {
	struct ib_vl_weight_elem high[RNICPI_SIM_ARBITRATION_ENTRIES];
	struct ib_vl_weight_elem low[RNICPI_SIM_ARBITRATION_ENTRIES];
	u8 high_limit;
};

/* How a port treats what it sends, as a subnet manager sets it. */
struct sim_qos {
	u8 sl_to_vl[SIM_SLS];
	struct sim_vl_arbitration arbitration;
	u8 hoq_life;
};

/* What only management reads. */
struct sim_port_mgmt {
	u64 m_key;
	unsigned long lease_end; /* jiffies, or 0 if the lease is not running */
	unsigned long traps; /* bits of those that wait to be repressed */
	u64 *zeros; /* the counters, as when a manager last cleared each; or NULL */
	u64 partitions; /* bits of the built-in manager's that it is in */
	u64 limited; /* and of those in which it is a limited member */
	u32 cap_mask; /* the bits that software sets */
	u16 lease_seconds;
	u16 m_key_violations;
	u16 pkey_violations;
	u16 qkey_violations;
	u16 planned_lid;
	u8 m_key_protection;
	u8 sm_sl;
	u8 subnet_timeout;
	u8 error_thresholds;
	u8 link_down_default;
};

struct sim_port {
	struct sim_node *node;
	struct sim_port *peer;
	struct sim_subnet *subnet;
	struct sim_roce *roce; /* if it is on a network interface; its node then has no fabric */
	struct sim_traffic __percpu *crossed; /* what it has sent without a copy */
	u64 __percpu *counters; /* enum sim_counter; NULL until it is first attached */
	u16 fast_below; /* a payload below this crosses with no further look; 0 for none */
	u16 lid;
	u8 lmc;
	u8 number;
	u8 state;
	u8 mtu_shift;
	u32 time_scale; /* 1 without timing */
	bool timed;

	bool disabled;
	bool enforces_inbound;
	bool enforces_outbound;
	u8 data_vls;
	u8 vl_stall_count;
	u8 speeds_enabled; /* bit n - 1 for speed n */
	u16 widths_enabled; /* bit n for n lanes */
	u16 sm_lid;
	struct sim_rate active;
	struct sim_cable cable;
	struct sim_qos qos;
	u8 (*sl_to_vl_by_input)[SIM_SLS]; /* once a switch's rows differ, in place of @qos's */
	struct sim_wire *wire; /* once what it sends has had a fault, timing or a capture */
	struct sim_capture *capture;
	struct rnicpi_gid gids[SIM_GID_TABLE_LEN];
	u16 pkeys[SIM_PKEY_TABLE_LEN];
	atomic64_t counts[RNICPI_SIM_PORT_COUNTERS];
	struct sim_port_mgmt mgmt;
};

/* A forwarding table. It only grows. */
struct sim_table {
	struct rcu_head rcu;
	u32 size; /* LIDs */
	union {
		DECLARE_FLEX_ARRAY(u8, ports);
		DECLARE_FLEX_ARRAY(u16, masks);
	};
};

struct sim_node {
	struct sim_fabric *fabric;
	struct sim_device __rcu *device; /* of an adapter that is attached */
	struct sim_table __rcu *unicast;
	struct sim_table __rcu *multicast;
	struct sim_router *router; /* of a router */
	u32 options; /* enum rnicpi_sim_option */
	u16 top_lid; /* the last that @unicast is used for */
	u8 type; /* enum rnicpi_node_type */
	u8 num_ports;
	bool enhanced_port0;
	bool port_state_changed;
	bool led;
	u8 packet_life;
	u16 device_id;
	u32 vendor_id;
	u32 index; /* among the nodes */
	u32 switch_index; /* in its subnet */
	u64 guid;
	u64 system_guid;
	char name[RNICPI_SIM_MAX_TEXT + 1];
	char description[RNICPI_SIM_MAX_TEXT + 1];
	struct sim_port ports[]; /* by number; only a switch uses port 0 */
};

/* Things that happen to packets later, in the order of their times. */
struct sim_clock {
	struct timerqueue_head events;
	struct list_head woken; /* struct sim_waiter */
	struct hrtimer timer;
	struct rnicpi_soft_job job;
	bool running; /* so the job will see a new event */
	bool stopped;
};

/* The ports that share a space of LIDs, and a manager. They need not all be connected. */
struct sim_subnet {
	struct sim_fabric *fabric;
	struct sim_sm *sm;
	u64 prefix; /* that the built-in manager gives */
	u32 identity; /* tells it from another machine's that has the same prefix */
	u8 mtu_shift; /* the least of any cable */
	u32 num_switches;
	u32 num_ports;
	u32 num_ends;
	u32 num_gateways;
	struct sim_node **switches;
	struct sim_port **ports; /* in the order of their nodes */
	struct sim_port **ends; /* those that take a LID, in the order of their GUIDs */
	struct sim_port *gateways[RNICPI_SIM_MAX_GATEWAYS]; /* those of routers */
};

struct sim_fabric {
	u32 num_nodes;
	u32 num_switches;
	u32 num_ports;
	u32 num_cables;
	u32 num_subnets;
	u32 num_routers;
	u32 num_long_hauls;
	struct sim_node **nodes;
	struct sim_subnet *subnets;
	struct sim_node *routers[RNICPI_SIM_MAX_ROUTERS];
	struct sim_mgmt *mgmt;
	struct mutex lock; /* see the top of the file */
	bool timing;
	u32 time_scale;
	spinlock_t wire_lock ____cacheline_aligned; /* the wires, the captures and the clock */
	struct sim_clock clock;
	atomic_long_t copied; /* bytes of packets that wait */
};

/* What a port's users are told about, as it was before a change. */
struct sim_port_snapshot {
	struct rnicpi_gid gids[SIM_GID_TABLE_LEN];
	u16 pkeys[SIM_PKEY_TABLE_LEN];
	u16 lid;
	u16 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 state;
};

#define sim_for_each_node(node, fabric) \
	for (u32 at_ = 0; at_ < (fabric)->num_nodes && ((node) = (fabric)->nodes[at_]); at_++)

/* A switch's port 0 comes too. */
#define sim_for_each_port(port, node)                      \
	for ((port) = (node)->ports + !sim_is_switch(node); \
	     (port) <= (node)->ports + (node)->num_ports; (port)++)

#define sim_for_each_router(node, fabric) \
	for (u32 at_ = 0; at_ < (fabric)->num_routers && ((node) = (fabric)->routers[at_]); at_++)

#define sim_for_each_subnet(subnet, fabric) \
	for ((subnet) = (fabric)->subnets;  \
	     (subnet) != (fabric)->subnets + (fabric)->num_subnets; (subnet)++)

#define sim_for_each_subnet_port(port, subnet) \
	for (u32 at_ = 0; at_ < (subnet)->num_ports && ((port) = (subnet)->ports[at_]); at_++)

static inline bool sim_is_adapter(const struct sim_node *node)
{
	return node->type == RNICPI_NODE_IB_CA;
}

static inline bool sim_is_router(const struct sim_node *node)
{
	return node->type == RNICPI_NODE_IB_ROUTER;
}

static inline bool sim_has_option(const struct sim_node *node, enum rnicpi_sim_option option)
{
	return READ_ONCE(node->options) & option;
}

static inline bool sim_is_switch(const struct sim_node *node)
{
	return node->type == RNICPI_NODE_IB_SWITCH;
}

/* Returns NULL if there is no such port. */
static inline struct sim_port *sim_node_port(struct sim_node *node, u32 number)
{
	return number <= node->num_ports && (number || sim_is_switch(node)) ? &node->ports[number] :
									      NULL;
}

/* Returns the port that has the address and the agents for this one. */
static inline struct sim_port *sim_end_port(struct sim_port *port)
{
	return sim_is_switch(port->node) ? port->node->ports : port;
}

/* Returns whether a port has a LID of its own. */
static inline bool sim_port_takes_lid(const struct sim_port *port)
{
	return sim_is_switch(port->node) ? !port->number : !!port->peer;
}

static inline u64 sim_gid_prefix(const struct rnicpi_gid *gid)
{
	return get_unaligned_be64(gid->raw);
}

static inline u64 sim_gid_guid(const struct rnicpi_gid *gid)
{
	return get_unaligned_be64(gid->raw + sizeof(u64));
}

static inline bool sim_gid_is_group(const struct rnicpi_gid *gid)
{
	return gid->raw[0] == 0xff;
}

static inline u64 sim_port_guid(const struct sim_port *port)
{
	return sim_gid_guid(port->gids);
}

/* The one that its manager has given it. */
static inline u64 sim_port_prefix(const struct sim_port *port)
{
	return sim_gid_prefix(port->gids);
}

/* Returns whether it is a port's in another subnet. */
static inline bool sim_gid_is_foreign(const struct sim_port *port, const struct rnicpi_gid *gid)
{
	return sim_gid_prefix(gid) != sim_port_prefix(port) &&
	       sim_gid_prefix(gid) != SIM_LINK_LOCAL_PREFIX && !sim_gid_is_group(gid);
}

static inline bool sim_port_has_lid(const struct sim_port *port, u16 lid)
{
	return !((lid ^ port->lid) >> port->lmc);
}

static inline u8 sim_path_bits(const struct sim_port *port, u16 lid)
{
	return lid & (BIT(port->lmc) - 1);
}

/* The permissive LID counts too. */
static inline bool sim_lid_is_multicast(u16 lid)
{
	return lid >= SIM_FIRST_MULTICAST_LID;
}

static inline u8 sim_dlid_path_bits(const struct sim_port *port, u16 dlid)
{
	return sim_lid_is_multicast(dlid) ? 0 : sim_path_bits(port, dlid);
}

static inline bool sim_pkeys_match(u16 one, u16 other)
{
	return one & ~SIM_PKEY_FULL && !((one ^ other) & ~SIM_PKEY_FULL) &&
	       (one | other) & SIM_PKEY_FULL;
}

/* Returns its index, or -ENOENT. Each GUID also answers under the link-local prefix. */
static inline int sim_port_find_gid(const struct sim_port *port, const struct rnicpi_gid *gid)
{
	u64 guid = sim_gid_guid(gid);
	u64 prefix = sim_gid_prefix(gid);

	if (prefix != SIM_LINK_LOCAL_PREFIX && prefix != sim_gid_prefix(&port->gids[0]))
		return -ENOENT;
	for (int i = 0; guid && i < SIM_GID_TABLE_LEN; i++)
		if (sim_gid_guid(&port->gids[i]) == guid)
			return i;
	return -ENOENT;
}

/* Returns the index of the first P_Key that can talk to this one, or -ENOENT. */
static inline int sim_port_find_pkey(const struct sim_port *port, u16 pkey)
{
	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++)
		if (sim_pkeys_match(pkey, port->pkeys[i]))
			return i;
	return -ENOENT;
}

/* What comes in may claim no more than the table has: a full member's P_Key covers both kinds. */
static inline bool sim_port_admits_pkey(const struct sim_port *port, u16 pkey)
{
	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++)
		if (pkey & ~SIM_PKEY_FULL &&
		    (port->pkeys[i] == pkey || port->pkeys[i] == (pkey | SIM_PKEY_FULL)))
			return true;
	return false;
}

static inline void sim_count(struct sim_port *port, enum sim_counter counter, u32 amount)
{
	this_cpu_add(port->counters[counter], amount);
}

static inline void sim_port_count(struct sim_port *port, enum rnicpi_sim_port_counter counter,
				  u64 amount)
{
	atomic64_add(amount, &port->counts[counter]);
}

static inline u32 sim_switch_masks(const struct sim_node *node)
{
	return node->num_ports / SIM_MASK_PORTS + 1;
}

/* topology.c */
struct sim_fabric *sim_fabric_alloc(u32 max_nodes);
void sim_fabric_free(struct sim_fabric *fabric);
struct sim_node *sim_node_add(struct sim_fabric *fabric, enum rnicpi_node_type type,
			      const char *name, u64 guid, u8 num_ports);
void sim_connect(struct sim_port *one, struct sim_port *other);

/* subnet.c */
int sim_subnets_create(struct sim_fabric *fabric);
void sim_subnets_free(struct sim_fabric *fabric);
void sim_subnet_measure(struct sim_subnet *subnet);
struct sim_port *sim_subnet_find(const struct sim_subnet *subnet, u64 guid);

/* port.c */
extern const struct sim_cable sim_default_cable;
extern const struct sim_qos sim_default_qos;
void sim_port_init(struct sim_port *port, struct sim_node *node, u8 number);
void sim_port_set_guid(struct sim_port *port, unsigned int index, u64 guid);
void sim_port_set_prefix(struct sim_port *port, u64 prefix);
u8 *sim_port_sl_to_vl(struct sim_port *port, u8 input);
void sim_port_set_sl_to_vl(struct sim_port *port, const u8 *sl_to_vl);
u64 sim_port_counter(struct sim_port *port, enum rnicpi_sim_port_counter counter);
void sim_port_event(struct sim_port *port, enum rnicpi_event_type type);
void sim_port_begin_change(const struct sim_port *port, struct sim_port_snapshot *before);
void sim_port_end_change(struct sim_port *port, const struct sim_port_snapshot *before);

/* admit.c */
void sim_port_refresh(struct sim_port *port);

/* link.c */
u32 sim_lane_mbps(struct sim_rate rate);
u32 sim_data_mbps(struct sim_rate rate);
u16 sim_widths_supported(const struct sim_port *port);
u8 sim_speeds_supported(const struct sim_port *port);
void sim_link_train(struct sim_port *port);
void sim_link_set_cable(struct sim_port *port, const struct sim_cable *cable);

/* switch.c */
int sim_switch_grow_unicast(struct sim_node *node, u32 lids);
int sim_switch_grow_multicast(struct sim_node *node, u32 mlids);

static inline struct sim_table *sim_unicast_table(struct sim_node *node)
{
	return rcu_dereference_protected(node->unicast, lockdep_is_held(&node->fabric->lock));
}

static inline struct sim_table *sim_multicast_table(struct sim_node *node)
{
	return rcu_dereference_protected(node->multicast, lockdep_is_held(&node->fabric->lock));
}

/* timing.c */
int sim_fabric_prepare_timing(struct sim_fabric *fabric);
void sim_fabric_set_timing(struct sim_fabric *fabric, bool timing, u32 time_scale);

/* Management's entry, under the fabric's lock, for a link that has gone down or come up. */
void sim_link_changed(struct sim_port *port);

#endif /* _SIM_FABRIC_H */
