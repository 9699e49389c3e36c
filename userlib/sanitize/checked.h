/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the sanitizer puts in the place of the preload's seam, and of calls of librnicpi. */
#ifndef SANITIZE_CHECKED_H
#define SANITIZE_CHECKED_H

#include <errno.h>
#include <rnicpi/verbs.h>

#include "session.h"

int injected_error(const char *verb);
void *new_object(void *context, size_t size);
void free_object(void *object);
const void *live(const void *object, const char *type);
int publish(struct rnicpi_qp *qp, uint32_t tail);

typeof(rnicpi_open) checked_open;
typeof(rnicpi_close) checked_close;
typeof(rnicpi_get_async_event) checked_get_async_event;
typeof(rnicpi_ack_async_event) checked_ack_async_event;
typeof(rnicpi_get_cq_event) checked_get_cq_event;
typeof(rnicpi_ack_cq_events) checked_ack_cq_events;
typeof(rnicpi_reg_mr_iova) checked_reg_mr_iova;
typeof(rnicpi_rereg_mr) checked_rereg_mr;
typeof(rnicpi_dereg_mr) checked_dereg_mr;
typeof(rnicpi_create_cq) checked_create_cq;
typeof(rnicpi_resize_cq) checked_resize_cq;
typeof(rnicpi_destroy_cq) checked_destroy_cq;
typeof(rnicpi_create_srq) checked_create_srq;
typeof(rnicpi_resize_srq) checked_resize_srq;
typeof(rnicpi_query_srq) checked_query_srq;
typeof(rnicpi_destroy_srq) checked_destroy_srq;
typeof(rnicpi_create_qp) checked_create_qp;
typeof(rnicpi_modify_qp) checked_modify_qp;
typeof(rnicpi_query_qp) checked_query_qp;
typeof(rnicpi_destroy_qp) checked_destroy_qp;

enum rnicpi_refusal checked_put_send(const struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
				     uint32_t index, uint32_t state);
/* These two take one receive. */
int checked_post_recv(struct rnicpi_qp *qp, const struct rnicpi_recv_wr *wr);
int checked_post_srq_recv(struct rnicpi_srq *srq, const struct rnicpi_recv_wr *wr);
int checked_poll_cq(struct rnicpi_cq *cq, int max, struct rnicpi_wc *wc);

#endif /* SANITIZE_CHECKED_H */
