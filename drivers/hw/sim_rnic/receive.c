// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * DDP and RDMAP's receiving side: checking a frame's headers, and carrying it out.
 * Whatever is wrong ends the connection with a Terminate.
 */
#include "rnic.h"

#define refuse(cause, ...) rnic_terminate(engine, qp, cause, frame, __VA_ARGS__)

static u8 opcode_of(const struct rnic_frame *frame)
{
	return frame->header.rdmap & RDMAP_OPCODE_MASK;
}

static bool is_last(const struct rnic_frame *frame)
{
	return frame->header.ddp & DDP_LAST;
}

static bool qp_allows(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
		      const struct rnic_frame *frame, u32 access)
{
	const char *denial = rnicpi_soft_check_access(&qp->soft, access);

	if (unlikely(denial))
		refuse(TERM_RIGHTS, "%s", denial);
	return !denial;
}

/* An empty WRITE has neither its key nor its address checked. */
static void receive_write(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			  const struct rnic_frame *frame)
{
	struct rnic_receiver *rx = &qp->rx;
	struct rnicpi_soft_fault fault;

	rx->written = (rx->mid_write ? rx->written : 0) + frame->payload.length;
	rx->mid_write = !is_last(frame);
	if (!frame->payload.length || !qp_allows(engine, qp, frame, RNICPI_ACCESS_REMOTE_WRITE))
		return;
	fault = rnicpi_soft_place_write(&qp->soft, be32_to_cpu(frame->header.stag),
					be64_to_cpu(frame->header.tagged_offset),
					frame->payload.length, &frame->payload,
					is_last(frame) ? rx->written : 0);
	if (unlikely(fault.text))
		rnic_refuse_key(engine, qp, frame, fault);
}

/* In SQE the READs and atomics have been flushed. */
static bool awaits_responses(const struct rnic_qp *qp)
{
	return qp->soft.base.state == RNICPI_QPS_RTS;
}

/* Returns the request that the next response is for, or NULL. The peer has all before it. */
static struct rnicpi_soft_send *oldest_rd_atomic(struct rnic_qp *qp)
{
	if (!qp->tx.rd_atomic_pending)
		return NULL;
	rnic_complete_written(qp, qp->tx.sending);
	return rnicpi_soft_send_at(&qp->soft, qp->soft.sq.done);
}

static void refuse_response(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			    const struct rnic_frame *frame, enum terminate_cause cause)
{
	refuse(cause, "a response does not fit its request");
	if (qp->tx.rd_atomic_pending)
		rnicpi_soft_complete_send(&qp->soft, RNICPI_WC_BAD_RESP_ERR);
}

static void place_response(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			   struct rnicpi_soft_send *send, const struct rnicpi_soft_payload *payload,
			   bool last)
{
	struct rnicpi_soft_fault fault;

	fault = rnicpi_soft_scatter(&qp->soft, qp->soft.base.pd, send->sge, qp->rx.read_bytes,
				    payload);
	if (unlikely(fault.text)) {
		rnicpi_soft_explain(&qp->soft, "lkey %#x %s", fault.key, fault.text);
		rnicpi_soft_fail(engine, &qp->soft, RNICPI_QPS_ERR);
		rnicpi_soft_complete_send(&qp->soft, RNICPI_WC_LOC_PROT_ERR);
		return;
	}
	qp->rx.read_bytes += payload->length;
	if (!last)
		return;
	qp->rx.read_bytes = 0;
	qp->tx.rd_atomic_pending--;
	/* Another QP's copy into the sink takes no lock while it lasts, and so ends soon. */
	while (unlikely(send->wqe.flags & RNICPI_SOFT_SEND_INVALIDATE_SINK) &&
	       !rnicpi_soft_run_local(&qp->soft, send))
		cpu_relax();
	if (unlikely(send->status))
		rnicpi_soft_fail(engine, &qp->soft, RNICPI_QPS_ERR);
	rnicpi_soft_complete_send(&qp->soft, send->status);
	if (likely(!send->status))
		rnic_complete_written(qp, qp->tx.written);
}

/*
 * On an adapter, a response is placed by the sink's key as a WRITE is. So that
 * needs remote write, and cannot be the key for all of the kernel's memory.
 */
static bool sink_is_open(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			 const struct rnic_frame *frame, const struct rnicpi_sge *sink)
{
	struct rnicpi_soft_fault fault;
	struct rnicpi_soft_span span;

	fault = rnicpi_soft_borrow_remote(&qp->soft, sink->lkey, sink->addr, sink->length,
					  RNICPI_ACCESS_REMOTE_WRITE, &span);
	if (likely(!fault.text)) {
		rnicpi_soft_return_span(&span);
		return true;
	}
	if (sink->lkey == RNICPI_SOFT_DMA_LKEY)
		fault.text = "is the local DMA key";
	else if (rnicpi_soft_classify(fault) != RNICPI_SOFT_KEY_RIGHTS)
		return true; /* placing it finds the same fault */
	refuse(TERM_RIGHTS, "a READ's sink needs remote write on iWARP, and lkey %#x %s",
	       fault.key, fault.text);
	rnicpi_soft_complete_send(&qp->soft, RNICPI_WC_LOC_ACCESS_ERR);
	return false;
}

/* Placement is bounded by the local request, whatever the peer says. */
static void receive_read_response(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
				  const struct rnic_frame *frame)
{
	struct rnicpi_soft_send *send = oldest_rd_atomic(qp);
	u32 length = frame->payload.length, done = qp->rx.read_bytes;

	if (unlikely(qp->tx.probing) && !length && is_last(frame))
		qp->tx.probing = false;
	else if (!send || send->wqe.opcode != RNICPI_WR_READ ||
		 be32_to_cpu(frame->header.stag) != send->start)
		refuse_response(engine, qp, frame, TERM_TAGGED_STAG);
	else if (be64_to_cpu(frame->header.tagged_offset) != done || length > send->length - done ||
		 (is_last(frame) && length != send->length - done))
		refuse_response(engine, qp, frame, TERM_TAGGED_BOUNDS);
	else if (done || !length || sink_is_open(engine, qp, frame, send->sge))
		place_response(engine, qp, send, &frame->payload, is_last(frame));
}

static void receive_atomic_response(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
				    const struct rnic_frame *frame)
{
	u64 original = be64_to_cpu(frame->header.atomic_response.original);
	struct rnicpi_soft_send *send = oldest_rd_atomic(qp);
	struct rnicpi_soft_span span;

	rnicpi_soft_kernel_span(&span, &original, sizeof(original));
	if (!send || send->wqe.opcode == RNICPI_WR_READ ||
	    be32_to_cpu(frame->header.atomic_response.id) != send->start)
		refuse_response(engine, qp, frame, TERM_STREAM);
	else
		place_response(engine, qp, send,
			       &(struct rnicpi_soft_payload){ &span, 0, span.length }, true);
}

/* The empty READ that may start a stream is served even if no other is. */
static struct rnic_resource *add_resource(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
					  const struct rnic_frame *frame)
{
	u32 allowed = max_t(u32, qp->soft.base.attr.max_dest_rd_atomic, qp->tx.silent);
	struct rnic_sender *tx = &qp->tx;

	if (likely(tx->resource_count < allowed))
		return &tx->resources[(tx->first_resource + tx->resource_count++) %
				      RNIC_MAX_RD_ATOMIC];
	refuse(TERM_NO_BUFFER, RNICPI_SOFT_NO_RESOURCE, allowed);
	return NULL;
}

/* The memory is read later, as the response is sent. */
static void receive_read(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			 const struct rnic_frame *frame)
{
	const struct rdmap_read *read = &frame->header.read;
	const struct rnic_resource wanted = {
		.stag = be32_to_cpu(read->sink_stag),
		.offset = be64_to_cpu(read->sink_offset),
		.source_stag = be32_to_cpu(read->source_stag),
		.source_offset = be64_to_cpu(read->source_offset),
		.left = be32_to_cpu(read->size),
	};
	struct rnicpi_soft_fault fault;
	struct rnic_resource *resource;

	if (wanted.left && !qp_allows(engine, qp, frame, RNICPI_ACCESS_REMOTE_READ))
		return;
	fault = rnicpi_soft_check_read(&qp->soft, wanted.source_stag, wanted.source_offset,
				       wanted.left);
	if (unlikely(fault.text)) {
		rnic_refuse_key(engine, qp, frame, fault);
		return;
	}
	resource = add_resource(engine, qp, frame);
	if (resource)
		*resource = wanted;
}

/* In an addition, each bit of the mask ends a field, and so passes no carry on. */
static u64 atomic_result(const struct rdmap_atomic_request *request, u64 value)
{
	u64 operand = be64_to_cpu(request->operand), mask = be64_to_cpu(request->operand_mask);

	if ((be32_to_cpu(request->operation) & RDMAP_ATOMIC_MASK) == RDMAP_FETCH_ADD)
		return ((value & ~mask) + (operand & ~mask)) ^ ((value ^ operand) & mask);
	if ((value ^ be64_to_cpu(request->compare)) & be64_to_cpu(request->compare_mask))
		return value;
	return (value & ~mask) | (operand & mask);
}

static u64 apply_atomic(const struct rdmap_atomic_request *request, atomic64_t *target)
{
	s64 value = atomic64_read(target);

	while (!atomic64_try_cmpxchg(target, &value, atomic_result(request, value)))
		cpu_relax();
	return value;
}

static void receive_atomic(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			   const struct rnic_frame *frame)
{
	const struct rdmap_atomic_request *request = &frame->header.atomic;
	u32 operation = be32_to_cpu(request->operation) & RDMAP_ATOMIC_MASK;
	u64 offset = be64_to_cpu(request->offset);
	struct rnic_resource *resource = NULL;
	struct rnicpi_soft_fault fault;
	struct rnicpi_soft_span span;
	atomic64_t *target;

	if (operation != RDMAP_FETCH_ADD && operation != RDMAP_COMPARE_SWAP) {
		refuse(TERM_OPCODE, "there is no atomic operation %u", operation);
		return;
	}
	if (!qp_allows(engine, qp, frame, RNICPI_ACCESS_REMOTE_ATOMIC))
		return;
	fault = rnicpi_soft_borrow_remote(&qp->soft, be32_to_cpu(request->stag), offset,
					  sizeof(u64), RNICPI_ACCESS_REMOTE_ATOMIC, &span);
	if (fault.text) {
		rnic_refuse_key(engine, qp, frame, fault);
		return;
	}
	target = rnicpi_soft_atomic_target(&span, offset);
	if (target)
		resource = add_resource(engine, qp, frame);
	else
		refuse(TERM_STREAM, "the atomic's address is not 8-byte aligned");
	if (resource)
		*resource = (struct rnic_resource){
			.is_atomic = true,
			.stag = be32_to_cpu(request->id),
			.offset = apply_atomic(request, target),
		};
	rnicpi_soft_return_span(&span);
}

static void receive_send(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			 const struct rnic_frame *frame)
{
	u64 length = (u64)qp->rx.received + frame->payload.length;
	struct rnicpi_wc wc = { .opcode = RNICPI_WC_RECV, .byte_len = length, .port = 1 };
	bool solicited = opcode_of(frame) >= RDMAP_SEND_SE;
	struct rnicpi_soft_fault fault;

	if (unlikely(!rnicpi_soft_recv_fits(&qp->soft, length))) {
		refuse(TERM_TOO_LONG, RNICPI_SOFT_TOO_LONG, qp->soft.recv->length);
		rnicpi_soft_fail_recv(&qp->soft, RNICPI_WC_LOC_LEN_ERR);
		return;
	}
	fault = rnicpi_soft_place_send(&qp->soft, qp->rx.received, &frame->payload);
	if (unlikely(fault.text)) {
		refuse(TERM_LOCAL, "a receive's lkey %#x %s", fault.key, fault.text);
		rnicpi_soft_fail_recv(&qp->soft, RNICPI_WC_LOC_PROT_ERR);
		return;
	}
	qp->rx.received = is_last(frame) ? 0 : length;
	if (!is_last(frame))
		return;
	if (opcode_of(frame) == RDMAP_SEND || opcode_of(frame) == RDMAP_SEND_SE) {
		rnicpi_soft_complete_recv(&qp->soft, &wc, solicited);
		return;
	}
	wc.flags = RNICPI_WC_WITH_INV;
	wc.invalidated_rkey = be32_to_cpu(frame->header.stag);
	fault = rnicpi_soft_complete_recv_inv(engine, &qp->soft, &wc, solicited);
	if (fault.text) {
		refuse(TERM_CANNOT_INVALIDATE, RNICPI_SOFT_CANNOT_INVALIDATE, fault.key,
		       fault.text);
		rnicpi_soft_fail_recv(&qp->soft, RNICPI_WC_REM_INV_REQ_ERR);
	}
}

static void receive_immediate(struct rnic_qp *qp, const struct rnic_frame *frame)
{
	struct rnicpi_wc wc = {
		.opcode = RNICPI_WC_RECV_WRITE_IMM,
		.byte_len = qp->rx.written,
		.imm_data = frame->header.immediate,
		.flags = RNICPI_WC_WITH_IMM,
		.port = 1,
	};

	qp->rx.written = 0;
	rnicpi_soft_complete_recv(&qp->soft, &wc, opcode_of(frame) == RDMAP_IMMEDIATE_SE);
}

/* Returns the size of a message that has just one, or 0. */
static u32 fixed_size(u8 opcode)
{
	switch (opcode) {
	case RDMAP_READ_REQUEST:
		return sizeof(struct rdmap_read);
	case RDMAP_IMMEDIATE:
	case RDMAP_IMMEDIATE_SE:
		return sizeof(u64);
	case RDMAP_ATOMIC_REQUEST:
		return sizeof(struct rdmap_atomic_request);
	case RDMAP_ATOMIC_RESPONSE:
		return sizeof(struct rdmap_atomic_response);
	default:
		return 0;
	}
}

/* TCP keeps the order, so a segment is always the next of its queue. */
static bool check_untagged(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			   const struct rnic_frame *frame, enum ddp_queue queue)
{
	u32 offset = queue == DDP_QUEUE_SEND ? qp->rx.received : 0;
	const struct rnic_header *header = &frame->header;
	u32 size = fixed_size(opcode_of(frame));

	if (be32_to_cpu(header->queue) != queue)
		refuse(TERM_QUEUE, "a message is for the wrong queue");
	else if (be32_to_cpu(header->msn) != qp->rx.msn[queue] + 1)
		refuse(TERM_MSN, "a message is out of sequence");
	else if (be32_to_cpu(header->offset) != offset || (size && offset))
		refuse(TERM_OFFSET, "a segment is out of place in its message");
	else if (size && (frame->payload.length != size || !is_last(frame)))
		refuse(frame->payload.length > size ? TERM_TOO_LONG : TERM_STREAM,
		       "a message has the wrong size for its opcode");
	return rnic_qp_works(qp);
}

/* This also takes the headers off the payload. */
static bool check_headers(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			  struct rnic_frame *frame)
{
	bool tagged = frame->header.ddp & DDP_TAGGED;
	u32 size = tagged ? TAGGED_HEADER_SIZE : UNTAGGED_HEADER_SIZE;
	enum ddp_queue queue = rdmap_queue(opcode_of(frame));

	if (frame->payload.length < size) {
		rnic_terminate(engine, qp, TERM_DDP, NULL, "a frame is too short for its headers");
		return false;
	}
	frame->payload.offset = size;
	frame->payload.length -= size;

	if ((frame->header.ddp & DDP_VERSION_MASK) != DDP_VERSION)
		refuse(tagged ? TERM_TAGGED_VERSION : TERM_UNTAGGED_VERSION,
		       "a frame is of another version of DDP");
	else if ((frame->header.rdmap & RDMAP_VERSION_MASK) != RDMAP_VERSION)
		refuse(TERM_RDMAP_VERSION, "a frame is of another version of RDMAP");
	else if (opcode_of(frame) >= RDMAP_OPCODES || tagged != (queue == DDP_NO_QUEUE))
		refuse(TERM_OPCODE, "a frame's opcode, %u, is not expected", opcode_of(frame));
	else
		return tagged || queue == DDP_QUEUE_TERMINATE ||
		       check_untagged(engine, qp, frame, queue);
	return false;
}

/* Returns false if the frame needs a receive that may yet be posted. */
bool rnic_receive(struct rnicpi_soft_engine *engine, struct rnic_qp *qp, struct rnic_frame *frame)
{
	enum ddp_queue queue = rdmap_queue(opcode_of(frame));
	int err;

	rnicpi_soft_land(&qp->soft);
	if (unlikely(!check_headers(engine, qp, frame)))
		return true;
	err = queue == DDP_QUEUE_SEND ? rnicpi_soft_take_recv(engine, &qp->soft, 0) : 0;
	if (unlikely(err)) {
		if (err == -EAGAIN && qp->conn->params.rnr_retry)
			return false;
		if (err == -EAGAIN)
			refuse(TERM_NO_BUFFER, "no receive posted");
		return true;
	}
	if (queue != DDP_NO_QUEUE && is_last(frame))
		qp->rx.msn[queue]++;

	switch (opcode_of(frame)) {
	case RDMAP_WRITE:
		receive_write(engine, qp, frame);
		break;
	case RDMAP_READ_REQUEST:
		receive_read(engine, qp, frame);
		break;
	case RDMAP_READ_RESPONSE:
		if (likely(awaits_responses(qp)))
			receive_read_response(engine, qp, frame);
		break;
	case RDMAP_TERMINATE:
		rnic_receive_terminate(engine, qp, frame);
		break;
	case RDMAP_IMMEDIATE:
	case RDMAP_IMMEDIATE_SE:
		receive_immediate(qp, frame);
		break;
	case RDMAP_ATOMIC_REQUEST:
		receive_atomic(engine, qp, frame);
		break;
	case RDMAP_ATOMIC_RESPONSE:
		if (likely(awaits_responses(qp)))
			receive_atomic_response(engine, qp, frame);
		break;
	default:
		receive_send(engine, qp, frame);
	}
	if (!fixed_size(opcode_of(frame)))
		rnic_count(qp->conn->device, RNIC_RX_BYTES, frame->payload.length);
	qp->tx.silent = false;
	return true;
}
