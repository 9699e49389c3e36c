// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Labelling packets while a link has faults that strike by chance, so that a seed
 * gives a program the same faults in every run.
 *
 * A label holds nothing that varies between runs: no QP number, no PSN, and no count
 * of transmissions, since how much is sent beyond a loss depends on when it was posted.
 */
#include <linux/jhash.h>

#include "qp.h"

/* The context counts its QPs in the low half of a word, and has the count's epoch above. */
void sim_label_new_qp(struct sim_qp *qp)
{
	struct rnicpi_soft_context *context =
		container_of(qp->soft.base.object.context, struct rnicpi_soft_context, base);
	s64 old = atomic64_read(&context->transport_data);

	qp->seed_epoch = READ_ONCE(sim_seed_epoch);
	do {
		qp->ordinal = upper_32_bits(old) == qp->seed_epoch ? lower_32_bits(old) : 0;
	} while (!atomic64_try_cmpxchg(&context->transport_data, &old,
				       (u64)qp->seed_epoch << 32 | (qp->ordinal + 1)));
}

static void start_stream(struct sim_qp *qp, u32 psn, u32 epoch)
{
	u64 guid = qp->soft.base.object.context->device->attr.node_guid;

	if (qp->seed_epoch != epoch)
		qp->streams = 0;
	qp->seed_epoch = epoch;
	qp->req.retries_there = 0;
	qp->req.label = (struct sim_label){
		.stream = jhash_3words(qp->ordinal, qp->streams++, lower_32_bits(guid),
				       upper_32_bits(guid)) ?: 1,
		.first_psn = psn,
	};
}

/* The request is ready to go. It asks for an ACK, or the ACKs would depend on what follows. */
noinline __cold void sim_label_request(struct sim_qp *qp, struct sim_packet *packet)
{
	u32 epoch = READ_ONCE(sim_seed_epoch);

	if (!qp->req.label.stream || qp->seed_epoch != epoch)
		start_stream(qp, packet->psn, epoch);
	packet->label = qp->req.label;
	packet->ack_request = sim_qp_is_reliable(qp);
}

/* An attempt lasts from one retry to the next, and is known by where and how often that began. */
noinline __cold void sim_label_retry(struct sim_qp *qp)
{
	struct sim_requester *req = &qp->req;
	u32 place = (req->unacked - req->label.first_psn) & RNICPI_PSN_MASK;

	req->retries_there = place == req->retry_place ? req->retries_there + 1 : 1;
	req->retry_place = place;
	req->label.attempt = jhash_2words(place, req->retries_there, 0);
}

/* Many duplicates get the same ACK, so the request's own place goes into the attempt. */
noinline __cold void sim_label_replies(struct sim_qp *qp, const struct sim_packet *request)
{
	const struct sim_label *label = &request->label;

	qp->resp.label = *label;
	qp->resp.label.attempt = jhash_2words((request->psn - label->first_psn) & RNICPI_PSN_MASK,
					      label->attempt, 0);
}
