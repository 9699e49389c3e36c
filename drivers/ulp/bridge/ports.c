// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Our CM's port numbers in Linux's RDMA CM. For each, an ID is bound there, and
 * does nothing else.
 */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/sched/task.h>
#include <rdma/ib.h>
#include <rdma/rdma_cm.h>

#include "bridge.h"

#define SPACE_SHIFT 16

BRIDGE_SAME(RNICPI_CM_SPACE_TCP, RDMA_PS_TCP << SPACE_SHIFT);
BRIDGE_SAME(RNICPI_CM_SPACE_UDP, RDMA_PS_UDP << SPACE_SHIFT);
BRIDGE_SAME(RNICPI_CM_SPACE_IB, RDMA_PS_IB << SPACE_SHIFT);

struct rnicpi_cm_reservation {
	struct hlist_node node;
	struct net *net;
	u64 service_base;
	struct rnicpi_cm_addr addr;
	struct rdma_cm_id *id; /* NULL while another of ours covers it */
	bool widened; /* to the wildcard, since none of Linux's devices has the address */
	bool lost; /* the ID's device is being removed */
};

static void replace_lost(struct work_struct *work);

/* The table. It is taken before the locks of Linux's CM. */
static DEFINE_MUTEX(lock);
static DEFINE_HASHTABLE(reservations, 10);
static DECLARE_WORK(lost_work, replace_lost);
/* Our CM has checked the privilege, by the namespace's rules, which Linux's does not know. */
static struct cred *privileged;

/* For IP. @storage is zeroed. */
void bridge_addr_to_ib(struct sockaddr_storage *storage, const struct rnicpi_cm_addr *addr)
{
	rnicpi_cm_to_sockaddr((union rnicpi_sockaddr *)storage, addr,
			      addr->family == RNICPI_CM_IPV4 ? AF_INET : AF_INET6);
}

static void to_linux(struct sockaddr_storage *storage, const struct rnicpi_cm_reservation *native)
{
	struct sockaddr_ib *gid = (struct sockaddr_ib *)storage;
	struct rnicpi_cm_addr addr = native->addr;

	if (native->widened)
		memset(addr.raw, 0, sizeof(addr.raw));
	if (addr.family != RNICPI_CM_GID) {
		bridge_addr_to_ib(storage, &addr);
		return;
	}
	gid->sib_family = AF_IB;
	gid->sib_pkey = cpu_to_be16(addr.pkey ?: IB_DEFAULT_PKEY_FULL);
	gid->sib_sid = cpu_to_be64(native->service_base + addr.port);
	gid->sib_sid_mask = cpu_to_be64(U64_MAX);
	memcpy(&gid->sib_addr, addr.raw, sizeof(addr.raw));
}

/* The removal waits until the ID is destroyed, which its handler cannot do under our lock. */
static int handle_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rnicpi_cm_reservation *native = id->context;

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		WRITE_ONCE(native->lost, true);
		queue_work(system_dfl_wq, &lost_work);
	}
	return 0;
}

static int bind_id(struct rnicpi_cm_reservation *native)
{
	struct sockaddr_storage storage = {};
	const struct cred *cred;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(native->net, handle_event, native, native->service_base >> SPACE_SHIFT,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	to_linux(&storage, native);
	cred = override_creds(privileged);
	err = rdma_set_afonly(id, native->addr.family != RNICPI_CM_ANY) ?:
	      rdma_bind_addr(id, (struct sockaddr *)&storage);
	revert_creds(cred);
	if (err)
		rdma_destroy_id(id);
	else
		native->id = id;
	/* That is Linux's word for a clash with a wildcard. */
	return err == -EADDRNOTAVAIL ? -EADDRINUSE : err;
}

/* Linux takes a loopback address for a wildcard. */
static bool stands_for_wildcard(const struct rnicpi_cm_reservation *native)
{
	return native->widened || rnicpi_cm_is_loopback(&native->addr);
}

/* Whether Linux refuses @native because of @other, and @other keeps out all that it would. */
static bool covers(const struct rnicpi_cm_reservation *other,
		   const struct rnicpi_cm_reservation *native)
{
	if (!other->id || !net_eq(other->net, native->net) ||
	    other->service_base != native->service_base || other->addr.port != native->addr.port)
		return false;
	if (other->addr.family != native->addr.family)
		return other->addr.family == RNICPI_CM_ANY;
	return rnicpi_cm_is_wildcard(&other->addr) || stands_for_wildcard(other) ||
	       stands_for_wildcard(native) ||
	       !memcmp(other->addr.raw, native->addr.raw, sizeof(native->addr.raw));
}

static int hold(struct rnicpi_cm_reservation *native)
{
	struct rnicpi_cm_reservation *other;
	int err;

	native->widened = false;
	err = bind_id(native);
	if (err && err != -EADDRINUSE && err != -ENOMEM) {
		native->widened = true;
		err = bind_id(native);
	}
	if (err == -EADDRINUSE)
		hash_for_each_possible(reservations, other, node, native->addr.port)
			if (covers(other, native))
				return 0;
	return err;
}

/* Those that it covered then need IDs of their own. */
static void let_go(struct rnicpi_cm_reservation *native)
{
	struct rnicpi_cm_reservation *other;

	if (!native->id)
		return;
	rdma_destroy_id(native->id);
	native->id = NULL;
	WRITE_ONCE(native->lost, false);
	hash_for_each_possible(reservations, other, node, native->addr.port)
		if (!other->id && other->addr.port == native->addr.port)
			hold(other);
}

static void replace_lost(struct work_struct *work)
{
	struct rnicpi_cm_reservation *native;
	u32 bucket;

	mutex_lock(&lock);
	hash_for_each(reservations, bucket, native, node)
		if (READ_ONCE(native->lost))
			let_go(native);
	mutex_unlock(&lock);
}

static struct rnicpi_cm_reservation *reserve(struct net *net, u64 service_base,
					     const struct rnicpi_cm_addr *addr)
{
	struct rnicpi_cm_reservation *native = kzalloc(sizeof(*native), GFP_KERNEL_ACCOUNT);
	int err;

	if (!native)
		return ERR_PTR(-ENOMEM);
	native->net = net;
	native->service_base = service_base;
	native->addr = *addr;
	mutex_lock(&lock);
	err = hold(native);
	if (!err)
		hash_add(reservations, &native->node, addr->port);
	mutex_unlock(&lock);
	if (!err)
		return native;
	kfree(native);
	return ERR_PTR(err);
}

static void release(struct rnicpi_cm_reservation *native)
{
	mutex_lock(&lock);
	hash_del(&native->node);
	let_go(native);
	mutex_unlock(&lock);
	kfree(native);
}

static const struct rnicpi_cm_port_table table = { .reserve = reserve, .release = release };

int bridge_ports_init(void)
{
	privileged = prepare_kernel_cred(&init_task);
	if (!privileged)
		return -ENOMEM;
	rnicpi_cm_share_ports(&table);
	return 0;
}

void bridge_ports_exit(void)
{
	rnicpi_cm_share_ports(NULL);
	cancel_work_sync(&lost_work);
	put_cred(privileged);
}
