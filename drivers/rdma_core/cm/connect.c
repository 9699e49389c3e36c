// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A connection from its QP to its end, whatever the transport.
 */
#include <linux/fdtable.h>
#include <linux/fs.h>

#include "cm.h"

#define KNOWN_PARAMS                                                                           \
	(RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC | RNICPI_QP_RETRY_CNT | \
	 RNICPI_QP_RNR_RETRY | RNICPI_QP_TIMEOUT | RNICPI_QP_MIN_RNR_TIMER)
#define DEFAULT_RNR_TIMER	12

static int modify(struct cm_id *id, struct rnicpi_qp *qp, const struct rnicpi_qp_attr *attr,
		  u32 mask)
{
	int err = rnicpi_modify_qp(qp, attr, mask);

	if (err)
		rnicpi_last_refusal(qp->object.context, id->refusal);
	return err;
}

/**
 * rnicpi_cm_modify_qp() - modify the QP that an ID drives
 * @end: an ID that has a connected QP
 * @attr: as for rnicpi_modify_qp()
 * @mask: likewise
 *
 * Return: 0, or an error whose reason is then the ID's last refusal.
 */
int rnicpi_cm_modify_qp(struct rnicpi_cm_end *end, const struct rnicpi_qp_attr *attr, u32 mask)
{
	return modify(cm_id_of_end(end), end->qp, attr, mask);
}
EXPORT_SYMBOL_GPL(rnicpi_cm_modify_qp);

static void stop_qp(struct cm_id *id)
{
	static const struct rnicpi_qp_attr attr = { .state = RNICPI_QPS_ERR };
	struct rnicpi_qp *qp = id->end.qp;

	if (!qp)
		return;
	/* A QP that has had no peer stays as it is. This fails only in RESET. */
	if (id->state >= RNICPI_CM_CONNECTING)
		rnicpi_modify_qp(qp, &attr, RNICPI_QP_STATE);
	id->end.qp = NULL;
	/* Pairs with rnicpi_cm_forget_qp(), which may then free the QP. */
	smp_store_release(&qp->cm, NULL);
}

/* Closes the ID without a word to its consumer. */
void rnicpi_cm_release(struct cm_id *id)
{
	rnicpi_cm_stop_resolving(id);
	rnicpi_cm_unbind(id);
	stop_qp(id);
	if (id->port)
		id->port->ops->release(&id->end);
	id->port = NULL;
	list_del_init(&id->port_node);
	cm_set_state(id, RNICPI_CM_CLOSED);
}

/**
 * rnicpi_cm_report_established() - say that both QPs are ready
 * @end: an ID that is connecting or accepting
 */
void rnicpi_cm_report_established(struct rnicpi_cm_end *end)
{
	cm_set_state(cm_id_of_end(end), RNICPI_CM_ESTABLISHED);
	rnicpi_cm_raise(cm_id_of_end(end), RNICPI_CM_EVENT_ESTABLISHED);
}
EXPORT_SYMBOL_GPL(rnicpi_cm_report_established);

/**
 * rnicpi_cm_report_end() - say that an ID has failed, or that its connection is over
 * @end: the ID. Unless it was established, the release op runs before this
 *	returns, and the ID may be gone.
 * @err: a negative errno, or 0 for an orderly disconnection
 * @format: the reason, in lower case and with no full stop
 * @...: its arguments
 */
void rnicpi_cm_report_end(struct rnicpi_cm_end *end, int err, const char *format, ...)
{
	struct cm_id *id = cm_id_of_end(end), *listener = id->listener;
	va_list args;

	if (listener) {
		rnicpi_cm_retire(id);
		rnicpi_cm_announce(listener);
		return;
	}
	id->error = err;
	va_start(args, format);
	vsnprintf(id->reason, sizeof(id->reason), format, args);
	va_end(args);

	if (id->state < RNICPI_CM_ESTABLISHED) {
		rnicpi_cm_release(id);
		rnicpi_cm_raise(id, RNICPI_CM_EVENT_FAILED);
	} else {
		stop_qp(id);
		rnicpi_cm_unbind(id);
		cm_set_state(id, RNICPI_CM_CLOSED);
		rnicpi_cm_raise(id, RNICPI_CM_EVENT_DISCONNECTED);
	}
}
EXPORT_SYMBOL_GPL(rnicpi_cm_report_end);

/* Reports the last refusal as the ID's end. */
void rnicpi_cm_fail(struct cm_id *id, int err)
{
	rnicpi_cm_report_end(&id->end, err, "%s", id->refusal);
}

static int start_datagram_qp(struct cm_id *id, struct rnicpi_qp *qp, struct rnicpi_qp_attr *attr)
{
	static const u32 masks[] = {
		[RNICPI_QPS_INIT] = RNICPI_QP_PORT | RNICPI_QP_PKEY_INDEX | RNICPI_QP_QKEY,
		[RNICPI_QPS_RTS] = RNICPI_QP_SQ_PSN,
	};
	struct rnicpi_qp_info info;
	int err = 0;

	rnicpi_query_qp(qp, &info);
	if (info.attr.state == RNICPI_QPS_ERR)
		return cm_refuse(id, -EINVAL, "the QP is in ERR");
	if (info.attr.state != RNICPI_QPS_RESET && info.attr.port != attr->port)
		return cm_refuse(id, -EINVAL, "the QP is on port %u, and the ID on port %u",
				 info.attr.port, attr->port);

	attr->qkey = info.attr.state == RNICPI_QPS_RESET ? RNICPI_CM_QKEY : info.attr.qkey;
	for (attr->state = info.attr.state + 1; !err && attr->state <= RNICPI_QPS_RTS;
	     attr->state++)
		err = modify(id, qp, attr, RNICPI_QP_STATE | masks[attr->state]);
	id->end.qkey = attr->qkey;
	return err;
}

static int start_connected_qp(struct cm_id *id, struct rnicpi_qp *qp, struct rnicpi_qp_attr *attr)
{
	int err;

	if (qp->cm)
		return cm_refuse(id, -EBUSY, "the QP belongs to another ID");
	attr->state = RNICPI_QPS_INIT;
	attr->access = RNICPI_ACCESS_REMOTE;
	err = modify(id, qp, attr,
		     RNICPI_QP_STATE | RNICPI_QP_PORT | RNICPI_QP_PKEY_INDEX | RNICPI_QP_ACCESS);
	if (!err) {
		id->end.qp = qp;
		qp->cm = &id->end;
	}
	return err;
}

static int attach_qp(struct cm_id *id, struct rnicpi_qp *qp)
{
	struct rnicpi_cm_id *public = &id->end.id;
	bool datagram = cm_has_flag(id, RNICPI_CM_DATAGRAM);
	struct rnicpi_qp_attr attr = { .port = public->port };
	int err, index;

	err = rnicpi_cm_expect(id, BIT(RNICPI_CM_RESOLVED) | BIT(RNICPI_CM_REQUESTED),
			       "attach a QP");
	if (err)
		return err;
	if (id->end.qpn)
		return cm_refuse(id, -EBUSY, "the ID has a QP");
	if (qp->object.context->device != public->device)
		return cm_refuse(id, -EINVAL, "the QP is on %s, and the ID on %s",
				 qp->object.context->device->attr.name, public->device->attr.name);
	if ((datagram ? qp->type != RNICPI_QP_UD : qp->type == RNICPI_QP_UD) ||
	    (id->state == RNICPI_CM_REQUESTED && qp->type != public->qp_type))
		return cm_refuse(id, -EINVAL, "the QP's type does not suit the ID");
	index = id->pkey ? rnicpi_pkey_index(public->device, public->port, id->pkey) : 0;
	if (index < 0)
		return cm_refuse(id, -ENETUNREACH, "the port has left partition %#x", id->pkey);

	attr.pkey_index = index;
	err = datagram ? start_datagram_qp(id, qp, &attr) : start_connected_qp(id, qp, &attr);
	if (err)
		return err;
	id->end.qpn = qp->qpn;
	public->qp_type = qp->type;
	return 0;
}

/**
 * rnicpi_cm_attach_qp() - have the connection manager drive a QP
 * @id: a resolved ID, or a request
 * @qp: on the ID's device
 *
 * A connected QP must be in RESET or INIT. It goes to INIT, so that receives can
 * be posted, and then follows the connection; destroying it ends that. A datagram
 * QP goes to RTS, and may serve any number of IDs; if it has left RESET, it keeps
 * its P_Key and Q_Key.
 *
 * Return: 0, -EINVAL, or -EBUSY if either has a partner.
 */
int rnicpi_cm_attach_qp(struct rnicpi_cm_id *id, struct rnicpi_qp *qp)
{
	return cm_locked(attach_qp(cm_id_of(id), qp));
}
EXPORT_SYMBOL_GPL(rnicpi_cm_attach_qp);

static int is_file_with(const void *data, struct file *file, unsigned int fd)
{
	return S_ISCHR(file_inode(file)->i_mode) && READ_ONCE(file->private_data) == data;
}

static bool caller_holds(const struct rnicpi_context *context)
{
	return context->file_data &&
	       iterate_fd(current->files, 0, is_file_with, context->file_data);
}

/**
 * rnicpi_cm_attach_qpn() - as rnicpi_cm_attach_qp(), for a QP that a program names
 * @id: a resolved ID, or a request
 * @qpn: the number of a QP that was made through a file that the calling process has open
 *
 * Return: as rnicpi_cm_attach_qp(), or -ENOENT if the process has no such QP.
 */
int rnicpi_cm_attach_qpn(struct rnicpi_cm_id *id, u32 qpn)
{
	struct rnicpi_device *device = id->device;
	struct rnicpi_qp *qp;
	int err;

	if (!device)
		return cm_locked(cm_refuse(cm_id_of(id), -EINVAL, "the ID has no device yet"));
	/* A QP leaves the list under this lock, before the CM is told of its end. */
	mutex_lock(&device->lock);
	qp = xa_load(&device->qps, qpn);
	if (qp && caller_holds(qp->object.context))
		err = rnicpi_cm_attach_qp(id, qp);
	else
		err = cm_locked(cm_refuse(cm_id_of(id), -ENOENT, "this process has no QP %u", qpn));
	mutex_unlock(&device->lock);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_cm_attach_qpn);

static int check_params(struct cm_id *id, const struct rnicpi_cm_params *params)
{
	u32 rd_atomic = id->end.id.device->attr.max_rd_atomic;

	if (params->mask & ~KNOWN_PARAMS)
		return cm_refuse(id, -EOPNOTSUPP, "unknown parameters %#x",
				 params->mask & ~KNOWN_PARAMS);
	if (memchr_inv(params->reserved, 0, sizeof(params->reserved)))
		return cm_refuse(id, -EINVAL, "a reserved field is not zero");
	if (params->timeout_ms > RNICPI_CM_MAX_TIMEOUT_MS)
		return cm_refuse(id, -EINVAL, "the time-out is longer than an hour");
	if (params->private_size > RNICPI_CM_PRIVATE_SIZE)
		return cm_refuse(id, -EMSGSIZE, "the private data is longer than its array");
	if (max(params->max_rd_atomic, params->max_dest_rd_atomic) > rd_atomic)
		return cm_refuse(id, -EINVAL, "the device has at most %u READs in flight",
				 rd_atomic);
	if (max(params->retry_cnt, params->rnr_retry) > MAX_RETRIES)
		return cm_refuse(id, -EINVAL, "a retry count is above 7");
	if (max(params->timeout, params->min_rnr_timer) > MAX_TIMER_CODE)
		return cm_refuse(id, -EINVAL, "a timer's code is above 31");
	return 0;
}

static int fill_params(struct cm_id *id, const struct rnicpi_cm_params *given,
		       struct rnicpi_cm_params *params)
{
	u8 rd_atomic = min_t(u32, id->end.id.device->attr.max_rd_atomic, U8_MAX);

	*params = given ? *given : (struct rnicpi_cm_params){};
	if (!params->timeout_ms)
		params->timeout_ms = RNICPI_CM_DEFAULT_TIMEOUT_MS;
	if (!(params->mask & RNICPI_QP_MAX_RD_ATOMIC))
		params->max_rd_atomic = rd_atomic;
	if (!(params->mask & RNICPI_QP_MAX_DEST_RD_ATOMIC))
		params->max_dest_rd_atomic = rd_atomic;
	if (!(params->mask & RNICPI_QP_RETRY_CNT))
		params->retry_cnt = MAX_RETRIES;
	if (!(params->mask & RNICPI_QP_RNR_RETRY))
		params->rnr_retry = MAX_RETRIES;
	if (!(params->mask & RNICPI_QP_MIN_RNR_TIMER))
		params->min_rnr_timer = DEFAULT_RNR_TIMER;
	return check_params(id, params);
}

static int start(struct cm_id *id, const struct rnicpi_cm_params *given, bool active)
{
	enum rnicpi_cm_state from = active ? RNICPI_CM_RESOLVED : RNICPI_CM_REQUESTED;
	struct rnicpi_cm_params params;
	int err;

	err = rnicpi_cm_expect(id, BIT(from), active ? "connect" : "accept") ?:
	      fill_params(id, given, &params);
	if (err)
		return err;
	/* Asking for a peer's datagram QP takes none here. */
	if (!id->end.qpn && !(active && cm_has_flag(id, RNICPI_CM_DATAGRAM)))
		return cm_refuse(id, -EINVAL, "the ID has no QP");

	cm_set_state(id, RNICPI_CM_CONNECTING);
	err = (active ? id->port->ops->connect : id->port->ops->accept)(&id->end, &params);
	if (err)
		cm_set_state(id, from);
	return err;
}

/**
 * rnicpi_cm_connect() - ask the peer for a connection
 * @id: a resolved ID, with a QP unless it is for datagrams
 * @params: the parameters, or NULL for the defaults
 *
 * Return: 0, and then RNICPI_CM_EVENT_ESTABLISHED or RNICPI_CM_EVENT_FAILED will
 * come; -EMSGSIZE for too much private data; -EINVAL or -ENOMEM.
 */
int rnicpi_cm_connect(struct rnicpi_cm_id *id, const struct rnicpi_cm_params *params)
{
	return cm_locked(start(cm_id_of(id), params, true));
}
EXPORT_SYMBOL_GPL(rnicpi_cm_connect);

/**
 * rnicpi_cm_accept() - agree to a request
 * @id: the request's ID, with a QP
 * @params: the parameters, or NULL for the defaults
 *
 * Return: as rnicpi_cm_connect(), or the error that has closed the request.
 */
int rnicpi_cm_accept(struct rnicpi_cm_id *id, const struct rnicpi_cm_params *params)
{
	return cm_locked(start(cm_id_of(id), params, false));
}
EXPORT_SYMBOL_GPL(rnicpi_cm_accept);

static int reject(struct cm_id *id, const struct rnicpi_cm_params *given)
{
	struct rnicpi_cm_params params;
	int err;

	err = rnicpi_cm_expect(id, BIT(RNICPI_CM_REQUESTED), "reject") ?:
	      fill_params(id, given, &params) ?: id->port->ops->reject(&id->end, &params);
	if (err)
		return err;
	rnicpi_cm_release(id);
	strscpy(id->reason, "the request was rejected here", sizeof(id->reason));
	return 0;
}

/**
 * rnicpi_cm_reject() - refuse a request; destroying its ID does so too
 * @id: the request's ID, which is then closed and has no more events
 * @params: private data for the peer, or NULL
 *
 * Return: 0, -EMSGSIZE, -EINVAL, or the error that has closed the request.
 */
int rnicpi_cm_reject(struct rnicpi_cm_id *id, const struct rnicpi_cm_params *params)
{
	return cm_locked(reject(cm_id_of(id), params));
}
EXPORT_SYMBOL_GPL(rnicpi_cm_reject);

static int load_alt_path(struct cm_id *id, struct cm_id *route)
{
	int err = rnicpi_cm_expect(id, BIT(RNICPI_CM_ESTABLISHED), "load a path");

	if (err)
		return err;
	if (route && (route->state != RNICPI_CM_RESOLVED || route->port->ops != id->port->ops ||
		      route->end.id.device != id->end.id.device))
		return cm_refuse(id, -EINVAL, "the path must be a resolved ID's, on this device");
	if (!id->end.qp || !id->port->ops->load_alt_path)
		return cm_refuse(id, -EOPNOTSUPP, "this connection can have no alternate path");
	return id->port->ops->load_alt_path(&id->end, route ? &route->end : NULL);
}

/**
 * rnicpi_cm_load_alt_path() - offer the peer an alternate path
 * @id: an established ID
 * @route: a resolved ID on the same device, whose path is copied; or NULL for
 *	the one that the SA offers beside the path that the QP is on
 *
 * Return: 0, and then RNICPI_CM_EVENT_ALT_PATH will come unless the connection
 * ends first; -EBUSY during an earlier offer; -EOPNOTSUPP or -EINVAL.
 */
int rnicpi_cm_load_alt_path(struct rnicpi_cm_id *id, struct rnicpi_cm_id *route)
{
	return cm_locked(load_alt_path(cm_id_of(id), route ? cm_id_of(route) : NULL));
}
EXPORT_SYMBOL_GPL(rnicpi_cm_load_alt_path);

static int disconnect(struct cm_id *id)
{
	int err;

	/* The peer may always get there first. */
	if (id->state >= RNICPI_CM_DISCONNECTING)
		return 0;
	err = rnicpi_cm_expect(id, BIT(RNICPI_CM_CONNECTING) | BIT(RNICPI_CM_ESTABLISHED),
			       "disconnect");
	if (err)
		return err;
	if (id->state == RNICPI_CM_CONNECTING) {
		rnicpi_cm_report_end(&id->end, -ECANCELED, "connecting was given up here");
		return 0;
	}
	stop_qp(id);
	cm_set_state(id, RNICPI_CM_DISCONNECTING);
	id->port->ops->disconnect(&id->end);
	return 0;
}

/**
 * rnicpi_cm_disconnect() - end a connection, and move its QP to ERR
 * @id: an ID that is or was connected, or is connecting
 *
 * RNICPI_CM_EVENT_DISCONNECTED comes once, whichever side ends it. An ID that
 * was still connecting fails with ECANCELED.
 *
 * Return: 0 or -EINVAL.
 */
int rnicpi_cm_disconnect(struct rnicpi_cm_id *id)
{
	return cm_locked(disconnect(cm_id_of(id)));
}
EXPORT_SYMBOL_GPL(rnicpi_cm_disconnect);

/* For a QP that is being destroyed. This takes the mutex itself. */
void rnicpi_cm_forget_qp(struct rnicpi_qp *qp)
{
	/* Pairs with stop_qp(). */
	if (!smp_load_acquire(&qp->cm))
		return;
	rnicpi_cm_lock();
	if (qp->cm) {
		struct cm_id *id = cm_id_of_end(qp->cm);

		if (id->state >= RNICPI_CM_CONNECTING) {
			disconnect(id);
		} else {
			stop_qp(id);
			id->end.qpn = 0;
		}
	}
	rnicpi_cm_unlock();
}
