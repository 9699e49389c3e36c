// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The life of an object. It is allocated and counted, comes to depend on
 * others, and is set up by the provider. At the end it is claimed, which fails
 * while others depend on it; released by the provider; and freed. Removing the
 * device releases a program's objects early, and leaves the rest to the program.
 */
#include <linux/file.h>
#include <linux/slab.h>

#include "core.h"

const char *rnicpi_object_name(enum rnicpi_object_type type)
{
	static const char *const names[RNICPI_OBJECT_TYPES] = {
		[RNICPI_OBJECT_PD] = "PD",
		[RNICPI_OBJECT_MR] = "region",
		[RNICPI_OBJECT_MW] = "window",
		[RNICPI_OBJECT_CHANNEL] = "channel",
		[RNICPI_OBJECT_CQ] = "CQ",
		[RNICPI_OBJECT_SRQ] = "SRQ",
		[RNICPI_OBJECT_QP] = "QP",
		[RNICPI_OBJECT_AH] = "address handle",
	};

	return names[type];
}

static u32 object_limit(const struct rnicpi_device_attr *attr, enum rnicpi_object_type type)
{
	switch (type) {
	case RNICPI_OBJECT_PD:
		return attr->max_pd;
	case RNICPI_OBJECT_MR:
		return attr->max_mr;
	case RNICPI_OBJECT_MW:
		return attr->max_mw;
	case RNICPI_OBJECT_CHANNEL:
	case RNICPI_OBJECT_CQ:
		return attr->max_cq;
	case RNICPI_OBJECT_SRQ:
		return attr->max_srq;
	case RNICPI_OBJECT_QP:
		return attr->max_qp;
	case RNICPI_OBJECT_AH:
		return attr->max_ah;
	}
	return 0;
}

/* Returns at least @size zeroed bytes that start with the object, or an ERR_PTR(). */
void *rnicpi_object_alloc(struct rnicpi_context *context, enum rnicpi_object_type type, size_t size,
			  gfp_t gfp)
{
	struct rnicpi_device *device = context->device;
	const char *name = rnicpi_object_name(type);
	u32 limit = object_limit(&device->attr, type);
	struct rnicpi_object *object;
	int err;

	if (!limit)
		return ERR_PTR(rnicpi_refuse(context, -EOPNOTSUPP, "%s cannot make any %s",
					     device->attr.name, name));
	if (!atomic_add_unless(&device->objects[type], 1, limit))
		return ERR_PTR(rnicpi_refuse(context, -ENOMEM, "%s is at its %s limit of %u",
					     device->attr.name, name, limit));

	size = kmalloc_size_roundup(max(size, device->ops->object_size[type]));
	if (rnicpi_charge(context, size))
		goto uncount;
	object = kzalloc(size, gfp | __GFP_ACCOUNT);
	if (!object)
		goto uncharge;
	object->context = context;
	object->type = type;
	object->size = size;
	/* To Linux a channel is a file, and no object. */
	err = type == RNICPI_OBJECT_CHANNEL ? 0 : rnicpi_cgroup_charge(context, &object->charge);
	if (!err)
		return object;
	rnicpi_object_free(object);
	return ERR_PTR(err);

uncharge:
	rnicpi_uncharge(context, size);
	rnicpi_refuse(context, -ENOMEM, "no memory for the %s", name);
uncount:
	atomic_dec(&device->objects[type]);
	return ERR_PTR(-ENOMEM);
}

/* The caller vouches that @on is not being destroyed. */
void rnicpi_object_depend(struct rnicpi_object *object, struct rnicpi_object *on)
{
	rnicpi_object_move(object, NULL, on);
}

void rnicpi_object_move(struct rnicpi_object *object, struct rnicpi_object *from,
			struct rnicpi_object *to)
{
	for (int i = 0; i < ARRAY_SIZE(object->uses); i++) {
		if (object->uses[i] != from)
			continue;
		atomic_inc(&to->users);
		object->uses[i] = to;
		if (from)
			rnicpi_object_unuse(from);
		return;
	}
	WARN_ON_ONCE(1);
}

int rnicpi_object_claim(struct rnicpi_object *object)
{
	static const char *const users[RNICPI_OBJECT_TYPES] = {
		[RNICPI_OBJECT_PD] = "still has objects",
		[RNICPI_OBJECT_MR] = "has a window bound to it",
		[RNICPI_OBJECT_CHANNEL] = "is in use by a CQ",
		[RNICPI_OBJECT_CQ] = "is in use by a QP",
		[RNICPI_OBJECT_SRQ] = "is in use by a QP",
		[RNICPI_OBJECT_QP] = "is attached to a multicast group",
	};

	if (!atomic_cmpxchg(&object->users, 0, -1))
		return 0;
	return rnicpi_refuse(object->context, -EBUSY, "the %s %s", rnicpi_object_name(object->type),
			     users[object->type] ?: "is in use");
}

void rnicpi_object_unclaim(struct rnicpi_object *object)
{
	atomic_set_release(&object->users, 0);
}

/* Make the provider let go. All that depends on the object has been released. */
void rnicpi_object_release(struct rnicpi_object *object)
{
	const struct rnicpi_provider_ops *ops = rnicpi_ops(object);
	struct rnicpi_channel *channel;
	struct rnicpi_mr *mr;

	switch (object->type) {
	case RNICPI_OBJECT_MR:
		mr = container_of(object, struct rnicpi_mr, object);
		ops->dereg_mr(mr);
		rnicpi_mem_free(object->context, mr->attr.mem);
		break;
	case RNICPI_OBJECT_MW:
		ops->dealloc_mw(container_of(object, struct rnicpi_mw, object));
		break;
	case RNICPI_OBJECT_CHANNEL:
		channel = container_of(object, struct rnicpi_channel, object);
		rnicpi_event_queue_close(rnicpi_channel_queue(channel));
		break;
	case RNICPI_OBJECT_CQ:
		ops->destroy_cq(container_of(object, struct rnicpi_cq, object));
		break;
	case RNICPI_OBJECT_SRQ:
		ops->destroy_srq(container_of(object, struct rnicpi_srq, object));
		break;
	case RNICPI_OBJECT_QP:
		rnicpi_qp_release(container_of(object, struct rnicpi_qp, object));
		break;
	case RNICPI_OBJECT_PD:
	case RNICPI_OBJECT_AH:
		break;
	}
}

/* Returns the source of the object's asynchronous events, or NULL. */
struct rnicpi_event_source *rnicpi_object_events(struct rnicpi_object *object)
{
	switch (object->type) {
	case RNICPI_OBJECT_CQ:
		return &container_of(object, struct rnicpi_cq, object)->events;
	case RNICPI_OBJECT_SRQ:
		return &container_of(object, struct rnicpi_srq, object)->events;
	case RNICPI_OBJECT_QP:
		return &container_of(object, struct rnicpi_qp, object)->events;
	default:
		return NULL;
	}
}

/* On return, no event names the object, and no handler is looking at it. */
static void object_silence(struct rnicpi_object *object)
{
	struct rnicpi_event_source *events = rnicpi_object_events(object);

	if (events)
		rnicpi_context_forget(object->context, events);
	if (object->type == RNICPI_OBJECT_CQ) {
		struct rnicpi_cq *cq = container_of(object, struct rnicpi_cq, object);

		rnicpi_event_mute(&cq->completions, true);
		tasklet_kill(&cq->tasklet);
	}
}

/* Free an object that has raised no event, or is silenced and released. */
void rnicpi_object_free(struct rnicpi_object *object)
{
	if (object->type == RNICPI_OBJECT_CHANNEL)
		fput(container_of(object, struct rnicpi_channel, object)->file);
	for (int i = 0; i < ARRAY_SIZE(object->uses); i++)
		if (object->uses[i])
			rnicpi_object_unuse(object->uses[i]);
	atomic_dec(&object->context->device->objects[object->type]);
	rnicpi_uncharge(object->context, object->size);
	rnicpi_cgroup_uncharge(object->context, &object->charge);
	kfree_rcu(object, rcu);
}

/* End an object that nothing depends on. */
void rnicpi_object_finish(struct rnicpi_object *object)
{
	/* Handlers post and poll, so they must be done before the rings go. */
	object_silence(object);
	if (!object->context->released)
		rnicpi_object_release(object);
	rnicpi_object_free(object);
}

int rnicpi_object_destroy(struct rnicpi_object *object)
{
	int err = rnicpi_object_claim(object);

	if (!err)
		rnicpi_object_finish(object);
	return err;
}

/**
 * rnicpi_alloc_pd() - make a protection domain
 * @context: where
 *
 * Return: the PD, or an ERR_PTR().
 */
struct rnicpi_pd *rnicpi_alloc_pd(struct rnicpi_context *context)
{
	return rnicpi_object_alloc(context, RNICPI_OBJECT_PD, sizeof(struct rnicpi_pd), GFP_KERNEL);
}
EXPORT_SYMBOL_GPL(rnicpi_alloc_pd);

/**
 * rnicpi_dealloc_pd() - free a protection domain
 * @pd: the PD
 *
 * Return: 0, or -EBUSY while it has objects.
 */
int rnicpi_dealloc_pd(struct rnicpi_pd *pd)
{
	return rnicpi_object_destroy(&pd->object);
}
EXPORT_SYMBOL_GPL(rnicpi_dealloc_pd);
