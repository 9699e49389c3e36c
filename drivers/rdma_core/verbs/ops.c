// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The check that a provider has every op that its device needs.
 */
#include <rnicpi/cm_provider.h>

#include "core.h"

/* Each gives the name of what is lacking, or NULL. */
#define MISSING(op) (ops->op ? NULL : #op)
#define TOO_SMALL(type, base) \
	(ops->object_size[RNICPI_OBJECT_##type] >= sizeof(struct base) ? NULL : #type " size")

static const char *first_of(const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i])
			return names[i];
	return NULL;
}

#define FIRST_OF(...)                                          \
	({                                                     \
		const char *const names[] = { __VA_ARGS__ };   \
		first_of(names, ARRAY_SIZE(names));            \
	})

/* Returns the name of an op that every provider needs and this one lacks, or NULL. */
const char *rnicpi_missing_base_op(const struct rnicpi_provider_ops *ops)
{
	if (ops->context_size < sizeof(struct rnicpi_context))
		return "context size";
	return FIRST_OF(TOO_SMALL(MR, rnicpi_mr), TOO_SMALL(CQ, rnicpi_cq),
			TOO_SMALL(QP, rnicpi_qp), MISSING(query_port), MISSING(query_gid),
			MISSING(query_pkey), MISSING(open_context), MISSING(close_context),
			MISSING(kick), MISSING(reg_mr), MISSING(query_mr), MISSING(dereg_mr),
			MISSING(create_cq), MISSING(cq_failed), MISSING(destroy_cq),
			MISSING(poll_cq), MISSING(arm_cq), MISSING(create_qp), MISSING(modify_qp),
			MISSING(query_qp), MISSING(destroy_qp), MISSING(post_send),
			MISSING(post_recv));
}

static bool any_port_counts(const struct rnicpi_device *device)
{
	for (u32 i = 0; i < device->attr.num_ports; i++)
		if (device->ports[i].num_counters)
			return true;
	return false;
}

static const char *missing_cm_op(const struct rnicpi_device *device)
{
	const struct rnicpi_cm_ops *ops = device->ops->cm;

	if (!ops)
		return "cm";
	return FIRST_OF(device->net_port ? NULL : MISSING(has_netdev), MISSING(connect),
			MISSING(accept), MISSING(reject), MISSING(disconnect), MISSING(release),
			ops->listen ? MISSING(unlisten) : NULL);
}

static const char *missing_for_ib_cm(const struct rnicpi_device *device)
{
	for (u32 port = 1; port <= device->attr.num_ports; port++)
		if (rnicpi_port_can(device, port, RNICPI_PORT_CAP_IB_CM) &&
		    !rnicpi_port_can(device, port, RNICPI_PORT_CAP_GSI))
			return "QP 1 for its CM";
	return NULL;
}

/* The same for the ops behind what the device and its ports advertise. */
const char *rnicpi_missing_advertised_op(const struct rnicpi_device *device)
{
	const struct rnicpi_device_attr *attr = &device->attr;
	const struct rnicpi_provider_ops *ops = device->ops;
	const char *missing = NULL;

	if (any_port_counts(device))
		missing = MISSING(query_counter);
	if (attr->caps & RNICPI_DEVICE_CAP_REREG_MR || attr->max_fast_reg_pages)
		missing = missing ?: MISSING(modify_mr);
	if (attr->max_mw)
		missing = missing ?: FIRST_OF(TOO_SMALL(MW, rnicpi_mw), MISSING(alloc_mw),
					      MISSING(query_mw), MISSING(dealloc_mw));
	if (attr->caps & RNICPI_DEVICE_CAP_RESIZE_CQ)
		missing = missing ?: MISSING(prepare_cq_resize) ?: MISSING(commit_cq_resize);
	if (attr->max_srq)
		missing = missing ?: FIRST_OF(TOO_SMALL(SRQ, rnicpi_srq), MISSING(create_srq),
					      MISSING(arm_srq), MISSING(query_srq),
					      MISSING(destroy_srq), MISSING(post_srq_recv));
	if (attr->caps & RNICPI_DEVICE_CAP_RESIZE_SRQ)
		missing = missing ?: MISSING(prepare_srq_resize) ?: MISSING(commit_srq_resize);
	if (rnicpi_any_port_can(device, RNICPI_PORT_CAP_MULTICAST))
		missing = missing ?: MISSING(attach_mcast) ?: MISSING(detach_mcast);
	if (rnicpi_any_port_can(device, RNICPI_PORT_CAP_MAD))
		missing = missing ?: FIRST_OF(MISSING(send_mad), MISSING(process_mad),
					      MISSING(modify_port));
	if (rnicpi_any_port_can(device, RNICPI_PORT_CAP_OWN_CM))
		missing = missing ?: missing_cm_op(device);
	return missing ?: missing_for_ib_cm(device);
}
