/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef _RNICPI_QP_STATE_H
#define _RNICPI_QP_STATE_H

#include <linux/types.h>
#include <uapi/rnicpi/defs.h>

/* Masks of attributes, besides RNICPI_QP_STATE. */
struct rnicpi_qp_rule {
	u32 required;
	u32 optional;
};

bool rnicpi_qp_transition(enum rnicpi_qp_type type, u32 from, u32 to, struct rnicpi_qp_rule *rule);
bool rnicpi_stream_qp_transition(u32 from, u32 to, struct rnicpi_qp_rule *rule);
enum rnicpi_port_cap rnicpi_qp_type_cap(enum rnicpi_qp_type type);

#endif /* _RNICPI_QP_STATE_H */
