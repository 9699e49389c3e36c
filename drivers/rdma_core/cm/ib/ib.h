/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the files of the InfiniBand CM share. All of it wants the CM's mutex.
 *
 * A connection on the wire is apart from its ID, because it outlives it: to
 * repeat a DREQ or a REJ, and to wait until the packets on their way have died.
 */
#ifndef _RNICPI_CM_IB_H
#define _RNICPI_CM_IB_H

#include <linux/rhashtable-types.h>
#include <rdma/ib_cm.h>
#include <rdma/ibta_vol1_c12.h>

#include "cm/address.h"

#define IB_CM_VERSION		2
#define IB_CM_RETRIES		15
#define IB_CM_MAX_TIME_CODE	31
/* How long a last reply is kept, in case the request comes again. */
#define IB_CM_LINGER_NS		(10 * NSEC_PER_SEC)

/* What a REJ or an MRA is about. */
enum ib_cm_subject {
	ABOUT_REQ,
	ABOUT_REP,
	ABOUT_OTHER, /* in an MRA, a LAP */
};

union ib_cm_message {
	struct ib_mad mad;
	struct cm_req_msg req;
	struct cm_mra_msg mra;
	struct cm_rej_msg rej;
	struct cm_rep_msg rep;
	struct cm_rtu_msg rtu;
	struct cm_dreq_msg dreq;
	struct cm_drep_msg drep;
	struct cm_lap_msg lap;
	struct cm_apr_msg apr;
	struct cm_sidr_req_msg sidr_req;
	struct cm_sidr_rep_msg sidr_rep;
};

/* A message that has arrived. */
struct ib_cm_arrival {
	struct rnicpi_cm_port *port;
	struct rnicpi_mad_addr from;
	union ib_cm_message message;
	bool has_asked; /* the SA, about a REQ */
	const struct rnicpi_path_record *return_path; /* its answer, or NULL */
};

enum ib_conn_state {
	CONN_QUERYING,
	CONN_ROUTED,
	CONN_REQ_SENT,
	CONN_REQ_RECEIVED,
	CONN_REP_SENT,
	CONN_ESTABLISHED,
	CONN_DREQ_SENT,
	CONN_TIME_WAIT,
	CONN_SIDR_SENT,
	CONN_SIDR_RECEIVED,
	CONN_ANSWERED, /* with a REJ or a SIDR_REP, which it repeats when asked again */
	CONN_ABANDONED, /* it waits only for its query's callback */
};

enum ib_peer_kind {
	PEER_COMM_ID,
	PEER_QP,
	PEER_SIDR_ID,
};

/* One of the peer's own numbers, by which its messages are recognised. */
struct ib_peer_entry {
	struct rhash_head node;
	struct ib_peer_key {
		struct rnicpi_device *device;
		u64 guid;
		u32 number;
		u32 kind;
	} key;
	struct ib_conn *conn; /* NULL unless it is in the table */
};

struct ib_conn {
	struct rnicpi_cm_port *port;
	struct list_head node;
	struct cm_id *id; /* NULL once it is released */
	enum ib_conn_state state;
	bool active;
	bool seeks_path; /* for a LAP */
	bool lap_sent;
	bool has_mra; /* for the message that awaits an answer */
	bool timeout_given; /* the consumer has chosen the ACK time-out */
	u8 peer_ack_delay; /* from the REP */
	u32 comm_id;
	u32 peer_comm_id;
	u32 qpn;
	u32 peer_qpn;
	struct ib_peer_entry by_comm_id;
	struct ib_peer_entry by_qp;

	struct rnicpi_path_query query; /* its record is the path, once that is known */
	struct rnicpi_mad_addr to;
	struct rnicpi_mad_addr alt_to; /* its port is 0 until there has been a LAP */
	struct rnicpi_qp_attr attr; /* what the QP is to get */
	__be64 tid;

	struct cm_timer timer;
	u32 timeout_ms;
	u64 interval_ns; /* between tries */
	ktime_t deadline;
	union ib_cm_message sent; /* the last that may have to go again */
	struct rcu_head rcu;
};

static inline struct rnicpi_path_record *conn_path(struct ib_conn *conn)
{
	return &conn->query.record;
}

/* InfiniBand gives a time as 4.096 us * 2^code. */
static inline u64 ib_cm_time_ns(u32 code)
{
	return 4096ULL << min_t(u32, code, IB_CM_MAX_TIME_CODE);
}

static inline u32 ib_cm_mtu_bytes(u8 code)
{
	return 128 << code;
}

/* conn.c */
struct ib_conn *ib_conn_create(struct rnicpi_cm_port *port);
void ib_conn_adopt(struct ib_conn *conn, struct cm_id *id);
void ib_conn_free(struct ib_conn *conn);
struct ib_conn *ib_conn_find(struct rnicpi_cm_port *port, u32 comm_id);
struct ib_conn *ib_conn_find_pair(struct rnicpi_cm_port *port, u32 comm_id, u32 peer_comm_id);
struct ib_conn *ib_conn_find_peer(struct rnicpi_cm_port *port, enum ib_peer_kind kind, u64 guid,
				  u32 number);
int ib_conn_know_peer(struct ib_conn *conn, enum ib_peer_kind kind, u64 guid, u32 number);
void ib_conn_forget_peer(struct ib_peer_entry *entry);
void ib_conn_start_message(struct ib_conn *conn, __be16 attribute, bool is_request);
bool ib_cm_is_same_path(const struct rnicpi_ah_attr *one, const struct rnicpi_ah_attr *other);
void ib_conn_send(struct ib_conn *conn);
void ib_conn_send_until_answered(struct ib_conn *conn);
void ib_conn_grant_time(struct ib_conn *conn, u64 interval_ns);
void ib_conn_linger(struct ib_conn *conn, enum ib_conn_state state, u64 wait_ns);
u32 ib_conn_retry_code(const struct ib_conn *conn);

/* port.c */
void ib_cm_init_message(union ib_cm_message *message, __be16 attribute, __be64 tid);
void ib_cm_reply(const struct ib_cm_arrival *arrival, const union ib_cm_message *reply);
void ib_cm_transmit(struct rnicpi_cm_port *port, const struct rnicpi_mad_addr *to,
		    const union ib_cm_message *message);
bool ib_cm_is_shared(struct rnicpi_cm_port *port);
bool ib_cm_drop(const struct ib_cm_arrival *arrival, enum cm_counter counter);
bool ib_cm_unmatched(const struct ib_cm_arrival *arrival);

/* private.c */
int ib_cm_put_private(struct cm_id *id, const struct rnicpi_cm_params *params, void *field,
		      size_t size);
int ib_cm_put_request(struct cm_id *id, const struct rnicpi_cm_params *params, void *field,
		      size_t size);
void ib_cm_get_private(struct cm_id *id, const void *field, size_t size);
u32 ib_cm_header_size(const struct rnicpi_cm_space *space);
bool ib_cm_read_header(const struct rnicpi_cm_space *space, const void *field,
		       struct rnicpi_cm_addr *source, struct rnicpi_cm_addr *destination);

/* listener.c */
struct ib_cm_request {
	struct rnicpi_cm_port *port;
	u64 service;
	u32 comm_id;
	u16 pkey;
	bool datagram;
	const void *gid; /* the one that it is for, and its sender's; NULL if it does not say */
	const void *peer_gid;
	const void *private_data;
	size_t private_size;
	/* Filled in with the listener. */
	struct rnicpi_cm_addr local;
	struct rnicpi_cm_addr peer;
};

struct cm_id *ib_cm_find_listener(struct ib_cm_request *request);
struct ib_conn *ib_cm_admit(struct cm_id *listener, const struct ib_cm_request *request,
			    const struct ib_cm_arrival *arrival);

/* path.c */
int ib_cm_resolve(struct rnicpi_cm_end *end, const u8 *neighbour, u32 timeout_ms);
u8 ib_cm_ack_timeout(const struct rnicpi_path_record *path, u8 ack_delay);
u64 ib_conn_round_trip_ns(struct ib_conn *conn);
int ib_cm_ready_qp(struct ib_conn *conn);

/* active.c; a function that is given an arrival returns false to decline it */
int ib_cm_connect(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params);
bool ib_cm_got_rep(struct ib_cm_arrival *arrival);
bool ib_cm_got_mra(struct ib_cm_arrival *arrival);

/* passive.c */
int ib_cm_accept(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params);
bool ib_cm_got_req(struct ib_cm_arrival *arrival);
bool ib_cm_got_rtu(struct ib_cm_arrival *arrival);
void ib_conn_establish(struct ib_conn *conn);
bool ib_conn_has_data(struct ib_conn *conn);

/* reject.c */
int ib_cm_reject(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *params);
void ib_conn_reject(struct ib_conn *conn, enum ib_cm_rej_reason reason);
bool ib_cm_turn_away(const struct ib_cm_arrival *arrival, enum ib_cm_rej_reason reason);
const char *ib_cm_explain_reject(u32 reason);
bool ib_cm_got_rej(struct ib_cm_arrival *arrival);

/* close.c */
void ib_cm_disconnect(struct rnicpi_cm_end *end);
void ib_cm_release(struct rnicpi_cm_end *end);
void ib_conn_close(struct ib_conn *conn, int err, const char *reason);
void ib_conn_time_out(struct ib_conn *conn);
bool ib_cm_end_stale(struct rnicpi_cm_port *port, u64 guid, u32 qpn);
bool ib_cm_got_dreq(struct ib_cm_arrival *arrival);
bool ib_cm_got_drep(struct ib_cm_arrival *arrival);

/* sidr.c */
int ib_sidr_ask(struct ib_conn *conn, const struct rnicpi_cm_params *params);
int ib_sidr_answer(struct ib_conn *conn, enum ib_cm_sidr_status status,
		   const struct rnicpi_cm_params *params);
bool ib_cm_got_sidr_req(struct ib_cm_arrival *arrival);
bool ib_cm_got_sidr_rep(struct ib_cm_arrival *arrival);

/* routed.c */
bool ib_cm_is_routed(const struct rnicpi_path_record *path);
u16 ib_cm_lid_for_peer(const struct rnicpi_path_record *path, __be16 lid);
void ib_cm_complete_path(struct rnicpi_path_record *path, const struct ib_cm_arrival *arrival);
bool ib_cm_query_local_sa(const struct ib_cm_arrival *arrival,
			  const struct rnicpi_path_record *path);

/* alt_path.c */
int ib_cm_load_alt_path(struct rnicpi_cm_end *end, struct rnicpi_cm_end *route);
void ib_conn_end_lap(struct ib_conn *conn, int err, const char *reason);
bool ib_cm_got_lap(struct ib_cm_arrival *arrival);
bool ib_cm_got_apr(struct ib_cm_arrival *arrival);

#endif /* _RNICPI_CM_IB_H */
