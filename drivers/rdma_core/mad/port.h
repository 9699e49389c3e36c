/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the files of the MAD service share.
 *
 * Calls for any context only put something in one of a port's boxes, under its
 * spinlock. The port's worker does the rest under the port's mutex, which is
 * also what "waiting for callbacks" means. Whatever is declared here wants that
 * mutex held, unless it says otherwise.
 *
 * Lock order: mutex, ops_lock, any lock of the provider, lock.
 */
#ifndef _RNICPI_MAD_PORT_H
#define _RNICPI_MAD_PORT_H

#include <linux/workqueue.h>
#include <rnicpi/mad.h>
#include <rnicpi/rmpp.h>

#include "core.h"

/* How many items of one kind the worker takes before it turns to the next kind. */
#define MAD_BUDGET 64

struct mad_packet {
	struct list_head node;
	struct rnicpi_mad_addr peer;
	struct ib_mad mad;
};

struct mad_queue {
	struct list_head packets;
	u32 length;
};

struct rnicpi_mad_agent {
	struct list_head node;
	struct rnicpi_mad_port *port;
	struct rnicpi_mad_agent_init init;
	u32 id;
	atomic_t next_tid;
	bool closed; /* under the port's spinlock */
};

struct rnicpi_mad_tap {
	struct rnicpi_mad_port *port;
	struct rnicpi_mad_tap_init init;
	u32 caps; /* under the port's ops_lock */
};

struct rnicpi_mad_port {
	struct rnicpi_device *device;
	u32 number;
	struct delayed_work work;
	struct rnicpi_mad_agent sa_agent;

	spinlock_t lock; /* this group; only the mutex's holder takes things out of it */
	bool stopped;
	struct mad_queue inbox;
	struct mad_queue tap_outbox;
	struct list_head due; /* sends that are new, cancelled or late */
	struct list_head waiting; /* all other sends */
	u32 sends;
	struct list_head agents;
	struct rnicpi_mad_tap *tap;
	struct list_head newcomers; /* members that have no group yet */
	u32 events; /* bit n is &enum rnicpi_event_type n */
	struct rnicpi_mad_counters counters;

	struct mutex mutex; /* this group, and all callbacks */
	bool alarm_set;
	unsigned long alarm;
	struct list_head assemblies;
	struct list_head assembled; /* kept to answer repeats, the oldest first */
	u32 assemblies_open;
	u32 assemblies_kept;
	size_t assembly_bytes;
	struct list_head groups;
	u32 group_count;

	struct mutex ops_lock; /* cap_holds; and consumers' calls of ops, against a removal */
	u32 cap_holds[32];
};

/* One message on its way out, and the wait for its response. */
struct mad_send {
	struct list_head node;
	struct rnicpi_mad_agent *agent;
	struct rnicpi_mad_addr to;
	void (*done)(void *cookie, int err, const struct rnicpi_mad_message *response);
	void *cookie;
	unsigned long timeout;
	unsigned long deadline;
	u32 retries;
	u32 retries_left;
	bool cancelled; /* under the port's spinlock */
	bool started;
	bool to_sa;
	bool wants_response;
	bool segmented;
	bool delivered; /* all its segments are acknowledged */
	struct rnicpi_rmpp_sender sender;
	struct mad_assembly *response; /* while that comes in by RMPP */
	size_t size;
	struct ib_mad mad[];
};

/* Any context. */
#define mad_count(port, counter)                                \
	do {                                                    \
		unsigned long flags;                            \
								\
		spin_lock_irqsave(&(port)->lock, flags);        \
		(port)->counters.counter++;                     \
		spin_unlock_irqrestore(&(port)->lock, flags);   \
	} while (0)

static inline bool mad_is_response(const struct ib_mad_hdr *header)
{
	if (header->mgmt_class == IB_MGMT_CLASS_BM && header->attr_mod & IB_BM_ATTR_MOD_RESP)
		return true;
	return header->method & IB_MGMT_METHOD_RESP ||
	       header->method == IB_MGMT_METHOD_TRAP_REPRESS;
}

/* No other stack on the port can be waiting for such a MAD. */
static inline bool mad_answers_us(const struct ib_mad_hdr *header)
{
	return mad_is_response(header) && be64_to_cpu(header->tid) >> 32 >= RNICPI_MAD_FIRST_AGENT;
}

static inline bool mad_class_has_oui(u8 mgmt_class)
{
	return mgmt_class >= IB_MGMT_CLASS_VENDOR_RANGE2_START &&
	       mgmt_class <= IB_MGMT_CLASS_VENDOR_RANGE2_END;
}

static inline struct ib_rmpp_hdr *mad_rmpp(const struct ib_mad *mad)
{
	return (struct ib_rmpp_hdr *)mad->data;
}

/* port.c; the first four work in any context, and the kick wants the spinlock */
struct rnicpi_mad_port *rnicpi_mad_port(struct rnicpi_device *device, u32 number);
void rnicpi_mad_kick(struct rnicpi_mad_port *port);
int rnicpi_mad_enqueue(struct rnicpi_mad_port *port, struct mad_queue *queue,
		       const struct rnicpi_mad_addr *peer, const struct ib_mad *mad);
bool rnicpi_mad_arrive(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *from,
		       const struct ib_mad *mad);
struct mad_packet *rnicpi_mad_dequeue(struct rnicpi_mad_port *port, struct mad_queue *queue);
void rnicpi_mad_set_alarm(struct rnicpi_mad_port *port, unsigned long when);
unsigned long rnicpi_mad_round_trip(struct rnicpi_mad_port *port);

/* agent.c; the first works in any context */
void rnicpi_mad_agent_setup(struct rnicpi_mad_agent *agent, struct rnicpi_mad_port *port,
			    const struct rnicpi_mad_agent_init *init);
struct rnicpi_mad_agent *rnicpi_mad_find_agent(struct rnicpi_mad_port *port,
					       const struct ib_mad *mad);

/* route.c; the first four work in any context */
bool rnicpi_av_leads_somewhere(struct rnicpi_device *device, const struct rnicpi_ah_attr *av);
bool rnicpi_mad_port_carries(struct rnicpi_mad_port *port, u8 mgmt_class);
int rnicpi_mad_check_address(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *to,
			     const struct ib_mad *mad);
bool rnicpi_mad_route_starts_here(struct rnicpi_mad_port *port, const struct ib_mad *mad);
void rnicpi_mad_loop_back(struct rnicpi_mad_port *port, const struct ib_mad *mad);
bool rnicpi_mad_end_route(struct rnicpi_mad_port *port, struct ib_mad *mad);
bool rnicpi_mad_same_peer(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *a,
			  const struct rnicpi_mad_addr *b);
void rnicpi_mad_emit(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *to,
		     const struct ib_mad *mad);
/* For an LID-routed MAD, this needs no mutex; it may still sleep. */
void rnicpi_mad_transmit(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *to,
			 const struct ib_mad *mad);

/* receive.c */
void rnicpi_mad_dispatch(struct rnicpi_mad_port *port, const struct mad_packet *packet);
void rnicpi_mad_refuse(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *from,
		       const struct ib_mad *mad, u16 status);

/* send.c; the first works in any context */
int rnicpi_mad_submit(struct rnicpi_mad_agent *agent, const struct rnicpi_mad_send *request,
		      u32 limit, gfp_t gfp);
void rnicpi_mad_run_sends(struct rnicpi_mad_port *port);
void rnicpi_mad_expire_sends(struct rnicpi_mad_port *port);
void rnicpi_mad_end_sends(struct rnicpi_mad_port *port, struct rnicpi_mad_agent *agent, int err);
struct mad_send *rnicpi_mad_find_send(struct rnicpi_mad_port *port,
				      const struct rnicpi_mad_addr *from, const struct ib_mad *mad);
void rnicpi_mad_note_progress(struct mad_send *send);
void rnicpi_mad_feed_send(struct mad_send *send, const struct ib_mad *control);
void rnicpi_mad_finish_send(struct mad_send *send, int err,
			    const struct rnicpi_mad_message *response);

/* tap.c */
void rnicpi_tap_run_sends(struct rnicpi_mad_port *port, u32 budget);
bool rnicpi_tap_holds(struct rnicpi_mad_port *port, u32 bits);
bool rnicpi_tap_offer(struct rnicpi_mad_port *port, const struct mad_packet *packet);

/* caps.c; neither needs the mutex */
int rnicpi_mad_change_caps(struct rnicpi_mad_port *port, u32 hold, u32 release, u32 *owned);
void rnicpi_mad_drop_caps(struct rnicpi_mad_port *port);

/* rmpp_send.c; any context */
u32 rnicpi_rmpp_header_size(u8 mgmt_class);
bool rnicpi_rmpp_is_active(const struct ib_mad *mad);
void rnicpi_rmpp_control(struct ib_mad *control, const struct ib_mad *model, u8 type, u8 status);

/* rmpp_receive.c */
bool rnicpi_rmpp_receive(struct rnicpi_mad_port *port, const struct rnicpi_mad_addr *from,
			 const struct ib_mad *mad);
void rnicpi_rmpp_acknowledge(struct mad_assembly *assembly);
void rnicpi_rmpp_abandon(struct mad_assembly *assembly, u8 status);
void rnicpi_rmpp_expire(struct rnicpi_mad_port *port);
void rnicpi_rmpp_end_all(struct rnicpi_mad_port *port, struct rnicpi_mad_agent *agent);

/* sa/address.c */
int rnicpi_sa_address(struct rnicpi_mad_port *port, struct rnicpi_mad_addr *sa);

/* sa/multicast.c */
void rnicpi_sa_catch_up(struct rnicpi_mad_port *port);
void rnicpi_sa_stop(struct rnicpi_mad_port *port);

/* sa/tap.c */
bool rnicpi_sa_tap_sends(struct rnicpi_mad_port *port, struct mad_packet *packet);
void rnicpi_sa_tap_receives(struct rnicpi_mad_port *port, const struct ib_mad *mad);
void rnicpi_sa_tap_closes(struct rnicpi_mad_port *port);

#endif /* _RNICPI_MAD_PORT_H */
