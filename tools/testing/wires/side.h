/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One end of a connection, on any device, for the programs of this directory. */
#ifndef WIRES_SIDE_H
#define WIRES_SIDE_H

#include <rnicpi/cm.h>

#include "lib/buffer.h"
#include "lib/check.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define REGION_SIZE (2 * MIB)
#define ALL_RIGHTS                                                                            \
	(RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_REMOTE_WRITE | RNICPI_ACCESS_REMOTE_READ | \
	 RNICPI_ACCESS_REMOTE_ATOMIC)

struct side {
	struct rnicpi_context *context;
	struct rnicpi_pd *pd;
	struct rnicpi_cq *cq;
	struct rnicpi_srq *srq; /* for the QPs made from now on, or NULL */
	struct rnicpi_qp *qp;
	struct rnicpi_mr *mr;
	uint8_t *buf; /* the region, between guards */
	struct rnicpi_cm *cm;
	uint32_t id;
};

/* Sockets and IDs that are made from here on belong to this host. */
void enter_host(const char *name);

void side_open(struct side *side, const char *device);
void side_make_qp(struct side *side, uint32_t type);
void side_drop_qp(struct side *side);
void side_close(struct side *side);

/* Returns the index of an IP address in the port's table. */
uint32_t side_gid_index(struct side *side, const char *address);
struct rnicpi_gid gid_of(const char *address);
uint64_t side_counter(struct side *side, const char *name);
uint32_t side_state(struct side *side);

/* Takes the QP to RTS without a CM. Both PSNs start at @psn. */
void side_ready(struct side *side, const struct rnicpi_ah_attr *av, uint32_t peer_qpn,
		uint32_t psn);

/* Returns the listener, and its port in @port. */
uint32_t side_listen(struct side *side, uint32_t flags, uint16_t *port);
struct rnicpi_cm_event side_event(struct side *side, uint32_t type);

struct rnicpi_sge side_sge(struct side *side, size_t offset, size_t length);
void side_post_recv(struct side *side, size_t offset, size_t length);
void side_post(struct side *side, struct rnicpi_send_wr wr, size_t offset, size_t length);
struct rnicpi_wc side_next_wc(struct side *side);
struct rnicpi_wc side_wc(struct side *side, uint32_t status);

#define QKEY RNICPI_CM_QKEY

#endif /* WIRES_SIDE_H */
