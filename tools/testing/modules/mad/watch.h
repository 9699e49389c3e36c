/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Consumers whose callbacks keep what they are told. All go when the case ends. */
#ifndef TEST_WATCH_H
#define TEST_WATCH_H

#include <linux/completion.h>
#include <rnicpi/mad.h>

#include "../lib/harness.h"

#define WATCH_ERRORS	8
#define GETS		BIT(IB_MGMT_METHOD_GET)
#define SETS		BIT(IB_MGMT_METHOD_SET)

/* What a callback was last given. */
struct watch {
	atomic_t calls;
	unsigned int checked;
	int errors[WATCH_ERRORS];
	size_t size;
	size_t room;
	union {
		void *bytes; /* a copy of as much as there is room for */
		struct ib_mad *mad;
		struct ib_smp *smp;
		struct rnicpi_path_record *paths;
		struct rnicpi_member_record *group;
	};
	struct rnicpi_mad_addr from;
	union {
		struct rnicpi_mad_agent *agent;
		struct rnicpi_mad_tap *tap;
		struct rnicpi_membership *member;
	};
	struct rnicpi_path_query query;
	struct rnicpi_device *device; /* of the query */
	u32 port;
	bool declines;
	bool echoes; /* answers a request with the same bytes */
	struct completion *gate; /* a handler waits for this */
};

struct watch *new_watch(void);
void make_room(struct watch *watch, size_t size);

/* Waits for the next call, which must have this error. */
void next_call(struct watch *watch, int err);
#define expect_call(...) TRACED(next_call(__VA_ARGS__))
#define expect_no_call(watch) (settle(), CHECK_EQ((watch)->checked, atomic_read(&(watch)->calls)))

/* With no methods it takes only responses. */
struct watch *agent_on(struct rnicpi_device *device, u32 port, u8 mgmt_class, u64 methods);
#define new_agent(...) TRACED(agent_on(wire->device, PORT, __VA_ARGS__))
void close_agent(struct watch *agent);

/* A message of @size bytes with a new request's headers, and random data. */
struct ib_mad *new_message(struct watch *agent, u8 method, size_t size, bool rmpp);

/* Fills in the callback and the cookie, which is the result. */
int try_send(struct watch *agent, struct watch *watch, struct rnicpi_mad_send send);
struct watch *send_with(struct watch *agent, struct rnicpi_mad_send send);
#define start_send(agent, ...) TRACED(send_with(agent, (struct rnicpi_mad_send){ __VA_ARGS__ }))
#define ask(agent, mad, to) start_send(agent, mad, sizeof(struct ib_mad), to, FOR_EVER_MS)
#define new_get(agent) new_message(agent, IB_MGMT_METHOD_GET, sizeof(struct ib_mad), false)

/* Keeps the mock's worker in a handler until the result is completed, or the case ends. */
struct completion *hold_worker(void);

struct watch *tap_on(struct rnicpi_device *device, u32 port);
#define new_tap() TRACED(tap_on(wire->device, PORT))
void close_tap(struct watch *tap);

/* These fill in the callback too. */
struct watch *query_on(struct rnicpi_device *device, u32 port, struct rnicpi_path_query query);
struct watch *join_on(struct rnicpi_device *device, struct rnicpi_join_init init);
void leave(struct watch *member);

#endif /* TEST_WATCH_H */
