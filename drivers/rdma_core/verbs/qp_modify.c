// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The one check of QP modifications, for programs and the kernel alike.
 */
#include <linux/capability.h>
#include <linux/log2.h>

#include "core.h"
#include "qp_state.h"

#define MIN_MTU		256
#define CONTROLLED_QKEY	BIT(31)
/* The local bits mean nothing on a QP, but programs commonly pass them. */
#define QP_ACCESS (RNICPI_ACCESS_REMOTE | RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_MW_BIND)

#define FIELD(bit, member)                                                  \
	{ RNICPI_QP_##bit, offsetof(struct rnicpi_qp_attr, member),         \
	  sizeof_field(struct rnicpi_qp_attr, member), #member }

static const struct {
	u32 bit;
	u8 offset;
	u8 size;
	const char *name;
} fields[] = {
	FIELD(STATE, state),
	FIELD(CUR_STATE, cur_state),
	FIELD(NOTIFY_DRAINED, notify_drained),
	FIELD(ACCESS, access),
	FIELD(PKEY_INDEX, pkey_index),
	FIELD(PORT, port),
	FIELD(QKEY, qkey),
	FIELD(AV, av),
	FIELD(PATH_MTU, path_mtu),
	FIELD(TIMEOUT, timeout),
	FIELD(RETRY_CNT, retry_cnt),
	FIELD(RNR_RETRY, rnr_retry),
	FIELD(RQ_PSN, rq_psn),
	FIELD(MAX_RD_ATOMIC, max_rd_atomic),
	FIELD(ALT_PATH, alt_av),
	FIELD(ALT_PATH, alt_pkey_index),
	FIELD(ALT_PATH, alt_timeout),
	FIELD(MIN_RNR_TIMER, min_rnr_timer),
	FIELD(SQ_PSN, sq_psn),
	FIELD(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	FIELD(PATH_MIG_STATE, path_mig_state),
	FIELD(DEST_QPN, dest_qpn),
};

/* Returns the name of the first attribute in the mask, or NULL. */
static const char *field_name(u32 mask)
{
	for (int i = 0; i < ARRAY_SIZE(fields); i++)
		if (mask & fields[i].bit)
			return fields[i].name;
	return NULL;
}

/* Copy the attributes in the mask. Returns the bits that name none. */
static u32 merge_fields(struct rnicpi_qp_attr *to, const struct rnicpi_qp_attr *from, u32 mask)
{
	u32 unknown = mask;

	for (int i = 0; i < ARRAY_SIZE(fields); i++) {
		if (mask & fields[i].bit)
			memcpy((void *)to + fields[i].offset, (const void *)from + fields[i].offset,
			       fields[i].size);
		unknown &= ~fields[i].bit;
	}
	return unknown;
}

/**
 * rnicpi_qp_state_name() - name a QP state
 * @state: any number
 *
 * Return: the name, such as "RTS".
 */
const char *rnicpi_qp_state_name(u32 state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < ARRAY_SIZE(names) ? names[state] : "an unknown state";
}
EXPORT_SYMBOL_GPL(rnicpi_qp_state_name);

static bool is_on_stream(const struct rnicpi_qp *qp)
{
	return qp->type != RNICPI_QP_UD &&
	       rnicpi_any_port_can(qp->object.context->device, RNICPI_PORT_CAP_OWN_CM);
}

static int check_transition(struct rnicpi_qp *qp, u32 from, const struct rnicpi_qp_attr *attr,
			    u32 mask)
{
	const char *from_name = rnicpi_qp_state_name(from);
	const char *to_name = rnicpi_qp_state_name(attr->state);
	struct rnicpi_context *context = qp->object.context;
	struct rnicpi_qp_rule rule;
	const char *name;

	if (mask & RNICPI_QP_CUR_STATE && attr->cur_state != from)
		return rnicpi_refuse(context, -EINVAL, "the QP is in %s, not in %s", from_name,
				     rnicpi_qp_state_name(attr->cur_state));
	if (is_on_stream(qp) ? !rnicpi_stream_qp_transition(from, attr->state, &rule) :
			       !rnicpi_qp_transition(qp->type, from, attr->state, &rule))
		return rnicpi_refuse(context, -EINVAL, "a QP cannot go from %s to %s", from_name,
				     to_name);
	name = field_name(rule.required & ~mask);
	if (name)
		return rnicpi_refuse(context, -EINVAL, "%s to %s needs %s", from_name, to_name,
				     name);
	name = field_name(mask & ~(rule.required | rule.optional | RNICPI_QP_STATE));
	if (name)
		return rnicpi_refuse(context, -EINVAL, "%s to %s does not take %s on this QP",
				     from_name, to_name, name);
	return 0;
}

/* Attributes that were not set are zero or were checked earlier, so all are checked. */
static int check_numbers(struct rnicpi_context *context, const struct rnicpi_qp_attr *attr)
{
	u32 rd_atomic = context->device->attr.max_rd_atomic;

	return rnicpi_check_limit(context, "timeout", attr->timeout, MAX_TIMER_CODE) ?:
	       rnicpi_check_limit(context, "min_rnr_timer", attr->min_rnr_timer, MAX_TIMER_CODE) ?:
	       rnicpi_check_limit(context, "retry_cnt", attr->retry_cnt, MAX_RETRIES) ?:
	       rnicpi_check_limit(context, "rnr_retry", attr->rnr_retry, MAX_RETRIES) ?:
	       rnicpi_check_limit(context, "dest_qpn", attr->dest_qpn, RNICPI_QPN_MASK) ?:
	       rnicpi_check_limit(context, "max_rd_atomic", attr->max_rd_atomic, rd_atomic) ?:
	       rnicpi_check_limit(context, "max_dest_rd_atomic", attr->max_dest_rd_atomic,
				  rd_atomic);
}

static int check_path(struct rnicpi_qp *qp, const struct rnicpi_qp_attr *attr, u32 mask)
{
	struct rnicpi_context *context = qp->object.context;
	struct rnicpi_device *device = context->device;
	const char *fault;
	u16 pkey;
	int err;

	if (mask & (RNICPI_QP_PORT | RNICPI_QP_PKEY_INDEX)) {
		err = rnicpi_query_pkey(context, attr->port, attr->pkey_index, &pkey);
		if (err)
			return err;
		if (!rnicpi_port_can(device, attr->port, rnicpi_qp_type_cap(qp->type)))
			return rnicpi_refuse(context, -EINVAL, "port %u cannot carry this QP type",
					     attr->port);
	}
	if (mask & RNICPI_QP_PATH_MTU &&
	    (!is_power_of_2(attr->path_mtu) || attr->path_mtu < MIN_MTU ||
	     attr->path_mtu > device->ports[attr->port - 1].max_mtu))
		return rnicpi_refuse(context, -EINVAL,
				     "path_mtu %u is not a power of two from 256 to %u",
				     attr->path_mtu, device->ports[attr->port - 1].max_mtu);
	if (mask & RNICPI_QP_AV) {
		fault = rnicpi_check_av(device, &attr->av);
		if (fault)
			return rnicpi_refuse(context, -EINVAL, "the address %s", fault);
	}
	if (mask & (RNICPI_QP_AV | RNICPI_QP_PORT) && attr->av.port && attr->av.port != attr->port)
		return rnicpi_refuse(context, -EINVAL, "the address is for port %u, the QP on %u",
				     attr->av.port, attr->port);
	return 0;
}

static int check_migration(struct rnicpi_qp *qp, const struct rnicpi_qp_attr *attr, u32 mask)
{
	struct rnicpi_context *context = qp->object.context;
	const char *fault;
	u16 pkey;

	if (!(mask & (RNICPI_QP_ALT_PATH | RNICPI_QP_PATH_MIG_STATE)))
		return 0;
	if (!rnicpi_device_can(context->device, RNICPI_DEVICE_CAP_PATH_MIGRATION))
		return rnicpi_refuse(context, -EOPNOTSUPP, "there is no path migration");
	if (attr->path_mig_state > RNICPI_MIG_ARMED)
		return rnicpi_refuse(context, -EINVAL, "there is no such state of migration");
	if (!(mask & RNICPI_QP_ALT_PATH))
		return attr->path_mig_state == RNICPI_MIG_MIGRATED || attr->alt_av.port ? 0 :
		       rnicpi_refuse(context, -EINVAL, "the QP has no alternate path");
	fault = rnicpi_check_av(context->device, &attr->alt_av);
	if (fault)
		return rnicpi_refuse(context, -EINVAL, "the alternate address %s", fault);
	return rnicpi_check_limit(context, "alt_timeout", attr->alt_timeout, MAX_TIMER_CODE) ?:
	       rnicpi_query_pkey(context, attr->alt_av.port, attr->alt_pkey_index, &pkey);
}

static int check_rights(struct rnicpi_context *context, const struct rnicpi_qp_attr *attr, u32 mask)
{
	if (attr->access & ~QP_ACCESS)
		return rnicpi_refuse(context, -EOPNOTSUPP, "unknown access flags %#x",
				     attr->access & ~QP_ACCESS);
	if (mask & RNICPI_QP_QKEY && attr->qkey & CONTROLLED_QKEY && !context->trusted &&
	    !capable(CAP_NET_RAW))
		return rnicpi_refuse(context, -EPERM,
				     "a Q_Key with the top bit set needs CAP_NET_RAW");
	return 0;
}

static int modify_once(struct rnicpi_qp *qp, const struct rnicpi_qp_attr *changes, u32 mask)
{
	struct rnicpi_context *context = qp->object.context;
	enum rnicpi_qp_state from = READ_ONCE(qp->state);
	struct rnicpi_qp_attr attr = qp->attr;
	bool has_alternate = attr.path_mig_state != RNICPI_MIG_MIGRATED;
	u32 unknown;
	int err;

	attr.state = from;
	unknown = merge_fields(&attr, changes, mask);
	if (unknown)
		return rnicpi_refuse(context, -EOPNOTSUPP, "unknown attributes %#x", unknown);
	if (is_on_stream(qp)) {
		attr.port = attr.port ?: 1;
		/* The peer may close first, and there is then nothing left to close. */
		if (attr.state == RNICPI_QPS_SQD && from != RNICPI_QPS_RTS &&
		    from != RNICPI_QPS_SQD)
			attr.state = RNICPI_QPS_ERR;
	}
	err = check_transition(qp, from, &attr, mask) ?: check_rights(context, &attr, mask) ?:
	      check_numbers(context, &attr) ?: check_path(qp, &attr, mask) ?:
	      check_migration(qp, &attr, mask);
	if (err)
		return err;
	if (has_alternate && attr.path_mig_state == RNICPI_MIG_MIGRATED && attr.alt_av.port)
		rnicpi_qp_attr_migrate(&attr);

	/* Linux drops the high bits too, and programs rely on it. */
	attr.sq_psn &= RNICPI_PSN_MASK;
	attr.rq_psn &= RNICPI_PSN_MASK;
	attr.notify_drained = mask & RNICPI_QP_NOTIFY_DRAINED && attr.notify_drained;
	if (attr.state == RNICPI_QPS_RESET)
		memset(&attr, 0, sizeof(attr));
	return context->device->ops->modify_qp(qp, from, &attr, mask);
}

/**
 * rnicpi_modify_qp() - change a QP's state and attributes, all or none
 * @qp: the QP
 * @attr: the values
 * @mask: which of them to set, &enum rnicpi_qp_attr_mask
 *
 * Entering RESET purges the QP's completions from its CQs.
 *
 * Return: 0, -EBUSY if the send queue is still draining, or another error.
 */
int rnicpi_modify_qp(struct rnicpi_qp *qp, const struct rnicpi_qp_attr *attr, u32 mask)
{
	int err;

	if (memchr_inv(attr->reserved, 0, sizeof(attr->reserved)))
		return rnicpi_refuse(qp->object.context, -EINVAL, "a reserved field is not zero");

	mutex_lock(&qp->lock);
	/* The provider moves a QP only to SQE, to ERR and to its alternate path, so this ends. */
	do {
		err = modify_once(qp, attr, mask);
	} while (err == -EAGAIN);
	mutex_unlock(&qp->lock);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_modify_qp);
