/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Part of soft.h: the one check of a key, and gathering and scattering through keys.
 */
#ifndef _RNICPI_SOFT_MEMORY_H
#define _RNICPI_SOFT_MEMORY_H

#include <linux/mm.h>
#include <linux/unaligned.h>

/* Up to here, a loop of words is quicker than a call of memcpy(). */
#define RNICPI_SOFT_SHORT_COPY 128

enum rnicpi_soft_refusal {
	RNICPI_SOFT_GRANTED,
	RNICPI_SOFT_UNKNOWN,
	RNICPI_SOFT_NOT_VALID,
	RNICPI_SOFT_NOT_LOCAL,
	RNICPI_SOFT_OTHER_PD,
	RNICPI_SOFT_OTHER_QP,
	RNICPI_SOFT_NO_REMOTE_WRITE,
	RNICPI_SOFT_NO_REMOTE_READ,
	RNICPI_SOFT_NO_REMOTE_ATOMIC,
	RNICPI_SOFT_NO_BIND,
	RNICPI_SOFT_NO_LOCAL_WRITE,
	RNICPI_SOFT_OUT_OF_RANGE,
};

__cold __attribute__((returns_nonnull))
const char *rnicpi_soft_refusal_text(enum rnicpi_soft_refusal refusal);
enum rnicpi_soft_fault_kind rnicpi_soft_classify(struct rnicpi_soft_fault fault);
void rnicpi_soft_copy_pages(const struct rnicpi_soft_span *to,
			    const struct rnicpi_soft_payload *from);
void *rnicpi_soft_span_address(const struct rnicpi_soft_span *span);
void rnicpi_soft_place_relaxed(struct rnicpi_soft_qp *qp, const struct rnicpi_soft_span *to,
			       const struct rnicpi_soft_payload *from);
void rnicpi_soft_land_straggler(struct rnicpi_soft_qp *qp);

static inline void rnicpi_soft_end_copy(struct rnicpi_soft_key *key, bool writable)
{
	if (atomic_dec_and_test(&key->copies[writable].count) && unlikely(READ_ONCE(key->awaited)))
		wake_up_var(key);
}

static inline void rnicpi_soft_return_span(struct rnicpi_soft_span *span)
{
	if (span->key)
		rnicpi_soft_end_copy(span->key, span->writable);
}

static inline void rnicpi_soft_return_buffer(struct rnicpi_soft_buffer *buffer)
{
	while (buffer->count)
		rnicpi_soft_return_span(&buffer->spans[--buffer->count]);
}

/* Make a span of memory that needs no key. */
static inline void rnicpi_soft_kernel_span(struct rnicpi_soft_span *span, const void *addr,
					   u32 length)
{
	*span = (struct rnicpi_soft_span){ .start = (unsigned long)addr, .length = length };
}

/* Returns the key with this index, whatever its tag. The engine's RCU section keeps it. */
static inline struct rnicpi_soft_key *rnicpi_soft_find_key(struct rnicpi_soft_qp *qp, u32 value)
{
	return rnicpi_table_find(qp->keys, value >> RNICPI_SOFT_TAG_BITS, struct rnicpi_soft_key,
				 index);
}

static inline enum rnicpi_soft_refusal rnicpi_soft_lacking_right(u32 lacking)
{
	if (lacking & RNICPI_ACCESS_REMOTE_WRITE)
		return RNICPI_SOFT_NO_REMOTE_WRITE;
	if (lacking & RNICPI_ACCESS_REMOTE_READ)
		return RNICPI_SOFT_NO_REMOTE_READ;
	if (lacking & RNICPI_ACCESS_REMOTE_ATOMIC)
		return RNICPI_SOFT_NO_REMOTE_ATOMIC;
	return lacking & RNICPI_ACCESS_MW_BIND ? RNICPI_SOFT_NO_BIND : RNICPI_SOFT_NO_LOCAL_WRITE;
}

static inline enum rnicpi_soft_refusal
rnicpi_soft_check_key(const struct rnicpi_soft_key *key, const struct rnicpi_soft_qp *qp,
		      const struct rnicpi_pd *pd, u32 value, u64 addr, u64 length, u32 access)
{
	if (unlikely(!smp_load_acquire(&key->valid))) /* pairs with soft_key_publish() */
		return RNICPI_SOFT_NOT_VALID;
	if (unlikely(key->tag != (u8)value))
		return RNICPI_SOFT_UNKNOWN;
	if (unlikely(key->pd != pd))
		return RNICPI_SOFT_OTHER_PD;
	if (unlikely(key->kind >= RNICPI_SOFT_WINDOW_1 && !(access & RNICPI_ACCESS_REMOTE)))
		return RNICPI_SOFT_NOT_LOCAL;
	if (unlikely(key->qp_id && key->qp_id != qp->id))
		return RNICPI_SOFT_OTHER_QP;
	if (unlikely(access & ~key->access))
		return rnicpi_soft_lacking_right(access & ~key->access);
	if (unlikely(!rnicpi_range_within(addr, length, key->iova, key->length)))
		return RNICPI_SOFT_OUT_OF_RANGE;
	return RNICPI_SOFT_GRANTED;
}

/**
 * rnicpi_soft_borrow() - check a key's state, PD, rights and range, and borrow its memory
 * @qp: the QP that uses the key
 * @pd: the PD that the key must be in
 * @value: the key
 * @addr: the start of the range
 * @length: of the range
 * @access: the rights that are needed; with none of the remote ones, this is a local use
 * @span: filled in, to be returned before the engine's run ends
 *
 * Return: NULL, or words to follow the key that say why it is refused.
 */
static inline const char *rnicpi_soft_borrow(struct rnicpi_soft_qp *qp, struct rnicpi_pd *pd,
					     u32 value, u64 addr, u64 length, u32 access,
					     struct rnicpi_soft_span *span)
{
	bool writable = access & ~RNICPI_ACCESS_REMOTE_READ;
	struct rnicpi_soft_key *key = rnicpi_soft_find_key(qp, value);
	enum rnicpi_soft_refusal refusal;

	if (unlikely(!key))
		return rnicpi_soft_refusal_text(RNICPI_SOFT_UNKNOWN);
	/* This early look keeps refused copies from holding up a revocation. */
	if (unlikely(!READ_ONCE(key->valid)))
		return rnicpi_soft_refusal_text(RNICPI_SOFT_NOT_VALID);

	atomic_inc(&key->copies[writable].count);
	smp_mb__after_atomic(); /* pairs with soft_key_revoke() */
	refusal = rnicpi_soft_check_key(key, qp, pd, value, addr, length, access);
	if (unlikely(refusal)) {
		rnicpi_soft_end_copy(key, writable);
		return rnicpi_soft_refusal_text(refusal);
	}

	span->key = key;
	span->pages = READ_ONCE(key->pages);
	span->block_shift = key->block_shift;
	span->start = key->start + (addr - key->iova);
	span->length = length;
	span->writable = writable;
	return NULL;
}

/* Borrow memory for a peer. @access is the one remote right that it needs. */
static inline struct rnicpi_soft_fault rnicpi_soft_borrow_remote(struct rnicpi_soft_qp *qp,
								 u32 rkey, u64 addr, u32 length,
								 u32 access,
								 struct rnicpi_soft_span *span)
{
	return (struct rnicpi_soft_fault){
		.text = rnicpi_soft_borrow(qp, qp->base.pd, rkey, addr, length, access, span),
		.key = rkey,
	};
}

/* Returns the address at an offset, and lowers @size to what is contiguous from there. */
static inline void *rnicpi_soft_span_at(const struct rnicpi_soft_span *span, u32 offset, u32 *size)
{
	unsigned long at = span->start + offset;

	*size = min(*size, span->length - offset);
	if (!span->pages)
		return (void *)at;
	if (span->block_shift) {
		u32 block_size = BIT(span->block_shift), within = at & (block_size - 1);

		*size = min(*size, block_size - within);
		return span->blocks[at >> span->block_shift] + within;
	}
	*size = min_t(u32, *size, PAGE_SIZE - offset_in_page(at));
	return page_address(span->pages[at >> PAGE_SHIFT]) + offset_in_page(at);
}

/**
 * rnicpi_soft_copy() - copy a payload to the start of a span
 * @to: at least as long as the payload
 * @from: the payload
 *
 * Programs poll the end of a buffer, so that is stored last, with release ordering.
 */
static inline void rnicpi_soft_copy(const struct rnicpi_soft_span *to,
				    const struct rnicpi_soft_payload *from)
{
	u32 size = from->length;

	if (size && size <= RNICPI_SOFT_SHORT_COPY && from->offset < from->spans->length &&
	    IS_ALIGNED(to->start | size, sizeof(u64))) {
		const u64 *source = rnicpi_soft_span_at(from->spans, from->offset, &size);
		u64 *target = rnicpi_soft_span_at(to, 0, &size);

		if (likely(size == from->length)) {
			while (size -= sizeof(u64))
				*target++ = get_unaligned(source++);
			smp_store_release(target, get_unaligned(source)); /* see above */
			return;
		}
	}
	rnicpi_soft_copy_pages(to, from);
}

/* Finish the last WRITE, before anything that comes after it is executed. */
static inline void rnicpi_soft_land(struct rnicpi_soft_qp *qp)
{
	if (unlikely(qp->straggler.length))
		rnicpi_soft_land_straggler(qp);
}

/*
 * Borrow up to @length bytes at @offset of a list, from the one piece that
 * they start in, and step past that piece. The list has bytes at that offset.
 */
static inline struct rnicpi_soft_fault
rnicpi_soft_borrow_piece(struct rnicpi_soft_qp *qp, struct rnicpi_pd *pd,
			 const struct rnicpi_sge **list, u32 offset, u32 length, u32 access,
			 struct rnicpi_soft_span *span)
{
	const struct rnicpi_sge *sge = *list;
	struct rnicpi_soft_fault fault;

	while (unlikely(offset >= sge->length))
		offset -= sge++->length;
	*list = sge + 1;
	length = min(length, sge->length - offset);

	fault = (struct rnicpi_soft_fault){ .key = sge->lkey };
	if (sge->lkey == RNICPI_SOFT_DMA_LKEY && pd->object.context->trusted)
		rnicpi_soft_kernel_span(span, (void *)(uintptr_t)sge->addr + offset, length);
	else if (unlikely(sge->addr + offset < offset))
		fault.text = rnicpi_soft_refusal_text(RNICPI_SOFT_OUT_OF_RANGE);
	else
		fault.text = rnicpi_soft_borrow(qp, pd, sge->lkey, sge->addr + offset, length,
						access, span);
	return fault;
}

/**
 * rnicpi_soft_gather() - borrow part of the message of a send request
 * @qp: the QP
 * @send: the request
 * @offset: within the message
 * @length: within the message
 * @buffer: filled in, to be returned before the engine's run ends
 *
 * Return: why a key is refused, if one is. Nothing is borrowed then.
 */
static inline struct rnicpi_soft_fault
rnicpi_soft_gather(struct rnicpi_soft_qp *qp, const struct rnicpi_soft_send *send, u32 offset,
		   u32 length, struct rnicpi_soft_buffer *buffer)
{
	const struct rnicpi_sge *sge = send->sge;
	struct rnicpi_soft_fault fault = {};

	buffer->count = 0;
	if (send->wqe.flags & RNICPI_SEND_INLINE) {
		rnicpi_soft_kernel_span(&buffer->spans[buffer->count++], (void *)sge + offset,
					length);
		return fault;
	}
	for (; length; offset = 0) {
		struct rnicpi_soft_span *span = &buffer->spans[buffer->count];

		fault = rnicpi_soft_borrow_piece(qp, qp->base.pd, &sge, offset, length, 0, span);
		if (unlikely(fault.text)) {
			rnicpi_soft_return_buffer(buffer);
			break;
		}
		buffer->count++;
		length -= span->length;
	}
	return fault;
}

/**
 * rnicpi_soft_scatter() - copy a payload into a list of pieces
 * @qp: the QP
 * @pd: the PD of the pieces' keys
 * @sge: a private list, which the caller knows to be long enough
 * @offset: where in the list the payload goes
 * @payload: the payload
 *
 * Return: why a key is refused, if one is. Earlier pieces are filled then.
 */
static inline struct rnicpi_soft_fault
rnicpi_soft_scatter(struct rnicpi_soft_qp *qp, struct rnicpi_pd *pd, const struct rnicpi_sge *sge,
		    u32 offset, const struct rnicpi_soft_payload *payload)
{
	struct rnicpi_soft_payload piece = *payload;
	struct rnicpi_soft_fault fault = {};

	for (u32 left = payload->length; left; offset = 0) {
		struct rnicpi_soft_span span;

		fault = rnicpi_soft_borrow_piece(qp, pd, &sge, offset, left,
						 RNICPI_ACCESS_LOCAL_WRITE, &span);
		if (unlikely(fault.text))
			break;
		piece.length = span.length;
		rnicpi_soft_copy(&span, &piece);
		rnicpi_soft_return_span(&span);
		piece.offset += piece.length;
		left -= piece.length;
	}
	return fault;
}

#endif /* _RNICPI_SOFT_MEMORY_H */
