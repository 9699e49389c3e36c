// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lib/check.h"
#include "objects.h"

void *make_object(struct endpoint *ep, enum rnicpi_object_type type)
{
	const struct rnicpi_cq_init cq = { .entries = 1 };
	const struct rnicpi_srq_init srq = { .max_wr = 1, .max_sge = 1 };
	const struct rnicpi_qp_init qp = {
		.send_cq = ep->send_cq,
		.recv_cq = ep->recv_cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.type = RNICPI_QP_RC,
	};

	switch (type) {
	case RNICPI_OBJECT_PD:
		return rnicpi_alloc_pd(ep->context);
	case RNICPI_OBJECT_MR:
		return rnicpi_reg_mr(ep->pd, ep->buf, 1, ACCESS_ALL);
	case RNICPI_OBJECT_MW:
		return rnicpi_alloc_mw(ep->pd, RNICPI_MW_TYPE_1);
	case RNICPI_OBJECT_CHANNEL:
		return rnicpi_create_channel(ep->context);
	case RNICPI_OBJECT_CQ:
		return rnicpi_create_cq(ep->context, &cq);
	case RNICPI_OBJECT_SRQ:
		return rnicpi_create_srq(ep->pd, &srq);
	case RNICPI_OBJECT_QP:
		return rnicpi_create_qp(ep->pd, &qp);
	case RNICPI_OBJECT_AH:
		return rnicpi_create_ah(ep->pd, &ep->attr.av);
	}
	fail("there is no object type %d", type);
}

int destroy_object(void *object, enum rnicpi_object_type type)
{
	switch (type) {
	case RNICPI_OBJECT_PD:
		return rnicpi_dealloc_pd(object);
	case RNICPI_OBJECT_MR:
		return rnicpi_dereg_mr(object);
	case RNICPI_OBJECT_MW:
		return rnicpi_dealloc_mw(object);
	case RNICPI_OBJECT_CHANNEL:
		return rnicpi_destroy_channel(object);
	case RNICPI_OBJECT_CQ:
		return rnicpi_destroy_cq(object);
	case RNICPI_OBJECT_SRQ:
		return rnicpi_destroy_srq(object);
	case RNICPI_OBJECT_QP:
		return rnicpi_destroy_qp(object);
	case RNICPI_OBJECT_AH:
		return rnicpi_destroy_ah(object);
	}
	fail("there is no object type %d", type);
}
