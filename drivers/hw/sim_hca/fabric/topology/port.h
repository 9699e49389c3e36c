/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A port of a node, in parts by who sets them.
 */
#ifndef _SIM_PORT_H
#define _SIM_PORT_H

#include <uapi/rnicpi/sim.h>

#include "link/link.h"

#define SIM_GID_TABLE_LEN	8
#define SIM_WIDTHS		(BIT(1) | BIT(2) | BIT(4) | BIT(8) | BIT(12))
#define SIM_LINK_LOCAL_PREFIX	0xfe80000000000000ULL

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
	u8 working_lanes; /* 0 if all work */
	bool pulled;
	u32 length_cm;
};

/* The physical layer: the cable, and what training has made of it. */
struct sim_phy {
	struct sim_cable cable;
	struct sim_rate active;
	u16 widths_enabled; /* bit n for n lanes */
	u16 speeds_enabled; /* bit n - 1 for speed n */
	bool disabled;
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

/* What a subnet manager sets, besides the LIDs and P_Keys of the port's link. */
struct sim_ib_port {
	struct rnicpi_gid gids[SIM_GID_TABLE_LEN];
	struct sim_qos qos;
	u8 (*sl_to_vl_by_input)[SIM_SLS]; /* once a switch's rows differ, in place of @qos's */
	u16 sm_lid;
	u8 sm_sl;
	u8 data_vls;
	u8 vl_stall_count;
	bool enforces_inbound;
	bool enforces_outbound;
};

struct sim_port {
	struct sim_node *node;
	struct sim_port *peer;
	struct sim_subnet *subnet;
	struct sim_traffic __percpu *crossed; /* what it has sent without a copy */
	u16 fast_below; /* a payload below this crosses with no further look; 0 for none */
	u8 number;
	u8 state;
	bool timed;
	struct sim_link link;
	struct sim_phy phy;
	struct sim_ib_port ib;
	struct sim_wire *wire; /* once what it sends has had a fault, timing or a capture */
	struct sim_capture *capture;
	struct sim_port_mgmt *mgmt;
	atomic64_t counts[RNICPI_SIM_PORT_COUNTERS];
};

static inline bool sim_port_has_lid(const struct sim_port *port, u16 lid)
{
	return sim_link_has_lid(&port->link, lid);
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
	return sim_gid_guid(port->ib.gids);
}

/* The one that its manager has given it. */
static inline u64 sim_port_prefix(const struct sim_port *port)
{
	return sim_gid_prefix(port->ib.gids);
}

/* Returns whether it is a port's in another subnet. */
static inline bool sim_gid_is_foreign(const struct sim_port *port, const struct rnicpi_gid *gid)
{
	return sim_gid_prefix(gid) != sim_port_prefix(port) &&
	       sim_gid_prefix(gid) != SIM_LINK_LOCAL_PREFIX && !sim_gid_is_group(gid);
}

/* Returns its index, or -ENOENT. Each GUID also answers under the link-local prefix. */
static inline int sim_port_find_gid(const struct sim_port *port, const struct rnicpi_gid *gid)
{
	u64 guid = sim_gid_guid(gid);
	u64 prefix = sim_gid_prefix(gid);

	if (prefix != SIM_LINK_LOCAL_PREFIX && prefix != sim_gid_prefix(&port->ib.gids[0]))
		return -ENOENT;
	for (int i = 0; guid && i < SIM_GID_TABLE_LEN; i++)
		if (sim_gid_guid(&port->ib.gids[i]) == guid)
			return i;
	return -ENOENT;
}

/* Returns the index of the first P_Key that can talk to this one, or -ENOENT. */
static inline int sim_port_find_pkey(const struct sim_port *port, u16 pkey)
{
	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++)
		if (sim_pkeys_match(pkey, port->link.pkeys[i]))
			return i;
	return -ENOENT;
}

/* What comes in may claim no more than the table has: a full member's P_Key covers both kinds. */
static inline bool sim_port_admits_pkey(const struct sim_port *port, u16 pkey)
{
	for (int i = 0; i < SIM_PKEY_TABLE_LEN; i++)
		if (pkey & ~SIM_PKEY_FULL &&
		    (port->link.pkeys[i] == pkey || port->link.pkeys[i] == (pkey | SIM_PKEY_FULL)))
			return true;
	return false;
}

static inline void sim_port_count(struct sim_port *port, enum rnicpi_sim_port_counter counter,
				  u64 amount)
{
	atomic64_add(amount, &port->counts[counter]);
}

/* port.c */
void sim_port_drop(struct sim_port *port, enum rnicpi_sim_port_counter counter, const char *cause);
extern const struct sim_cable sim_default_cable;
extern const struct sim_qos sim_default_qos;
void sim_port_init(struct sim_port *port, struct sim_node *node, u8 number);
void sim_port_set_guid(struct sim_port *port, unsigned int index, u64 guid);
void sim_port_set_prefix(struct sim_port *port, u64 prefix);
u8 *sim_port_sl_to_vl(struct sim_port *port, u8 input);
void sim_port_set_sl_to_vl(struct sim_port *port, const u8 *sl_to_vl);
u64 sim_port_counter(struct sim_port *port, enum rnicpi_sim_port_counter counter);

/* rate.c */
u32 sim_lane_mbps(struct sim_rate rate);
u32 sim_data_mbps(struct sim_rate rate);
u16 sim_widths_supported(const struct sim_port *port);
u16 sim_speeds_supported(const struct sim_port *port);

#endif /* _SIM_PORT_H */
