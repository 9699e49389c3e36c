// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * RMPP's receiver. It takes segments in order only, and tells the sender where
 * it stands whenever another comes. Memory follows what has arrived, never
 * what a peer announces.
 */
#include <linux/slab.h>

#include "port.h"

#define WINDOW		64
/* Limits for a port. Responses have their own, in the sends that wait for them. */
#define MAX_REQUESTS	64
#define MAX_KEPT	256
#define MAX_BYTES	(2 * RNICPI_MAD_MAX_SIZE)
/* Round trips for which a silent sender is waited for, and a whole message remembered. */
#define PATIENCE	8

struct mad_assembly {
	struct list_head node;
	struct rnicpi_mad_port *port;
	/* A request has an agent and a response a send, until the message is whole. */
	struct rnicpi_mad_agent *agent;
	struct mad_send *send;
	struct rnicpi_mad_addr from;
	struct ib_mad first;
	void *message;
	size_t size;
	size_t capacity;
	u32 announced; /* the payload's length, or 0 */
	u32 received;
	u32 window;
	unsigned long patience;
	unsigned long deadline;
};

static bool is_whole(const struct mad_assembly *assembly)
{
	return !assembly->agent && !assembly->send;
}

static void answer(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *to,
		   const struct ib_mad *segment, u8 status)
{
	bool stop = status == IB_MGMT_RMPP_STATUS_RESX;
	struct ib_mad end;

	rnicpi_rmpp_control(&end, segment, stop ? IB_MGMT_RMPP_TYPE_STOP : IB_MGMT_RMPP_TYPE_ABORT,
			    status);
	end.mad_hdr.method ^= IB_MGMT_METHOD_RESP;
	rnicpi_mad_transmit(port, to, &end);
}

void rnicpi_rmpp_acknowledge(struct mad_assembly *assembly)
{
	struct ib_mad ack;

	rnicpi_rmpp_control(&ack, &assembly->first, IB_MGMT_RMPP_TYPE_ACK, 0);
	ack.mad_hdr.method ^= IB_MGMT_METHOD_RESP;
	mad_rmpp(&ack)->seg_num = cpu_to_be32(assembly->received);
	mad_rmpp(&ack)->paylen_newwin = cpu_to_be32(assembly->window);
	rnicpi_mad_transmit(assembly->port, &assembly->from, &ack);
}

/* Takes it off its list and from its owner. The message is then the caller's to free. */
static void detach(struct mad_assembly *assembly)
{
	struct rnicpi_mad_port *port = assembly->port;

	list_del(&assembly->node);
	if (assembly->send)
		assembly->send->response = NULL;
	else if (assembly->agent)
		port->assemblies_open--;
	else
		port->assemblies_kept--;
	port->assembly_bytes -= assembly->capacity;
	assembly->capacity = 0;
	assembly->message = NULL;
	assembly->send = NULL;
	assembly->agent = NULL;
}

static void discard(struct mad_assembly *assembly)
{
	kvfree(assembly->message);
	detach(assembly);
	kfree(assembly);
}

void rnicpi_rmpp_abandon(struct mad_assembly *assembly, u8 status)
{
	answer(assembly->port, &assembly->from, &assembly->first, status);
	discard(assembly);
}

static void restart_timer(struct mad_assembly *assembly)
{
	if (assembly->send) {
		rnicpi_mad_note_progress(assembly->send);
		return;
	}
	assembly->deadline = jiffies + assembly->patience;
	rnicpi_mad_set_alarm(assembly->port, assembly->deadline);
}

static struct mad_assembly *find_in(struct list_head *list, const struct rnicpi_mad_addr *from,
				    const struct ib_mad *mad)
{
	const struct ib_mad_hdr *header = &mad->mad_hdr;
	struct mad_assembly *assembly;

	list_for_each_entry(assembly, list, node) {
		const struct ib_mad_hdr *first = &assembly->first.mad_hdr;

		if (first->tid == header->tid && first->mgmt_class == header->mgmt_class &&
		    first->class_version == header->class_version &&
		    first->method == header->method && assembly->from.qpn == from->qpn &&
		    rnicpi_mad_same_peer(assembly->port, &assembly->from, from))
			return assembly;
	}
	return NULL;
}

static struct mad_assembly *assembly_create(struct rnicpi_mad_port *port,
					    const struct rnicpi_mad_addr *from,
					    const struct ib_mad *first,
					    struct rnicpi_mad_agent *agent, struct mad_send *send)
{
	struct mad_assembly *assembly;

	if (agent && port->assemblies_open == MAX_REQUESTS)
		return NULL;
	assembly = kzalloc(sizeof(*assembly), GFP_KERNEL);
	if (!assembly)
		return NULL;
	assembly->port = port;
	assembly->agent = agent;
	assembly->send = send;
	assembly->from = *from;
	assembly->first = *first;
	assembly->announced = be32_to_cpu(mad_rmpp(first)->paylen_newwin);
	assembly->window = 1;
	assembly->patience = PATIENCE * rnicpi_mad_round_trip(port);
	list_add_tail(&assembly->node, &port->assemblies);
	if (send) {
		send->response = assembly;
		/* The ACK of the request's last segment may have been lost. */
		send->delivered = send->segmented;
	} else {
		port->assemblies_open++;
	}
	return assembly;
}

static bool append(struct mad_assembly *assembly, const void *bytes, size_t length)
{
	struct rnicpi_mad_port *port = assembly->port;
	size_t size = assembly->size + length;

	if (size > assembly->capacity) {
		/* At least a MAD, so that a consumer may read a short message as one. */
		size_t capacity = max(2 * assembly->capacity, sizeof(struct ib_mad));
		size_t total = port->assembly_bytes + capacity - assembly->capacity;
		void *bigger;

		if (size > RNICPI_MAD_MAX_SIZE || total > MAX_BYTES)
			return false;
		bigger = kvzalloc(capacity, GFP_KERNEL | __GFP_NOWARN);
		if (!bigger)
			return false;
		if (assembly->message)
			memcpy(bigger, assembly->message, assembly->size);
		kvfree(assembly->message);
		assembly->message = bigger;
		assembly->capacity = capacity;
		port->assembly_bytes = total;
	}
	memcpy(assembly->message + assembly->size, bytes, length);
	assembly->size = size;
	return true;
}

/* Adds the segment that comes next. Returns the status to end the transfer with, or 0. */
static u8 take_segment(struct mad_assembly *assembly, const struct ib_mad *mad)
{
	u32 header_size = rnicpi_rmpp_header_size(mad->mad_hdr.mgmt_class);
	bool last = mad_rmpp(mad)->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_LAST;
	u32 payload = last ? be32_to_cpu(mad_rmpp(mad)->paylen_newwin) : IB_MGMT_RMPP_DATA;
	u32 so_far = assembly->received * IB_MGMT_RMPP_DATA + payload;
	u32 skip = assembly->received ? header_size : 0;
	u32 announced = assembly->announced;

	if (payload > IB_MGMT_RMPP_DATA || IB_MGMT_RMPP_HDR + payload < header_size)
		return IB_MGMT_RMPP_STATUS_BAD_LEN;
	if (announced && (last ? so_far != announced : so_far >= announced))
		return IB_MGMT_RMPP_STATUS_BAD_LEN;
	if (announced / IB_MGMT_RMPP_DATA * (IB_MGMT_MAD_SIZE - header_size) > RNICPI_MAD_MAX_SIZE)
		return IB_MGMT_RMPP_STATUS_RESX;
	if (!append(assembly, (const void *)mad + skip, IB_MGMT_RMPP_HDR + payload - skip))
		return IB_MGMT_RMPP_STATUS_RESX;
	assembly->received++;
	return 0;
}

static void deliver(struct mad_assembly *assembly)
{
	struct rnicpi_mad_message whole = { assembly->message, assembly->size, assembly->from };
	struct rnicpi_mad_agent *agent = assembly->agent;
	struct rnicpi_mad_port *port = assembly->port;
	struct mad_send *send = assembly->send;

	/* The last ACK may be lost, and the sender must not then get a second delivery. */
	detach(assembly);
	list_add_tail(&assembly->node, &port->assembled);
	restart_timer(assembly);
	if (++port->assemblies_kept > MAX_KEPT)
		discard(list_first_entry(&port->assembled, struct mad_assembly, node));

	if (send)
		rnicpi_mad_finish_send(send, 0, &whole);
	else if (!agent->init.handler(agent, &whole, agent->init.data))
		/* Its segments are acknowledged, so it is too late for the tap. */
		rnicpi_mad_refuse(port, &whole.from, whole.mad,
				  IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	kvfree(whole.mad);
}

/* Returns the status to end the transfer with, or 0. */
static u8 continue_assembly(struct mad_assembly *assembly, const struct ib_mad *mad)
{
	const struct ib_rmpp_hdr *rmpp = mad_rmpp(mad);
	u8 fault;

	if (is_whole(assembly) || be32_to_cpu(rmpp->seg_num) != assembly->received + 1) {
		rnicpi_rmpp_acknowledge(assembly);
		return 0;
	}
	fault = take_segment(assembly, mad);
	if (fault)
		return fault;
	if (rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_LAST) {
		rnicpi_rmpp_acknowledge(assembly);
		deliver(assembly);
		return 0;
	}
	if (assembly->received == assembly->window) {
		assembly->window += WINDOW;
		rnicpi_rmpp_acknowledge(assembly);
	}
	restart_timer(assembly);
	return 0;
}

static u8 fault_in_header(const struct ib_rmpp_hdr *rmpp)
{
	bool first = rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_FIRST;
	u32 number = be32_to_cpu(rmpp->seg_num);

	if (rmpp->rmpp_version != IB_MGMT_RMPP_VERSION)
		return IB_MGMT_RMPP_STATUS_UNV;
	if (rmpp->rmpp_type != IB_MGMT_RMPP_TYPE_DATA)
		return IB_MGMT_RMPP_STATUS_BADT;
	if (rmpp->rmpp_status)
		return IB_MGMT_RMPP_STATUS_BAD_STATUS;
	return !number || first != (number == 1) ? IB_MGMT_RMPP_STATUS_BAD_SEG : 0;
}

static void end_transfer(struct mad_assembly *assembly, struct mad_send *send, int err)
{
	if (assembly && !is_whole(assembly))
		discard(assembly);
	if (send)
		rnicpi_mad_finish_send(send, err, NULL);
}

/* Data, or a type that we do not know. @send waits for a response, or is NULL. */
static bool receive_data(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *from,
			 const struct ib_mad *mad, struct mad_assembly *assembly,
			 struct mad_send *send)
{
	struct rnicpi_mad_agent *agent = rnicpi_mad_find_agent(port, mad);
	u8 fault = fault_in_header(mad_rmpp(mad));

	if (!assembly && !send && !agent)
		return false;
	if (!fault && !assembly) {
		/* The first segment was lost; or one response is under way, and this is another. */
		if (be32_to_cpu(mad_rmpp(mad)->seg_num) != 1 || (send && send->response)) {
			mad_count(port, unmatched);
			return true;
		}
		assembly = assembly_create(port, from, mad, agent, send);
	}
	if (!fault)
		fault = assembly ? continue_assembly(assembly, mad) : IB_MGMT_RMPP_STATUS_RESX;
	if (!fault)
		return true;

	if (fault == IB_MGMT_RMPP_STATUS_RESX)
		mad_count(port, overflowed);
	else
		mad_count(port, malformed);
	answer(port, from, mad, fault);
	end_transfer(assembly, send, fault == IB_MGMT_RMPP_STATUS_RESX ? -ENOBUFS : -EPROTO);
	return true;
}

/* Takes any packet with RMPP active. Returns false if it is of no transfer of ours. */
bool rnicpi_rmpp_receive(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *from,
			 const struct ib_mad *mad)
{
	struct mad_assembly *assembly = find_in(&port->assemblies, from, mad);
	struct mad_send *send = rnicpi_mad_find_send(port, from, mad);
	struct mad_send *asker = send && send->wants_response ? send : NULL;
	u8 type = mad_rmpp(mad)->rmpp_type;

	if (send && send->segmented && !send->response && type != IB_MGMT_RMPP_TYPE_DATA) {
		rnicpi_mad_feed_send(send, mad);
		return true;
	}
	/* A send that waits is a new use of its ID, whatever we remember of an old one. */
	if (!assembly && !asker)
		assembly = find_in(&port->assembled, from, mad);

	switch (type) {
	case IB_MGMT_RMPP_TYPE_ACK:
		/* The turnaround of a request that we have yet to answer, or a repeat. */
		return assembly || asker;
	case IB_MGMT_RMPP_TYPE_STOP:
	case IB_MGMT_RMPP_TYPE_ABORT:
		end_transfer(assembly, asker, -ECONNABORTED);
		return assembly || asker;
	default:
		return receive_data(port, from, mad, assembly, asker);
	}
}

void rnicpi_rmpp_expire(struct rnicpi_mad_port *port)
{
	struct mad_assembly *assembly, *next;

	list_for_each_entry_safe(assembly, next, &port->assemblies, node) {
		if (assembly->send)
			continue;
		if (time_before(jiffies, assembly->deadline)) {
			rnicpi_mad_set_alarm(port, assembly->deadline);
		} else {
			mad_count(port, timeouts);
			rnicpi_rmpp_abandon(assembly, IB_MGMT_RMPP_STATUS_T2L);
		}
	}
	list_for_each_entry_safe(assembly, next, &port->assembled, node) {
		if (time_before(jiffies, assembly->deadline))
			rnicpi_mad_set_alarm(port, assembly->deadline);
		else
			discard(assembly);
	}
}

/* Ends the requests on their way to an agent; or everything, once the sends have ended. */
void rnicpi_rmpp_end_all(struct rnicpi_mad_port *port, struct rnicpi_mad_agent *agent)
{
	struct mad_assembly *assembly, *next;

	list_for_each_entry_safe(assembly, next, &port->assemblies, node)
		if (!agent || assembly->agent == agent)
			rnicpi_rmpp_abandon(assembly, IB_MGMT_RMPP_STATUS_UNSPEC);
	if (!agent)
		list_for_each_entry_safe(assembly, next, &port->assembled, node)
			discard(assembly);
}
