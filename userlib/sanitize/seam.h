/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns the files of librnicpi-verbs.so into the front of the sanitizer. See their seam.h. */
#ifndef SANITIZE_SEAM_H
#define SANITIZE_SEAM_H

#include "checked.h"

#define HINTS_TAKEN	RNICPI_ACCESS_RELAXED_ORDERING
#define fails(verb)	injected_error(#verb)

#define rnicpi_open checked_open
#define rnicpi_close checked_close
#define rnicpi_get_async_event checked_get_async_event
#define rnicpi_ack_async_event checked_ack_async_event
#define rnicpi_get_cq_event checked_get_cq_event
#define rnicpi_ack_cq_events checked_ack_cq_events
#define rnicpi_reg_mr_iova checked_reg_mr_iova
#define rnicpi_rereg_mr checked_rereg_mr
#define rnicpi_dereg_mr checked_dereg_mr
#define rnicpi_create_cq checked_create_cq
#define rnicpi_resize_cq checked_resize_cq
#define rnicpi_destroy_cq checked_destroy_cq
#define rnicpi_create_srq checked_create_srq
#define rnicpi_resize_srq checked_resize_srq
#define rnicpi_query_srq checked_query_srq
#define rnicpi_destroy_srq checked_destroy_srq
#define rnicpi_create_qp checked_create_qp
#define rnicpi_modify_qp checked_modify_qp
#define rnicpi_query_qp checked_query_qp
#define rnicpi_destroy_qp checked_destroy_qp
#define rnicpi_poll_cq checked_poll_cq
#define rnicpi_fast_put_send checked_put_send
#define rnicpi_post_recv(qp, wr, ...) checked_post_recv(qp, wr)
#define rnicpi_post_srq_recv(srq, wr, ...) checked_post_srq_recv(srq, wr)
/* An empty poll shows that the program is waiting. */
#define rnicpi_fast_cq_is_idle(queue) ((void)(queue), false)

#endif /* SANITIZE_SEAM_H */
