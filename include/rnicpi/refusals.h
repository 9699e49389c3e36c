/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The errno and the words for each enum rnicpi_refusal, for librnicpi and rnicpi_soft alike. */
#ifndef RNICPI_REFUSALS_H
#define RNICPI_REFUSALS_H

/* Fixed words, because a program may well spin on a full queue. */
static const struct {
	int error;
	const char *reason;
} data_path_refusals[] = {
	[RNICPI_ACCEPTED] = { 0, "" },
	[RNICPI_REFUSED_SEND_STATE] = { EINVAL, "the QP cannot send in RESET, INIT or RTR" },
	[RNICPI_REFUSED_SEND_FULL] = { ENOMEM,
		"the send queue is full: slots are freed by polling a signalled request" },
	[RNICPI_REFUSED_OPCODE] = { EINVAL, "this QP does not support the opcode" },
	[RNICPI_REFUSED_FLAGS] = { EINVAL, "the request has an unknown flag" },
	[RNICPI_REFUSED_SGE_COUNT] = { EINVAL, "the request has more SGEs than the queue allows" },
	[RNICPI_REFUSED_READ_SGE_COUNT] = { EINVAL, "the READ has more SGEs than max_sge_rd" },
	[RNICPI_REFUSED_INLINE_OPCODE] = { EINVAL, "only a SEND or WRITE can have inline data" },
	[RNICPI_REFUSED_INLINE_LENGTH] = { EINVAL, "the inline data is longer than max_inline" },
	[RNICPI_REFUSED_AH] = { EINVAL, "a datagram needs an address handle of its QP's PD" },
	[RNICPI_REFUSED_NO_MW] = { EINVAL, "the bind names no window" },
	[RNICPI_REFUSED_NO_MR] = { EINVAL, "the request names no region" },
	[RNICPI_REFUSED_RECV_STATE] = { EINVAL, "the QP takes no receives in RESET" },
	[RNICPI_REFUSED_RECV_FULL] = { ENOMEM, "the receive queue is full" },
	[RNICPI_REFUSED_HAS_SRQ] = { EINVAL, "the QP has an SRQ: post receives there" },
	[RNICPI_REFUSED_SRQ_FAILED] = { EIO, "the SRQ has failed" },
	[RNICPI_REFUSED_CQ_OVERRUN] = { EOVERFLOW, "the CQ had an overrun, and is unusable" },
	[RNICPI_REFUSED_CQ_CORRUPT] = { EIO, "the CQ's ring was overwritten" },
	[RNICPI_REFUSED_POLL_COUNT] = { EINVAL, "cannot poll a negative number of completions" },
	[RNICPI_REFUSED_REMOVED] = { ENODEV, "the device was removed" },
};

#endif /* RNICPI_REFUSALS_H */
