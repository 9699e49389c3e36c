/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * librnicpi: connecting to an address. The conventions of verbs.h hold here too.
 *
 * rnicpi_connect() and rnicpi_accept() wait, and give a QP that is ready. The
 * rnicpi_cm_ calls beneath them never wait for the peer, and report by events.
 */
#ifndef RNICPI_CM_H
#define RNICPI_CM_H

#include "cm_defs.h"
#include "verbs.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct rnicpi_cm - a connection channel: a set of IDs, and their events
 * @fd: readable when an event waits
 */
struct rnicpi_cm {
	int fd;
};

/**
 * struct rnicpi_listener - an address and a port that take connections
 * @cm: its own channel, whose fd is readable when a request waits
 * @id: its ID there
 * @addr: what it listens on, with the port that was picked
 */
struct rnicpi_listener {
	struct rnicpi_cm *cm;
	uint32_t id;
	struct rnicpi_cm_addr addr;
};

/**
 * struct rnicpi_conn_init - how to make one end of a connection; zeros give the defaults
 * @source: for rnicpi_connect(): the local address, as text
 * @pd: by default the connection opens the device, and makes its own
 * @send_cq: with @pd; by default its own, with room for all of the QP's requests
 * @recv_cq: by default the send CQ
 * @cap: of the QP; by default 64 requests each way, of one piece each
 * @qp_flags: &enum rnicpi_qp_flags
 * @params: the parameters, the time-out and private data
 * @reserved: zero
 */
struct rnicpi_conn_init {
	const char *source;
	struct rnicpi_pd *pd;
	struct rnicpi_cq *send_cq;
	struct rnicpi_cq *recv_cq;
	struct rnicpi_qp_cap cap;
	uint32_t qp_flags;
	struct rnicpi_cm_params params;
	uint64_t reserved[4];
};

/**
 * struct rnicpi_conn - one end of a reliable connection
 * @qp: in RTS. It names its context, its PD and its CQs; a CQ that the connection
 *	made has a completion channel. It goes to ERR when either side hangs up.
 * @cm: its own channel, whose fd is readable once the connection has ended
 * @id: its ID there
 * @peer: the peer's parameters and private data
 */
struct rnicpi_conn {
	struct rnicpi_qp *qp;
	struct rnicpi_cm *cm;
	uint32_t id;
	struct rnicpi_cm_params peer;
};

/* Each call has its kernel-doc at its definition, in userlib/librnicpi/. */

struct rnicpi_listener *rnicpi_listen(const char *host, uint16_t port);
void rnicpi_stop_listening(struct rnicpi_listener *listener);
struct rnicpi_conn *rnicpi_accept(struct rnicpi_listener *listener,
				  const struct rnicpi_conn_init *init, int wait_ms);
struct rnicpi_conn *rnicpi_connect(const char *host, uint16_t port,
				   const struct rnicpi_conn_init *init);
void rnicpi_hang_up(struct rnicpi_conn *conn);

int rnicpi_cm_parse_addr(const char *host, uint16_t port, struct rnicpi_cm_addr *addr);
const char *rnicpi_cm_event_str(uint32_t type);
const char *rnicpi_cm_state_str(uint32_t state);

struct rnicpi_cm *rnicpi_cm_open(void);
void rnicpi_cm_close(struct rnicpi_cm *cm);
int rnicpi_cm_get_event(struct rnicpi_cm *cm, int wait_ms, struct rnicpi_cm_event *event);

int rnicpi_cm_create(struct rnicpi_cm *cm, uint64_t space, uint32_t flags, uint64_t cookie,
		     uint32_t *id);
int rnicpi_cm_assign(struct rnicpi_cm *cm, uint32_t id, struct rnicpi_cm *to, uint64_t cookie);
int rnicpi_cm_query(struct rnicpi_cm *cm, uint32_t id, struct rnicpi_cm_info *info);
int rnicpi_cm_next(struct rnicpi_cm *cm, uint32_t from_id, struct rnicpi_cm_info *info);
int rnicpi_cm_destroy(struct rnicpi_cm *cm, uint32_t id);

int rnicpi_cm_bind(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_addr *addr);
int rnicpi_cm_listen(struct rnicpi_cm *cm, uint32_t id, uint32_t backlog);
int rnicpi_cm_resolve(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_addr *peer,
		      uint32_t timeout_ms);
int rnicpi_cm_attach_qp(struct rnicpi_cm *cm, uint32_t id, struct rnicpi_qp *qp);
int rnicpi_cm_connect(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_params *params);
int rnicpi_cm_accept(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_params *params);
int rnicpi_cm_reject(struct rnicpi_cm *cm, uint32_t id, const struct rnicpi_cm_params *params);
int rnicpi_cm_load_alt_path(struct rnicpi_cm *cm, uint32_t id, uint32_t route_id);
int rnicpi_cm_disconnect(struct rnicpi_cm *cm, uint32_t id);

#ifdef __cplusplus
}
#endif

#endif /* RNICPI_CM_H */
