// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Linux's iWARP CM, on ours. Each of its connections is an ID of ours that keeps
 * to the one device.
 *
 * That CM names a QP by number, and the QP may be one that a program has made
 * through librnicpi. So it gets a stand-in, on which all that it ever does is to
 * end the connection.
 */
#include <rdma/iw_cm.h>
#include <rdma/rdma_cm.h>

#include "bridge.h"

/* iw_cm may use a QP just after it has let go of it, so a stand-in rests between uses. */
#define REST_TIME (10 * HZ)

struct stand_in {
	struct ib_qp ib;
	struct list_head node; /* in the device's spares, or in its claims until it is linked */
	struct task_struct *asker;
	unsigned long spare_since;
	u32 link;
};

/* Both sides know it by its number, since iw_cm may drop a request without a word. */
struct link {
	struct bridge_device *device;
	struct rnicpi_cm_id *id;
	struct iw_cm_id *iw; /* NULL for a request that is not accepted */
	struct list_head node; /* once it is over */
	u32 number;
	bool active;
	bool open; /* iw_cm takes it to be established */
};

static void reap(struct work_struct *work);

/* Taken before our core's locks. No ID is destroyed under it, since handlers take it. */
static DEFINE_MUTEX(links_lock);
static DEFINE_XARRAY_ALLOC1(links);
static LIST_HEAD(ended_links);
static DECLARE_WORK(reap_work, reap);

static struct link *link_add(struct bridge_device *device, struct rnicpi_cm_id *id)
{
	struct link *link = kzalloc(sizeof(*link), GFP_KERNEL_ACCOUNT);
	static u32 next;

	if (!link)
		return NULL;
	if (xa_alloc_cyclic(&links, &link->number, link, xa_limit_31b, &next, GFP_KERNEL) < 0) {
		kfree(link);
		return NULL;
	}
	link->device = device;
	link->id = id;
	id->cookie = link->number;
	return link;
}

static void link_end(struct link *link)
{
	xa_erase(&links, link->number);
	if (link->iw)
		link->iw->rem_ref(link->iw);
	list_add_tail(&link->node, &ended_links);
	queue_work(system_dfl_wq, &reap_work);
}

static void reap(struct work_struct *work)
{
	struct link *link, *next;
	LIST_HEAD(ended);

	mutex_lock(&links_lock);
	list_splice_init(&ended_links, &ended);
	mutex_unlock(&links_lock);
	list_for_each_entry_safe(link, next, &ended, node) {
		rnicpi_cm_destroy(link->id);
		kfree(link);
	}
}

static struct rnicpi_cm_addr addr_from_ib(const struct sockaddr_storage *storage)
{
	const union rnicpi_sockaddr *name = (const union rnicpi_sockaddr *)storage;
	struct rnicpi_cm_addr addr = { .port = ntohs(name->ipv4.sin_port) };

	if (storage->ss_family == AF_INET)
		rnicpi_cm_set_ipv4(&addr, name->ipv4.sin_addr.s_addr);
	else
		rnicpi_cm_set_ipv6(&addr, &name->ipv6.sin6_addr, name->ipv6.sin6_scope_id);
	return addr;
}

static int tell(struct iw_cm_id *iw, const struct link *link, enum iw_cm_event_type type,
		const struct rnicpi_cm_event *event)
{
	u8 most = link->device->native->attr.max_rd_atomic;
	const struct rnicpi_cm_params *peer = &event->peer;
	struct iw_cm_event theirs = {
		.event = type,
		.status = -event->error,
		.provider_data = xa_mk_value(link->number),
		.ird = peer->mask & RNICPI_QP_MAX_RD_ATOMIC ? min(peer->max_rd_atomic, most) : most,
		.ord = peer->mask & RNICPI_QP_MAX_DEST_RD_ATOMIC ?
		       min(peer->max_dest_rd_atomic, most) : most,
	};
	int err;

	/* A request gives the peer's own depths, and any other event ours. */
	if (type == IW_CM_EVENT_CONNECT_REQUEST)
		swap(theirs.ird, theirs.ord);
	if (type == IW_CM_EVENT_CONNECT_REQUEST || type == IW_CM_EVENT_CONNECT_REPLY) {
		theirs.private_data_len = min_t(u32, peer->private_size, U8_MAX);
		theirs.private_data = peer->private_size ? (void *)peer->private_data : NULL;
	}
	bridge_addr_to_ib(&theirs.local_addr, &link->id->local);
	bridge_addr_to_ib(&theirs.remote_addr, &link->id->peer);
	err = iw->event_handler(iw, &theirs);
	if (!err || type != IW_CM_EVENT_CONNECT_REPLY)
		return err;
	/* Only copying the private data can fail, and iw_cm waits for a reply for ever. */
	theirs.private_data_len = 0;
	theirs.private_data = NULL;
	return iw->event_handler(iw, &theirs);
}

/* The ID has its listener's cookie, which is that listener's own in iw_cm. */
static void take_request(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event)
{
	struct iw_cm_id *listener = (struct iw_cm_id *)(uintptr_t)id->cookie;
	struct link *link;

	mutex_lock(&links_lock);
	link = link_add(bridge_of(device, listener->device), id);
	if (link && tell(listener, link, IW_CM_EVENT_CONNECT_REQUEST, event))
		link_end(link);
	mutex_unlock(&links_lock);
	if (!link)
		rnicpi_cm_destroy(id);
}

/* iw_cm takes one outcome, and after a good one a close. Anything else is a BUG() there. */
static void pass_on(struct link *link, const struct rnicpi_cm_event *event)
{
	bool ends = event->type == RNICPI_CM_EVENT_FAILED ||
		    event->type == RNICPI_CM_EVENT_DISCONNECTED ||
		    event->type == RNICPI_CM_EVENT_DEVICE_REMOVED;

	if (!ends && event->type != RNICPI_CM_EVENT_ESTABLISHED)
		return;
	if (link->iw && !link->open) {
		tell(link->iw, link,
		     link->active ? IW_CM_EVENT_CONNECT_REPLY : IW_CM_EVENT_ESTABLISHED, event);
		link->open = !link->active || !event->error;
	}
	if (!ends)
		return;
	if (link->open)
		tell(link->iw, link, IW_CM_EVENT_CLOSE, &(struct rnicpi_cm_event){});
	link_end(link);
}

static void handle_event(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event)
{
	struct link *link;

	if (event->type == RNICPI_CM_EVENT_REQUEST) {
		take_request(id, event);
		return;
	}
	mutex_lock(&links_lock);
	link = xa_load(&links, id->cookie);
	if (link && link->id == id)
		pass_on(link, event);
	mutex_unlock(&links_lock);
}

/* Only the RDMA CM makes these, and its own ID is their context. */
static struct rdma_cm_id *owner_of(struct iw_cm_id *iw)
{
	return iw->context;
}

/* Linux has handed out the port, and checked the privilege. */
static struct rnicpi_cm_id *create_id(struct iw_cm_id *iw, u64 cookie)
{
	return rnicpi_cm_create(&(struct rnicpi_cm_init){
		.handler = handle_event,
		.cookie = cookie,
		.net = owner_of(iw)->route.addr.dev_addr.net,
		.space = { .service_base = RNICPI_CM_SPACE_TCP, .own_ports = true },
		.device = bridge_of(device, iw->device)->native,
		.port = 1,
	});
}

/* A wildcard reaches every device. The provider ignores one from another namespace. */
static int create_listen(struct iw_cm_id *iw, int backlog)
{
	struct rnicpi_cm_addr addr = addr_from_ib(&iw->local_addr);
	struct rnicpi_cm_id *id = create_id(iw, (uintptr_t)iw);
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);
	if (addr.family == RNICPI_CM_IPV6 && !iw->afonly &&
	    !memchr_inv(addr.raw, 0, sizeof(addr.raw)))
		addr.family = RNICPI_CM_ANY;
	iw->provider_data = id;
	err = rnicpi_cm_bind(id, &addr) ?: rnicpi_cm_listen(id, max(backlog, 0));
	if (err)
		rnicpi_cm_destroy(id);
	return err;
}

static int destroy_listen(struct iw_cm_id *iw)
{
	rnicpi_cm_destroy(iw->provider_data);
	return 0;
}

/* As on any iWARP adapter, a SEND that finds no receive ends the connection. */
static int fill_params(struct rnicpi_cm_params *params, const void *data, size_t size)
{
	if (size > sizeof(params->private_data))
		return -EINVAL;
	*params = (struct rnicpi_cm_params){
		.mask = RNICPI_QP_RNR_RETRY | RNICPI_QP_MAX_RD_ATOMIC |
			RNICPI_QP_MAX_DEST_RD_ATOMIC,
		.private_size = data ? size : 0,
	};
	memcpy(params->private_data, data, params->private_size);
	return 0;
}

/* iw_cm has just asked for it, on this thread. */
static void claim_stand_in(struct bridge_device *device, u32 link)
{
	struct stand_in *stand_in;

	spin_lock_irq(&device->stand_in_lock);
	list_for_each_entry(stand_in, &device->claims, node) {
		if (stand_in->asker == current) {
			list_del_init(&stand_in->node);
			WRITE_ONCE(stand_in->link, link);
			break;
		}
	}
	spin_unlock_irq(&device->stand_in_lock);
}

static int start(struct link *link, struct iw_cm_id *iw, const struct iw_cm_conn_param *param)
{
	u32 most = link->device->native->attr.max_rd_atomic;
	struct ib_qp *kernel_qp = owner_of(iw)->qp;
	struct rnicpi_cm_params params;
	int err;

	if (link->device->leaving)
		return -ENODEV;
	err = fill_params(&params, param->private_data, param->private_data_len) ?:
	      kernel_qp ? rnicpi_cm_attach_qp(link->id, bridge_of(qp, kernel_qp)->native) :
			  rnicpi_cm_attach_qpn(link->id, param->qpn);
	if (err)
		return err;
	params.max_rd_atomic = min(param->ord, most);
	params.max_dest_rd_atomic = min(param->ird, most);
	err = (link->active ? rnicpi_cm_connect : rnicpi_cm_accept)(link->id, &params);
	if (err)
		return err;
	claim_stand_in(link->device, link->number);
	iw->add_ref(iw);
	link->iw = iw;
	return 0;
}

/* With no neighbour to wait for, resolving is over when the call returns. */
static int iw_connect(struct iw_cm_id *iw, struct iw_cm_conn_param *param)
{
	const struct rnicpi_cm_addr local = addr_from_ib(&iw->local_addr);
	const struct rnicpi_cm_addr peer = addr_from_ib(&iw->remote_addr);
	struct rnicpi_cm_id *id = create_id(iw, 0);
	struct link *link;
	int err = -ENOMEM;

	if (IS_ERR(id))
		return PTR_ERR(id);
	mutex_lock(&links_lock);
	link = link_add(bridge_of(device, iw->device), id);
	if (link) {
		link->active = true;
		err = rnicpi_cm_bind(id, &local) ?: rnicpi_cm_resolve(id, &peer, 0) ?:
		      start(link, iw, param);
	}
	if (link && err)
		kfree(xa_erase(&links, link->number));
	mutex_unlock(&links_lock);
	if (err)
		rnicpi_cm_destroy(id);
	return err;
}

static int iw_accept(struct iw_cm_id *iw, struct iw_cm_conn_param *param)
{
	struct link *link;
	int err;

	mutex_lock(&links_lock);
	link = xa_load(&links, xa_to_value(iw->provider_data));
	err = link ? start(link, iw, param) : -ECONNRESET;
	if (link && err)
		link_end(link);
	mutex_unlock(&links_lock);
	return err;
}

static int iw_reject(struct iw_cm_id *iw, const void *data, u8 size)
{
	struct rnicpi_cm_params params;
	struct link *link;

	mutex_lock(&links_lock);
	link = xa_load(&links, xa_to_value(iw->provider_data));
	if (link && !link->iw) {
		if (!fill_params(&params, data, size))
			rnicpi_cm_reject(link->id, &params);
		link_end(link);
	}
	mutex_unlock(&links_lock);
	return 0;
}

/* Under iw_cm's spinlock. Whether there is such a QP is found out when it is attached. */
static struct ib_qp *get_qp(struct ib_device *ib, int qpn)
{
	struct bridge_device *device = bridge_of(device, ib);
	struct stand_in *stand_in;
	unsigned long flags;

	spin_lock_irqsave(&device->stand_in_lock, flags);
	stand_in = list_first_entry_or_null(&device->spares, struct stand_in, node);
	if (stand_in && time_after(jiffies, stand_in->spare_since + REST_TIME))
		list_del(&stand_in->node);
	else
		stand_in = kzalloc(sizeof(*stand_in), GFP_ATOMIC);
	if (stand_in) {
		stand_in->ib.device = ib;
		stand_in->ib.real_qp = &stand_in->ib;
		stand_in->ib.qp_type = BRIDGE_STAND_IN;
		stand_in->ib.port = 1;
		stand_in->asker = current;
		list_add(&stand_in->node, &device->claims);
	}
	spin_unlock_irqrestore(&device->stand_in_lock, flags);
	return stand_in ? &stand_in->ib : NULL;
}

/* iw_cm takes just the one reference, straight after get_qp(). */
static void add_ref(struct ib_qp *ib)
{
}

static void rem_ref(struct ib_qp *ib)
{
	struct stand_in *stand_in = container_of(ib, struct stand_in, ib);
	struct bridge_device *device = bridge_of(device, ib->device);
	unsigned long flags;

	spin_lock_irqsave(&device->stand_in_lock, flags);
	/* One of a call that failed needs no rest, and any user can make such calls quickly. */
	if (stand_in->link) {
		stand_in->spare_since = jiffies;
		list_move_tail(&stand_in->node, &device->spares);
	} else {
		stand_in->spare_since = jiffies - REST_TIME - 1;
		list_move(&stand_in->node, &device->spares);
	}
	WRITE_ONCE(stand_in->link, 0);
	spin_unlock_irqrestore(&device->stand_in_lock, flags);
}

int bridge_iwarp_disconnect(struct ib_qp *ib)
{
	struct link *link;

	mutex_lock(&links_lock);
	link = xa_load(&links, READ_ONCE(container_of(ib, struct stand_in, ib)->link));
	if (link)
		rnicpi_cm_disconnect(link->id);
	mutex_unlock(&links_lock);
	return 0;
}

void bridge_iwarp_init(struct bridge_device *device)
{
	spin_lock_init(&device->stand_in_lock);
	INIT_LIST_HEAD(&device->claims);
	INIT_LIST_HEAD(&device->spares);
}

/* iw_cm destroys no ID that waits for an outcome, and a silent peer would hold the removal up. */
void bridge_iwarp_leave(struct bridge_device *device)
{
	static const struct rnicpi_cm_event removed = {
		.type = RNICPI_CM_EVENT_DEVICE_REMOVED,
		.error = ENODEV,
	};
	unsigned long number;
	struct link *link;

	mutex_lock(&links_lock);
	device->leaving = true;
	xa_for_each(&links, number, link)
		if (link->device == device && link->iw && !link->open)
			pass_on(link, &removed);
	mutex_unlock(&links_lock);
}

/* A device that ib_core moves between namespaces leaves, and arrives again. */
void bridge_iwarp_arrive(struct bridge_device *device)
{
	mutex_lock(&links_lock);
	device->leaving = false;
	mutex_unlock(&links_lock);
}

/* For a device that ib_core has let go of, and iw_cm with it. */
void bridge_iwarp_cleanup(struct bridge_device *device)
{
	struct stand_in *stand_in, *next;
	unsigned long number;
	struct link *link;

	mutex_lock(&links_lock);
	xa_for_each(&links, number, link)
		if (link->device == device)
			link_end(link);
	mutex_unlock(&links_lock);
	flush_work(&reap_work);
	list_for_each_entry_safe(stand_in, next, &device->spares, node)
		kfree(stand_in);
}

const struct ib_device_ops bridge_iwarp_ops = {
	.iw_create_listen = create_listen,
	.iw_destroy_listen = destroy_listen,
	.iw_connect = iw_connect,
	.iw_accept = iw_accept,
	.iw_reject = iw_reject,
	.iw_get_qp = get_qp,
	.iw_add_ref = add_ref,
	.iw_rem_ref = rem_ref,
};
