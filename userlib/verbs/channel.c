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
	channel->native = rnicpi_create_channel(native_context(context));
	if (!channel->native)
		return abandon(channel);
	channel->ibv = (struct ibv_comp_channel){ .context = context, .fd = channel->native->fd };
	return &channel->ibv;
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	if (!is_ours(channel->context))
		return NEXT(ibv_destroy_comp_channel)(channel);
	return finish(channel, fails(destroy_comp_channel) ?:
			       rnicpi_destroy_channel(NATIVE(comp_channel, channel)));
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct rnicpi_cq *native;
	int error;

	if (!is_ours(channel->context))
		return NEXT(ibv_get_cq_event)(channel, cq, cq_context);
	error = fails(get_cq_event) ?: rnicpi_get_cq_event(NATIVE(comp_channel, channel), &native);
	if (!error) {
		*cq = (struct ibv_cq *)(uintptr_t)native->cookie;
		*cq_context = (*cq)->cq_context;
	}
	return minus_one_if(error);
}

EXPORT void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
	if (is_ours(cq->context))
		rnicpi_ack_cq_events(NATIVE(cq, cq), count);
	else
		NEXT(ibv_ack_cq_events)(cq, count);
}
