// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Event queues. A queue lists the sources that have unread events.
 */
#include <linux/pagemap.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "core.h"

void rnicpi_event_queue_init(struct rnicpi_event_queue *queue)
{
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->sources);
	init_waitqueue_head(&queue->readers);
	queue->fasync = NULL;
}

/* No more will come. Readers get what is left, then ENODEV. */
void rnicpi_event_queue_close(struct rnicpi_event_queue *queue)
{
	spin_lock_irq(&queue->lock);
	WRITE_ONCE(queue->closed, true);
	spin_unlock_irq(&queue->lock);
	wake_up_all(&queue->readers);
	kill_fasync(&queue->fasync, SIGIO, POLL_IN);
}

void rnicpi_event_source_init(struct rnicpi_event_source *source, struct rnicpi_event_queue *queue,
			      u64 cookie)
{
	INIT_LIST_HEAD(&source->node);
	source->queue = queue;
	source->cookie = cookie;
}

/* An event behind an unread one is news too, to edge-triggered epoll and to O_ASYNC. */
static void source_offer(struct rnicpi_event_source *source)
{
	struct rnicpi_event_queue *queue = source->queue;

	if (source->muted || source->head == source->tail)
		return;
	if (list_empty(&source->node))
		list_add_tail(&source->node, &queue->sources);
	wake_up_interruptible_poll(&queue->readers, EPOLLIN | EPOLLRDNORM);
	kill_fasync(&queue->fasync, SIGIO, POLL_IN);
}

void rnicpi_event_push(struct rnicpi_event_source *source, enum rnicpi_event_type type)
{
	unsigned long flags;

	spin_lock_irqsave(&source->queue->lock, flags);
	/* Completion events are all alike, so any number of them can be kept. */
	if (source->tail - source->head == RNICPI_EVENTS_KEPT && type != RNICPI_EVENT_COMPLETION)
		source->head++;
	source->types[source->tail++ % RNICPI_EVENTS_KEPT] = type;
	source_offer(source);
	spin_unlock_irqrestore(&source->queue->lock, flags);
}

/* Hide a source's events, or show them again. Returns how many were ever delivered. */
u32 rnicpi_event_mute(struct rnicpi_event_source *source, bool muted)
{
	u32 delivered;

	if (!source->queue)
		return 0;
	spin_lock_irq(&source->queue->lock);
	source->muted = muted;
	list_del_init(&source->node);
	source_offer(source);
	delivered = source->delivered;
	spin_unlock_irq(&source->queue->lock);
	return delivered;
}

static struct rnicpi_event_source *queue_peek(struct rnicpi_event_queue *queue,
					      struct rnicpi_event *event)
{
	struct rnicpi_event_source *source;

	source = list_first_entry_or_null(&queue->sources, struct rnicpi_event_source, node);
	if (source) {
		event->cookie = source->cookie;
		event->type = source->types[source->head % RNICPI_EVENTS_KEPT];
		event->port = source->port;
	}
	return source;
}

static void source_consume(struct rnicpi_event_source *source)
{
	source->delivered++;
	if (++source->head == source->tail)
		list_del_init(&source->node);
	else
		list_move_tail(&source->node, &source->queue->sources);
}

bool rnicpi_event_pop(struct rnicpi_event_queue *queue, struct rnicpi_event *event)
{
	struct rnicpi_event_source *source;
	unsigned long flags;

	spin_lock_irqsave(&queue->lock, flags);
	source = queue_peek(queue, event);
	if (source)
		source_consume(source);
	spin_unlock_irqrestore(&queue->lock, flags);
	return source;
}

/*
 * The copy is made under the lock, so that an event counts as delivered exactly
 * when the program has it: destroying its object waits for that many
 * acknowledgments.
 */
static int queue_pop_to_user(struct rnicpi_event_queue *queue, char __user *buf)
{
	struct rnicpi_event_source *source;
	struct rnicpi_event event;
	int err;

	do {
		spin_lock_irq(&queue->lock);
		source = queue_peek(queue, &event);
		if (source)
			err = copy_to_user_nofault(buf, &event, sizeof(event));
		else
			err = queue->closed ? -ENODEV : -EAGAIN;
		if (!err)
			source_consume(source);
		spin_unlock_irq(&queue->lock);
	} while (err == -EFAULT && !fatal_signal_pending(current) &&
		 !fault_in_writeable(buf, sizeof(event)));
	return err;
}

static bool queue_is_readable(struct rnicpi_event_queue *queue)
{
	return !list_empty(&queue->sources) || READ_ONCE(queue->closed);
}

ssize_t rnicpi_event_read(struct rnicpi_event_queue *queue, struct file *file, char __user *buf,
			  size_t size)
{
	size_t done = 0;
	int err = -EINVAL;

	while (size - done >= sizeof(struct rnicpi_event)) {
		err = queue_pop_to_user(queue, buf + done);
		if (!err)
			done += sizeof(struct rnicpi_event);
		else if (err == -EAGAIN && !done && !(file->f_flags & O_NONBLOCK))
			err = wait_event_interruptible(queue->readers, queue_is_readable(queue));
		if (err)
			break;
	}
	return done ? done : err;
}

__poll_t rnicpi_event_poll(struct rnicpi_event_queue *queue, struct file *file,
			   struct poll_table_struct *wait)
{
	__poll_t mask = 0;

	poll_wait(file, &queue->readers, wait);
	spin_lock_irq(&queue->lock);
	if (queue_is_readable(queue))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (queue->closed)
		mask |= EPOLLHUP;
	spin_unlock_irq(&queue->lock);
	return mask;
}
