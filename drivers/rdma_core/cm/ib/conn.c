// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Connections on the wire: finding them, and repeating their messages.
 */
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "ib.h"

/* For each port. Peers can make connections that linger, at no cost to any program. */
#define MAX_CONNS 262144
#define MAX_WAIT_NS ((u64)RNICPI_CM_MAX_TIMEOUT_MS * NSEC_PER_MSEC)

static const struct rhashtable_params peer_params = {
	.head_offset = offsetof(struct ib_peer_entry, node),
	.key_offset = offsetof(struct ib_peer_entry, key),
	.key_len = sizeof(struct ib_peer_key),
	.automatic_shrinking = true,
};

static DEFINE_XARRAY_ALLOC1(conns);
static struct rhashtable peers;
static u32 next_comm_id;

int rnicpi_ib_cm_init(void)
{
	/* Peers remember IDs from before a reload, and Linux's CM picks its own on our ports. */
	next_comm_id = get_random_u32();
	return rhashtable_init(&peers, &peer_params);
}

void rnicpi_ib_cm_exit(void)
{
	rhashtable_destroy(&peers);
}

static u64 retry_interval_ns(const struct ib_conn *conn)
{
	u64 interval = (u64)conn->timeout_ms * NSEC_PER_MSEC / (IB_CM_RETRIES + 1);

	/* No one is told how often a REP comes, so a patient one need not make a lost RTU dear. */
	return conn->state == CONN_REP_SENT ? min_t(u64, interval, NSEC_PER_SEC) : interval;
}

/* The time between tries, as the code that the peer is told. */
u32 ib_conn_retry_code(const struct ib_conn *conn)
{
	return order_base_2(DIV_ROUND_UP(retry_interval_ns(conn), ib_cm_time_ns(0)));
}

static void await_answer(struct ib_conn *conn)
{
	ktime_t next = ktime_add_ns(ktime_get(), conn->interval_ns);

	rnicpi_cm_timer_set(&conn->timer, min(next, conn->deadline));
}

/* After an MRA: the tries that are left come at this interval, within the longest time-out. */
void ib_conn_grant_time(struct ib_conn *conn, u64 interval_ns)
{
	ktime_t now = ktime_get();
	u64 left_ns = max_t(s64, ktime_sub(conn->deadline, now), 1);
	u64 tries = DIV64_U64_ROUND_UP(left_ns, conn->interval_ns);

	conn->has_mra = true;
	if (interval_ns <= conn->interval_ns)
		return;
	conn->interval_ns = interval_ns;
	conn->deadline = ktime_add_ns(now, min_t(u64, tries * interval_ns, MAX_WAIT_NS));
	await_answer(conn);
}

static void conn_expire(struct cm_timer *timer)
{
	struct ib_conn *conn = container_of(timer, struct ib_conn, timer);

	if (conn->state == CONN_TIME_WAIT || conn->state == CONN_ANSWERED) {
		if (conn->id && conn->state == CONN_TIME_WAIT)
			rnicpi_cm_raise(conn->id, RNICPI_CM_EVENT_TIME_WAIT_OVER);
		ib_conn_free(conn);
	} else if (conn->state == CONN_REP_SENT && ib_conn_has_data(conn)) {
		ib_conn_establish(conn);
	} else if (ktime_before(ktime_get(), conn->deadline)) {
		cm_count(conn->port, CM_RETRIES);
		await_answer(conn);
		ib_conn_send(conn);
	} else {
		cm_count(conn->port, CM_TIMEOUTS);
		ib_conn_time_out(conn);
	}
}

struct ib_conn *ib_conn_create(struct rnicpi_cm_port *port)
{
	struct ib_conn *conn;

	if (port->conn_count >= MAX_CONNS)
		return NULL;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);
	if (!conn)
		return NULL;
	if (xa_alloc_cyclic(&conns, &conn->comm_id, conn, xa_limit_32b, &next_comm_id,
			    GFP_KERNEL) < 0) {
		kfree(conn);
		return NULL;
	}
	conn->port = port;
	conn->timeout_ms = RNICPI_CM_DEFAULT_TIMEOUT_MS;
	rnicpi_cm_timer_init(&conn->timer, conn_expire);
	list_add_tail(&conn->node, &port->conns);
	WRITE_ONCE(port->conn_count, port->conn_count + 1);
	return conn;
}

void ib_conn_adopt(struct ib_conn *conn, struct cm_id *id)
{
	conn->id = id;
	id->end.transport = conn;
}

void ib_conn_free(struct ib_conn *conn)
{
	if (conn->id)
		conn->id->end.transport = NULL;
	rnicpi_cm_timer_cancel(&conn->timer);
	ib_conn_forget_peer(&conn->by_comm_id);
	ib_conn_forget_peer(&conn->by_qp);
	xa_erase(&conns, conn->comm_id);
	list_del(&conn->node);
	WRITE_ONCE(conn->port->conn_count, conn->port->conn_count - 1);
	/* The table's resizing walks its entries under RCU. */
	kfree_rcu(conn, rcu);
}

/* The port's IDs have been released. Stopping the MAD service will end the queries. */
void rnicpi_ib_cm_drop_conns(struct rnicpi_cm_port *port)
{
	struct ib_conn *conn, *next;

	list_for_each_entry_safe(conn, next, &port->conns, node) {
		if (conn->state != CONN_ABANDONED)
			ib_conn_free(conn);
		cond_resched();
	}
}

struct ib_conn *ib_conn_find(struct rnicpi_cm_port *port, u32 comm_id)
{
	struct ib_conn *conn = xa_load(&conns, comm_id);

	return conn && conn->port->device == port->device ? conn : NULL;
}

struct ib_conn *ib_conn_find_pair(struct rnicpi_cm_port *port, u32 comm_id, u32 peer_comm_id)
{
	struct ib_conn *conn = ib_conn_find(port, comm_id);

	return conn && conn->by_comm_id.conn && conn->by_comm_id.key.kind == PEER_COMM_ID &&
	       conn->peer_comm_id == peer_comm_id ? conn : NULL;
}

struct ib_conn *ib_conn_find_peer(struct rnicpi_cm_port *port, enum ib_peer_kind kind, u64 guid,
				  u32 number)
{
	const struct ib_peer_key key = { port->device, guid, number, kind };
	struct ib_peer_entry *entry = rhashtable_lookup_fast(&peers, &key, peer_params);

	return entry ? entry->conn : NULL;
}

/* Returns 0, -EEXIST or -ENOMEM. */
int ib_conn_know_peer(struct ib_conn *conn, enum ib_peer_kind kind, u64 guid, u32 number)
{
	struct ib_peer_entry *entry = kind == PEER_QP ? &conn->by_qp : &conn->by_comm_id;
	int err;

	*(kind == PEER_QP ? &conn->peer_qpn : &conn->peer_comm_id) = number;
	entry->key = (struct ib_peer_key){ conn->port->device, guid, number, kind };
	err = rhashtable_lookup_insert_fast(&peers, &entry->node, peer_params);
	if (!err)
		entry->conn = conn;
	return err;
}

void ib_conn_forget_peer(struct ib_peer_entry *entry)
{
	if (entry->conn)
		rhashtable_remove_fast(&peers, &entry->node, peer_params);
	entry->conn = NULL;
}

/* A request starts a transaction, and any other message goes on with the last one. */
void ib_conn_start_message(struct ib_conn *conn, __be16 attribute, bool is_request)
{
	struct rnicpi_mad_agent *agent = &conn->port->agent;

	if (is_request)
		conn->tid = cpu_to_be64((u64)agent->id << 32 |
					(u32)atomic_inc_return(&agent->next_tid));
	ib_cm_init_message(&conn->sent, attribute, conn->tid);
}

bool ib_cm_is_same_path(const struct rnicpi_ah_attr *one, const struct rnicpi_ah_attr *other)
{
	return one->port == other->port && one->dlid == other->dlid &&
	       one->src_path_bits == other->src_path_bits && one->flow_label == other->flow_label;
}

static void send_by(struct ib_conn *conn, const struct rnicpi_mad_addr *to)
{
	/* A device that is being removed is off the list of ports, and still tells its peers. */
	struct rnicpi_cm_port *ports = conn->port->device->cm_ports;

	if (to->av.port && ports[to->av.port - 1].ops == conn->port->ops)
		ib_cm_transmit(&ports[to->av.port - 1], to, &conn->sent);
}

/* A LAP goes by the path that it offers. After one, either path may be the one that works. */
void ib_conn_send(struct ib_conn *conn)
{
	if (!conn->lap_sent)
		send_by(conn, &conn->to);
	if (conn->lap_sent || !ib_cm_is_same_path(&conn->to.av, &conn->alt_to.av))
		send_by(conn, &conn->alt_to);
}

void ib_conn_send_until_answered(struct ib_conn *conn)
{
	conn->deadline = ktime_add_ms(ktime_get(), conn->timeout_ms);
	conn->interval_ns = retry_interval_ns(conn);
	conn->has_mra = false;
	await_answer(conn);
	ib_conn_send(conn);
}

/* The peer may now use its QP again, but a late copy of its request is still known. */
void ib_conn_linger(struct ib_conn *conn, enum ib_conn_state state, u64 wait_ns)
{
	conn->state = state;
	ib_conn_forget_peer(&conn->by_qp);
	rnicpi_cm_timer_set(&conn->timer, ktime_add_ns(ktime_get(), wait_ns));
}
