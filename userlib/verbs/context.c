// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opening and closing a device, and its asynchronous events. */
#include <unistd.h>

#include "bypass.h"

SAME(RNICPI_EVENT_CQ_ERR, IBV_EVENT_CQ_ERR);
SAME(RNICPI_EVENT_PORT_ACTIVE, IBV_EVENT_PORT_ACTIVE);
SAME(RNICPI_EVENT_GID_CHANGE, IBV_EVENT_GID_CHANGE);

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct rnicpi_device_attr attr;
	struct rnicpi_port_attr port = {};
	struct bypass_context *context;
	struct verbs_context *verbs;

	if (!find_native_device(device, &attr))
		return NEXT(ibv_open_device)(device);
	context = fails(open_device) ? NULL : new_object(NULL, sizeof(*context));
	if (!context)
		return NULL;
	context->native = rnicpi_open(attr.name);
	if (!context->native)
		return abandon(context);

	rnicpi_query_port(context->native, 1, &port);
	context->port_caps = port.caps;
	context->has_linux_gids =
		port.caps & RNICPI_PORT_CAP_IP && !access(device->ibdev_path, F_OK);
	context->list = hold_list_of(device);
	verbs = &context->verbs;
	verbs->sz = sizeof(*verbs);
	verbs->_ABI_placeholder3 = (uintptr_t)verbs;
	verbs->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	verbs->context.device = device;
	verbs->context.cmd_fd = context->native->fd;
	verbs->context.async_fd = context->native->fd;
	verbs->context.num_comp_vectors = (int)sysconf(_SC_NPROCESSORS_ONLN);
	pthread_mutex_init(&verbs->context.mutex, NULL);
	set_query_ops(verbs);
	set_memory_ops(verbs);
	set_cq_ops(verbs);
	set_qp_ops(verbs);
	set_post_ops(verbs);
	return &verbs->context;
}

EXPORT int ibv_close_device(struct ibv_context *ibv)
{
	struct bypass_context *context = bypass_context(ibv);

	if (!is_ours(ibv))
		return NEXT(ibv_close_device)(ibv);
	rnicpi_close(native_context(ibv));
	if (context->list)
		release_list(context->list);
	return finish(context, 0);
}

static void *object_of(uint64_t cookie)
{
	return (void *)(uintptr_t)cookie;
}

EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct rnicpi_async_event native;
	int error;

	if (!is_ours(context))
		return NEXT(ibv_get_async_event)(context, event);
	error = fails(get_async_event) ?: rnicpi_get_async_event(native_context(context), &native);
	if (error)
		return minus_one_if(error);
	*event = (struct ibv_async_event){ .event_type = native.type };
	if (native.cq)
		event->element.cq = object_of(native.cq->cookie);
	else if (native.srq)
		event->element.srq = object_of(native.srq->cookie);
	else if (native.qp)
		event->element.qp = object_of(native.qp->cookie);
	else
		event->element.port_num = (int)native.port;
	return 0;
}

EXPORT void ibv_ack_async_event(struct ibv_async_event *event)
{
	struct rnicpi_async_event native = {};

	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		if (is_ours(event->element.cq->context))
			native.cq = NATIVE(cq, event->element.cq);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		if (is_ours(event->element.srq->context))
			native.srq = NATIVE(srq, event->element.srq);
		break;
	case IBV_EVENT_QP_FATAL ... IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		if (is_ours(event->element.qp->context))
			native.qp = NATIVE(qp, event->element.qp);
		break;
	default:
		break;
	}
	if (native.cq || native.srq || native.qp)
		rnicpi_ack_async_event(&native);
	else
		NEXT(ibv_ack_async_event)(event);
}
