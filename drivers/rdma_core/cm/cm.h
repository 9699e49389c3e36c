/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the files of the connection manager share. All of it wants the CM's
 * mutex held, unless it says otherwise.
 *
 * Lock order: a MAD port's mutex, or a channel's lock and then those of a
 * program's context; the CM's mutex; rnicpi_qp.lock. Neither rnicpi_device.lock
 * nor the RTNL is ever taken under the CM's mutex. share.c's lock comes after a
 * channel's, and before those of Linux's CM and ours.
 */
#ifndef _RNICPI_CORE_CM_H
#define _RNICPI_CORE_CM_H

#include <linux/timerqueue.h>
#include <net/net_namespace.h>
#include <rnicpi/cm_provider.h>
#include <rnicpi/trace.h>

#include "mad/port.h"

struct cm_timer {
	struct timerqueue_node node;
	void (*expire)(struct cm_timer *timer);
};

enum cm_counter {
	CM_SENT,
	CM_RECEIVED,
	CM_RETRIES,
	CM_TIMEOUTS,
	CM_DUPLICATES,
	CM_UNEXPECTED,
	CM_REJECTS_SENT,
	CM_STALE,
	CM_OVERFLOWS,
	CM_COUNTERS,
};

/* It lasts as long as its device's memory. */
struct rnicpi_cm_port {
	struct list_head node; /* in rnicpi_cm_ports, and empty after a removal */
	struct rnicpi_device *device;
	u32 number;
	const struct rnicpi_cm_ops *ops; /* NULL if the port makes no connections */
	struct list_head ids;

	/* For the InfiniBand CM. */
	struct rnicpi_mad_agent agent;
	struct list_head conns;
	u32 conn_count;
	u64 counters[CM_COUNTERS];
};

/* Where a program's IDs have their events. */
struct cm_channel {
	struct mutex lock; /* one command at a time, so that no ID leaves during one */
	struct list_head ids;
	struct list_head ready;
	wait_queue_head_t readers;
	struct fasync_struct *fasync;
};

struct cm_id {
	struct rnicpi_cm_end end;
	struct kref kref;
	u32 handle;
	enum rnicpi_cm_state state;
	struct rnicpi_cm_port *port; /* NULL again after a removal */
	struct list_head port_node;
	struct hlist_node bound_node;
	struct list_head sharing_node;
	struct rnicpi_cm_reservation *reservation;
	u16 pkey;
	kuid_t uid; /* who may list it */
	struct pid *pid;
	struct rnicpi_account *account; /* NULL for the kernel's own */

	struct list_head resolving_node;
	struct cm_timer timer;
	ktime_t deadline;
	bool asked_neighbours;
	bool ip_only; /* its namespace allows it its port, and the machine does not */

	struct list_head backlog; /* a listener's requests */
	u32 backlog_length;
	u32 backlog_limit;
	struct mem_cgroup *memcg; /* who pays for them */
	struct cm_id *listener; /* while this is one of them */

	u32 pending; /* bit n is &enum rnicpi_cm_event_type n */
	int error;
	int alt_path_error;
	struct cm_channel *channel;
	struct list_head owner_node; /* in the channel's IDs, or in the listener's backlog */
	struct list_head ready_node;
	void (*handler)(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event);
	struct work_struct work;
	bool was_queued;
	bool muted; /* it is destroyed, or its request is still being handled */

	char refusal[RNICPI_REASON_SIZE];
	char reason[RNICPI_REASON_SIZE];
};

#define cm_id_of(public) container_of(public, struct cm_id, end.id)
#define cm_id_of_end(its_end) container_of(its_end, struct cm_id, end)
#define cm_refuse(id, ...) rnicpi_cm_refuse(&(id)->end, __VA_ARGS__)

/* For the public calls, whose bodies return an errno. */
#define cm_locked(call)                 \
	({                              \
		int result;             \
					\
		rnicpi_cm_lock();       \
		result = call;          \
		rnicpi_cm_unlock();     \
		result;                 \
	})

static inline void cm_set_state(struct cm_id *id, enum rnicpi_cm_state state)
{
	if (id->state != state)
		trace_rnicpi_cm_state(id->handle, id->state, state);
	id->state = state;
}

static inline bool cm_has_flag(const struct cm_id *id, enum rnicpi_cm_flags flag)
{
	return id->end.id.space.flags & flag;
}

/* The active side then has no port, or one that its consumer answers for. */
static inline bool cm_only_listeners_take_ports(const struct cm_id *id)
{
	return cm_has_flag(id, RNICPI_CM_BARE) || id->end.id.space.own_ports;
}

/* Whose rules say which ports an address may have. */
static inline struct net *cm_port_keeper(const struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	return addr->family == RNICPI_CM_GID ? &init_net : id->end.id.net;
}

/* Those that Linux has too. */
static inline bool cm_is_usual_space(const struct rnicpi_cm_space *space)
{
	return space->service_base == RNICPI_CM_SPACE_TCP ||
	       space->service_base == RNICPI_CM_SPACE_UDP ||
	       space->service_base == RNICPI_CM_SPACE_IB;
}

static inline u64 cm_service(const struct cm_id *id, const struct rnicpi_cm_addr *addr)
{
	return id->end.id.space.service_base + addr->port;
}

static inline bool cm_port_can(const struct rnicpi_cm_port *port, enum rnicpi_port_cap cap)
{
	return rnicpi_port_can(port->device, port->number, cap);
}

/* The lock-free readers of the counters need whole values. */
static inline void cm_count(struct rnicpi_cm_port *port, enum cm_counter counter)
{
	WRITE_ONCE(port->counters[counter], port->counters[counter] + 1);
}

/* address.c; no lock is needed */
bool rnicpi_cm_needs_interface(const struct rnicpi_cm_addr *addr);
const char *rnicpi_cm_check_addr(const struct cm_id *id, const struct rnicpi_cm_addr *addr);
struct net_device *rnicpi_cm_netdev_with(struct net *net, const struct rnicpi_cm_addr *addr);

/* bind.c */
int rnicpi_cm_take_port(struct cm_id *id);
void rnicpi_cm_unbind(struct cm_id *id);
struct hlist_head *rnicpi_cm_bound_bucket(u64 service);
void rnicpi_cm_offer_listeners(struct rnicpi_device *device, bool offer);

/* connect.c */
void rnicpi_cm_release(struct cm_id *id);
void rnicpi_cm_fail(struct cm_id *id, int err);

/* event.c */
extern struct workqueue_struct *rnicpi_cm_queue;
int rnicpi_cm_events_init(void);
void rnicpi_cm_events_exit(void);
void rnicpi_cm_init_events(struct cm_id *id);
void rnicpi_cm_announce(struct cm_id *id);
void rnicpi_cm_raise(struct cm_id *id, enum rnicpi_cm_event_type type);
struct cm_id *rnicpi_cm_take_event(struct cm_id *id, struct rnicpi_cm_event *event);

/* id.c */
struct cm_id *rnicpi_cm_alloc(const struct rnicpi_cm_init *init, struct rnicpi_account *account);
struct cm_id *rnicpi_cm_find(unsigned long handle, bool or_next);
void rnicpi_cm_describe(struct cm_id *id, struct rnicpi_cm_info *info);
int rnicpi_cm_expect(struct cm_id *id, u32 states, const char *action);
void rnicpi_cm_retire(struct cm_id *id);
void rnicpi_cm_put(struct cm_id *id);

/* port.c */
extern struct list_head rnicpi_cm_ports;
struct rnicpi_cm_port *rnicpi_cm_port_at(struct rnicpi_device *device, u32 number);
bool rnicpi_cm_port_has_netdev(struct rnicpi_cm_port *port, const struct net_device *netdev);
struct rnicpi_cm_port *rnicpi_cm_port_of_netdev(const struct cm_id *id,
						const struct net_device *netdev);
struct rnicpi_cm_port *rnicpi_cm_port_of_gid(const u8 *gid);
struct rnicpi_cm_port *rnicpi_cm_port_toward(const u8 *gid);
void rnicpi_cm_set_port(struct cm_id *id, struct rnicpi_cm_port *port);
void rnicpi_cm_unset_port(struct cm_id *id);

/* resolve.c */
int rnicpi_cm_resolver_init(void);
void rnicpi_cm_resolver_exit(void);
void rnicpi_cm_stop_resolving(struct cm_id *id);

/* route.c */
int rnicpi_cm_route(struct cm_id *id, u8 *neighbour);

/* share.c */
int rnicpi_cm_reserve_port(struct cm_id *id);
void rnicpi_cm_lapse(struct cm_id *id);
void rnicpi_cm_retire_and_release(struct cm_id *id);

/* timer.c */
void rnicpi_cm_timers_exit(void);
void rnicpi_cm_timer_init(struct cm_timer *timer, void (*expire)(struct cm_timer *timer));
void rnicpi_cm_timer_set(struct cm_timer *timer, ktime_t when);
void rnicpi_cm_timer_cancel(struct cm_timer *timer);

/* ib/port.c */
extern const struct rnicpi_cm_ops rnicpi_ib_cm_ops;
void rnicpi_ib_cm_open(struct rnicpi_cm_port *port, struct rnicpi_mad_port *service);

/* ib/conn.c */
int rnicpi_ib_cm_init(void);
void rnicpi_ib_cm_exit(void);
void rnicpi_ib_cm_drop_conns(struct rnicpi_cm_port *port);

/* An IPoIB interface's address is flags, a QP number and a GID. */
#define CM_GID_OFFSET 4

#endif /* _RNICPI_CORE_CM_H */
