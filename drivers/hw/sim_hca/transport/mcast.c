// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A device's multicast groups, and copying a packet to their QPs.
 */
#include <linux/jhash.h>
#include <linux/slab.h>

#include "qp.h"

struct member {
	struct hlist_node node;
	struct rnicpi_gid gid;
	u16 mlid;
	struct sim_qp *qp; /* freed no sooner than this is */
	struct rcu_head rcu;
};

static u32 group_hash(const struct rnicpi_gid *gid)
{
	return jhash(gid, sizeof(*gid), 0);
}

static bool is_in_group(const struct member *member, const struct rnicpi_gid *gid, u32 lid)
{
	return member->mlid == lid && !memcmp(&member->gid, gid, sizeof(*gid));
}

int sim_attach_mcast(struct rnicpi_qp *base, const struct rnicpi_gid *gid, u32 lid)
{
	struct sim_device *device = sim_device(base->object.context->device);
	struct member *member = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);

	if (!member)
		return rnicpi_refuse(base->object.context, -ENOMEM, "no memory for the attachment");
	member->gid = *gid;
	member->mlid = lid;
	member->qp = sim_qp(base);
	spin_lock(&device->groups_lock);
	hash_add_rcu(device->groups, &member->node, group_hash(gid));
	spin_unlock(&device->groups_lock);
	return 0;
}

void sim_detach_mcast(struct rnicpi_qp *base, const struct rnicpi_gid *gid, u32 lid)
{
	struct sim_device *device = sim_device(base->object.context->device);
	struct member *member;

	rnicpi_soft_catch_up(rnicpi_soft_qp(base));
	spin_lock(&device->groups_lock);
	hash_for_each_possible(device->groups, member, node, group_hash(gid)) {
		if (member->qp == sim_qp(base) && is_in_group(member, gid, lid)) {
			hash_del_rcu(&member->node);
			break;
		}
	}
	spin_unlock(&device->groups_lock);
	if (member)
		kfree_rcu(member, rcu);
}

void sim_receive_mcast(struct sim_delivery *delivery, struct sim_device *device,
		       struct sim_link *link, struct sim_packet *packet)
{
	struct member *member;

	if (!packet->has_grh || packet->dest_qpn != RNICPI_MULTICAST_QPN) {
		sim_count(link, SIM_OTHER_DROPS, 1);
		sim_set_reason(delivery, "a multicast packet needs a GRH and QP number 0xffffff");
		return;
	}
	hash_for_each_possible_rcu(device->groups, member, node, group_hash(&packet->dgid),
				   rcu_read_lock_bh_held()) {
		if (!is_in_group(member, &packet->dgid, packet->dlid) ||
		    READ_ONCE(member->qp->link) != link)
			continue;
		sim_deliver(delivery, link, member->qp, packet);
		delivery->engine->budget -= RNICPI_SOFT_PACKET_COST + packet->payload.length;
	}
}
