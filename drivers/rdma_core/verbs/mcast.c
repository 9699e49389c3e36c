// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The multicast groups that a QP is attached to.
 */
#include <linux/slab.h>
#include <rnicpi/ip_gid.h>

#include "core.h"

#define MULTICAST_GID_PREFIX	0xff
#define FIRST_MULTICAST_LID	0xc000
#define LAST_MULTICAST_LID	0xfffe

struct attachment {
	struct list_head node;
	struct rnicpi_gid gid;
	u32 lid;
};

static int mcast_check(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid)
{
	struct rnicpi_context *context = qp->object.context;

	if (!rnicpi_any_port_can(context->device, RNICPI_PORT_CAP_MULTICAST))
		return rnicpi_refuse(context, -EOPNOTSUPP, "the device has no multicast");
	if (qp->type != RNICPI_QP_UD)
		return rnicpi_refuse(context, -EINVAL, "only a UD QP can be in a multicast group");
	if (rnicpi_any_port_can(context->device, RNICPI_PORT_CAP_IP) ?
		    !rnicpi_gid_is_ip_group(gid) : gid->raw[0] != MULTICAST_GID_PREFIX)
		return rnicpi_refuse(context, -EINVAL, "%pI6c is not a multicast GID", gid->raw);
	if (rnicpi_any_port_can(context->device, RNICPI_PORT_CAP_LID) &&
	    (lid < FIRST_MULTICAST_LID || lid > LAST_MULTICAST_LID))
		return rnicpi_refuse(context, -EINVAL, "%#x is not a multicast LID", lid);
	return 0;
}

static struct attachment *mcast_find(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid)
{
	struct attachment *attachment;

	list_for_each_entry(attachment, &qp->groups, node)
		if (attachment->lid == lid && !memcmp(&attachment->gid, gid, sizeof(*gid)))
			return attachment;
	return NULL;
}

static int mcast_add(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid)
{
	struct rnicpi_context *context = qp->object.context;
	struct rnicpi_device *device = context->device;
	struct attachment *attachment;
	int err;

	if (!atomic_add_unless(&device->attachments, 1, device->attr.max_mcast_attach))
		return rnicpi_refuse(context, -ENOMEM, "%s is at its limit of %u attachments",
				     device->attr.name, device->attr.max_mcast_attach);
	attachment = kmalloc(sizeof(*attachment), GFP_KERNEL_ACCOUNT);
	if (attachment)
		err = device->ops->attach_mcast(qp, gid, lid);
	else
		err = rnicpi_refuse(context, -ENOMEM, "no memory for the attachment");
	if (err) {
		kfree(attachment);
		atomic_dec(&device->attachments);
		return err;
	}

	attachment->gid = *gid;
	attachment->lid = lid;
	list_add(&attachment->node, &qp->groups);
	atomic_inc(&qp->object.users);
	return 0;
}

static void mcast_remove(struct rnicpi_qp *qp, struct attachment *attachment)
{
	struct rnicpi_device *device = qp->object.context->device;

	device->ops->detach_mcast(qp, &attachment->gid, attachment->lid);
	list_del(&attachment->node);
	atomic_dec(&device->attachments);
}

/* Without the QP's lock, which may be taken under the RTNL. */
static void mcast_leave(struct rnicpi_qp *qp, struct attachment *attachment)
{
	rnicpi_net_set_group(qp->object.context->device, &attachment->gid, false);
	kfree(attachment);
	rnicpi_object_unuse(&qp->object);
}

static u32 meaningful_lid(struct rnicpi_qp *qp, u32 lid)
{
	return rnicpi_any_port_can(qp->object.context->device, RNICPI_PORT_CAP_LID) ? lid : 0;
}

/**
 * rnicpi_attach_mcast() - make a datagram QP receive a group's messages
 * @qp: the QP
 * @gid: the group
 * @lid: the group's LID, on a port with RNICPI_PORT_CAP_LID
 *
 * Attaching twice is the same as attaching once.
 *
 * Return: 0 or an error.
 */
int rnicpi_attach_mcast(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid)
{
	struct rnicpi_context *context = qp->object.context;
	int err = mcast_check(qp, gid, lid);
	bool attached;

	if (err)
		return err;
	err = rnicpi_net_set_group(context->device, gid, true);
	if (err)
		return rnicpi_refuse(context, err, "the interface cannot join %pI6c", gid->raw);
	lid = meaningful_lid(qp, lid);
	mutex_lock(&qp->lock);
	attached = mcast_find(qp, gid, lid);
	if (!attached)
		err = mcast_add(qp, gid, lid);
	mutex_unlock(&qp->lock);
	if (attached || err)
		rnicpi_net_set_group(context->device, gid, false);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_attach_mcast);

/**
 * rnicpi_detach_mcast() - undo rnicpi_attach_mcast()
 * @qp: the QP
 * @gid: the group
 * @lid: the group's LID
 *
 * Return: 0, -ENOENT if the QP is not in the group, or another error.
 */
int rnicpi_detach_mcast(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid)
{
	int err = mcast_check(qp, gid, lid);
	struct attachment *attachment;

	if (err)
		return err;
	mutex_lock(&qp->lock);
	attachment = mcast_find(qp, gid, meaningful_lid(qp, lid));
	if (attachment)
		mcast_remove(qp, attachment);
	mutex_unlock(&qp->lock);
	if (!attachment)
		return rnicpi_refuse(qp->object.context, -ENOENT, "the QP is not in group %pI6c",
				     gid->raw);
	mcast_leave(qp, attachment);
	return 0;
}
EXPORT_SYMBOL_GPL(rnicpi_detach_mcast);

/* For a QP that is being destroyed, and so is nobody else's to change. */
void rnicpi_mcast_detach_all(struct rnicpi_qp *qp)
{
	struct attachment *attachment, *next;

	list_for_each_entry_safe(attachment, next, &qp->groups, node) {
		mcast_remove(qp, attachment);
		mcast_leave(qp, attachment);
	}
}
