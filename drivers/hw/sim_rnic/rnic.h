/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An iWARP adapter over kernel TCP.
 *
 * A connection is set up and torn down by its work, under the CM's mutex. In
 * between it belongs to its QP, whose turns read and write the socket without
 * sleeping, as TCP's own timers do.
 *
 * Lock order: the CM's mutex, a QP's lock, the socket's spinlock, the lock of
 * the socket's wait queue. What the socket wakes waits for none but the last.
 */
#ifndef _RNIC_H
#define _RNIC_H

#include <linux/hrtimer.h>
#include <linux/net.h>
#include <rnicpi/cm_provider.h>
#include <rnicpi/net.h>
#include <rnicpi/soft.h>

#include "wire.h"

#define RNIC_MAX_RD_ATOMIC	16
/* A READ request names one sink. */
#define RNIC_MAX_SGE_RD		1
#define RNIC_MAX_WAITING	256
#define RNIC_MAX_DELIVERING	1024
#define RNIC_HANDSHAKE_MS	10000
#define RNIC_CLOSE_MS		10000

/* Frames are made here, and wait for TCP to take them. A Terminate always fits after them. */
#define RNIC_OUT_SIZE		SZ_64K
#define RNIC_TERMINATE_ROOM	128

#define RNIC_WRS_RD_ATOMIC \
	(BIT(RNICPI_WR_READ) | BIT(RNICPI_WR_COMPARE_SWAP) | BIT(RNICPI_WR_FETCH_ADD))

enum rnic_counter {
	RNIC_TX_PACKETS,
	RNIC_RX_PACKETS,
	RNIC_TX_BYTES,
	RNIC_RX_BYTES,
	RNIC_TERMINATES_SENT,
	RNIC_TERMINATES_RECEIVED,
	RNIC_CRC_ERRORS,
	RNIC_BAD_HANDSHAKES,
	RNIC_HALF_OPEN_DROPS,
	RNIC_COUNTERS,
};

/* Connections that no program accounts for, the oldest first. */
struct rnic_pending {
	struct list_head conns;
	u32 count;
	u32 limit;
};

struct rnic_device {
	struct rnicpi_soft_device soft;
	u64 __percpu *counters;
	/* Under the CM's mutex. */
	struct list_head listeners;
	struct list_head acceptors;
	struct work_struct accept_work;
	struct list_head conns;
	struct rnic_pending half_open;
	struct rnic_pending delivering; /* ended, with data that the peer has yet to acknowledge */
	struct rnic_pending half_closed;
	bool closing;
	struct completion conns_gone;
};

enum rnic_conn_state {
	CONN_DIALING,
	CONN_PAUSING, /* before it dials again */
	CONN_AWAITING_REPLY,
	CONN_AWAITING_REQUEST,
	CONN_REQUESTED,
	CONN_STREAMING,
	CONN_CLOSING,
	CONN_DEAD,
};

/* A socket that is watched. Whatever happens to it calls the entry's function. */
struct rnic_socket {
	struct socket *sock;
	struct wait_queue_entry wait;
};

struct rnic_conn {
	struct rnic_device *device;
	struct list_head node;
	struct rnic_pending *pending; /* or NULL */
	struct list_head pending_node;
	struct rnic_socket socket;
	void (*tcp_data_ready)(struct sock *sk);
	struct delayed_work work;
	unsigned long deadline;
	unsigned long redial_at;
	u8 redials;
	enum rnic_conn_state state;
	struct rnicpi_cm_end *end; /* or NULL */
	struct rnic_qp *qp; /* while that has it; under the lock of the socket's wait queue */
	struct rnicpi_account *payer; /* for its buffers; or NULL */
	bool by_service;
	bool streamed;
	bool shut_down;

	struct rnicpi_cm_params params;
	struct mpa_frame mpa; /* the peer's */
	u32 mpa_size; /* so far */
	u8 revision;
	bool enhanced;
	bool crc;
	u16 ready_by; /* the kind of empty message that starts the stream, or 0 */
	u16 peer_ird, peer_ord; /* from an enhanced MPA frame, without the flags */

	/* Its QP's, while that has it. */
	u8 *out;
	u32 out_start, out_end;
	u8 *in; /* a frame that has come in pieces */
	u32 in_size;
	int error;
	char reason[RNICPI_REASON_SIZE];
};

/* A responder resource: a peer's READ or atomic, until its response has gone. */
struct rnic_resource {
	bool is_atomic;
	u32 stag; /* at the peer; or an atomic's ID */
	u64 offset; /* at the peer; or an atomic's result */
	u32 source_stag;
	u32 left;
	u64 source_offset;
};

struct rnic_sender {
	u32 sending; /* index: requests before this are whole in the buffer, or beyond */
	u32 written; /* index: those before this are TCP's */
	u32 offset; /* within the request at @sending */
	u32 msn[DDP_QUEUES]; /* the last that was used */
	u8 rd_atomic_pending;
	bool immediate_due;
	bool responding; /* the message that is under way, or next, is a response */
	bool mid_message;
	bool silent; /* the initiator sends first */
	bool probing; /* the empty READ that follows the ready message has no response yet */
	u16 reminder_ms;
	unsigned long silent_until; /* jiffies */
	unsigned long remind_at; /* jiffies */
	u8 first_resource, resource_count;
	struct rnic_resource resources[RNIC_MAX_RD_ATOMIC];
};

struct rnic_receiver {
	u32 msn[DDP_QUEUES]; /* of the last whole message */
	u32 received; /* of the SEND that is under way */
	u32 read_bytes; /* of the oldest READ */
	u32 written; /* by the last WRITE, for immediate data that follows it */
	bool mid_write;
	bool waiting; /* for a receive to be posted */
	u8 waits;
};

struct rnic_qp {
	struct rnicpi_soft_qp soft;
	struct rnic_conn *conn;
	bool admitted; /* a connection is taking it to RTS */
	struct rnic_sender tx;
	struct rnic_receiver rx;
	struct tasklet_struct tasklet;
	struct list_head woken; /* QPs that the tasklet owns already */
	struct hrtimer timer;
};

/* A whole frame that has arrived. */
struct rnic_frame {
	struct rnic_header header;
	u32 header_size; /* of the part that is valid */
	struct rnicpi_soft_payload payload;
};

extern struct workqueue_struct *rnic_queue;
extern unsigned short rnic_service_port;

static inline struct rnic_device *rnic_device(struct rnicpi_device *base)
{
	return container_of(base, struct rnic_device, soft.base);
}

static inline struct rnic_qp *rnic_qp(struct rnicpi_qp *base)
{
	return container_of(base, struct rnic_qp, soft.base);
}

static inline void rnic_count(struct rnic_device *device, enum rnic_counter counter, u32 amount)
{
	this_cpu_add(device->counters[counter], amount);
}

/* In SQE, TCP has failed, and the QP is receiving what arrived before that. */
static inline bool rnic_qp_works(const struct rnic_qp *qp)
{
	return likely(qp->soft.base.state == RNICPI_QPS_RTS) ||
	       qp->soft.base.state == RNICPI_QPS_SQE;
}

static inline bool rnic_is_rd_atomic(const struct rnicpi_soft_send *send)
{
	return !send->status && BIT(send->wqe.opcode) & RNIC_WRS_RD_ATOMIC;
}

static inline u64 rnic_service(const struct rnicpi_cm_id *id, const struct rnicpi_cm_addr *addr)
{
	return id->space.service_base + addr->port;
}

/* Only the TCP port space has TCP's own ports. The others share the service port. */
static inline bool rnic_goes_by_service(const struct rnicpi_cm_id *id)
{
	return id->space.service_base != RNICPI_CM_SPACE_TCP;
}

/* qp.c */
int rnic_create_qp(struct rnicpi_qp *base);
void rnic_destroy_qp(struct rnicpi_qp *base);
int rnic_qp_prepare(struct rnic_conn *conn);
void rnic_qp_take(struct rnic_conn *conn, bool initiates);
bool rnic_qp_read_at_once(struct rnic_conn *conn);
bool rnic_qp_wake_within(struct rnic_qp *qp, u64 ns);

/* The next five files run in a QP's turn, under its lock and its socket's. */

/* start.c */
void rnic_start_stream(struct rnic_qp *qp, bool initiates);
bool rnic_must_stay_silent(struct rnic_qp *qp);
void rnic_send_empty_write(struct rnic_qp *qp);

/* transmit.c */
u8 *rnic_start_frame(struct rnic_conn *conn, u8 opcode, bool last);
void rnic_end_frame(struct rnic_conn *conn, const u8 *end);
void rnic_complete_written(struct rnic_qp *qp, u32 end);
const char *rnic_send_blocker(struct rnic_qp *qp, const struct rnicpi_soft_send *send);
bool rnic_transmit(struct rnicpi_soft_engine *engine, struct rnic_qp *qp);

/* stream.c */
bool rnic_read_stream(struct rnicpi_soft_engine *engine, struct rnic_qp *qp);

/* receive.c */
bool rnic_receive(struct rnicpi_soft_engine *engine, struct rnic_qp *qp, struct rnic_frame *frame);

/* terminate.c */
void rnic_stage_terminate(struct rnic_conn *conn, enum terminate_cause cause,
			  const struct rnic_frame *culprit);
__printf(4, 5) void rnic_stop(struct rnicpi_soft_engine *engine, struct rnic_qp *qp, int err,
			      const char *format, ...);
__printf(5, 6) void rnic_terminate(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
				   enum terminate_cause cause, const struct rnic_frame *culprit,
				   const char *format, ...);
void rnic_refuse_key(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
		     const struct rnic_frame *culprit, struct rnicpi_soft_fault fault);
void rnic_receive_terminate(struct rnicpi_soft_engine *engine, struct rnic_qp *qp,
			    const struct rnic_frame *frame);

/* The rest wants the CM's mutex, unless it says otherwise. */

/* socket.c */
struct socket *rnic_socket_create(struct rnic_device *device, u16 family);
void rnic_socket_persist(struct socket *sock, bool persists);
int rnic_socket_bind(struct socket *sock, const struct rnicpi_cm_addr *addr, u16 port);
int rnic_socket_connect(struct socket *sock, const struct rnicpi_cm_addr *addr, u16 port);
void rnic_socket_names(struct socket *sock, struct rnicpi_cm_addr *local,
		       struct rnicpi_cm_addr *peer);
void rnic_socket_watch(struct rnic_socket *socket, struct socket *sock, wait_queue_func_t woken);
bool rnic_socket_has_delivered(const struct rnic_socket *socket);
void rnic_socket_close(struct rnic_socket *socket);

/* conn.c */
struct rnic_conn *rnic_conn_create(struct rnic_device *device, struct socket *sock,
				   enum rnic_conn_state state, u32 timeout_ms);
void rnic_conn_enter(struct rnic_conn *conn, enum rnic_conn_state state, u32 timeout_ms);
void rnic_conn_adopt(struct rnic_conn *conn, struct rnicpi_cm_end *end);
int rnic_conn_make_buffers(struct rnic_conn *conn, struct rnicpi_qp *qp);
void rnic_conn_set_qp(struct rnic_conn *conn, struct rnic_qp *qp);
void rnic_conn_close(struct rnic_conn *conn, bool gently);
void rnic_conn_fail(struct rnic_conn *conn, int err, const char *reason);
void rnic_conns_end(struct rnic_device *device);

/* handshake.c */
extern const struct rnicpi_cm_ops rnic_cm_ops;
void rnic_handshake(struct rnic_conn *conn);

/* listen.c */
int rnic_listen(struct rnicpi_device *base, struct rnicpi_cm_end *end);
void rnic_unlisten(struct rnicpi_device *base, struct rnicpi_cm_end *end);
struct rnicpi_cm_end *rnic_find_listener(struct rnic_device *device, u64 service,
					 const struct rnicpi_cm_addr *local);
void rnic_accept_all(struct work_struct *work);

#endif /* _RNIC_H */
