// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Executing a request that is in sequence. Each function here returns whether
 * it was executed; if not, it has dealt with the consequences.
 */
#include "qp.h"

/*
 * Refuse a request. With a @status, the receive that the QP holds is at fault
 * and reports it; otherwise an event does. An unreliable QP fails only for its
 * own receive, and drops the message for anything else.
 */
static __cold __printf(5, 6) bool refuse(struct sim_delivery *delivery, struct sim_qp *qp,
					 u8 syndrome, enum rnicpi_wc_status status,
					 const char *format, ...)
{
	bool reliable = sim_qp_is_reliable(qp);
	struct va_format text = { .fmt = format };
	va_list args;

	va_start(args, format);
	text.va = &args;
	sim_set_qp_reason(delivery, qp, &text);
	if (reliable || status)
		rnicpi_soft_explain(&qp->soft, "refused a request: %pV", &text);
	va_end(args);

	qp->resp.message = 0;
	if (!reliable && !status) {
		sim_count(qp->link, SIM_OTHER_DROPS, 1);
		return false;
	}
	qp->reason[0] = '\0';
	rnicpi_soft_fail(delivery->engine, &qp->soft, RNICPI_QPS_ERR);
	if (reliable)
		sim_queue_ack(qp, syndrome);
	if (status)
		rnicpi_soft_fail_recv(&qp->soft, status);
	else
		rnicpi_raise_qp_event(&qp->soft.base, syndrome == SIM_NAK_ACCESS ?
							      RNICPI_EVENT_QP_ACCESS_ERR :
							      RNICPI_EVENT_QP_REQ_ERR);
	return false;
}

static bool refuse_invalid(struct sim_delivery *delivery, struct sim_qp *qp, const char *reason)
{
	return refuse(delivery, qp, SIM_NAK_INVALID, 0, "%s", reason);
}

static bool refuse_rkey(struct sim_delivery *delivery, struct sim_qp *qp,
			enum rnicpi_wc_status status, struct rnicpi_soft_fault fault)
{
	return refuse(delivery, qp, SIM_NAK_ACCESS, status, "rkey %#x %s", fault.key, fault.text);
}

static bool take_recv(struct sim_delivery *delivery, struct sim_qp *qp)
{
	int err = rnicpi_soft_take_recv(delivery->engine, &qp->soft, 0);
	bool reliable = sim_qp_is_reliable(qp);

	if (likely(!err))
		return true;
	if (err == -EAGAIN)
		sim_drop(delivery, qp, SIM_NO_RECEIVE_DROPS, "no receive posted");
	else
		sim_drop(delivery, qp, SIM_OTHER_DROPS, "the receive queue is corrupt");

	if (!reliable)
		qp->resp.message = 0;
	else if (err == -EAGAIN)
		sim_queue_ack(qp, SIM_RNR_NAK | sim_attr(qp)->min_rnr_timer);
	else
		sim_queue_ack(qp, SIM_NAK_OPERATIONAL);
	return false;
}

static bool complete_recv(struct sim_delivery *delivery, struct sim_qp *qp,
			  const struct sim_packet *packet, u16 flags)
{
	struct rnicpi_wc wc = {
		.opcode = flags & SIM_OP_WRITE ? RNICPI_WC_RECV_WRITE_IMM : RNICPI_WC_RECV,
		.byte_len = qp->resp.received,
		.port = qp->link->number,
	};
	struct rnicpi_soft_fault fault;

	if (flags & SIM_OP_IMMEDIATE) {
		wc.flags = RNICPI_WC_WITH_IMM;
		wc.imm_data = packet->imm_data;
	}
	if (likely(!(flags & SIM_OP_INVALIDATE))) {
		rnicpi_soft_complete_recv(&qp->soft, &wc, packet->solicited);
		return true;
	}

	wc.flags = RNICPI_WC_WITH_INV;
	wc.invalidated_rkey = packet->invalidate_rkey;
	fault = rnicpi_soft_complete_recv_inv(delivery->engine, &qp->soft, &wc, packet->solicited);
	return !fault.text || refuse(delivery, qp, SIM_NAK_INVALID, RNICPI_WC_REM_INV_REQ_ERR,
				     RNICPI_SOFT_CANNOT_INVALIDATE, fault.key, fault.text);
}

static noinline __flatten __aligned(SIM_HOT_ALIGN) __section(".text.execute_send")
bool execute_send(struct sim_delivery *delivery, struct sim_qp *qp,
		  const struct sim_packet *packet, u16 flags)
{
	struct sim_responder *resp = &qp->resp;
	struct rnicpi_soft_fault fault;
	u64 length;

	if (flags & SIM_OP_FIRST)
		resp->received = 0;
	if (!take_recv(delivery, qp))
		return false;
	length = (u64)resp->received + packet->payload.length;
	if (unlikely(!rnicpi_soft_recv_fits(&qp->soft, length)))
		return refuse(delivery, qp, SIM_NAK_INVALID, RNICPI_WC_LOC_LEN_ERR,
			      RNICPI_SOFT_TOO_LONG, qp->soft.recv->length);

	fault = rnicpi_soft_place_send(&qp->soft, resp->received, &packet->payload);
	if (unlikely(fault.text)) {
		refuse(delivery, qp, SIM_NAK_OPERATIONAL, RNICPI_WC_LOC_PROT_ERR,
		       "the receive's lkey %s", fault.text);
		/* The key's value is for its owner alone. */
		rnicpi_soft_explain(&qp->soft, "a receive's lkey %#x %s", fault.key, fault.text);
		return false;
	}
	resp->received = length;
	return !(flags & SIM_OP_LAST) || complete_recv(delivery, qp, packet, flags);
}

static __always_inline bool qp_allows(struct sim_delivery *delivery, struct sim_qp *qp,
				      const struct sim_packet *packet, u32 access)
{
	const char *denial = rnicpi_soft_check_access(&qp->soft, access);

	if (unlikely(denial))
		return refuse_invalid(delivery, qp, denial);
	if (unlikely(packet->dma_length > RNICPI_SOFT_MAX_MESSAGE))
		return refuse_invalid(delivery, qp, "the message is longer than 2 GiB");
	return true;
}

static bool execute_write(struct sim_delivery *delivery, struct sim_qp *qp,
			  const struct sim_packet *packet, u16 flags)
{
	struct sim_responder *resp = &qp->resp;
	u32 length = packet->payload.length;
	struct rnicpi_soft_fault fault;
	u32 left;

	if (flags & SIM_OP_FIRST) {
		if (!qp_allows(delivery, qp, packet, RNICPI_ACCESS_REMOTE_WRITE))
			return false;
		resp->va = packet->va;
		resp->rkey = packet->rkey;
		resp->dma_length = packet->dma_length;
		resp->received = 0;
	}
	left = resp->dma_length - resp->received;
	if (unlikely(flags & SIM_OP_LAST ? length != left : length >= left))
		return refuse_invalid(delivery, qp,
				      "the WRITE's packets do not add up to its length");
	/* Only the last packet has the immediate data, and the key is checked before that comes. */
	if (flags & SIM_OP_IMMEDIATE && packet->count == 1 && !take_recv(delivery, qp))
		return false;

	/* An empty WRITE has neither its key nor its address checked. */
	if (left) {
		bool silent_end = (flags & (SIM_OP_LAST | SIM_OP_IMMEDIATE)) == SIM_OP_LAST;

		fault = rnicpi_soft_place_write(&qp->soft, resp->rkey, resp->va + resp->received,
						left, &packet->payload,
						silent_end ? resp->dma_length : 0);
		if (unlikely(fault.text))
			return refuse_rkey(delivery, qp,
					   qp->soft.recv_taken && sim_qp_is_reliable(qp) ?
						   RNICPI_WC_LOC_ACCESS_ERR : 0,
					   fault);
	}
	if (flags & SIM_OP_IMMEDIATE && packet->count > 1 && !take_recv(delivery, qp))
		return false;
	resp->received += length;
	return !(flags & SIM_OP_IMMEDIATE) || complete_recv(delivery, qp, packet, flags);
}

/* The memory is read later, as the responses are sent. */
static noinline __flatten __aligned(SIM_HOT_ALIGN) __section(".text.execute_read")
bool execute_read(struct sim_delivery *delivery, struct sim_qp *qp,
		  const struct sim_packet *packet)
{
	struct rnicpi_soft_fault fault;

	if (!qp_allows(delivery, qp, packet, RNICPI_ACCESS_REMOTE_READ))
		return false;
	fault = rnicpi_soft_check_read(&qp->soft, packet->rkey, packet->va, packet->dma_length);
	if (unlikely(fault.text))
		return refuse_rkey(delivery, qp, 0, fault);
	sim_resource_add(qp, packet);
	return true;
}

static u64 apply_atomic(const struct sim_packet *packet, atomic64_t *target)
{
	switch (packet->opcode & SIM_OPERATION_MASK) {
	case IB_OPCODE_COMPARE_SWAP:
		return atomic64_cmpxchg(target, packet->compare, packet->operand);
	case IB_OPCODE_FETCH_ADD:
		return atomic64_fetch_add(packet->operand, target);
	default:
		atomic64_set_release(target, packet->operand);
		return 0;
	}
}

static noinline bool execute_atomic(struct sim_delivery *delivery, struct sim_qp *qp,
				    const struct sim_packet *packet)
{
	bool writes = (packet->opcode & SIM_OPERATION_MASK) == IB_OPCODE_ATOMIC_WRITE;
	u32 access = writes ? RNICPI_ACCESS_REMOTE_WRITE : RNICPI_ACCESS_REMOTE_ATOMIC;
	struct rnicpi_soft_fault fault;
	struct rnicpi_soft_span span;
	atomic64_t *target;

	if (!qp_allows(delivery, qp, packet, access))
		return false;
	if (!IS_ALIGNED(packet->va, sizeof(u64)))
		return refuse_invalid(delivery, qp, "the atomic's address is not 8-byte aligned");
	fault = rnicpi_soft_borrow_remote(&qp->soft, packet->rkey, packet->va, sizeof(u64), access,
					  &span);
	if (fault.text)
		return refuse_rkey(delivery, qp, 0, fault);

	target = rnicpi_soft_atomic_target(&span, packet->va);
	if (target)
		sim_resource_add(qp, packet)->va = apply_atomic(packet, target);
	rnicpi_soft_return_span(&span);
	return target || refuse_invalid(delivery, qp, "the atomic's memory is not 8-byte aligned");
}

/* All packets of a message but the last carry exactly one path MTU. */
static bool lengths_are_right(const struct sim_qp *qp, const struct sim_packet *packet, u16 flags)
{
	if (packet->count == 1 && flags & SIM_OP_LAST)
		return packet->payload.length <= 1U << qp->mtu_shift;
	return packet->mtu_shift == qp->mtu_shift &&
	       (flags & SIM_OP_LAST || packet->payload.length == packet->count << qp->mtu_shift);
}

noinline __flatten __aligned(SIM_HOT_ALIGN) __section(".text.sim_execute")
bool sim_execute(struct sim_delivery *delivery, struct sim_qp *qp, const struct sim_packet *packet)
{
	u16 flags = sim_operation(packet->opcode)->flags;
	struct sim_responder *resp = &qp->resp;

	rnicpi_soft_land(&qp->soft);
	if (unlikely(flags & SIM_OP_FIRST ? resp->message : !(flags & resp->message)))
		return refuse_invalid(delivery, qp, "a packet's opcode is out of place");
	if (unlikely(!lengths_are_right(qp, packet, flags)))
		return refuse(delivery, qp, SIM_NAK_INVALID, 0,
			      "a packet's length does not suit the path MTU of %u",
			      1U << qp->mtu_shift);
	if (unlikely(!sim_qp_is_reliable(qp) &&
		     flags & (SIM_OP_READ | SIM_OP_ATOMIC | SIM_OP_INVALIDATE | SIM_OP_RESPONSE)))
		return refuse_invalid(delivery, qp, "the operation needs a reliable QP");

	if (flags & SIM_OP_SEND)
		return execute_send(delivery, qp, packet, flags);
	if (flags & SIM_OP_WRITE)
		return execute_write(delivery, qp, packet, flags);
	if (hweight16(resp->in_use) >= sim_attr(qp)->max_dest_rd_atomic)
		return refuse(delivery, qp, SIM_NAK_INVALID, 0, RNICPI_SOFT_NO_RESOURCE,
			      sim_attr(qp)->max_dest_rd_atomic);
	if (flags & SIM_OP_READ)
		return execute_read(delivery, qp, packet);
	return execute_atomic(delivery, qp, packet);
}
