// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A router's port whose cable is UDP. Each datagram is one frame, from its LRH to its VCRC.
 */
#include <linux/slab.h>
#include <net/ipv6.h>
#include <net/sock.h>
#include <rdma/ib_sa.h>

#include "../frame.h"
#include "router.h"

/* The link has no credits, so each direction has room for many QPs' windows instead. */
#define MAX_QUEUED	SZ_16M
#define MAX_FRAME	(BIT(SIM_MTU_SHIFT) + 256)
#define BATCH		64
#define SEND_PATIENCE	(HZ / 2)

struct frame {
	struct list_head node;
	u32 size;
	u8 bytes[];
};

struct sim_long_haul {
	struct sim_port *port;
	struct socket *sock;
	union rnicpi_sockaddr local;
	union rnicpi_sockaddr peer;
	struct wait_queue_entry wait;
	struct work_struct receive_work;
	struct work_struct send_work;
	spinlock_t lock; /* the next three */
	struct list_head adverts; /* which go first, or a busy router would count as dead */
	struct list_head queue;
	u32 queued; /* bytes */
	bool closing;
	u8 arrival[MAX_FRAME];
};

static struct sim_long_haul *long_haul_of(const struct sim_port *port)
{
	return sim_routing_dereference(port->node->fabric, sim_gateway(port)->long_haul);
}

static bool enqueue(struct sim_long_haul *link, const struct sim_packet *packet)
{
	u32 size = sim_packet_bytes(packet) + SIM_VCRC_BYTES;
	struct frame *frame = NULL;

	if (READ_ONCE(link->queued) < MAX_QUEUED + (packet->is_smp ? SZ_1M : 0))
		frame = kmalloc(struct_size(frame, bytes, size), GFP_ATOMIC | __GFP_NOWARN);
	if (!frame)
		return false;
	frame->size = size;
	sim_frame_write(packet, packet->is_smp ? SIM_MANAGEMENT_VL : 0, frame->bytes);
	spin_lock(&link->lock);
	list_add_tail(&frame->node, packet->is_smp ? &link->adverts : &link->queue);
	WRITE_ONCE(link->queued, link->queued + size);
	spin_unlock(&link->lock);
	return true;
}

/* For a router's port with no cable. Returns false if it has no long-haul link either. */
bool sim_long_haul_send(struct sim_pass *pass, struct sim_port *from, const struct sim_packet *run)
{
	struct sim_long_haul *link = long_haul_of(from);
	struct sim_packet rest = *run, packet;
	bool more;

	if (!link)
		return false;
	do {
		more = sim_packet_split(&rest, &packet);
		if (!enqueue(link, &packet)) {
			sim_port_count(from, RNICPI_SIM_XMIT_DISCARDS, 1);
			sim_verdict(pass, "the long-haul link of %s has no room", from->node->name);
		}
	} while (more);
	pass->engine->budget -= run->payload.length;
	queue_work(system_dfl_wq, &link->send_work);
	return true;
}

static struct frame *dequeue(struct sim_long_haul *link)
{
	struct frame *frame;

	spin_lock_bh(&link->lock);
	frame = list_first_entry_or_null(&link->adverts, struct frame, node) ?:
		list_first_entry_or_null(&link->queue, struct frame, node);
	if (frame) {
		list_del(&frame->node);
		WRITE_ONCE(link->queued, link->queued - frame->size);
	}
	spin_unlock_bh(&link->lock);
	return frame;
}

/* This sleeps while the interface's queue is full. */
static void send_frames(struct work_struct *work)
{
	struct sim_long_haul *link = container_of(work, struct sim_long_haul, send_work);
	struct frame *frame;

	while ((frame = dequeue(link))) {
		struct msghdr message = { .msg_name = &link->peer,
					  .msg_namelen = sizeof(link->peer) };
		struct kvec whole = { frame->bytes, frame->size };

		if (!READ_ONCE(link->closing) &&
		    kernel_sendmsg(link->sock, &message, &whole, 1, frame->size) > 0) {
			sim_port_count(link->port, RNICPI_SIM_XMIT_PACKETS, 1);
			sim_port_count(link->port, RNICPI_SIM_XMIT_BYTES,
				       frame->size - SIM_VCRC_BYTES);
		} else {
			sim_port_count(link->port, RNICPI_SIM_XMIT_DISCARDS, 1);
		}
		kfree(frame);
		cond_resched();
	}
}

static bool is_the_peer(const struct sim_long_haul *link, const union rnicpi_sockaddr *source)
{
	const union rnicpi_sockaddr *peer = &link->peer;

	/* The port is at the same place in both. */
	if (source->any.sa_family != peer->any.sa_family ||
	    source->ipv4.sin_port != peer->ipv4.sin_port)
		return false;
	if (peer->any.sa_family == AF_INET)
		return source->ipv4.sin_addr.s_addr == peer->ipv4.sin_addr.s_addr;
	return ipv6_addr_equal(&source->ipv6.sin6_addr, &peer->ipv6.sin6_addr) &&
	       source->ipv6.sin6_scope_id == peer->ipv6.sin6_scope_id;
}

static bool changes_the_fabric(const struct ib_mad_hdr *header)
{
	return (header->mgmt_class == IB_MGMT_CLASS_SUBN_ADM ||
		header->mgmt_class == IB_MGMT_CLASS_PERF_MGMT) &&
	       (header->method == IB_MGMT_METHOD_SET || header->method == IB_SA_METHOD_DELETE);
}

/* Another machine gets to use the fabric, but not to manage it. */
static bool may_enter(const struct sim_packet *packet)
{
	struct ib_mad mad;

	if (!packet->is_smp && packet->dest_qpn != 1)
		return packet->has_grh;
	if (packet->payload.length != sizeof(mad))
		return false;
	memcpy(&mad, rnicpi_soft_span_address(packet->payload.spans), sizeof(mad));
	if (packet->is_smp)
		return !packet->has_grh && sim_mad_is_advert(&mad);
	return packet->has_grh && !changes_the_fabric(&mad.mad_hdr);
}

/* Returns the counter for the frame's fate. */
static enum rnicpi_sim_port_counter take_frame(struct sim_long_haul *link, size_t size)
{
	enum rnicpi_sim_port_counter fate = RNICPI_SIM_RCV_PACKETS;
	struct rnicpi_soft_engine engine;
	struct rnicpi_soft_span span;
	struct sim_pass *pass;
	int err;

	rnicpi_soft_engine_start(&engine);
	pass = sim_pass_begin(&engine);
	err = sim_frame_read(&pass->packet, &span, link->arrival, size);
	if (err == -EBADMSG) {
		fate = RNICPI_SIM_RCV_ERRORS;
	} else if (err || !may_enter(&pass->packet)) {
		fate = RNICPI_SIM_MALFORMED_FRAMES;
	} else {
		sim_port_count(link->port, RNICPI_SIM_RCV_BYTES, size - SIM_VCRC_BYTES);
		sim_enter(pass, link->port);
	}
	rnicpi_soft_engine_finish(&engine);
	return fate;
}

static void receive_frames(struct work_struct *work)
{
	struct sim_long_haul *link = container_of(work, struct sim_long_haul, receive_work);

	for (int i = 0; i < BATCH; i++) {
		struct kvec room = { link->arrival, sizeof(link->arrival) };
		union rnicpi_sockaddr source = {};
		struct msghdr message = { .msg_name = &source };
		int size = kernel_recvmsg(link->sock, &message, &room, 1, room.iov_len,
					  MSG_DONTWAIT);

		if (size < 0 || READ_ONCE(link->closing))
			return;
		sim_port_count(link->port,
			       !is_the_peer(link, &source) ? RNICPI_SIM_STRANGER_FRAMES :
			       message.msg_flags & MSG_TRUNC ? RNICPI_SIM_MALFORMED_FRAMES :
							       take_frame(link, size), 1);
	}
	cond_resched();
	queue_work(system_highpri_wq, work);
}

static int socket_woke(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	if (key_to_poll(key) & EPOLLIN)
		queue_work(system_highpri_wq,
			   &container_of(wait, struct sim_long_haul, wait)->receive_work);
	return 0;
}

static int open_socket(struct sim_long_haul *link, struct net *net)
{
	int err = sock_create_kern(net, link->local.any.sa_family, SOCK_DGRAM, IPPROTO_UDP,
				   &link->sock);

	if (err)
		return err;
	/* The link keeps its namespace, as a program's socket would. */
	sk_net_refcnt_upgrade(link->sock->sk);
	link->sock->sk->sk_ipv6only = link->local.any.sa_family == AF_INET6;
	link->sock->sk->sk_sndtimeo = SEND_PATIENCE;
	link->sock->sk->sk_rcvbuf = MAX_QUEUED;
	err = kernel_bind(link->sock, (struct sockaddr_unsized *)&link->local,
			  sizeof(link->local));
	if (err)
		sock_release(link->sock);
	return err;
}

static void plug(struct sim_port *port, struct sim_long_haul *link)
{
	struct sim_fabric *fabric = port->node->fabric;

	mutex_lock(&fabric->lock);
	rcu_assign_pointer(sim_gateway(port)->long_haul, link);
	WRITE_ONCE(port->state, link ? RNICPI_PORT_ACTIVE : RNICPI_PORT_DOWN);
	WRITE_ONCE(fabric->num_long_hauls, fabric->num_long_hauls + (link ? 1 : -1));
	sim_routing_changed(fabric, true);
	mutex_unlock(&fabric->lock);
}

/* For a router's port with no cable and no such link. The addresses are of one family. */
int sim_long_haul_open(struct sim_port *port, struct net *net, const union rnicpi_sockaddr *local,
		       const union rnicpi_sockaddr *peer)
{
	struct sim_long_haul *link = kzalloc(sizeof(*link), GFP_KERNEL);
	int err;

	if (!link)
		return -ENOMEM;
	link->port = port;
	link->local = *local;
	link->peer = *peer;
	spin_lock_init(&link->lock);
	INIT_LIST_HEAD(&link->adverts);
	INIT_LIST_HEAD(&link->queue);
	INIT_WORK(&link->receive_work, receive_frames);
	INIT_WORK(&link->send_work, send_frames);
	err = open_socket(link, net);
	if (err) {
		kfree(link);
		return err;
	}
	plug(port, link);
	init_waitqueue_func_entry(&link->wait, socket_woke);
	add_wait_queue(&link->sock->wq.wait, &link->wait);
	queue_work(system_highpri_wq, &link->receive_work);
	return 0;
}

/* Commands come one at a time, and only they change the pointer. */
void sim_long_haul_close(struct sim_port *port)
{
	struct sim_long_haul *link = rcu_dereference_protected(sim_gateway(port)->long_haul, true);

	if (!link)
		return;
	WRITE_ONCE(link->closing, true);
	plug(port, NULL);
	remove_wait_queue(&link->sock->wq.wait, &link->wait);
	cancel_work_sync(&link->receive_work);
	synchronize_rcu();
	flush_work(&link->send_work);
	sock_release(link->sock);
	kfree(link);
}

void sim_long_hauls_close(struct sim_fabric *fabric)
{
	struct sim_node *node;
	struct sim_port *port;

	sim_for_each_router(node, fabric)
		sim_for_each_port(port, node)
			if (fabric->num_long_hauls)
				sim_long_haul_close(port);
}

/* Returns false if the port has no such link. */
bool sim_long_haul_addresses(const struct sim_port *port, union rnicpi_sockaddr *local,
			     union rnicpi_sockaddr *peer)
{
	const struct sim_long_haul *link = sim_is_router(port->node) ? long_haul_of(port) : NULL;

	if (link) {
		*local = link->local;
		*peer = link->peer;
	}
	return link;
}
