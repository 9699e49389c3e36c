// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * RMPP's formats, and its sender.
 */
#include "port.h"

/* Returns the size of the headers that every segment repeats, or 0 for a class without RMPP. */
u32 rnicpi_rmpp_header_size(u8 mgmt_class)
{
	switch (mgmt_class) {
	case IB_MGMT_CLASS_SUBN_ADM:
		return IB_MGMT_SA_HDR;
	case IB_MGMT_CLASS_DEVICE_MGMT:
	case IB_MGMT_CLASS_DEVICE_ADM:
	case IB_MGMT_CLASS_BIS:
		return IB_MGMT_DEVICE_HDR;
	default:
		return mad_class_has_oui(mgmt_class) ? IB_MGMT_VENDOR_HDR : 0;
	}
}

bool rnicpi_rmpp_is_active(const struct ib_mad *mad)
{
	return rnicpi_rmpp_header_size(mad->mad_hdr.mgmt_class) &&
	       mad_rmpp(mad)->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE;
}

/* Starts a packet of any type, with the headers of @model, which may end after them. */
void rnicpi_rmpp_control(struct ib_mad *control, const struct ib_mad *model, u8 type, u8 status)
{
	u32 header_size = rnicpi_rmpp_header_size(model->mad_hdr.mgmt_class) ?: IB_MGMT_RMPP_HDR;

	memset(control, 0, sizeof(*control));
	memcpy(control, model, header_size);
	*mad_rmpp(control) = (struct ib_rmpp_hdr){
		.rmpp_version = IB_MGMT_RMPP_VERSION,
		.rmpp_type = type,
		.rmpp_rtime_flags = IB_MGMT_RMPP_NO_RESPTIME << 3 | IB_MGMT_RMPP_FLAG_ACTIVE,
		.rmpp_status = status,
	};
}

/**
 * rnicpi_rmpp_start() - set a sender up, with a window of one segment
 * @sender: need not be initialised
 * @message: MAD header, room for the RMPP header, class header, and then any
 *	amount of data. It must stay until the transfer ends.
 * @size: in bytes, with the headers
 */
void rnicpi_rmpp_start(struct rnicpi_rmpp_sender *sender, const void *message, size_t size)
{
	const struct ib_mad_hdr *header = message;
	u32 header_size = rnicpi_rmpp_header_size(header->mgmt_class) ?: IB_MGMT_RMPP_HDR;

	*sender = (struct rnicpi_rmpp_sender){ .message = message, .window = 1 };
	if (WARN_ON_ONCE(size < header_size))
		return;
	sender->header_size = header_size;
	sender->data_size = size - header_size;
	sender->segments = DIV_ROUND_UP(sender->data_size, IB_MGMT_MAD_SIZE - header_size) ?: 1;
}
EXPORT_SYMBOL_GPL(rnicpi_rmpp_start);

/**
 * rnicpi_rmpp_next() - make the next segment that the window allows
 * @sender: the sender
 * @segment: filled in
 *
 * Return: false if there is none.
 */
bool rnicpi_rmpp_next(struct rnicpi_rmpp_sender *sender, struct ib_mad *segment)
{
	size_t room = IB_MGMT_MAD_SIZE - sender->header_size, offset = sender->sent * room;
	/* A payload length counts the class header, once for each segment. */
	u32 class_header = sender->header_size - IB_MGMT_RMPP_HDR;
	struct ib_rmpp_hdr *rmpp = mad_rmpp(segment);
	size_t length;

	if (sender->sent >= min(sender->window, sender->segments))
		return false;
	length = min(room, sender->data_size - offset);
	rnicpi_rmpp_control(segment, sender->message, IB_MGMT_RMPP_TYPE_DATA, 0);
	memcpy((void *)segment + sender->header_size,
	       sender->message + sender->header_size + offset, length);

	rmpp->seg_num = cpu_to_be32(++sender->sent);
	if (sender->sent == 1) {
		rmpp->rmpp_rtime_flags |= IB_MGMT_RMPP_FLAG_FIRST;
		rmpp->paylen_newwin = cpu_to_be32(sender->segments * class_header +
						  sender->data_size);
	}
	if (sender->sent == sender->segments) {
		rmpp->rmpp_rtime_flags |= IB_MGMT_RMPP_FLAG_LAST;
		rmpp->paylen_newwin = cpu_to_be32(class_header + length);
	}
	return true;
}
EXPORT_SYMBOL_GPL(rnicpi_rmpp_next);

/* Returns the status to abort with, or 0. */
static u8 fault_in_ack(const struct rnicpi_rmpp_sender *sender, const struct ib_rmpp_hdr *rmpp)
{
	u32 number = be32_to_cpu(rmpp->seg_num);

	if (rmpp->rmpp_version != IB_MGMT_RMPP_VERSION)
		return IB_MGMT_RMPP_STATUS_UNV;
	if (rmpp->rmpp_type != IB_MGMT_RMPP_TYPE_ACK)
		return IB_MGMT_RMPP_STATUS_BADT;
	if (rmpp->rmpp_status)
		return IB_MGMT_RMPP_STATUS_BAD_STATUS;
	if (be32_to_cpu(rmpp->paylen_newwin) < number)
		return IB_MGMT_RMPP_STATUS_W2S;
	/* Not against what was sent: that goes back on a rewind. */
	return number > sender->window ? IB_MGMT_RMPP_STATUS_S2B : 0;
}

/**
 * rnicpi_rmpp_feed() - take a word from the receiver
 * @sender: the sender
 * @control: an ACK, STOP or ABORT of this transaction; the rest of it may be hostile
 * @abort: filled in with RNICPI_RMPP_BROKEN
 *
 * Return: what it did to the transfer.
 */
enum rnicpi_rmpp_progress rnicpi_rmpp_feed(struct rnicpi_rmpp_sender *sender,
					   const struct ib_mad *control, struct ib_mad *abort)
{
	const struct ib_rmpp_hdr *rmpp = mad_rmpp(control);
	/* With the window held to the message, a peer cannot advance for ever. */
	u32 window = min(be32_to_cpu(rmpp->paylen_newwin), sender->segments);
	u32 number = be32_to_cpu(rmpp->seg_num);
	u8 fault;

	if (!(rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE))
		return RNICPI_RMPP_UNCHANGED;
	/* However odd these are, they get no answer: two ends could abort each other for ever. */
	if (rmpp->rmpp_type == IB_MGMT_RMPP_TYPE_STOP || rmpp->rmpp_type == IB_MGMT_RMPP_TYPE_ABORT)
		return RNICPI_RMPP_STOPPED;
	fault = fault_in_ack(sender, rmpp);
	if (fault) {
		rnicpi_rmpp_control(abort, sender->message, IB_MGMT_RMPP_TYPE_ABORT, fault);
		return RNICPI_RMPP_BROKEN;
	}

	if (number < sender->acked || window < sender->window)
		return RNICPI_RMPP_UNCHANGED;
	if (number == sender->acked && window == sender->window && number < sender->segments)
		return RNICPI_RMPP_UNCHANGED;
	sender->acked = number;
	sender->window = window;
	sender->sent = max(sender->sent, number);
	return number == sender->segments ? RNICPI_RMPP_DONE : RNICPI_RMPP_ADVANCED;
}
EXPORT_SYMBOL_GPL(rnicpi_rmpp_feed);

/**
 * rnicpi_rmpp_rewind() - go back to the first segment that is not acknowledged
 * @sender: the sender
 */
void rnicpi_rmpp_rewind(struct rnicpi_rmpp_sender *sender)
{
	sender->sent = sender->acked;
}
EXPORT_SYMBOL_GPL(rnicpi_rmpp_rewind);
