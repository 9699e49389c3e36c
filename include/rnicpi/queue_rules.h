/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How a consumer checks requests, writes them into a ring, and arms and purges a CQ.
 * librnicpi and rnicpi_soft both compile this, so programs and kernel consumers
 * have the same rules. Locks and barriers are the caller's.
 *
 * Each includes it after its own definitions of the objects and work requests.
 * Those differ, but the members that are used here have the same names.
 */
#ifndef RNICPI_QUEUE_RULES_H
#define RNICPI_QUEUE_RULES_H

#define RNICPI_FAST __attribute__((__always_inline__))
#define rnicpi_unlikely(condition) __builtin_expect(!!(condition), 0)

/* These are compiled into programs, so add only at the end. */
enum rnicpi_refusal {
	RNICPI_ACCEPTED,
	RNICPI_REFUSED_SEND_STATE,
	RNICPI_REFUSED_SEND_FULL,
	RNICPI_REFUSED_OPCODE,
	RNICPI_REFUSED_FLAGS,
	RNICPI_REFUSED_SGE_COUNT,
	RNICPI_REFUSED_INLINE_OPCODE,
	RNICPI_REFUSED_INLINE_LENGTH,
	RNICPI_REFUSED_AH,
	RNICPI_REFUSED_NO_MW,
	RNICPI_REFUSED_NO_MR,
	RNICPI_REFUSED_RECV_STATE,
	RNICPI_REFUSED_RECV_FULL,
	RNICPI_REFUSED_HAS_SRQ,
	RNICPI_REFUSED_SRQ_FAILED,
	RNICPI_REFUSED_CQ_OVERRUN,
	RNICPI_REFUSED_CQ_CORRUPT,
	RNICPI_REFUSED_POLL_COUNT,
	RNICPI_REFUSED_REMOVED,
	RNICPI_REFUSED_READ_SGE_COUNT,
};

/* The empty asm keeps the compiler from calling memcpy(), which adds 4% to emulated latency. */
static inline RNICPI_FAST void
rnicpi_fast_copy(void *destination, const void *source, size_t length)
{
	const char *from = (const char *)source;
	char *to = (char *)destination;

	for (; length >= 16; length -= 16, to += 16, from += 16) {
		__asm__("" : "+r"(from));
		__builtin_memcpy(to, from, 16);
	}
	for (; length >= 4; length -= 4, to += 4, from += 4) {
		__asm__("" : "+r"(from));
		__builtin_memcpy(to, from, 4);
	}
	for (; length; length--) {
		__asm__("" : "+r"(from));
		*to++ = *from++;
	}
}

static inline RNICPI_FAST bool rnicpi_fast_has_opcode(uint32_t opcodes, uint32_t opcode)
{
	return opcode < 32 && (opcodes >> opcode & 1);
}

static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_put_inline(const struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
		       struct rnicpi_send_wqe *wqe)
{
	uint32_t length = 0;

	if (rnicpi_unlikely(!rnicpi_fast_has_opcode(RNICPI_WRS_WITH_PAYLOAD, wr->opcode)))
		return RNICPI_REFUSED_INLINE_OPCODE;
	for (uint32_t i = 0; i < wr->num_sge; i++) {
		struct rnicpi_sge sge = wr->sg_list[i];

		if (rnicpi_unlikely(sge.length > qp->cap.max_inline - length))
			return RNICPI_REFUSED_INLINE_LENGTH;
		rnicpi_fast_copy((char *)(wqe + 1) + length, (const void *)(uintptr_t)sge.addr,
				 sge.length);
		length += sge.length;
	}
	wqe->count = (uint16_t)length;
	return RNICPI_ACCEPTED;
}

/* As on an adapter, only the low eight bits of the wanted key count. */
static inline RNICPI_FAST uint32_t rnicpi_fast_new_key(uint32_t present, uint32_t wanted)
{
	return (present & ~0xffU) | (wanted & 0xffU);
}

static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_put_bind(const struct rnicpi_send_wr *wr, struct rnicpi_send_wqe *wqe)
{
	struct rnicpi_mw *mw = wr->bind.mw;

	if (!mw)
		return RNICPI_REFUSED_NO_MW;
	if (!wr->bind.mr && wr->bind.length)
		return RNICPI_REFUSED_NO_MR;
	mw->rkey = rnicpi_fast_new_key(mw->rkey, wr->bind.rkey);
	wqe->key.addr = wr->bind.addr;
	wqe->key.length = wr->bind.length;
	wqe->key.new_key = mw->rkey;
	wqe->key.mr_lkey = wr->bind.mr ? wr->bind.mr->lkey : 0;
	wqe->key.access = wr->bind.access;
	return RNICPI_ACCEPTED;
}

static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_put_reg(const struct rnicpi_send_wr *wr, struct rnicpi_send_wqe *wqe)
{
	struct rnicpi_mr *mr = wr->reg.mr;

	if (!mr)
		return RNICPI_REFUSED_NO_MR;
	mr->lkey = rnicpi_fast_new_key(mr->lkey, wr->reg.key);
	mr->rkey = mr->lkey;
	wqe->key.addr = wr->reg.iova;
	wqe->key.new_key = mr->lkey;
	wqe->key.mr_lkey = mr->lkey;
	wqe->key.access = wr->reg.access;
	return RNICPI_ACCEPTED;
}

static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_put_target(const struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
		       struct rnicpi_send_wqe *wqe)
{
	if (rnicpi_unlikely(rnicpi_fast_has_opcode(RNICPI_WRS_LOCAL, wr->opcode))) {
		if (wr->opcode == RNICPI_WR_BIND_MW)
			return rnicpi_fast_put_bind(wr, wqe);
		if (wr->opcode == RNICPI_WR_REG_MR)
			return rnicpi_fast_put_reg(wr, wqe);
	} else if (qp->type == RNICPI_QP_UD) {
		if (rnicpi_unlikely(!wr->ud.ah || wr->ud.ah->pd != qp->pd))
			return RNICPI_REFUSED_AH;
		wqe->ud.av = wr->ud.ah->attr;
		wqe->ud.qpn = wr->ud.qpn;
		wqe->ud.qkey = wr->ud.qkey;
	} else {
		wqe->rdma.remote_addr = wr->rdma.remote_addr;
		wqe->rdma.compare_add = wr->rdma.compare_add;
		wqe->rdma.swap = wr->rdma.swap;
		wqe->rdma.rkey = wr->rdma.rkey;
	}
	return RNICPI_ACCEPTED;
}

/* In ERR any opcode is flushed, since that is how Linux drains a QP of any type. */
static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_check_send(const struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr, uint32_t state,
		       const struct rnicpi_device_attr *device)
{
	if (rnicpi_unlikely(state < RNICPI_QPS_RTS))
		return RNICPI_REFUSED_SEND_STATE;
	if (rnicpi_unlikely(!rnicpi_fast_has_opcode(qp->opcodes, wr->opcode) &&
			    state != RNICPI_QPS_ERR))
		return RNICPI_REFUSED_OPCODE;
	if (rnicpi_unlikely(wr->flags & ~(uint32_t)RNICPI_SEND_FLAGS))
		return RNICPI_REFUSED_FLAGS;
	if (rnicpi_unlikely(wr->num_sge > qp->cap.max_send_sge))
		return RNICPI_REFUSED_SGE_COUNT;
	if (rnicpi_unlikely(wr->num_sge > 1) && wr->opcode == RNICPI_WR_READ &&
	    wr->num_sge > device->max_sge_rd)
		return RNICPI_REFUSED_READ_SGE_COUNT;
	return RNICPI_ACCEPTED;
}

/* For a request that has passed rnicpi_fast_check_send(), and a free entry. */
static inline RNICPI_FAST enum rnicpi_refusal
rnicpi_fast_encode_send(const struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
			uint32_t state, struct rnicpi_send_wqe *wqe)
{
	bool supported = rnicpi_fast_has_opcode(qp->opcodes, wr->opcode);
	enum rnicpi_refusal refusal;

	wqe->wr_id = wr->wr_id;
	wqe->opcode = (uint8_t)wr->opcode;
	wqe->flags = (uint8_t)wr->flags;
	wqe->imm_data = wr->imm_data;
	if (wr->flags & RNICPI_SEND_INLINE) {
		refusal = rnicpi_fast_put_inline(qp, wr, wqe);
		if (rnicpi_unlikely(refusal))
			return refusal;
	} else {
		wqe->count = (uint16_t)wr->num_sge;
		rnicpi_fast_copy(wqe + 1, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	}
	/* Last, because a bind changes its window's key and cannot be refused after that. */
	refusal = supported ? rnicpi_fast_put_target(qp, wr, wqe) : RNICPI_ACCEPTED;
	/* A request that will only be flushed needs no address, window or region. */
	return rnicpi_unlikely(refusal) && state != RNICPI_QPS_ERR ? refusal : RNICPI_ACCEPTED;
}

static inline RNICPI_FAST void rnicpi_fast_encode_recv(const struct rnicpi_recv_wr *wr, void *entry)
{
	struct rnicpi_recv_wqe *wqe = (struct rnicpi_recv_wqe *)entry;

	wqe->wr_id = wr->wr_id;
	wqe->num_sge = wr->num_sge;
	rnicpi_fast_copy(wqe + 1, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
}

/* Returns the arm word that follows @old. A CQ that is armed for all entries stays so. */
static inline uint32_t rnicpi_fast_rearm(uint32_t old, uint32_t tail, uint32_t how)
{
	return rnicpi_arm_word(tail, (how | old) & RNICPI_ARM_ALL);
}

/*
 * One step in dropping a QP's entries from a CQ, of @mask + 1 entries. The slots from
 * *@start to *@end are empty. This takes the @count entries before them, and moves those
 * of other QPs across. They go toward the tail, since the producer may be adding more.
 */
static inline void rnicpi_fast_purge(struct rnicpi_ring *ring, uint32_t mask, const void *qp,
				     uint32_t count, uint32_t *start, uint32_t *end)
{
	struct rnicpi_wc *entries = (struct rnicpi_wc *)(ring + 1);

	for (; count; count--) {
		const struct rnicpi_wc *entry = &entries[--*start & mask];

		if (entry->qp_cookie != (uintptr_t)qp && --*end != *start)
			entries[*end & mask] = *entry;
	}
}

#endif /* RNICPI_QUEUE_RULES_H */
