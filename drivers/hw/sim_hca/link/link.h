/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The link interface: all that the transport knows of what carries its packets.
 * A port of the fabric provides it, and so does a RoCE device on a network interface.
 */
#ifndef _SIM_LINK_H
#define _SIM_LINK_H

#include <linux/percpu.h>

#include "packet.h"

#define SIM_PKEY_TABLE_LEN	64
/* Packets that every link lets a QP have unacknowledged. */
#define SIM_MIN_SEND_WINDOW	128

struct sim_delivery;
struct sim_link;

/* A device's counts for one port. Packets are counted as on a wire, but a run drops as one. */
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

/* A QP that waits until its link has room. */
struct sim_waiter {
	struct list_head node;
	struct rnicpi_soft_qp *qp;
};

/**
 * struct sim_link_ops - what a link does for the transport
 * @transmit: sends a run of packets, having filled in its source GID. No QP's lock is held.
 * @has_room: returns whether a QP may send on this SL. If not, the waiter's QP gets
 *	a turn when it may. It is called only while sim_link.may_block is set.
 * @cancel_waiter: forgets the waiter of a halted QP
 * @send_window: returns how many packets to this address may be unacknowledged
 * @write_grh: makes the 40 bytes that precede the datagram which is being received
 * @key_violation: optional; notes a packet with a wrong P_Key or Q_Key
 *
 * All but @cancel_waiter are called inside an engine's run, and so cannot sleep.
 */
struct sim_link_ops {
	void (*transmit)(struct sim_delivery *delivery, struct sim_link *link,
			 struct sim_packet *run);
	bool (*has_room)(struct sim_link *link, u8 sl, struct sim_waiter *waiter);
	void (*cancel_waiter)(struct sim_link *link, struct sim_waiter *waiter);
	u32 (*send_window)(struct sim_link *link, const struct rnicpi_ah_attr *av);
	void (*write_grh)(struct sim_link *link, const struct sim_packet *packet,
			  struct ib_grh *grh);
	void (*key_violation)(struct sim_link *link, const struct sim_packet *packet, bool is_qkey);
};

/**
 * struct sim_link - one port, as the transport sees it
 * @ops: NULL until the port has belonged to a device
 * @counters: by enum sim_counter; likewise NULL at first
 * @time_scale: how many times slower than real time the link runs, and so its time-outs
 * @lid: the first of the port's LIDs, or 0
 * @lmc: the port has 2^@lmc LIDs
 * @number: the port's, from 1
 * @mtu_shift: log2 of the active MTU
 * @may_block: the link may have no room, so senders must ask
 * @is_external: packets leave the simulator. Replies come back on any CPU, and the peer
 *	may be another implementation, which sends no ACK unasked.
 * @pkeys: the P_Key table
 *
 * Packets read it with no lock, and so may go by an old value, as on hardware.
 */
struct sim_link {
	const struct sim_link_ops *ops;
	u64 __percpu *counters;
	u32 time_scale;
	u16 lid;
	u8 lmc;
	u8 number;
	u8 mtu_shift;
	bool may_block;
	bool is_external;
	u16 pkeys[SIM_PKEY_TABLE_LEN];
};

static inline bool sim_link_has_lid(const struct sim_link *link, u16 lid)
{
	return !((lid ^ link->lid) >> link->lmc);
}

static inline u8 sim_path_bits(const struct sim_link *link, u16 lid)
{
	return lid & (BIT(link->lmc) - 1);
}

static inline u8 sim_dlid_path_bits(const struct sim_link *link, u16 dlid)
{
	return sim_lid_is_multicast(dlid) ? 0 : sim_path_bits(link, dlid);
}

static inline void sim_count(struct sim_link *link, enum sim_counter counter, u32 amount)
{
	this_cpu_add(link->counters[counter], amount);
}

static inline bool sim_link_has_room(struct sim_link *link, u8 sl, struct sim_waiter *waiter)
{
	return likely(!READ_ONCE(link->may_block)) || link->ops->has_room(link, sl, waiter);
}

/* Fill in a packet's LRH and GRH, but for the source GID. @av has been checked. */
static inline void sim_packet_address(struct sim_packet *packet, const struct sim_link *link,
				      const struct rnicpi_ah_attr *av)
{
	packet->dlid = av->dlid;
	packet->slid = link->lid | sim_path_bits(link, av->src_path_bits);
	packet->sl = av->sl;
	packet->is_smp = false;
	packet->routers = 0;
	packet->label.stream = 0;
	packet->has_grh = av->flags & RNICPI_AH_GRH;
	if (packet->has_grh) {
		packet->traffic_class = av->traffic_class;
		packet->hop_limit = av->hop_limit;
		packet->flow_label = av->flow_label;
		packet->sgid_index = av->sgid_index;
		packet->dgid = av->dgid;
	}
}

/* link.c */
void sim_link_init(struct sim_link *link, u8 number);
int sim_link_open(struct sim_link *link, const struct sim_link_ops *ops);
void sim_link_cleanup(struct sim_link *link);
const char *sim_counter_name(enum sim_counter index);
void sim_link_counter(const struct sim_link *link, enum sim_counter index,
		      struct rnicpi_counter *counter);

#endif /* _SIM_LINK_H */
