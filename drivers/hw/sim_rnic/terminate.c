// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * How a stream ends: by a Terminate in either direction, or with TCP.
 */
#include "rnic.h"

static bool is_about_keys(enum terminate_cause cause)
{
	return (cause & TERM_TYPE_MASK) == TERM_PROTECTION ||
	       ((cause & TERM_TYPE_MASK) == TERM_TAGGED && cause != TERM_TAGGED_VERSION);
}

static enum rnicpi_event_type event_for(enum terminate_cause cause)
{
	if (is_about_keys(cause))
		return RNICPI_EVENT_QP_ACCESS_ERR;
	return cause == TERM_LOCAL || cause >= TERM_CRC ? RNICPI_EVENT_QP_FATAL :
							  RNICPI_EVENT_QP_REQ_ERR;
}

/* The culprit's headers, if it is given, are whole. */
void rnic_stage_terminate(struct rnic_conn *conn, enum terminate_cause cause,
			  const struct rnic_frame *culprit)
{
	struct rnic_header *header = (struct rnic_header *)(conn->out + conn->out_end);
	u8 *end = rnic_start_frame(conn, RDMAP_TERMINATE, true) + sizeof(header->terminate);
	u16 flags = 0;

	if (culprit) {
		u32 size = culprit->payload.offset;

		flags = TERMINATE_HAS_LENGTH | TERMINATE_HAS_DDP;
		if ((culprit->header.rdmap & RDMAP_OPCODE_MASK) == RDMAP_READ_REQUEST &&
		    culprit->header_size == offsetofend(struct rnic_header, read) &&
		    size == UNTAGGED_HEADER_SIZE) {
			flags |= TERMINATE_HAS_READ;
			size = culprit->header_size;
		}
		end = memcpy(end, &culprit->header, size) + size;
	}
	header->msn = cpu_to_be32(1);
	header->terminate = (struct rdmap_terminate){ cpu_to_be16(cause), cpu_to_be16(flags) };
	rnic_end_frame(conn, end);
	rnic_count(conn->device, RNIC_TERMINATES_SENT, 1);
}

/* Put the QP in ERR, with no word to the peer. @err is for the CM, and 0 for an orderly end. */
void rnic_stop(struct rnicpi_soft_engine *engine, struct rnic_qp *qp, int err, const char *format,
	       ...)
{
	struct rnic_conn *conn = qp->conn;
	va_list args;

	va_start(args, format);
	vsnprintf(conn->reason, sizeof(conn->reason), format, args);
	va_end(args);
	conn->error = err;
	rnicpi_soft_explain(&qp->soft, "%s", conn->reason);
	rnicpi_soft_fail(engine, &qp->soft, RNICPI_QPS_ERR);
}

void rnic_terminate(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
		    enum terminate_cause cause, const struct rnic_frame *culprit,
		    const char *format, ...)
{
	struct va_format text = { .fmt = format };
	va_list args;

	va_start(args, format);
	text.va = &args;
	rnic_stop(engine, qp, -ECONNABORTED, "sent a Terminate: %pV", &text);
	va_end(args);
	rnic_stage_terminate(qp->conn, cause, culprit);
	rnicpi_raise_qp_event(&qp->soft.base, event_for(cause));
}

/* DDP checks the key of a tagged segment, and RDMAP all others. Only RDMAP knows of rights. */
void rnic_refuse_key(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
		     const struct rnic_frame *culprit, struct rnicpi_soft_fault fault)
{
	static const u16 causes[][2] = {
		[RNICPI_SOFT_KEY_INVALID] = { TERM_INVALID_STAG, TERM_TAGGED_STAG },
		[RNICPI_SOFT_KEY_FOREIGN] = { TERM_FOREIGN_STAG, TERM_TAGGED_FOREIGN },
		[RNICPI_SOFT_KEY_RIGHTS] = { TERM_RIGHTS, TERM_RIGHTS },
		[RNICPI_SOFT_KEY_RANGE] = { TERM_BOUNDS, TERM_TAGGED_BOUNDS },
	};
	bool tagged = culprit && culprit->header.ddp & DDP_TAGGED;

	rnic_terminate(engine, qp, causes[rnicpi_soft_classify(fault)][tagged], culprit,
		       "rkey %#x %s", fault.key, fault.text);
}

static const char *explain_cause(enum terminate_cause cause)
{
	switch (cause) {
	case TERM_INVALID_STAG:
	case TERM_TAGGED_STAG:
		return "an rkey is not valid";
	case TERM_BOUNDS:
	case TERM_TAGGED_BOUNDS:
		return "an rkey does not cover the range";
	case TERM_RIGHTS:
		return "an rkey or the QP lacks the right";
	case TERM_FOREIGN_STAG:
	case TERM_TAGGED_FOREIGN:
		return "an rkey is not for this connection";
	case TERM_CANNOT_INVALIDATE:
		return "an rkey cannot be invalidated";
	case TERM_OPCODE:
		return "it lacks the operation";
	case TERM_NO_BUFFER:
		return "no receive posted, or too many READs";
	case TERM_TOO_LONG:
		return "the message is longer than its receive";
	case TERM_CRC:
		return "a frame's CRC was wrong";
	case TERM_LOCAL:
		return "it has failed for a cause of its own";
	default:
		return "a fault in the protocol";
	}
}

/* A SEND or a WRITE has completed by now, so only a READ or an atomic can take the blame. */
static bool blames_rd_atomic(struct rnic_qp *qp, const struct rnic_frame *frame)
{
	const struct rnic_header *header = &frame->header;
	u8 opcode;

	if (!qp->tx.rd_atomic_pending)
		return false;
	if (!(be16_to_cpu(header->terminate.flags) & TERMINATE_HAS_DDP) ||
	    frame->header_size < offsetofend(struct rnic_header, culprit))
		return true;
	opcode = header->culprit[offsetof(struct rnic_header, rdmap)] & RDMAP_OPCODE_MASK;
	return rdmap_queue(opcode) == DDP_QUEUE_REQUEST;
}

void rnic_receive_terminate(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			    const struct rnic_frame *frame)
{
	bool whole = frame->payload.length >= sizeof(struct rdmap_terminate);
	enum terminate_cause cause = whole ? be16_to_cpu(frame->header.terminate.cause) : TERM_DDP;
	bool blames = whole && blames_rd_atomic(qp, frame);

	rnic_count(qp->conn->device, RNIC_TERMINATES_RECEIVED, 1);
	if (blames)
		rnic_complete_written(qp, qp->tx.sending);
	rnic_stop(engine, qp, -ECONNRESET, "the peer sent Terminate %04x: %s", cause,
		  explain_cause(cause));
	if (!blames)
		rnicpi_raise_qp_event(&qp->soft.base, event_for(cause));
	else if (is_about_keys(cause))
		rnicpi_soft_complete_send(&qp->soft, RNICPI_WC_REM_ACCESS_ERR);
	else if (cause == TERM_LOCAL)
		rnicpi_soft_complete_send(&qp->soft, RNICPI_WC_REM_OP_ERR);
	else
		rnicpi_soft_complete_send(&qp->soft, RNICPI_WC_REM_INV_REQ_ERR);
}
