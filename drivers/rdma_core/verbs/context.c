// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Contexts: their lifetime, their asynchronous events, and their refusals.
 */
#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <rnicpi/trace.h>

#include "core.h"

/**
 * rnicpi_refuse() - record why a call on a context fails
 * @context: the context, or NULL if there is none to tell
 * @err: the negative errno
 * @format: the reason, in lower case and with no full stop
 * @...: its arguments
 *
 * Return: @err.
 */
int rnicpi_refuse(struct rnicpi_context *context, int err, const char *format, ...)
{
	unsigned long flags;
	va_list args;

	if (!context)
		return err;
	va_start(args, format);
	spin_lock_irqsave(&context->reason_lock, flags);
	vsnprintf(context->reason, sizeof(context->reason), format, args);
	spin_unlock_irqrestore(&context->reason_lock, flags);
	va_end(args);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_refuse);

/**
 * rnicpi_last_refusal() - say why the last refused call on a context failed
 * @context: the context
 * @reason: filled with the words
 */
void rnicpi_last_refusal(struct rnicpi_context *context, char reason[RNICPI_REASON_SIZE])
{
	unsigned long flags;

	spin_lock_irqsave(&context->reason_lock, flags);
	strscpy(reason, context->reason, RNICPI_REASON_SIZE);
	spin_unlock_irqrestore(&context->reason_lock, flags);
}
EXPORT_SYMBOL_GPL(rnicpi_last_refusal);

int rnicpi_refuse_removed(struct rnicpi_context *context)
{
	return rnicpi_refuse(context, -ENODEV, "%s has been removed", context->device->attr.name);
}

int rnicpi_check_limit(struct rnicpi_context *context, const char *what, u64 value, u64 limit)
{
	if (value <= limit)
		return 0;
	return rnicpi_refuse(context, -EINVAL, "%s %llu is above the limit of %llu", what, value,
			     limit);
}

/* @queue is a sink or a source, or NULL. */
int rnicpi_check_consumer_queue(struct rnicpi_context *context, const void *queue)
{
	if (!queue || context->device->ops->takes_consumer_queues)
		return 0;
	return rnicpi_refuse(context, -EOPNOTSUPP, "the device serves only queues of its own");
}

/*
 * A page fault can take as long as the program likes, so a command lets a
 * removal pass while it touches user memory. Whatever the provider has made
 * for the command must have a handle by then.
 */
void rnicpi_context_begin_faults(struct rnicpi_context *context)
{
	if (rnicpi_context_is_mapped(context))
		mutex_unlock(&context->provider_lock);
}

/* The command may call the provider again only if the context is not released. */
void rnicpi_context_end_faults(struct rnicpi_context *context)
{
	if (rnicpi_context_is_mapped(context))
		mutex_lock(&context->provider_lock);
}

static void context_call_handler(struct tasklet_struct *tasklet)
{
	struct rnicpi_context *context = from_tasklet(context, tasklet, event_tasklet);
	struct rnicpi_event event;

	if (rnicpi_event_pop(&context->events, &event)) {
		context->event_handler(context, &event);
		tasklet_schedule(tasklet);
	}
}

void rnicpi_context_raise(struct rnicpi_context *context, struct rnicpi_event_source *source,
			  enum rnicpi_event_type type)
{
	rnicpi_event_push(source, type);
	if (context->event_handler)
		tasklet_schedule(&context->event_tasklet);
}

/* On return, no event names the source's object, and no handler is looking at one. */
void rnicpi_context_forget(struct rnicpi_context *context, struct rnicpi_event_source *source)
{
	rnicpi_event_mute(source, true);
	if (context->event_handler) {
		tasklet_disable(&context->event_tasklet);
		tasklet_enable(&context->event_tasklet);
	}
}

/**
 * rnicpi_raise_port_event() - tell every context about a port or the device
 * @device: the device
 * @port: counted from 1, or 0 for the device as a whole
 * @type: what happened
 */
void rnicpi_raise_port_event(struct rnicpi_device *device, u32 port, enum rnicpi_event_type type)
{
	struct rnicpi_context *context;
	unsigned long flags;

	if (WARN_ON_ONCE(port > device->attr.num_ports))
		return;
	trace_rnicpi_port_event(device, port, type);
	/* First, so that the SA client knows before it sees a consumer's reaction. */
	rnicpi_mad_port_event(device, port, type);
	spin_lock_irqsave(&device->contexts_lock, flags);
	list_for_each_entry(context, &device->contexts, node)
		rnicpi_context_raise(context, &context->port_events[port], type);
	spin_unlock_irqrestore(&device->contexts_lock, flags);
}
EXPORT_SYMBOL_GPL(rnicpi_raise_port_event);

static struct rnicpi_context *context_alloc(struct rnicpi_device *device,
					    const struct rnicpi_context_init *init)
{
	u32 sources = device->attr.num_ports + 1;
	struct rnicpi_context *context;

	context = kzalloc(device->ops->context_size, GFP_KERNEL_ACCOUNT);
	if (!context)
		return NULL;
	context->port_events = kcalloc(sources, sizeof(*context->port_events), GFP_KERNEL_ACCOUNT);
	if (!context->port_events) {
		kfree(context);
		return NULL;
	}

	kref_get(&device->kref);
	context->device = device;
	context->data = init->data;
	context->trusted = !(init->flags & RNICPI_CONTEXT_FOR_USER);
	spin_lock_init(&context->reason_lock);
	mutex_init(&context->provider_lock);

	rnicpi_event_queue_init(&context->events);
	for (u32 port = 0; port < sources; port++) {
		rnicpi_event_source_init(&context->port_events[port], &context->events, 0);
		context->port_events[port].port = port;
	}
	context->event_handler = init->event_handler;
	tasklet_setup(&context->event_tasklet, context_call_handler);

	if (context->trusted) {
		context->uid = GLOBAL_ROOT_UID;
		strscpy(context->owner, init->name ?: "kernel", sizeof(context->owner));
	} else {
		context->file_data = init->file_data;
		context->uid = current_euid();
		context->pid = get_pid(task_tgid(current));
		snprintf(context->owner, sizeof(context->owner), "%.*s", TASK_COMM_LEN,
			 current->comm);
	}
	return context;
}

void rnicpi_context_free(struct rnicpi_context *context)
{
	tasklet_kill(&context->event_tasklet);
	rnicpi_cgroup_uncharge(context, &context->charge);
	if (context->shm)
		rnicpi_shm_put(context->shm);
	rnicpi_account_put(context->account);
	mutex_destroy(&context->provider_lock);
	put_pid(context->pid);
	rnicpi_put_device(context->device);
	kfree(context->port_events);
	/* A packet that has found one of its QPs may still look at it. */
	kfree_rcu(context, rcu);
}

/* The caller holds the device's lock, which keeps removal from passing this context by. */
struct rnicpi_context *rnicpi_context_create(struct rnicpi_device *device,
					     const struct rnicpi_context_init *init, bool mapped)
{
	struct rnicpi_context *context;
	int err;

	lockdep_assert_held(&device->lock);
	if (device->removed)
		return ERR_PTR(-ENODEV);
	context = context_alloc(device, init);
	if (!context)
		return ERR_PTR(-ENOMEM);

	if (!context->trusted) {
		context->account = rnicpi_current_account();
		if (!context->account) {
			err = -ENOMEM;
			goto free;
		}
	}
	if (mapped) {
		struct rnicpi_shm *shm = rnicpi_shm_create(context->account);

		if (IS_ERR(shm)) {
			err = PTR_ERR(shm);
			goto free;
		}
		context->shm = shm;
	}
	err = rnicpi_cgroup_charge(context, &context->charge) ?: device->ops->open_context(context);
	if (err)
		goto free;

	spin_lock_irq(&device->contexts_lock);
	list_add_tail(&context->node, &device->contexts);
	spin_unlock_irq(&device->contexts_lock);
	return context;

free:
	rnicpi_context_free(context);
	return ERR_PTR(err);
}

/* Part from the provider, once the context's objects have. */
void rnicpi_context_release(struct rnicpi_context *context)
{
	struct rnicpi_device *device = context->device;

	device->ops->close_context(context);
	context->released = true;
	rnicpi_event_queue_close(&context->events);

	spin_lock_irq(&device->contexts_lock);
	list_del(&context->node);
	spin_unlock_irq(&device->contexts_lock);
	wake_up(&device->contexts_closed);
}

/**
 * rnicpi_open_context() - start using a device
 * @device: a device that a client was given
 * @init: how
 *
 * Return: the context, or an ERR_PTR().
 */
struct rnicpi_context *rnicpi_open_context(struct rnicpi_device *device,
					   const struct rnicpi_context_init *init)
{
	struct rnicpi_context *context;

	if (init->flags & ~RNICPI_CONTEXT_FOR_USER)
		return ERR_PTR(-EOPNOTSUPP);
	mutex_lock(&device->lock);
	context = rnicpi_context_create(device, init, false);
	mutex_unlock(&device->lock);
	return context;
}
EXPORT_SYMBOL_GPL(rnicpi_open_context);

/**
 * rnicpi_close_context() - stop using a device
 * @context: a context whose objects are all destroyed
 */
void rnicpi_close_context(struct rnicpi_context *context)
{
	rnicpi_context_release(context);
	rnicpi_context_free(context);
}
EXPORT_SYMBOL_GPL(rnicpi_close_context);
