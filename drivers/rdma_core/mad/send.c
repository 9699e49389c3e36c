// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A send, from the call that queues it to the callback that ends it.
 */
#include <linux/slab.h>

#include "port.h"

/* For a message that expects no response, and so has no time-out of its own. */
#define RMPP_RETRIES 4

static struct mad_send *send_alloc(const struct rnicpi_mad_send *request, gfp_t gfp)
{
	size_t size = sizeof(struct mad_send) + max(request->size, sizeof(struct ib_mad));
	struct mad_send *send;

	gfp |= __GFP_NOWARN;
	send = gfpflags_allow_blocking(gfp) ? kvmalloc(size, gfp) : kmalloc(size, gfp);
	if (!send)
		return NULL;
	memset(send, 0, sizeof(*send));
	memset(send->mad, 0, sizeof(struct ib_mad));
	memcpy(send->mad, request->mad, request->size);
	send->size = request->size;
	send->to_sa = !request->to;
	if (request->to)
		send->to = *request->to;
	send->done = request->done;
	send->cookie = request->cookie;
	send->timeout = msecs_to_jiffies(request->timeout_ms);
	send->retries = request->retries;
	send->wants_response = request->timeout_ms && !mad_is_response(&send->mad->mad_hdr);
	send->segmented = rnicpi_rmpp_is_active(send->mad);
	return send;
}

static int send_check(struct rnicpi_mad_agent *agent, const struct mad_send *send)
{
	u8 mgmt_class = send->mad->mad_hdr.mgmt_class;
	struct rnicpi_mad_port *port = agent->port;

	if (mgmt_class != agent->init.mgmt_class || !rnicpi_mad_route_starts_here(port, send->mad))
		return -EINVAL;
	if (send->segmented && send->size < rnicpi_rmpp_header_size(mgmt_class))
		return -EINVAL;
	if (!send->segmented && send->size > sizeof(struct ib_mad))
		return -EMSGSIZE;
	if (!send->to_sa)
		return rnicpi_mad_check_address(port, &send->to, send->mad);
	if (rnicpi_mad_is_smp(&send->mad->mad_hdr))
		return -EINVAL;
	return rnicpi_port_can(port->device, port->number, RNICPI_PORT_CAP_SA) ? 0 : -EOPNOTSUPP;
}

static int send_queue(struct rnicpi_mad_agent *agent, struct mad_send *send, u32 limit)
{
	struct rnicpi_mad_port *port = agent->port;
	unsigned long flags;
	int err = 0;

	send->agent = agent;
	spin_lock_irqsave(&port->lock, flags);
	if (port->stopped || agent->closed) {
		err = -ENODEV;
	} else if (port->sends >= limit) {
		err = -ENOBUFS;
	} else {
		port->sends++;
		list_add_tail(&send->node, &port->due);
		rnicpi_mad_kick(port);
	}
	spin_unlock_irqrestore(&port->lock, flags);
	return err;
}

/* Refuses if the port has @limit sends under way. */
int rnicpi_mad_submit(struct rnicpi_mad_agent *agent, const struct rnicpi_mad_send *request,
		      u32 limit, gfp_t gfp)
{
	struct mad_send *send;
	int err;

	if (request->size < sizeof(struct ib_mad_hdr))
		return -EINVAL;
	if (request->size > RNICPI_MAD_MAX_SIZE)
		return -EMSGSIZE;
	send = send_alloc(request, gfp);
	if (!send)
		return -ENOMEM;
	err = send_check(agent, send) ?: send_queue(agent, send, limit);
	if (err)
		kvfree(send);
	return err;
}

/**
 * rnicpi_send_mad() - queue a message, to be sent in order with the agent's others
 * @agent: an agent of the message's class
 * @send: the message, and what to wait for
 * @gfp: GFP_ATOMIC where the caller cannot sleep
 *
 * A directed route starts with its hop pointer at 0, or, in a response, as the
 * handler got it. A response must come from where the request went.
 *
 * Return: 0, and then the callback will run; -EINVAL for a bad header, address
 * or route; -EMSGSIZE; -EOPNOTSUPP if the port has no SA; -ENOBUFS if it has
 * too many sends under way; -ENODEV or -ENOMEM.
 */
int rnicpi_send_mad(struct rnicpi_mad_agent *agent, const struct rnicpi_mad_send *send, gfp_t gfp)
{
	return rnicpi_mad_submit(agent, send, RNICPI_MAD_QUEUE_DEPTH, gfp);
}
EXPORT_SYMBOL_GPL(rnicpi_send_mad);

/* Returns the first send for which @test is true. The caller has the spinlock. */
static struct mad_send *first_send(struct rnicpi_mad_port *port,
				   bool (*test)(const struct mad_send *send, const void *key),
				   const void *key)
{
	struct mad_send *send;

	list_for_each_entry(send, &port->waiting, node)
		if (test(send, key))
			return send;
	list_for_each_entry(send, &port->due, node)
		if (test(send, key))
			return send;
	return NULL;
}

struct owner {
	struct rnicpi_mad_agent *agent;
	void *cookie;
};

static bool can_cancel(const struct mad_send *send, const void *key)
{
	const struct owner *owner = key;

	return send->agent == owner->agent && send->cookie == owner->cookie && !send->cancelled;
}

/**
 * rnicpi_cancel_mad() - end a send early, without waiting for its callback
 * @agent: the agent that sent it
 * @cookie: its cookie; of several that share one, only one is cancelled
 *
 * Return: true if its callback will get -ECANCELED; false if it had ended.
 */
bool rnicpi_cancel_mad(struct rnicpi_mad_agent *agent, void *cookie)
{
	struct rnicpi_mad_port *port = agent->port;
	struct mad_send *send;
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	send = first_send(port, can_cancel, &(struct owner){ agent, cookie });
	if (send) {
		send->cancelled = true;
		list_move_tail(&send->node, &port->due);
		rnicpi_mad_kick(port);
	}
	spin_unlock_irqrestore(&port->lock, flags);
	return send;
}
EXPORT_SYMBOL_GPL(rnicpi_cancel_mad);

static bool is_answered_by(const struct mad_send *send, const void *key)
{
	const struct rnicpi_mad_message *arrival = key;
	const struct ib_mad_hdr *theirs = &arrival->mad->mad_hdr, *ours = &send->mad->mad_hdr;

	if (!send->started || ours->tid != theirs->tid || ours->mgmt_class != theirs->mgmt_class ||
	    mad_is_response(ours) == mad_is_response(theirs))
		return false;
	return ours->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ||
	       rnicpi_mad_same_peer(send->agent->port, &send->to, &arrival->from);
}

/* Returns the send that @mad answers or acknowledges, or NULL. */
struct mad_send *rnicpi_mad_find_send(struct rnicpi_mad_port *port,
				      const struct rnicpi_mad_addr *from, const struct ib_mad *mad)
{
	struct rnicpi_mad_message arrival = { .mad = mad, .from = *from };
	struct mad_send *send;

	spin_lock_irq(&port->lock);
	send = first_send(port, is_answered_by, &arrival);
	spin_unlock_irq(&port->lock);
	return send;
}

void rnicpi_mad_finish_send(struct mad_send *send, int err,
			    const struct rnicpi_mad_message *response)
{
	struct rnicpi_mad_port *port = send->agent->port;

	spin_lock_irq(&port->lock);
	list_del(&send->node);
	port->sends--;
	if (send->cancelled)
		err = -ECANCELED;
	port->counters.timeouts += err == -ETIMEDOUT;
	spin_unlock_irq(&port->lock);

	if (send->response)
		rnicpi_rmpp_abandon(send->response, err == -ETIMEDOUT ? IB_MGMT_RMPP_STATUS_T2L :
									IB_MGMT_RMPP_STATUS_UNSPEC);
	if (send->done)
		send->done(send->cookie, err, err ? NULL : response);
	kvfree(send);
}

static void restart_timer(struct mad_send *send)
{
	/* The current jiffy is partly spent. */
	send->deadline = jiffies + send->timeout + 1;
	rnicpi_mad_set_alarm(send->agent->port, send->deadline);
}

/* A long transfer is not late for as long as it moves. */
void rnicpi_mad_note_progress(struct mad_send *send)
{
	send->retries_left = send->retries;
	restart_timer(send);
}

static void send_window(struct mad_send *send)
{
	struct ib_mad segment;

	while (rnicpi_rmpp_next(&send->sender, &segment))
		rnicpi_mad_transmit(send->agent->port, &send->to, &segment);
}

/* Tells the receiver of a segmented request that it may start on its response. */
static void send_turnaround(struct mad_send *send)
{
	struct ib_mad ack;

	rnicpi_rmpp_control(&ack, send->mad, IB_MGMT_RMPP_TYPE_ACK, 0);
	mad_rmpp(&ack)->paylen_newwin = cpu_to_be32(1);
	rnicpi_mad_transmit(send->agent->port, &send->to, &ack);
}

/* Ends a send, and tells the receiver if that leaves it with half a message. */
static void give_up(struct mad_send *send, int err)
{
	u8 status = err == -ETIMEDOUT ? IB_MGMT_RMPP_STATUS_TMR : IB_MGMT_RMPP_STATUS_UNSPEC;
	struct ib_mad abort;

	if (send->started && send->segmented && !send->delivered) {
		rnicpi_rmpp_control(&abort, send->mad, IB_MGMT_RMPP_TYPE_ABORT, status);
		rnicpi_mad_transmit(send->agent->port, &send->to, &abort);
	}
	rnicpi_mad_finish_send(send, err, NULL);
}

/* Takes anything but data from the receiver of a segmented send. */
void rnicpi_mad_feed_send(struct mad_send *send, const struct ib_mad *control)
{
	struct rnicpi_mad_port *port = send->agent->port;
	struct ib_mad abort;

	switch (rnicpi_rmpp_feed(&send->sender, control, &abort)) {
	case RNICPI_RMPP_UNCHANGED:
		break;
	case RNICPI_RMPP_ADVANCED:
		send_window(send);
		rnicpi_mad_note_progress(send);
		break;
	case RNICPI_RMPP_DONE:
		if (!send->wants_response) {
			rnicpi_mad_finish_send(send, 0, NULL);
			break;
		}
		send_turnaround(send);
		if (!send->delivered)
			rnicpi_mad_note_progress(send);
		send->delivered = true;
		break;
	case RNICPI_RMPP_STOPPED:
		rnicpi_mad_finish_send(send, -ECONNABORTED, NULL);
		break;
	case RNICPI_RMPP_BROKEN:
		mad_count(port, malformed);
		rnicpi_mad_transmit(port, &send->to, &abort);
		rnicpi_mad_finish_send(send, -EPROTO, NULL);
		break;
	}
}

static void send_try(struct mad_send *send)
{
	struct rnicpi_mad_port *port = send->agent->port;

	if (send->response) {
		/* Asking again would start a second response under the same ID. */
		rnicpi_rmpp_acknowledge(send->response);
	} else if (send->delivered) {
		send_turnaround(send);
	} else if (send->to_sa && rnicpi_sa_address(port, &send->to)) {
		rnicpi_mad_finish_send(send, -ENETDOWN, NULL);
		return;
	} else if (send->segmented) {
		rnicpi_rmpp_rewind(&send->sender);
		send_window(send);
	} else {
		rnicpi_mad_transmit(port, &send->to, send->mad);
	}

	if (send->wants_response || send->segmented)
		restart_timer(send);
	else
		rnicpi_mad_finish_send(send, 0, NULL);
}

static void send_start(struct mad_send *send)
{
	if (send->segmented) {
		rnicpi_rmpp_start(&send->sender, send->mad, send->size);
		if (!send->timeout) {
			send->timeout = rnicpi_mad_round_trip(send->agent->port);
			send->retries = RMPP_RETRIES;
		}
	}
	send->started = true;
	send->retries_left = send->retries;
	send_try(send);
}

static void send_step(struct mad_send *send)
{
	struct rnicpi_mad_port *port = send->agent->port;

	if (!send->started) {
		send_start(send);
	} else if (time_before(jiffies, send->deadline)) {
		/* It made progress while it waited for its turn. */
		rnicpi_mad_set_alarm(port, send->deadline);
	} else if (send->retries_left) {
		send->retries_left--;
		mad_count(port, retries);
		send_try(send);
	} else {
		give_up(send, -ETIMEDOUT);
	}
}

void rnicpi_mad_run_sends(struct rnicpi_mad_port *port)
{
	for (u32 i = 0; i < MAD_BUDGET; i++) {
		struct mad_send *send;
		bool cancelled;

		/* It stays on a list, where it can be cancelled, until it is finished. */
		spin_lock_irq(&port->lock);
		send = list_first_entry_or_null(&port->due, struct mad_send, node);
		if (send)
			list_move_tail(&send->node, &port->waiting);
		cancelled = send && send->cancelled;
		spin_unlock_irq(&port->lock);

		if (!send)
			return;
		if (cancelled)
			give_up(send, -ECANCELED);
		else
			send_step(send);
	}
}

void rnicpi_mad_expire_sends(struct rnicpi_mad_port *port)
{
	struct mad_send *send, *next;

	spin_lock_irq(&port->lock);
	list_for_each_entry_safe(send, next, &port->waiting, node) {
		if (time_before(jiffies, send->deadline))
			rnicpi_mad_set_alarm(port, send->deadline);
		else
			list_move_tail(&send->node, &port->due);
	}
	spin_unlock_irq(&port->lock);
}

static bool belongs_to(const struct mad_send *send, const void *agent)
{
	return !agent || send->agent == agent;
}

/* Ends the sends of an agent, or of all if it is NULL. No new ones can come. */
void rnicpi_mad_end_sends(struct rnicpi_mad_port *port, struct rnicpi_mad_agent *agent, int err)
{
	for (;;) {
		struct mad_send *send;
		bool last_word;

		spin_lock_irq(&port->lock);
		send = first_send(port, belongs_to, agent);
		last_word = send && !send->cancelled && !send->wants_response && !send->segmented;
		spin_unlock_irq(&port->lock);

		if (!send)
			return;
		if (last_word)
			send_start(send);
		else
			give_up(send, err);
	}
}
