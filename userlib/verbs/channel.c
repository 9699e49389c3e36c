// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion channels, and their events. */
#include "bypass.h"

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct bypass_comp_channel *channel;

	if (!is_ours(context))
		return NEXT(ibv_create_comp_channel)(context);
	channel = NEW(comp_channel, context, create_comp_channel);
	if (!channel)
		return NULL;
	channel->own = rnicpi_create_channel(own_context(context));
	if (!channel->own)
		return abandon(channel);
	channel->ibv = (struct ibv_comp_channel){ .context = context, .fd = channel->own->fd };
	return &channel->ibv;
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	if (!is_ours(channel->context))
		return NEXT(ibv_destroy_comp_channel)(channel);
	return finish(channel, fails(destroy_comp_channel) ?:
			       rnicpi_destroy_channel(OWN(comp_channel, channel)));
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct rnicpi_cq *own;
	int error;

	if (!is_ours(channel->context))
		return NEXT(ibv_get_cq_event)(channel, cq, cq_context);
	error = fails(get_cq_event) ?: rnicpi_get_cq_event(OWN(comp_channel, channel), &own);
	if (!error) {
		*cq = (struct ibv_cq *)(uintptr_t)own->cookie;
		*cq_context = (*cq)->cq_context;
	}
	return minus_one_if(error);
}

EXPORT void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
	if (is_ours(cq->context))
		rnicpi_ack_cq_events(OWN(cq, cq), count);
	else
		NEXT(ibv_ack_cq_events)(cq, count);
}
