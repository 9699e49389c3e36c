/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A connection: one RC QP, and the two byte streams over it. It knows its socket
 * only to wake it, and may start before that and outlive it.
 *
 * Lock order: sdp_tx.writer or sdp_rx.reader; sdp_conn.lock. That lock guards
 * every field that has no note of its own.
 */
#ifndef _SDP_CONN_H
#define _SDP_CONN_H

#include <linux/sizes.h>
#include <net/sock.h>
#include <rnicpi/cm.h>
#include <rnicpi/verbs.h>
#include <uapi/rnicpi/sdp.h>

#include "wire.h"

#define SDP_BUFFER_SIZE		SZ_16K
#define SDP_MIN_RECEIVES	6
#define SDP_MAX_RECEIVES	64
#define SDP_SEND_QUEUE		32
/* The rest of the send queue is for one READ and one probe. */
#define SDP_MAX_SENDS		(SDP_SEND_QUEUE - 2)
/* Marks the wr_id of a probe, whose low half is the MSeq that went before it. */
#define SDP_WR_PROBE		BIT_ULL(32)
/* The bytes that a SrcAvail of ours carries itself. */
#define SDP_SRC_AVAIL_INLINE	8
#define SDP_MAX_SRC_AVAIL		SZ_1M
#define SDP_DEFAULT_SNDBUF	SZ_1M
#define SDP_DEFAULT_RCVBUF	SZ_512K

/* Its payload runs from @start to @end. */
struct sdp_buffer {
	struct list_head node;
	u8 *data;
	u32 start;
	u32 end;
	struct sdp_bsdh header;
};

/* A posted message, less its payload. */
struct sdp_slot {
	struct sdp_bsdh header;
	union {
		struct {
			struct sdp_src_avail src_avail;
			u8 first_bytes[SDP_SRC_AVAIL_INLINE];
		};
		__be32 value;
	};
	bool ends_buffer;
};

enum sdp_tx_state {
	SDP_TX_OPEN,
	SDP_TX_SHUT, /* the DisConn waits behind data */
	SDP_TX_DISCONN_SENT,
	SDP_TX_DONE,
};

enum sdp_src_avail_state {
	SDP_SRC_AVAIL_NONE,
	SDP_SRC_AVAIL_WANTED, /* a writer waits for its chance to make one */
	SDP_SRC_AVAIL_MADE,
	SDP_SRC_AVAIL_WITHDRAWN, /* the SrcAvailCancel waits for credit */
	SDP_SRC_AVAIL_CANCELLED,
};

struct sdp_tx {
	enum sdp_tx_state state;
	u32 mseq; /* the last that was posted */
	u32 mseq_completed;
	u32 mseq_acked;
	u32 mseq_delivered; /* the last that is known to have reached the peer */
	u32 mseq_stream; /* the last that was part of the stream */
	u32 mseq_limit; /* the last that the peer has a buffer for */
	u32 max_payload;

	struct list_head waiting; /* buffers that are not wholly posted */
	struct list_head posted;
	struct list_head spares;
	u32 in_flight; /* at most this many bytes are posted and not delivered */
	u32 unsent;
	u32 due; /* how much of that may not wait for more */
	u32 urgent_end; /* the same, up to and with the urgent byte; or 0 */
	bool blocked; /* someone found no room */
	bool wrote_after_disconn; /* the peer's */

	enum sdp_src_avail_state src_avail;
	u32 src_avail_mseq;
	u32 src_avail_left;
	bool withdrawing; /* its rest may yet become a clone, so no DisConn may pass it */
	struct rnicpi_mr *clone; /* of a SrcAvail whose writer has returned; it goes first */
	struct list_head reserve; /* buffers for what the peer leaves of that */

	struct mutex writer; /* the next three; it is dropped while waiting for room */
	struct sdp_buffer *filling; /* the last of @waiting, if that has room */
	unsigned long refused_at;
	unsigned long src_avail_pause;

	struct sdp_slot slots[SDP_SEND_QUEUE];
};

enum sdp_urgent_state {
	SDP_URGENT_NONE,
	SDP_URGENT_PRESENT,
	SDP_URGENT_TAKEN, /* only its mark is left */
};

struct sdp_rx {
	u32 mseq; /* the last that arrived */
	u32 mseq_limit; /* the last that the peer was given credit for */
	u32 buffers;
	u32 receives;
	struct list_head posted;
	struct list_head filled;
	u32 unread;
	bool starved; /* more buffers would have helped */
	bool credit_delayed; /* the next credit update waits for the timer */
	bool copying; /* a reader uses @filled without the lock */
	bool finished; /* the DisConn has come */
	bool shut;

	enum sdp_urgent_state urgent;
	bool urgent_announced;
	u8 urgent_byte;
	u32 urgent_offset;

	/* What is left of the peer's SrcAvail. It follows all that is in @filled. */
	u64 src_avail_addr;
	u32 src_avail_rkey;
	u32 src_avail_left;
	u32 fetching; /* the size of the READ in flight */
	bool fetched; /* that READ has completed */
	bool fetch_dropped; /* its reader has returned, so the data must come again */
	bool src_avail_cancelled;
	struct rnicpi_mr *clone; /* where that READ then goes */

	u32 rd_compl_pending; /* in bytes */
	bool send_sm_pending;
	bool rcv_buf_ack_pending;

	struct mutex reader; /* consuming; it is dropped while waiting for data */
};

/* Times are in jiffies. */
struct sdp_timer {
	struct timer_list tick;
	unsigned long heard_at;
	unsigned long probed_at;
	unsigned long moved_at; /* the last progress in sending */
	unsigned long user_timeout; /* or 0 */
	unsigned long fin_timeout;
	bool sending; /* as the last tick saw it */
	bool probing;
};

/* What sdp_unlock() has to tell. */
enum sdp_news {
	SDP_NEWS_READABLE = BIT(0),
	SDP_NEWS_WRITABLE = BIT(1),
	SDP_NEWS_URGENT = BIT(2),
	SDP_NEWS_STATE = BIT(3),
	SDP_NEWS_PROGRESS = BIT(4), /* only for those who wait in a call */
};

/* Whom a connection or a listener is for. A copy holds references. */
struct sdp_owner {
	struct net *net;
	struct mem_cgroup *memcg;
	struct pid *pid;
	kuid_t uid;
};

/* Its place in the listing. */
struct sdp_entry {
	u32 id;
	struct sdp_owner owner;
	void (*describe)(struct sdp_entry *entry, struct rnicpi_sdp_info *info);
};

struct sdp_conn {
	spinlock_t lock; /* see the top of the file */
	bool established;
	bool ended; /* nothing more is posted or polled */
	bool orphaned;
	bool needs_kick;
	bool completes_early; /* as on iWARP: a SEND's completion is no sign of the peer */
	bool tentative; /* see SDP_TENTATIVE */
	int error;
	u32 events;
	u32 changes; /* counts deliveries of news */
	wait_queue_head_t waiters;
	struct sock *sk; /* NULL before it is accepted, and after it is closed */
	struct delayed_work *dialer; /* told when connecting has worked or failed */
	u8 spins_to_skip;
	u8 spins_failed;

	/* Set while connecting. After the end, only for those counted in @users. */
	struct rnicpi_cm_id *id;
	struct rnicpi_pd *pd;
	struct rnicpi_cq *cq;
	struct rnicpi_qp *qp;
	u32 lkey;
	refcount_t users;

	struct sdp_rx rx;
	struct sdp_tx tx;

	struct timer_list flush_timer; /* sends what a cork holds, or a delayed credit update */
	struct sdp_timer timer;
	struct work_struct clone_work;

	struct kref kref; /* its socket's or listener's, and its queues' */
	struct work_struct teardown;
	struct sdp_device *device; /* with the next, under the mutex of the devices */
	struct list_head device_node;
	struct list_head accept_node; /* with the next, under its listener's locks */
	unsigned long confirm_by;
	u32 timeout_ms;
	struct sdp_entry entry;
	struct rnicpi_sdp_info info; /* the addresses, the counts, and why */
};

/* main.c */
extern struct workqueue_struct *sdp_queue;
/* For work that the removal of a device waits for, and that never waits for a program. */
extern struct workqueue_struct *sdp_teardown_queue;
extern unsigned int sdp_busy_poll_us;
extern unsigned int sdp_max_memory_mb;
extern unsigned int sdp_zcopy_threshold;

/* list.c */
int sdp_list_init(void);
void sdp_list_exit(void);
void sdp_owner_from_current(struct sdp_owner *owner, struct sock *sk);
void sdp_owner_copy(struct sdp_owner *copy, const struct sdp_owner *owner);
void sdp_owner_put(struct sdp_owner *owner);
int sdp_list_add(struct sdp_entry *entry);
void sdp_list_remove(struct sdp_entry *entry);
void sdp_describe(struct sdp_entry *entry, struct rnicpi_sdp_info *info);

/* conn.c */
struct sdp_conn *sdp_conn_create(const struct sdp_owner *owner, u32 receives);
void sdp_conn_leave(struct sdp_conn *conn);
void sdp_conn_attach(struct sdp_conn *conn, struct sock *sk);
void sdp_conn_abort(struct sdp_conn *conn, int error, const char *reason);
void sdp_conn_discard(struct sdp_conn *conn);
int sdp_conn_shutdown(struct sdp_conn *conn, int how);
void sdp_conn_close(struct sdp_conn *conn);
bool sdp_conn_is_gone(struct sdp_conn *conn);
__poll_t sdp_conn_poll(struct sdp_conn *conn);
/* The rest of this file's, and all below that do not sleep, want the lock held. */
void sdp_unlock(struct sdp_conn *conn) __releases(&conn->lock);
int sdp_wait(struct sdp_conn *conn, long *timeout, int state, struct mutex *yield);
void sdp_conn_start(struct sdp_conn *conn);
void sdp_conn_end(struct sdp_conn *conn, int error, const char *reason);
void sdp_conn_peer_left(struct sdp_conn *conn);
void sdp_conn_flush_in(struct sdp_conn *conn, unsigned int ms);

/* timer.c */
unsigned long sdp_retry_time(const struct net *net);
void sdp_timer_init(struct sdp_conn *conn);
void sdp_take_timeouts(struct sdp_conn *conn);
void sdp_tick_soon(struct sdp_conn *conn);

/* queues.c */
int sdp_devices_init(void);
void sdp_devices_exit(void);
int sdp_open_queues(struct sdp_conn *conn);
void sdp_close_queues(struct sdp_conn *conn);
void sdp_poll_queues(struct sdp_conn *conn);

/* handshake.c */
struct rnicpi_cm_id *sdp_create_id(struct net *net, void *cookie,
				   void (*handler)(struct rnicpi_cm_id *id,
						   const struct rnicpi_cm_event *event));
void sdp_conn_event(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event);
int sdp_conn_call(struct sdp_conn *conn, struct rnicpi_cm_addr *local,
		  const struct rnicpi_cm_addr *peer);
int sdp_conn_answer(struct sdp_conn *conn, struct rnicpi_cm_id *id,
		    const struct rnicpi_cm_event *request);
void sdp_turn_away(struct rnicpi_cm_id *id, bool busy);

/* buffer.c */
bool sdp_memory_is_short(void);
bool sdp_memory_is_spent(void);
struct sdp_buffer *sdp_buffer_alloc(void);
u32 sdp_buffers_alloc(struct list_head *list, u32 count);
void sdp_buffers_free(struct list_head *list);

/* transmit.c */
void sdp_transmit(struct sdp_conn *conn);
bool sdp_can_advertise(const struct sdp_conn *conn);
void sdp_post_src_avail(struct sdp_conn *conn, const struct rnicpi_mr *mr, u32 length,
			const u8 *first_bytes);
void sdp_post_read(struct sdp_conn *conn, const struct rnicpi_mr *mr, u32 length);
void sdp_post_probe(struct sdp_conn *conn);
void sdp_post_confirmation(struct sdp_conn *conn);
void sdp_sends_completed(struct sdp_conn *conn, u32 mseq);
void sdp_delivered(struct sdp_conn *conn, u32 mseq);

/* arrival.c */
void sdp_post_receive(struct sdp_conn *conn, struct sdp_buffer *buffer);
void sdp_arrived(struct sdp_conn *conn, u32 length);
void sdp_consume(struct sdp_conn *conn, u32 size);

/* send.c */
bool sdp_is_writable(const struct sdp_conn *conn);
void sdp_append(struct sdp_conn *conn, const void *data, u32 size);
void sdp_send_no_more(struct sdp_conn *conn);
int sdp_send(struct sdp_conn *conn, struct msghdr *msg, int zcopy_threshold);

/* receive.c */
u32 sdp_receives_for(u32 rcvbuf);
u32 sdp_readable_bytes(const struct sdp_conn *conn);
bool sdp_is_readable(const struct sdp_conn *conn);
int sdp_receive(struct sdp_conn *conn, struct msghdr *msg, size_t size, int flags);

/* zcopy.c */
ssize_t sdp_send_zcopy(struct sdp_conn *conn, struct iov_iter *from, long *timeout);
ssize_t sdp_fetch(struct sdp_conn *conn, struct iov_iter *to, size_t size);
void sdp_refuse_src_avail(struct sdp_conn *conn);
void sdp_read_completed(struct sdp_conn *conn);
void sdp_check_clones(struct sdp_conn *conn);
void sdp_clones_init(struct sdp_conn *conn);
void sdp_clones_free(struct sdp_conn *conn);

static inline void sdp_lock(struct sdp_conn *conn)
	__acquires(&conn->lock)
{
	spin_lock_bh(&conn->lock);
}

static inline u32 sdp_credits(const struct sdp_conn *conn)
{
	return conn->tx.mseq_limit - conn->tx.mseq;
}

/* The most that the peer can have, as our last message may not have reached it. */
static inline u32 sdp_peer_credits(const struct sdp_conn *conn)
{
	return conn->rx.mseq_limit - conn->rx.mseq;
}

static inline bool sdp_can_write(const struct sdp_conn *conn)
{
	return !conn->ended && conn->tx.state == SDP_TX_OPEN;
}

static inline u32 sdp_unsent_bytes(const struct sdp_conn *conn)
{
	return conn->tx.unsent + (conn->tx.clone ? conn->tx.src_avail_left : 0);
}

/* Of the stream's messages that were posted. */
static inline bool sdp_all_is_delivered(const struct sdp_conn *conn)
{
	const struct sdp_tx *tx = &conn->tx;

	return tx->mseq - tx->mseq_stream >= tx->mseq - tx->mseq_delivered;
}

static inline void sdp_note_progress(struct sdp_conn *conn)
{
	conn->timer.moved_at = jiffies;
	sdp_tick_soon(conn);
}

static inline bool sdp_src_avail_is_out(const struct sdp_conn *conn)
{
	return conn->tx.src_avail >= SDP_SRC_AVAIL_MADE;
}

static inline bool sdp_urgent_is_inline(const struct sdp_conn *conn)
{
	return conn->sk && sock_flag(conn->sk, SOCK_URGINLINE);
}

static inline bool sdp_at_mark(const struct sdp_conn *conn)
{
	return conn->rx.urgent && !conn->rx.urgent_offset;
}

#endif /* _SDP_CONN_H */
