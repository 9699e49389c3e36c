// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Zero copy: the writer advertises its memory, and the reader fetches from it into
 * its own. Both are entered with the lock, and with their direction's mutex.
 *
 * While the peer may use a program's memory, its call cannot return. So if the peer
 * is slow to answer, the region moves to a clone, which the connection sees to.
 */
#include "conn.h"

/* TCP would buffer what no one reads, so a SrcAvail that is not taken soon is withdrawn. */
#define PATIENCE	msecs_to_jiffies(20)
/* After that, or a refusal, writes are copied for a time that doubles. */
#define MIN_PAUSE	msecs_to_jiffies(20)
#define MAX_PAUSE	(2 * HZ)
/* How long a call may ignore signals and its time-out, for the answer to a cancel or a READ. */
#define ANSWER_TIME	(HZ / 2)

struct pin {
	struct rnicpi_mem *mem;
	struct rnicpi_mr *mr; /* NULL once the connection has it */
};

/* Its holder counts as a user; but not before it is past any page fault. */
static bool pin_memory(struct sdp_conn *conn, struct pin *pin, struct iov_iter *iter, u32 length,
		       u32 access)
	__must_hold(&conn->lock)
{
	void __user *addr = iter_iov_addr(iter);

	sdp_unlock(conn);
	pin->mem = rnicpi_hold_user_mem(addr, length, access & RNICPI_ACCESS_LOCAL_WRITE);
	if (IS_ERR(pin->mem))
		goto no_mem;
	if (!refcount_inc_not_zero(&conn->users))
		goto no_queues;
	if (access & RNICPI_ACCESS_LOCAL_WRITE &&
	    rnicpi_port_can(conn->id->device, conn->id->port, RNICPI_PORT_CAP_REMOTE_SINK))
		access |= RNICPI_ACCESS_REMOTE_WRITE;
	pin->mr = rnicpi_reg_held_mr(conn->pd, pin->mem, offset_in_page(addr), access);
	if (!IS_ERR(pin->mr)) {
		sdp_lock(conn);
		return true;
	}

	sdp_conn_leave(conn);
no_queues:
	rnicpi_free_held_mem(pin->mem);
no_mem:
	sdp_lock(conn);
	return false;
}

/* Marking a page dirty may wait for its lock, so that too comes after leaving. */
static void unpin_memory(struct sdp_conn *conn, struct pin *pin)
	__must_hold(&conn->lock)
{
	sdp_unlock(conn);
	if (pin->mr)
		rnicpi_dereg_mr(pin->mr);
	sdp_conn_leave(conn);
	rnicpi_free_held_mem(pin->mem);
	sdp_lock(conn);
}

/* Moves the region to a clone, with buffers to send @reserve bytes of it, and gives it to @home. */
static bool leave_clone(struct sdp_conn *conn, struct pin *pin, struct rnicpi_mr **home,
			u32 reserve)
	__must_hold(&conn->lock)
{
	u32 count = DIV_ROUND_UP(reserve, SDP_BUFFER_SIZE);
	struct rnicpi_mem *clone;
	LIST_HEAD(buffers);

	sdp_unlock(conn);
	clone = rnicpi_clone_held_mem(pin->mem);
	if (IS_ERR(clone))
		goto no_clone;
	if (sdp_buffers_alloc(&buffers, count) == count && !rnicpi_move_mr(pin->mr, clone)) {
		sdp_lock(conn);
		list_splice(&buffers, &conn->tx.reserve);
		*home = pin->mr;
		pin->mr = NULL;
		sdp_check_clones(conn);
		return true;
	}

	sdp_buffers_free(&buffers);
	rnicpi_free_held_mem(clone);
no_clone:
	sdp_lock(conn);
	return false;
}

static void free_clone(struct rnicpi_mr *mr)
{
	struct rnicpi_mem *clone;

	if (!mr)
		return;
	clone = mr->attr.mem;
	rnicpi_dereg_mr(mr);
	rnicpi_free_held_mem(clone);
}

/* What the peer has not fetched goes as plain data. */
static void send_rest_of_clone(struct sdp_conn *conn)
{
	const struct rnicpi_mem *clone = conn->tx.clone->attr.mem;
	u32 end = rnicpi_mem_offset(clone) + clone->length;

	list_splice_init(&conn->tx.reserve, &conn->tx.spares);
	for (u32 at = end - conn->tx.src_avail_left, size; at < end; at += size) {
		size = min_t(u32, end - at, PAGE_SIZE - offset_in_page(at));
		sdp_append(conn, page_address(clone->pages[at / PAGE_SIZE]) + offset_in_page(at),
			   size);
	}
}

static bool source_is_done(const struct sdp_conn *conn)
{
	return conn->tx.clone && !sdp_src_avail_is_out(conn);
}

static bool sink_is_done(const struct sdp_conn *conn)
{
	return conn->rx.clone && !conn->rx.fetching;
}

void sdp_check_clones(struct sdp_conn *conn)
{
	if (!conn->ended && (source_is_done(conn) || sink_is_done(conn)))
		queue_work(sdp_teardown_queue, &conn->clone_work);
}

static void finish_clones(struct work_struct *work)
{
	struct sdp_conn *conn = container_of(work, struct sdp_conn, clone_work);
	struct rnicpi_mr *source = NULL, *sink = NULL;

	sdp_lock(conn);
	if (source_is_done(conn) && !conn->ended) {
		send_rest_of_clone(conn);
		swap(source, conn->tx.clone);
	}
	if (sink_is_done(conn))
		swap(sink, conn->rx.clone);
	sdp_unlock(conn);
	free_clone(source);
	free_clone(sink);
}

void sdp_clones_init(struct sdp_conn *conn)
{
	INIT_LIST_HEAD(&conn->tx.reserve);
	INIT_WORK(&conn->clone_work, finish_clones);
}

/* For the teardown. The pointers stay, and only say that there was one. */
void sdp_clones_free(struct sdp_conn *conn)
{
	cancel_work_sync(&conn->clone_work);
	free_clone(conn->tx.clone);
	free_clone(conn->rx.clone);
}

/* One wait, which counts against both the writer's patience and its time-out. */
static int wait_bounded(struct sdp_conn *conn, long *patience, long *timeout)
{
	long before = min(*patience, *timeout), left = before;
	int err = sdp_wait(conn, &left, TASK_INTERRUPTIBLE, NULL);

	*patience -= before - left;
	if (*timeout != MAX_SCHEDULE_TIMEOUT)
		*timeout -= before - left;
	return err;
}

static bool wait_to_send_src_avail(struct sdp_conn *conn, long *timeout)
{
	long patience = PATIENCE;
	int err = 0;

	conn->tx.due = conn->tx.unsent;
	while (!err && sdp_can_write(conn) && !sdp_can_advertise(conn)) {
		conn->tx.src_avail = SDP_SRC_AVAIL_WANTED;
		err = wait_bounded(conn, &patience, timeout);
	}
	conn->tx.src_avail = SDP_SRC_AVAIL_NONE;
	return !err && sdp_can_write(conn);
}

/* Returns whether the wait is over. Giving up would reset a connection that others may share. */
static bool wait_for_peer(struct sdp_conn *conn, bool (*pending)(const struct sdp_conn *conn))
{
	long timeout = ANSWER_TIME;

	while (!conn->ended && pending(conn))
		if (sdp_wait(conn, &timeout, TASK_UNINTERRUPTIBLE, NULL))
			return false;
	return true;
}

/* With no clone to be had, only a reset gives the memory back. */
static void reset_if_killed(struct sdp_conn *conn)
{
	if (fatal_signal_pending(current))
		sdp_conn_end(conn, ECONNABORTED, "its user was killed during a zero-copy transfer");
}

static void withdraw(struct sdp_conn *conn, struct pin *pin)
{
	struct sdp_tx *tx = &conn->tx;

	tx->src_avail = SDP_SRC_AVAIL_WITHDRAWN;
	tx->withdrawing = true;
	while (!wait_for_peer(conn, sdp_src_avail_is_out) &&
	       !leave_clone(conn, pin, &tx->clone, tx->src_avail_left))
		reset_if_killed(conn);
	tx->withdrawing = false;
}

static void await_answer(struct sdp_conn *conn, struct pin *pin, long *timeout)
{
	long patience = PATIENCE;

	while (!conn->ended && sdp_src_avail_is_out(conn)) {
		u32 left = conn->tx.src_avail_left;

		if (wait_bounded(conn, &patience, timeout)) {
			withdraw(conn, pin);
			return;
		}
		if (conn->tx.src_avail_left != left)
			patience = PATIENCE;
	}
}

static u32 make_src_avail(struct sdp_conn *conn, struct iov_iter *from, u32 length, long *timeout)
	__must_hold(&conn->lock)
{
	u8 first_bytes[SDP_SRC_AVAIL_INLINE];
	struct pin pin;
	u32 taken = 0;
	bool readable;

	sdp_unlock(conn);
	readable = !copy_from_user(first_bytes, iter_iov_addr(from), sizeof(first_bytes));
	sdp_lock(conn);
	if (!readable || !wait_to_send_src_avail(conn, timeout) ||
	    !pin_memory(conn, &pin, from, length, RNICPI_ACCESS_REMOTE_READ))
		return 0;
	if (wait_to_send_src_avail(conn, timeout)) {
		sdp_post_src_avail(conn, pin.mr, length, first_bytes);
		conn->info.sent_copied += sizeof(first_bytes);
		await_answer(conn, &pin, timeout);
		taken = pin.mr ? length - conn->tx.src_avail_left : length;
	}
	unpin_memory(conn, &pin);
	return taken;
}

/* Returns how much of the iterator's segment has gone. The caller copies what has not. */
ssize_t sdp_send_zcopy(struct sdp_conn *conn, struct iov_iter *from, long *timeout)
{
	u32 length = min_t(size_t, iov_iter_single_seg_count(from), SDP_MAX_SRC_AVAIL);
	struct sdp_tx *tx = &conn->tx;
	u32 taken = length > SDP_SRC_AVAIL_INLINE ? make_src_avail(conn, from, length, timeout) : 0;

	iov_iter_advance(from, taken);
	tx->refused_at = jiffies;
	if (taken == length && !tx->clone)
		tx->src_avail_pause = 0;
	else
		tx->src_avail_pause = clamp(2 * tx->src_avail_pause, MIN_PAUSE, MAX_PAUSE);
	return taken;
}

/* Asks for the rest of the peer's SrcAvail as plain data. */
void sdp_refuse_src_avail(struct sdp_conn *conn)
{
	conn->rx.src_avail_left = 0;
	conn->rx.send_sm_pending = true;
}

/* The answer goes from here, so the peer never waits for our reader to run. */
void sdp_read_completed(struct sdp_conn *conn)
{
	struct sdp_rx *rx = &conn->rx;

	rx->fetched = !rx->fetch_dropped;
	if (rx->fetched) {
		rx->src_avail_addr += rx->fetching;
		rx->src_avail_left -= rx->fetching;
		rx->rd_compl_pending += rx->fetching;
		conn->info.received_zero_copied += rx->fetching;
	}
	rx->fetching = 0;
	rx->fetch_dropped = false;
	if (rx->src_avail_left && rx->src_avail_cancelled)
		sdp_refuse_src_avail(conn);
	conn->events |= SDP_NEWS_PROGRESS;
}

static bool is_fetching(const struct sdp_conn *conn)
{
	return conn->rx.fetching;
}

static bool read_into(struct sdp_conn *conn, struct pin *pin, u32 length)
{
	sdp_post_read(conn, pin->mr, length);
	if (wait_for_peer(conn, is_fetching))
		return conn->rx.fetched;

	conn->rx.fetch_dropped = true;
	sdp_refuse_src_avail(conn);
	while (!leave_clone(conn, pin, &conn->rx.clone, 0) && !wait_for_peer(conn, is_fetching))
		reset_if_killed(conn);
	return false;
}

/* Returns how much of the peer's SrcAvail was read, which is 0 if that is gone or refused. */
ssize_t sdp_fetch(struct sdp_conn *conn, struct iov_iter *to, size_t size)
{
	struct sdp_rx *rx = &conn->rx;
	struct pin pin;
	u32 length;

	length = min_t(size_t, min(size, iov_iter_single_seg_count(to)),
		       min_t(u32, rx->src_avail_left, SDP_MAX_SRC_AVAIL));
	if (!length || rx->clone ||
	    !pin_memory(conn, &pin, to, length, RNICPI_ACCESS_LOCAL_WRITE)) {
		if (rx->src_avail_left)
			sdp_refuse_src_avail(conn);
		return 0;
	}

	/* While the lock was dropped the SrcAvail may have gone, and another come behind data. */
	length = rx->unread ? 0 : min(length, rx->src_avail_left);
	if (length && !read_into(conn, &pin, length))
		length = 0;
	unpin_memory(conn, &pin);
	iov_iter_advance(to, length);
	return length;
}
