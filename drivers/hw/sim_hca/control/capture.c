// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Captures: the frames that cross a port go to the socket that asked for them.
 */
#include <linux/slab.h>

#include "control.h"
#include "fabric/ib/egress.h"
#include "link/frame.h"

struct capture {
	struct sim_capture base;
	struct list_head node;
	struct sim_port *port;
	struct net *net; /* which the socket keeps, for longer than this lasts */
	u32 portid;
	u64 lost; /* under wire_lock */
};

/* Not sim_lock, since every netlink socket that closes comes by. It is taken after that. */
static DEFINE_MUTEX(captures_lock);
static LIST_HEAD(captures);

static bool put_frame(struct sk_buff *skb, const struct sim_copy *copy)
{
	struct nlattr *attr = nla_reserve(skb, RNICPI_SIM_ATTR_FRAME, copy->size);
	u8 *frame;

	if (!attr)
		return false;
	frame = nla_data(attr);
	sim_frame_write(&copy->packet, sim_lane_vl(copy->queue), frame);
	if (copy->flipped_bit)
		frame[(copy->flipped_bit - 1) / BITS_PER_BYTE] ^=
			BIT((copy->flipped_bit - 1) % BITS_PER_BYTE);
	return true;
}

static void send_frame(struct sim_capture *base, const struct sim_copy *copy,
		       enum rnicpi_sim_direction direction, u64 time)
{
	struct capture *capture = container_of(base, struct capture, base);
	size_t size = nla_total_size(copy->size) + nla_total_size(sizeof(u64)) +
		      nla_total_size(sizeof(u32));
	struct sk_buff *skb = genlmsg_new(size, GFP_ATOMIC | __GFP_NOWARN);
	void *header = skb ? genlmsg_put(skb, 0, 0, &sim_family, 0, RNICPI_SIM_CMD_CAPTURE_FRAME) :
			     NULL;

	if (!header || !put_frame(skb, copy) ||
	    sim_put_u64(skb, RNICPI_SIM_ATTR_TIME_NS, ktime_mono_to_real(time)) ||
	    nla_put_u32(skb, RNICPI_SIM_ATTR_DIRECTION, direction)) {
		nlmsg_free(skb);
		capture->lost++;
		return;
	}
	genlmsg_end(skb, header);
	if (genlmsg_unicast(capture->net, skb, capture->portid))
		capture->lost++;
}

static void watch(struct sim_port *port, struct sim_capture *capture)
{
	struct sim_fabric *fabric = port->node->fabric;

	spin_lock_bh(&fabric->wire_lock);
	WRITE_ONCE(port->capture, capture);
	__sim_port_refresh(port);
	__sim_port_refresh(port->peer);
	spin_unlock_bh(&fabric->wire_lock);
}

static void send_last_word(const struct capture *capture)
{
	struct sk_buff *skb = genlmsg_new(nla_total_size(sizeof(u64)), GFP_KERNEL);
	void *header = skb ? genlmsg_put(skb, 0, 0, &sim_family, 0, RNICPI_SIM_CMD_CAPTURE_STOP) :
			     NULL;

	if (!header || sim_put_u64(skb, RNICPI_SIM_ATTR_LOST, capture->lost)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_unicast(capture->net, skb, capture->portid);
}

static void capture_end(struct capture *capture, bool socket_lives)
{
	watch(capture->port, NULL);
	if (socket_lives)
		send_last_word(capture);
	list_del(&capture->node);
	kfree(capture);
}

static struct capture *capture_of(struct net *net, u32 portid)
{
	struct capture *capture;

	list_for_each_entry(capture, &captures, node)
		if (net_eq(capture->net, net) && capture->portid == portid)
			return capture;
	return NULL;
}

static int capture_start(struct sim_port *port, struct genl_info *info)
{
	struct capture *capture;

	if (port->capture || port->peer->capture)
		return sim_refuse(info->extack, NULL, -EBUSY, "the cable has a capture already");
	if (capture_of(genl_info_net(info), info->snd_portid))
		return sim_refuse(info->extack, NULL, -EBUSY, "the socket has a capture already");
	capture = kzalloc(sizeof(*capture), GFP_KERNEL);
	if (!capture)
		return -ENOMEM;
	capture->port = port;
	capture->net = genl_info_net(info);
	capture->portid = info->snd_portid;
	list_add(&capture->node, &captures);
	capture->base.frame = send_frame;
	watch(port, &capture->base);
	return 0;
}

int sim_cmd_capture_start(struct genl_info *info)
{
	struct sim_port *port = sim_named_cable(info);
	int err;

	if (IS_ERR(port))
		return PTR_ERR(port);
	mutex_lock(&sim_active_fabric->lock);
	err = sim_port_prepare_wire(port) ?: sim_port_prepare_wire(port->peer);
	mutex_unlock(&sim_active_fabric->lock);
	if (err)
		return err;
	mutex_lock(&captures_lock);
	err = capture_start(port, info);
	mutex_unlock(&captures_lock);
	return err;
}

/* Returns whether the socket had one. */
static bool end_capture_of(struct net *net, u32 portid, bool socket_lives)
{
	struct capture *capture;

	mutex_lock(&captures_lock);
	capture = capture_of(net, portid);
	if (capture)
		capture_end(capture, socket_lives);
	mutex_unlock(&captures_lock);
	return capture;
}

int sim_cmd_capture_stop(struct genl_info *info)
{
	if (end_capture_of(genl_info_net(info), info->snd_portid, true))
		return 0;
	return sim_refuse(info->extack, NULL, -ENOENT, "the socket has no capture");
}

void sim_captures_end(struct sim_fabric *fabric)
{
	struct capture *capture, *next;

	mutex_lock(&captures_lock);
	list_for_each_entry_safe(capture, next, &captures, node)
		if (capture->port->node->fabric == fabric)
			capture_end(capture, true);
	mutex_unlock(&captures_lock);
}

static int socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC)
		end_capture_of(socket->net, socket->portid, false);
	return NOTIFY_DONE;
}

struct notifier_block sim_capture_notifier = { .notifier_call = socket_closed };
