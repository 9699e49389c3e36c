/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tracepoints, for the core and for providers. Documentation/guides/tracing.md shows their use.
 * They record names as text, so that perf and trace-cmd can print them and filter by them.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rnicpi

#if !defined(_RNICPI_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RNICPI_TRACE_H

#include <linux/tracepoint.h>
#include <rnicpi/provider.h>

#define RNICPI_TRACE_NAME_SIZE 20
#define RNICPI_TRACE_TEXT(field, text) strscpy_pad(__entry->field, text, sizeof(__entry->field))

/* A provider has taken a request from a send queue. A post itself may not enter the kernel. */
TRACE_EVENT(rnicpi_post_send,
	    TP_PROTO(const struct rnicpi_qp *qp, u64 wr_id, u8 opcode, u32 length),
	    TP_ARGS(qp, wr_id, opcode, length),
	    TP_STRUCT__entry(__array(char, device, RNICPI_NAME_SIZE)
			     __field(u32, qpn)
			     __field(u64, wr_id)
			     __array(char, opcode, RNICPI_TRACE_NAME_SIZE)
			     __field(u32, length)),
	    TP_fast_assign(RNICPI_TRACE_TEXT(device, qp->object.context->device->attr.name);
			   __entry->qpn = qp->qpn;
			   __entry->wr_id = wr_id;
			   RNICPI_TRACE_TEXT(opcode, wr_opcode_name(opcode));
			   __entry->length = length;),
	    TP_printk("%s qpn=%u wr_id=%#llx opcode=%s length=%u",
		      __entry->device, __entry->qpn, __entry->wr_id, __entry->opcode,
		      __entry->length)
);

/* Likewise for a receive, which is taken when a message needs it. */
TRACE_EVENT(rnicpi_post_recv,
	    TP_PROTO(const struct rnicpi_qp *qp, u64 wr_id, u64 length),
	    TP_ARGS(qp, wr_id, length),
	    TP_STRUCT__entry(__array(char, device, RNICPI_NAME_SIZE)
			     __field(u32, qpn)
			     __field(u64, wr_id)
			     __field(u64, length)),
	    TP_fast_assign(RNICPI_TRACE_TEXT(device, qp->object.context->device->attr.name);
			   __entry->qpn = qp->qpn;
			   __entry->wr_id = wr_id;
			   __entry->length = length;),
	    TP_printk("%s qpn=%u wr_id=%#llx length=%llu",
		      __entry->device, __entry->qpn, __entry->wr_id, __entry->length)
);

/* A QP sends packets. The opcode and the sequence number are the BTH's, or RDMAP's and DDP's. */
TRACE_EVENT(rnicpi_transmit,
	    TP_PROTO(const struct rnicpi_qp *qp, u8 opcode, u32 seq, u32 packets, u32 bytes),
	    TP_ARGS(qp, opcode, seq, packets, bytes),
	    TP_STRUCT__entry(__array(char, device, RNICPI_NAME_SIZE)
			     __field(u32, qpn)
			     __field(u8, opcode)
			     __field(u32, seq)
			     __field(u32, packets)
			     __field(u32, bytes)),
	    TP_fast_assign(RNICPI_TRACE_TEXT(device, qp->object.context->device->attr.name);
			   __entry->qpn = qp->qpn;
			   __entry->opcode = opcode;
			   __entry->seq = seq;
			   __entry->packets = packets;
			   __entry->bytes = bytes;),
	    TP_printk("%s qpn=%u opcode=%#x seq=%u packets=%u bytes=%u",
		      __entry->device, __entry->qpn, __entry->opcode, __entry->seq,
		      __entry->packets, __entry->bytes)
);

/* A packet is dropped or refused. The reason says where. */
TRACE_EVENT(rnicpi_drop,
	    TP_PROTO(const char *reason),
	    TP_ARGS(reason),
	    TP_STRUCT__entry(__array(char, reason, RNICPI_REASON_SIZE)),
	    TP_fast_assign(RNICPI_TRACE_TEXT(reason, reason);),
	    TP_printk("%s",
		      __entry->reason)
);

/* A completion is made. */
TRACE_EVENT(rnicpi_complete,
	    TP_PROTO(const struct rnicpi_qp *qp, const struct rnicpi_wc *wc),
	    TP_ARGS(qp, wc),
	    TP_STRUCT__entry(__array(char, device, RNICPI_NAME_SIZE)
			     __field(u32, qpn)
			     __field(u64, wr_id)
			     __array(char, opcode, RNICPI_TRACE_NAME_SIZE)
			     __array(char, status, RNICPI_TRACE_NAME_SIZE)
			     __field(u32, length)),
	    TP_fast_assign(RNICPI_TRACE_TEXT(device, qp->object.context->device->attr.name);
			   __entry->qpn = qp->qpn;
			   __entry->wr_id = wc->wr_id;
			   RNICPI_TRACE_TEXT(opcode, wc_opcode_name(wc->opcode));
			   RNICPI_TRACE_TEXT(status, status_name(wc->status));
			   __entry->length = wc->byte_len;),
	    TP_printk("%s qpn=%u wr_id=%#llx opcode=%s status=%s length=%u",
		      __entry->device, __entry->qpn, __entry->wr_id, __entry->opcode,
		      __entry->status, __entry->length)
);

/* A QP is about to change its state. */
TRACE_EVENT(rnicpi_qp_state,
	    TP_PROTO(const struct rnicpi_qp *qp, u32 to),
	    TP_ARGS(qp, to),
	    TP_STRUCT__entry(__array(char, device, RNICPI_NAME_SIZE)
			     __field(u32, qpn)
			     __array(char, from, RNICPI_TRACE_NAME_SIZE)
			     __array(char, to, RNICPI_TRACE_NAME_SIZE)),
	    TP_fast_assign(RNICPI_TRACE_TEXT(device, qp->object.context->device->attr.name);
			   __entry->qpn = qp->qpn;
			   RNICPI_TRACE_TEXT(from, rnicpi_qp_state_name(qp->state));
			   RNICPI_TRACE_TEXT(to, rnicpi_qp_state_name(to));),
	    TP_printk("%s qpn=%u from=%s to=%s",
		      __entry->device, __entry->qpn, __entry->from, __entry->to)
);

/* An ID of the connection manager is about to change its state. */
TRACE_EVENT(rnicpi_cm_state,
	    TP_PROTO(u32 id, u32 from, u32 to),
	    TP_ARGS(id, from, to),
	    TP_STRUCT__entry(__field(u32, id)
			     __array(char, from, RNICPI_TRACE_NAME_SIZE)
			     __array(char, to, RNICPI_TRACE_NAME_SIZE)),
	    TP_fast_assign(__entry->id = id;
			   RNICPI_TRACE_TEXT(from, cm_state_name(from));
			   RNICPI_TRACE_TEXT(to, cm_state_name(to));),
	    TP_printk("id=%u from=%s to=%s",
		      __entry->id, __entry->from, __entry->to)
);

/* A port has changed its state or its addresses. */
TRACE_EVENT(rnicpi_port_event,
	    TP_PROTO(const struct rnicpi_device *device, u32 port, u32 type),
	    TP_ARGS(device, port, type),
	    TP_STRUCT__entry(__array(char, device, RNICPI_NAME_SIZE)
			     __field(u32, port)
			     __array(char, event, RNICPI_TRACE_NAME_SIZE)),
	    TP_fast_assign(RNICPI_TRACE_TEXT(device, device->attr.name);
			   __entry->port = port;
			   RNICPI_TRACE_TEXT(event, port_event_name(type));),
	    TP_printk("%s port=%u event=%s",
		      __entry->device, __entry->port, __entry->event)
);

#endif /* _RNICPI_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH rnicpi
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
