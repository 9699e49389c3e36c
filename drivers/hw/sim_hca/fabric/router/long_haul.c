// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A router's port whose cable is UDP. Each datagram is one frame, from its LRH to its VCRC.
 */
#include <linux/ipv6.h>
#include <linux/slab.h>
#include <net/ipv6.h>
#include <rdma/ib_sa.h>

#include "link/frame.h"
#include "link/udp.h"
#include "router.h"

/* The link has no credits, so its sender has room for many QPs' windows instead. */
#define MAX_QUEUED	SZ_16M
#define MAX_FRAME	(BIT(SIM_MTU_SHIFT) + 256)
#define BATCH		64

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
	struct rnicpi_soft_job send_job;
	spinlock_t lock; /* all below */
	struct list_head adverts; /* which go first, or a busy router would count as dead */
	struct list_head queue;
	u32 queued; /* bytes */
	bool sending; /* on one CPU, so that frames stay in order */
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
bool sim_long_haul_send(struct sim_delivery *delivery, struct sim_port *from,
			const struct sim_packet *run)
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
			sim_set_reason(delivery, "the long-haul link of %s has no room",
				       from->node->name);
		}
	} while (more);
	delivery->engine->budget -= run->payload.length;
	rnicpi_soft_queue_job(&link->send_job);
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

static void send_frame(struct sim_long_haul *link, struct frame *frame)
{
	if (sim_udp_send(link->sock->sk, &link->peer, frame->bytes, frame->size)) {
		sim_port_count(link->port, RNICPI_SIM_XMIT_PACKETS, 1);
		sim_port_count(link->port, RNICPI_SIM_XMIT_BYTES, frame->size - SIM_VCRC_BYTES);
		/* The DLID follows the LRH's first two bytes. */
		if (sim_lid_is_group(get_unaligned_be16(frame->bytes + 2)))
			sim_port_count(link->port, RNICPI_SIM_XMIT_MULTICAST, 1);
	} else {
		sim_port_drop(link->port, RNICPI_SIM_XMIT_DISCARDS, "UDP could not send it");
	}
	kfree(frame);
}

/* Returns what it was before. */
static bool set_sending(struct sim_long_haul *link, bool sending)
{
	spin_lock(&link->lock);
	swap(link->sending, sending);
	spin_unlock(&link->lock);
	return sending;
}

/* While the interface's queue is full, frames wait until the socket tells of room. */
static void send_frames(struct rnicpi_soft_engine *engine, struct rnicpi_soft_job *job)
{
	struct sim_long_haul *link = container_of(job, struct sim_long_haul, send_job);
	struct sock *sk = link->sock->sk;
	struct frame *frame;

	if (set_sending(link, true))
		return;
	for (int i = 0; i < BATCH && sock_writeable(sk) && (frame = dequeue(link)); i++)
		send_frame(link, frame);
	set_sending(link, false);
	if (READ_ONCE(link->queued) && sock_writeable(sk))
		rnicpi_soft_queue_job(job);
}

static bool is_from_the_peer(const struct sim_long_haul *link, const struct sk_buff *skb)
{
	const union rnicpi_sockaddr *peer = &link->peer;
	const struct in6_addr *source;

	/* The port is at the same place in both families. */
	if (udp_hdr(skb)->source != peer->ipv4.sin_port)
		return false;
	if (peer->any.sa_family == AF_INET)
		return ip_hdr(skb)->saddr == peer->ipv4.sin_addr.s_addr;
	source = &ipv6_hdr(skb)->saddr;
	return ipv6_addr_equal(source, &peer->ipv6.sin6_addr) &&
	       ipv6_iface_scope_id(source, inet6_iif(skb)) == peer->ipv6.sin6_scope_id;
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
static enum rnicpi_sim_port_counter take_frame(struct sim_long_haul *link, const u8 *bytes,
					       size_t size)
{
	enum rnicpi_sim_port_counter fate = RNICPI_SIM_RCV_PACKETS;
	struct rnicpi_soft_engine engine;
	struct rnicpi_soft_span span;
	struct sim_delivery *delivery;
	int err;

	rnicpi_soft_engine_start(&engine);
	delivery = sim_delivery_begin(&engine);
	err = sim_frame_read(&delivery->packet, &span, bytes, size);
	if (err == -EBADMSG) {
		fate = RNICPI_SIM_RCV_ERRORS;
	} else if (err || !may_enter(&delivery->packet)) {
		fate = RNICPI_SIM_MALFORMED_FRAMES;
	} else {
		sim_port_count(link->port, RNICPI_SIM_RCV_BYTES, size - SIM_VCRC_BYTES);
		if (sim_packet_is_multicast(&delivery->packet))
			sim_port_count(link->port, RNICPI_SIM_RCV_MULTICAST, 1);
		sim_enter(delivery, link->port);
	}
	rnicpi_soft_engine_finish(&engine);
	return fate;
}

/* In softirq context, with the UDP header first. */
static int receive_frame(struct sock *sk, struct sk_buff *skb)
{
	struct sim_long_haul *link = rcu_dereference_sk_user_data(sk);
	size_t size = skb->len - sizeof(struct udphdr);
	enum rnicpi_sim_port_counter fate;

	if (!is_from_the_peer(link, skb))
		fate = RNICPI_SIM_STRANGER_FRAMES;
	else if (size > MAX_FRAME)
		fate = RNICPI_SIM_MALFORMED_FRAMES;
	else if (skb_linearize(skb))
		fate = RNICPI_SIM_RCV_ERRORS;
	else
		fate = take_frame(link, skb->data + sizeof(struct udphdr), size);
	if (fate == RNICPI_SIM_RCV_PACKETS)
		sim_port_count(link->port, fate, 1);
	else
		sim_port_drop(link->port, fate, fate == RNICPI_SIM_STRANGER_FRAMES ?
			      "it is not from the peer" : "its frame is damaged");
	consume_skb(skb);
	return 0;
}

static int socket_woke(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	struct sim_long_haul *link = container_of(wait, struct sim_long_haul, wait);

	if (key_to_poll(key) & EPOLLOUT && READ_ONCE(link->queued))
		rnicpi_soft_queue_job(&link->send_job);
	return 0;
}

static int open_socket(struct sim_long_haul *link, struct net *net)
{
	int err;

	link->sock = sim_udp_socket(net, link->local.any.sa_family, link, receive_frame);
	if (IS_ERR(link->sock))
		return PTR_ERR(link->sock);
	/* The link keeps its namespace, as a program's socket would. */
	sk_net_refcnt_upgrade(link->sock->sk);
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
	fabric->ops->long_haul_changed(fabric);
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
	link->send_job.run = send_frames;
	err = open_socket(link, net);
	if (err) {
		kfree(link);
		return err;
	}
	init_waitqueue_func_entry(&link->wait, socket_woke);
	add_wait_queue(&link->sock->wq.wait, &link->wait);
	plug(port, link);
	return 0;
}

/* Commands come one at a time, and only they change the pointer. */
void sim_long_haul_close(struct sim_port *port)
{
	struct sim_long_haul *link = rcu_dereference_protected(sim_gateway(port)->long_haul, true);
	struct frame *frame;

	if (!link)
		return;
	plug(port, NULL);
	rnicpi_soft_stop_job(&link->send_job);
	remove_wait_queue(&link->sock->wq.wait, &link->wait);
	sock_release(link->sock);
	synchronize_net();
	while ((frame = dequeue(link))) {
		sim_port_count(port, RNICPI_SIM_XMIT_DISCARDS, 1);
		kfree(frame);
	}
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
