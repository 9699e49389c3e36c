// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The requester's other half: ACKs, NAKs, responses, time-outs and retries.
 */
#include <linux/delay.h>

#include "qp.h"

#define RNR_RETRY_FOR_EVER	7
#define RNR_UNIT_NS		(10 * NSEC_PER_USEC)
/* Waits double up to 10 ms, so that endless retries leave the receiver time to post. */
#define RNR_BACKOFF_STEPS	10
/* A persistent QP that is out of retries sends again after this many time-outs. */
#define PERSISTENT_BACKOFF	8
/* Longer than a busy host keeps a guest's CPU waiting. */
#define ACK_GRACE_MS		30
#define ACK_POLL_US		50

static void ack_timer_expired(struct timer_list *timer)
{
	rnicpi_soft_schedule(&container_of(timer, struct sim_qp, ack_timer)->soft);
}

static enum hrtimer_restart rnr_timer_expired(struct hrtimer *timer)
{
	rnicpi_soft_schedule(&container_of(timer, struct sim_qp, rnr_timer)->soft);
	return HRTIMER_NORESTART;
}

void sim_completer_init(struct sim_qp *qp)
{
	timer_setup(&qp->ack_timer, ack_timer_expired, 0);
	hrtimer_setup(&qp->rnr_timer, rnr_timer_expired, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}

/* End the oldest request with a failure, which the QP's reason explains already. */
void sim_fail_send(struct rnicpi_soft_engine *engine, struct sim_qp *qp,
		   enum rnicpi_wc_status status)
{
	rnicpi_soft_fail(engine, &qp->soft,
			 sim_qp_is_reliable(qp) ? RNICPI_QPS_ERR : RNICPI_QPS_SQE);
	rnicpi_soft_complete_send(&qp->soft, status);
}

static noinline __cold void give_up(struct rnicpi_soft_engine *engine, struct sim_qp *qp,
				    enum rnicpi_wc_status status, const char *reason)
{
	rnicpi_soft_explain(&qp->soft, "%s", reason);
	sim_fail_send(engine, qp, status);
}

static struct rnicpi_soft_send *oldest_send(struct sim_qp *qp)
{
	return rnicpi_soft_send_at(&qp->soft, qp->soft.sq.done);
}

static void rewind(struct sim_qp *qp)
{
	qp->req.next = qp->req.unacked;
	qp->req.sending = qp->soft.sq.done;
}

/* Requests that change keys take no PSN, and end as soon as all before them have. */
noinline void sim_complete_locals(struct sim_qp *qp)
{
	struct sim_requester *req = &qp->req;

	for (; req->locals_done && sim_send_is(oldest_send(qp), RNICPI_WRS_LOCAL);
	     req->locals_done--)
		rnicpi_soft_complete_send(&qp->soft, RNICPI_WC_SUCCESS);
	if ((s32)(req->sending - qp->soft.sq.done) < 0)
		req->sending = qp->soft.sq.done;
}

/* The oldest request has got as far as @psn. */
static __always_inline void progress(struct sim_qp *qp, const struct rnicpi_soft_send *send,
				     u64 psn)
{
	struct sim_requester *req = &qp->req;

	req->unacked = psn;
	req->retries = 0;
	req->rnr_retries = 0;
	req->rewound = false;
	req->rnr_waiting = false;
	sim_restart_timeout(qp);
	if (psn > req->reason_psn && sim_qp_is_reliable(qp))
		qp->reason[0] = '\0';

	if (psn == send->end) {
		if (sim_send_is(send, SIM_WRS_RD_ATOMIC))
			req->rd_atomic_pending--;
		rnicpi_soft_complete_send(&qp->soft, RNICPI_WC_SUCCESS);
		if (unlikely(req->locals_done))
			sim_complete_locals(qp);
	}
	/* What a retry was about to send has arrived after all. */
	if (unlikely(req->next < psn))
		rewind(qp);
}

/*
 * The responder has executed all before @end. Returns false if a READ or an
 * atomic among that lacks its response, or if a request has failed here.
 */
bool sim_acknowledge(struct sim_qp *qp, u64 end)
{
	while (qp->req.unacked < end) {
		struct rnicpi_soft_send *send = oldest_send(qp);

		if (send->status || sim_send_is(send, SIM_WRS_RD_ATOMIC))
			return false;
		progress(qp, send, min(end, send->end));
	}
	return true;
}

static noinline __cold void retry(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
{
	struct sim_requester *req = &qp->req;

	if (req->retries < sim_attr(qp)->retry_cnt || oldest_send(qp)->status) {
		req->retries++;
	} else if (sim_attr(qp)->path_mig_state == RNICPI_MIG_ARMED) {
		sim_migrate(qp);
	} else if (!qp->soft.base.persistent) {
		give_up(engine, qp, RNICPI_WC_RETRY_EXC_ERR, "no answer after all retries");
		return;
	}
	sim_label_retry(qp);
	sim_restart_timeout(qp);
	rewind(qp);
}

static void retry_for_gap(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
{
	if (qp->req.rewound || qp->req.rnr_waiting)
		return;
	qp->req.rewound = true;
	retry(engine, qp);
}

static bool backs_off(struct sim_qp *qp)
{
	return qp->soft.base.persistent && qp->req.retries >= sim_attr(qp)->retry_cnt &&
	       ++qp->req.late_timeouts % PERSISTENT_BACKOFF;
}

/* With packets outstanding, decide whether a wait is over. Timers only give the QP a turn. */
void sim_check_timeout(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
{
	struct sim_requester *req = &qp->req;

	if (unlikely(req->rnr_waiting)) {
		req->rnr_waiting = hrtimer_is_queued(&qp->rnr_timer);
		sim_restart_timeout(qp);
	} else if (req->timeout && time_after_eq(jiffies, req->deadline)) {
		sim_count(qp->link, SIM_TIMEOUTS, 1);
		req->rewound = false;
		if (backs_off(qp))
			sim_restart_timeout(qp);
		else
			retry(engine, qp);
	}
}

/* On a clean link of the fabric, the sender's own turn brings an ACK that nothing holds up. */
static bool ack_is_due(struct sim_qp *qp, u64 end)
{
	const struct sim_requester *req = &qp->req;

	return req->unacked < end && sim_qp_is_reliable(qp) && sim_qp_can_send(qp) &&
	       !req->retries && !req->rnr_waiting && !qp->reason[0] &&
	       (qp->soft.owned || qp->link->is_external);
}

/*
 * An adapter's ACK arrives long before a DREQ that the same message caused. Ours needs
 * a CPU, and the DREQ can overtake it on another, which would flush a delivered request.
 */
void sim_await_acks(struct rnicpi_soft_qp *soft)
{
	struct sim_qp *qp = sim_qp(&soft->base);
	unsigned long limit;
	u64 end;

	spin_lock_bh(&soft->lock);
	end = qp->req.high;
	/* Counted from the last progress, so that old requests to a dead peer cost no wait. */
	limit = qp->req.restarted + msecs_to_jiffies(ACK_GRACE_MS);
	while (ack_is_due(qp, end) &&
	       time_in_range(limit, jiffies, jiffies + msecs_to_jiffies(ACK_GRACE_MS))) {
		spin_unlock_bh(&soft->lock);
		fsleep(ACK_POLL_US);
		spin_lock_bh(&soft->lock);
	}
	spin_unlock_bh(&soft->lock);
}

/* From code 2 on, the waits go 2, 3, 4, 6, 8, 12 ... units. Code 0 follows code 31. */
static u64 rnr_wait_ns(u32 code)
{
	if (code == 1)
		return RNR_UNIT_NS;
	code = code ?: 32;
	return (u64)RNR_UNIT_NS * (2 + (code & 1)) << (code / 2 - 1);
}

static void wait_for_receiver(struct rnicpi_soft_engine *engine, struct sim_qp *qp, u8 code)
{
	struct sim_requester *req = &qp->req;
	u8 allowed = sim_attr(qp)->rnr_retry;

	if (req->rnr_waiting)
		return;
	if (allowed != RNR_RETRY_FOR_EVER && req->rnr_retries >= allowed) {
		give_up(engine, qp, RNICPI_WC_RNR_RETRY_EXC_ERR, "out of RNR retries");
		return;
	}
	hrtimer_start(&qp->rnr_timer, max(rnr_wait_ns(code), (u64)RNR_UNIT_NS << req->rnr_retries),
		      HRTIMER_MODE_REL);
	if (req->rnr_retries < RNR_BACKOFF_STEPS)
		req->rnr_retries++;
	req->rnr_waiting = true;
	req->retries = 0;
	rewind(qp);
}

/* A NAK is about the oldest packet that is not acknowledged. */
static noinline __cold void receive_nak(struct rnicpi_soft_engine *engine, struct sim_qp *qp,
					u8 syndrome)
{
	switch (syndrome) {
	case SIM_RNR_NAK ... SIM_RNR_NAK | SIM_SYNDROME_CODE_MASK:
		sim_count(qp->link, SIM_RNR_NAKS_RECEIVED, 1);
		wait_for_receiver(engine, qp, syndrome & SIM_SYNDROME_CODE_MASK);
		break;
	case SIM_NAK_SEQUENCE:
		sim_count(qp->link, SIM_SEQ_NAKS_RECEIVED, 1);
		retry_for_gap(engine, qp);
		break;
	case SIM_NAK_INVALID:
		give_up(engine, qp, RNICPI_WC_REM_INV_REQ_ERR, "invalid request");
		break;
	case SIM_NAK_ACCESS:
		give_up(engine, qp, RNICPI_WC_REM_ACCESS_ERR, "remote access error");
		break;
	case SIM_NAK_OPERATIONAL:
		give_up(engine, qp, RNICPI_WC_REM_OP_ERR, "remote operation error");
		break;
	default:
		give_up(engine, qp, RNICPI_WC_BAD_RESP_ERR, "the peer sent an unknown NAK");
	}
}

/* Placement is bounded by the local request, whatever the peer says. */
static bool response_fits(const struct sim_qp *qp, const struct rnicpi_soft_send *send,
			  const struct sim_packet *packet, u32 offset)
{
	bool atomic_ack = packet->opcode == IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE;

	switch (send->wqe.opcode) {
	case RNICPI_WR_COMPARE_SWAP:
	case RNICPI_WR_FETCH_ADD:
		return atomic_ack && packet->count == 1;
	case RNICPI_WR_ATOMIC_WRITE:
		return !atomic_ack && !packet->payload.length;
	case RNICPI_WR_READ:
		return !atomic_ack &&
		       packet->count == psn_count(packet->payload.length, qp->mtu_shift) &&
		       packet->payload.length ==
			       min(packet->count << qp->mtu_shift, send->length - offset);
	default:
		return false;
	}
}

/* End the oldest READ, unless its sink is still in use through another QP. */
static noinline void invalidate_sink(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
{
	struct rnicpi_soft_send *send = oldest_send(qp);

	qp->req.sink_busy = !rnicpi_soft_run_local(&qp->soft, send);
	if (qp->req.sink_busy)
		rnicpi_soft_wake(engine, &qp->soft);
	else if (send->status)
		sim_fail_send(engine, qp, send->status);
	else
		progress(qp, send, send->end);
}

/* Responses are dropped while the sink is busy, so later requests are sent again. */
noinline __cold void sim_retry_sink(struct rnicpi_soft_engine *engine, struct sim_qp *qp)
{
	invalidate_sink(engine, qp);
	rewind(qp);
}

/* The packet is for the oldest PSN that is not acknowledged. */
static void place_response(struct rnicpi_soft_engine *engine, struct sim_qp *qp,
			   const struct sim_packet *packet)
{
	struct rnicpi_soft_send *send = oldest_send(qp);
	u32 offset = (qp->req.unacked - send->start) << qp->mtu_shift;
	struct rnicpi_soft_payload payload = packet->payload;
	struct rnicpi_soft_fault fault;
	struct rnicpi_soft_span old_value;

	if (unlikely(!response_fits(qp, send, packet, offset))) {
		give_up(engine, qp, RNICPI_WC_BAD_RESP_ERR,
			"a response does not fit its request; do the path MTUs agree?");
		return;
	}
	if (packet->opcode == IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE) {
		rnicpi_soft_kernel_span(&old_value, &packet->operand, sizeof(packet->operand));
		payload = (struct rnicpi_soft_payload){ &old_value, 0, old_value.length };
	}

	fault = rnicpi_soft_scatter(&qp->soft, qp->soft.base.pd, send->sge, offset, &payload);
	if (unlikely(fault.text)) {
		rnicpi_soft_explain(&qp->soft, "lkey %#x %s", fault.key, fault.text);
		qp->reason[0] = '\0';
		sim_fail_send(engine, qp, RNICPI_WC_LOC_PROT_ERR);
		return;
	}
	if (unlikely(send->wqe.flags & RNICPI_SOFT_SEND_INVALIDATE_SINK) &&
	    qp->req.unacked + packet->count == send->end)
		invalidate_sink(engine, qp);
	else
		progress(qp, send, qp->req.unacked + packet->count);
}

noinline __flatten __aligned(SIM_HOT_ALIGN) __section(".text.sim_receive_response")
void sim_receive_response(struct sim_delivery *delivery, struct sim_qp *qp,
			  struct sim_packet *packet)
{
	struct rnicpi_soft_engine *engine = delivery->engine;
	bool is_ack = packet->opcode == IB_OPCODE_RC_ACKNOWLEDGE;
	struct sim_requester *req = &qp->req;
	s32 ahead = psn_diff(packet->psn, req->unacked);
	u64 psn;

	if (unlikely(ahead < 0) && -ahead < packet->count) {
		sim_packet_skip(packet, -ahead);
		ahead = 0;
	}
	psn = req->unacked + ahead;
	if (!sim_qp_can_send(qp) || ahead < 0 || psn >= req->high || unlikely(req->sink_busy))
		return;

	if (is_ack && packet->syndrome <= SIM_ACK) {
		if (unlikely(!sim_acknowledge(qp, psn + 1)))
			retry_for_gap(engine, qp);
	} else if (unlikely((ahead && !sim_acknowledge(qp, psn)) || oldest_send(qp)->status)) {
		retry_for_gap(engine, qp);
	} else if (is_ack) {
		/* The reason must be there before a program sees the failure. */
		if (delivery->reason[0])
			sim_keep_reason(qp, delivery, psn);
		receive_nak(engine, qp, packet->syndrome);
	} else {
		place_response(engine, qp, packet);
	}

	if (req->sending != qp->soft.sq.tail || req->draining)
		rnicpi_soft_wake(engine, &qp->soft);
}
