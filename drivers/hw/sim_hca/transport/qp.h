/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The InfiniBand transport. All of a QP is under its lock.
 *
 * A packet that arrives changes state, and may leave one reply in the delivery, to
 * be sent once the lock is dropped. All else, a QP sends in its own turn. So
 * delivery never recurses, and no two QPs' locks are held together.
 */
#ifndef _SIM_QP_H
#define _SIM_QP_H

#include <linux/hrtimer.h>
#include <linux/timer.h>

#include "device.h"

/*
 * Each function that does a packet's work starts a page, and is shorter than one. An
 * emulator cannot chain to an instruction that straddles two pages, and a single one on
 * this path costs 14% of the rate of 64-byte WRITEs. Each has a section of its own,
 * or objtool would report the assembler's jump over the padding.
 */
#define SIM_HOT_ALIGN SZ_4K

#define SIM_WRS_RD_ATOMIC                                                              \
	(BIT(RNICPI_WR_READ) | BIT(RNICPI_WR_COMPARE_SWAP) | BIT(RNICPI_WR_FETCH_ADD) | \
	 BIT(RNICPI_WR_ATOMIC_WRITE))

/*
 * The requester counts PSNs in 64 bits, so they never wrap here. A request has
 * the PSNs from its start up to its end.
 */
struct sim_requester {
	u32 started; /* index: the requests before this have PSNs */
	u32 sending; /* index: the request that @next is in */
	u64 unacked;
	u64 next; /* to send; it goes back to @unacked for a retry */
	u64 high; /* after the highest ever sent */
	u64 assigned; /* after the last request that has PSNs */
	u64 reason_psn; /* of the packet that @reason is about */
	unsigned long deadline; /* jiffies */
	unsigned long restarted; /* when @deadline was set */
	unsigned long timeout; /* jiffies, or 0 for ever */
	u8 rd_atomic_pending; /* READs and atomics in flight */
	u8 locals_done; /* binds and registrations whose completions wait for earlier ones */
	u8 retries; /* since the last progress */
	u8 rnr_retries; /* likewise */
	u8 late_timeouts; /* of a persistent QP that is out of retries */
	bool rnr_waiting;
	bool rewound; /* for a gap; further signs of that gap are ignored */
	bool draining;
	bool sink_busy; /* the oldest READ has its data, and waits to invalidate its sink */
	struct sim_label label;
	u32 retry_place; /* in the stream, of the latest retry */
	u32 retries_there;
};

/* A responder resource: an accepted READ or atomic, kept so that a duplicate gets its response. */
struct sim_resource {
	u64 va; /* of what is left to send; for an atomic, the old value */
	u32 rkey;
	u32 left;
	u32 first_psn;
	u32 packets;
	u32 next_psn;
	u8 request; /* its operation */
	u8 opcode; /* for what is left */
	u16 attempt; /* for its label */
};

struct sim_responder {
	u32 expected; /* PSN */
	u32 msn;
	u16 message; /* SIM_OP_SEND or SIM_OP_WRITE, while inside one */
	u32 received; /* bytes of that message */
	u32 rkey;
	u32 dma_length;
	u64 va;
	u8 syndrome; /* of the ACK or NAK that is pending, or 0 */
	u32 nak_psn;
	struct sim_label label; /* for the replies to the latest request */
	bool nak_sent; /* so packets that are ahead get no further one */
	bool established;
	bool replying; /* in its own turn, with the lock dropped */
	u8 next_resource;
	u16 in_use; /* bits of the resources that have never been sent whole */
	u16 to_send; /* those, and the ones asked for again */
};

struct sim_qp {
	struct rnicpi_soft_qp soft;
	struct sim_link *link;
	/* Apart, since with them a QP would need a slab object of 4 KiB, not of 2 KiB. */
	struct sim_resource *resources;
	u8 service; /* the top bits of its opcodes */
	u8 mtu_shift;
	bool migration_refused; /* since it was last given a path */
	bool reply_waits; /* perhaps; so that a sender's turn need not read @resp */
	u32 ordinal; /* its place in the order of creation, in its context */
	u32 streams; /* that it has started in @seed_epoch, each after a reset */
	u32 seed_epoch;
	struct timer_list ack_timer;
	struct sim_responder resp ____cacheline_aligned_in_smp;
	struct sim_requester req;
	struct hrtimer rnr_timer;
	struct sim_waiter waiter;
	char reason[RNICPI_REASON_SIZE]; /* the reason on its oldest packet that had one */
};

static inline struct sim_qp *sim_qp(struct rnicpi_qp *base)
{
	return container_of(base, struct sim_qp, soft.base);
}

static inline const struct rnicpi_qp_attr *sim_attr(const struct sim_qp *qp)
{
	return &qp->soft.base.attr;
}

static inline bool sim_qp_is_reliable(const struct sim_qp *qp)
{
	return qp->service == IB_OPCODE_RC;
}

static inline bool sim_qp_can_send(const struct sim_qp *qp)
{
	return (qp->soft.base.state == RNICPI_QPS_RTS || qp->soft.base.state == RNICPI_QPS_SQD) &&
	       !qp->soft.halted;
}

/* The request has been checked, so its opcode is small. */
static inline bool sim_send_is(const struct rnicpi_soft_send *send, u32 opcodes)
{
	return BIT(send->wqe.opcode) & opcodes;
}

static inline bool sim_reply_pending(const struct sim_qp *qp)
{
	return qp->resp.to_send || qp->resp.syndrome;
}

/*
 * Responses wait for room on a timed link, and what follows them waits too. All
 * replies wait for the last WRITE to land. The end of either wait wakes the QP.
 */
static inline bool sim_may_reply(struct sim_qp *qp)
{
	if (unlikely(qp->soft.straggler.length))
		return false;
	return !qp->resp.to_send || sim_link_has_room(qp->link, sim_attr(qp)->av.sl, &qp->waiter);
}

static inline unsigned long sim_timeout(const struct sim_qp *qp)
{
	return qp->req.timeout * READ_ONCE(qp->link->time_scale);
}

static inline void sim_restart_timeout(struct sim_qp *qp)
{
	qp->req.restarted = jiffies;
	qp->req.deadline = qp->req.restarted + sim_timeout(qp);
}

/* One ACK covers all before it, so a later syndrome replaces one that has not gone out. */
static inline void sim_queue_ack(struct sim_qp *qp, u8 syndrome)
{
	struct sim_responder *resp = &qp->resp;

	resp->syndrome = syndrome;
	if (syndrome != SIM_ACK) {
		resp->nak_psn = resp->expected;
		resp->nak_sent = true;
	}
}

static inline void sim_address(struct sim_packet *packet, const struct sim_qp *qp,
			       const struct rnicpi_ah_attr *av, u32 dest_qpn)
{
	const struct sim_link *link = qp->link;

	sim_packet_address(packet, link, av);
	packet->pkey = link->pkeys[sim_attr(qp)->pkey_index];
	packet->has_alternate = sim_attr(qp)->path_mig_state != RNICPI_MIG_MIGRATED;
	packet->dest_qpn = dest_qpn;
	packet->src_qpn = qp->soft.number.number;
}

static inline void sim_trace_transmit(const struct sim_qp *qp, const struct sim_packet *run)
{
	trace_rnicpi_transmit(&qp->soft.base, run->opcode, run->psn, run->count,
			      run->payload.length);
}

static __always_inline bool sim_is_from_peer(const struct rnicpi_ah_attr *av,
					     const struct sim_packet *packet)
{
	if (likely(packet->source == SIM_SOURCE_LID))
		return packet->slid == av->dlid;
	return av->flags & RNICPI_AH_GRH && !memcmp(&packet->sgid, &av->dgid, sizeof(av->dgid)) &&
	       (packet->slid == av->dlid || !(packet->source & SIM_SOURCE_LID));
}

static inline void sim_report_key_violation(struct sim_qp *qp, const struct sim_packet *packet,
					    bool is_qkey)
{
	if (qp->link->ops->key_violation)
		qp->link->ops->key_violation(qp->link, packet, is_qkey);
}

/* The start of an ops table, for either link layer. */
#define SIM_TRANSPORT_OPS                                           \
	RNICPI_SOFT_OPS,                                            \
	.owner = THIS_MODULE,                                       \
	.object_size[RNICPI_OBJECT_QP] = sizeof(struct sim_qp),     \
	.create_qp = sim_create_qp,                                 \
	.destroy_qp = sim_destroy_qp

/* qp.c */
void sim_qp_take_path(struct sim_qp *qp, const struct rnicpi_qp_attr *attr);

/* migrate.c */
void sim_migrate(struct sim_qp *qp);
bool sim_follow_peer(struct sim_delivery *delivery, struct sim_link *link, struct sim_qp *qp,
		     const struct sim_packet *packet);
int sim_modify_migration(struct sim_qp *qp, const struct rnicpi_qp_attr *attr, u32 mask);

/* label.c */
void sim_label_new_qp(struct sim_qp *qp);
void sim_label_request(struct sim_qp *qp, struct sim_packet *packet);
void sim_label_retry(struct sim_qp *qp);
void sim_label_replies(struct sim_qp *qp, const struct sim_packet *request);

/* explain.c */
void sim_keep_reason(struct sim_qp *qp, const struct sim_delivery *delivery, u64 psn);
void sim_qp_explain(struct sim_qp *qp, char reason[RNICPI_REASON_SIZE]);

/* requester.c */
const char *sim_send_blocker(struct sim_qp *qp, const struct rnicpi_soft_send *send);
bool sim_requester_run(struct rnicpi_soft_engine *engine, struct sim_qp *qp);

/* completer.c */
void sim_completer_init(struct sim_qp *qp);
void sim_await_acks(struct rnicpi_soft_qp *soft);
void sim_fail_send(struct rnicpi_soft_engine *engine, struct sim_qp *qp,
		   enum rnicpi_wc_status status);
bool sim_acknowledge(struct sim_qp *qp, u64 end);
void sim_complete_locals(struct sim_qp *qp);
void sim_retry_sink(struct rnicpi_soft_engine *engine, struct sim_qp *qp);
void sim_check_timeout(struct rnicpi_soft_engine *engine, struct sim_qp *qp);
void sim_receive_response(struct sim_delivery *delivery, struct sim_qp *qp,
			  struct sim_packet *packet);

/* receive.c */
__cold __printf(4, 5) void sim_drop(struct sim_delivery *delivery, struct sim_qp *qp,
				    enum sim_counter counter, const char *format, ...);
void sim_set_qp_reason(struct sim_delivery *delivery, struct sim_qp *qp, struct va_format *text);
void sim_deliver(struct sim_delivery *delivery, struct sim_link *link, struct sim_qp *qp,
		 struct sim_packet *packet);

/* responder.c */
void sim_receive_request(struct sim_delivery *delivery, struct sim_qp *qp,
			 struct sim_packet *packet);

/* execute.c */
bool sim_execute(struct sim_delivery *delivery, struct sim_qp *qp, const struct sim_packet *packet);

/* reply.c */
struct sim_resource *sim_resource_add(struct sim_qp *qp, const struct sim_packet *request);
void sim_resource_replay(struct sim_qp *qp, const struct sim_packet *request);
void sim_reply_soon(struct sim_delivery *delivery, struct sim_qp *qp, bool urgent);
void sim_reply_run(struct rnicpi_soft_engine *engine, struct sim_qp *qp);

/* datagram.c */
void sim_receive_datagram(struct sim_delivery *delivery, struct sim_qp *qp,
			  const struct sim_packet *packet);

#endif /* _SIM_QP_H */
