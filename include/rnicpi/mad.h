/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Management datagrams and the SA, for kernel consumers. Documentation/reference/mad.md
 * is the guide; each call has its kernel-doc at its definition.
 *
 * Calls return 0 or a negative errno, or an object or an ERR_PTR().
 *
 * A port's callbacks run one at a time in process context, and never inside
 * the call that asked for them. They may sleep, but the port waits meanwhile:
 * so they must not wait for a MAD, or make a call under "Waits for callbacks".
 */
#ifndef _RNICPI_MAD_H
#define _RNICPI_MAD_H

#include <linux/sizes.h>
#include <rnicpi/mad_wire.h>
#include <rnicpi/objects.h>

/* The high word of our transaction IDs is at least this; those below are the tap's. */
#define RNICPI_MAD_FIRST_AGENT	BIT(24)
/* The longest message that RMPP carries either way, headers included. */
#define RNICPI_MAD_MAX_SIZE	SZ_16M
/* How many MADs may wait on a port in each direction, and how many sends be under way. */
#define RNICPI_MAD_QUEUE_DEPTH	2048

struct rnicpi_mad_agent;
struct rnicpi_mad_tap;
struct rnicpi_membership;

/**
 * struct rnicpi_mad_message - what has arrived; it lasts until the callback returns
 * @mad: one MAD; or, from RMPP, the first segment's headers and then all the data
 * @size: in bytes, which only RMPP makes other than 256
 * @from: the way back
 */
struct rnicpi_mad_message {
	const struct ib_mad *mad;
	size_t size;
	struct rnicpi_mad_addr from;
};

/**
 * struct rnicpi_mad_agent_init - what an agent sends and receives
 * @handler: is offered the requests that match, and returns false to decline
 *	one. NULL for an agent that takes only responses to its own requests.
 * @data: the consumer's own
 * @methods: bit n % 64 of word n / 64 asks for method n
 * @oui: for the vendor classes that carry one, 0x30 to 0x4f
 * @port: counted from 1
 * @mgmt_class: the management class
 * @class_version: its version
 */
struct rnicpi_mad_agent_init {
	bool (*handler)(struct rnicpi_mad_agent *agent, const struct rnicpi_mad_message *request,
			void *data);
	void *data;
	u64 methods[2];
	u32 oui;
	u32 port;
	u8 mgmt_class;
	u8 class_version;
};

/**
 * struct rnicpi_mad_send - a message to send; all of it is copied
 * @mad: the message. It goes by RMPP if its class has RMPP and its RMPP header
 *	has IB_MGMT_RMPP_FLAG_ACTIVE; the core fills in the rest of that header.
 * @size: in bytes. Without RMPP it is at most 256, and zeros make up the rest.
 * @to: where to; NULL for the port's SA, wherever that is at each try
 * @timeout_ms: how long to wait for a response after each try; 0 to expect none
 * @retries: tries after the first
 * @done: called exactly once if the send was accepted, or NULL. The response is
 *	NULL unless one was expected and the error is 0. Errors are -ETIMEDOUT,
 *	-ECANCELED, -ENODEV, -ENETDOWN (no SA), and from RMPP -ECONNABORTED (the
 *	peer gave up), -EPROTO (it broke the rules) and -ENOBUFS (no room here).
 * @cookie: for @done, and for rnicpi_cancel_mad()
 */
struct rnicpi_mad_send {
	const void *mad;
	size_t size;
	const struct rnicpi_mad_addr *to;
	u32 timeout_ms;
	u32 retries;
	void (*done)(void *cookie, int err, const struct rnicpi_mad_message *response);
	void *cookie;
};

/**
 * struct rnicpi_mad_counters - what has become of a port's MADs
 * @sent: given to the provider, the tap's included
 * @received: queued on arrival
 * @overflowed: dropped for lack of room, in the queue or for reassembly
 * @malformed: dropped for a bad version, QP, route or RMPP header
 * @unmatched: responses and RMPP packets of ours that nothing was waiting for
 * @unclaimed: wanted by no agent while there was no tap, and dropped
 * @refused: the same, but answered with an error status
 * @retries: tries after the first, and RMPP windows sent again
 * @timeouts: sends and reassemblies that were given up
 */
struct rnicpi_mad_counters {
	u64 sent;
	u64 received;
	u64 overflowed;
	u64 malformed;
	u64 unmatched;
	u64 unclaimed;
	u64 refused;
	u64 retries;
	u64 timeouts;
};

/**
 * struct rnicpi_mad_tap_init - how to open a port's raw tap
 * @receive: gets each MAD that is not for our agents, as it was on the wire
 * @data: the consumer's own
 * @port: counted from 1
 */
struct rnicpi_mad_tap_init {
	void (*receive)(void *data, const struct rnicpi_mad_addr *from, const struct ib_mad *mad);
	void *data;
	u32 port;
};

/**
 * struct rnicpi_path_query - a query of the SA; the caller keeps it until @done
 * @record: the values to match
 * @components: &enum rnicpi_path_component: which of them count
 * @table: ask for all paths that match, and not for one
 * @timeout_ms: for each try; not 0
 * @retries: tries after the first
 * @done: called exactly once if the query was accepted, with at least one path
 *	or with an error: one of a send's, -ENXIO if there is no path,
 *	-EREMOTEIO if the SA refused, -EPROTO or -ENOMEM. The paths last until
 *	it returns.
 * @status: for @done: the status in the SA's response, or 0
 */
struct rnicpi_path_query {
	struct rnicpi_path_record record;
	u64 components;
	bool table;
	u32 timeout_ms;
	u32 retries;
	void (*done)(struct rnicpi_path_query *query, int err,
		     const struct rnicpi_path_record *paths, size_t count);
	u16 status;
};

/**
 * rnicpi_init_path_query() - set up a query for paths between two GIDs in a partition
 * @query: the caller then sets @query->timeout_ms, @query->retries and @query->done
 * @record: the GIDs, the P_Key, and the values of @components
 * @components: which other fields must match
 * @reversible: how many reversible paths are wanted; or 0 for one path of any kind
 */
static inline void rnicpi_init_path_query(struct rnicpi_path_query *query,
					  const struct rnicpi_path_record *record, u64 components,
					  u8 reversible)
{
	*query = (struct rnicpi_path_query){
		.record = *record,
		.components = components | RNICPI_PATH_DGID | RNICPI_PATH_SGID | RNICPI_PATH_PKEY,
		.table = reversible > 1,
	};
	if (reversible) {
		query->record.reversible_count = RNICPI_SA_REVERSIBLE | reversible;
		query->components |= RNICPI_PATH_REVERSIBLE | RNICPI_PATH_COUNT;
	}
}

/**
 * struct rnicpi_join_init - how to join a multicast group
 * @record: the MGID, which is not zero, the JoinState, and whatever else the SA
 *	is to match or to create the group with. The core fills in the port's GID.
 * @components: &enum rnicpi_member_component: which of the other fields count
 * @changed: called with 0 and the group's record each time the port has joined.
 *	Otherwise the record is NULL, and the error is -ENETRESET (the
 *	membership is lost) or -ETIMEDOUT, after which the core goes on trying;
 *	-EREMOTEIO (the SA refused), -EPROTO or -ENOMEM, after which it waits for
 *	the port or the SM to change; or -ENODEV.
 * @data: the consumer's own
 * @port: counted from 1
 */
struct rnicpi_join_init {
	struct rnicpi_member_record record;
	u64 components;
	void (*changed)(void *data, int err, const struct rnicpi_member_record *group);
	void *data;
	u32 port;
};

/* Any context. */

struct rnicpi_mad_agent *rnicpi_register_mad_agent(struct rnicpi_device *device,
						   const struct rnicpi_mad_agent_init *init,
						   gfp_t gfp);
void rnicpi_init_mad(struct rnicpi_mad_agent *agent, struct ib_mad *mad, u8 method, u16 attribute);
int rnicpi_send_mad(struct rnicpi_mad_agent *agent, const struct rnicpi_mad_send *send, gfp_t gfp);
bool rnicpi_cancel_mad(struct rnicpi_mad_agent *agent, void *cookie);
int rnicpi_query_mad_counters(struct rnicpi_device *device, u32 port,
			      struct rnicpi_mad_counters *counters);

int rnicpi_tap_send(struct rnicpi_mad_tap *tap, const struct rnicpi_mad_addr *to,
		    const struct ib_mad *mad);

int rnicpi_query_path(struct rnicpi_device *device, u32 port, struct rnicpi_path_query *query,
		      gfp_t gfp);
bool rnicpi_cancel_path_query(struct rnicpi_device *device, u32 port,
			      struct rnicpi_path_query *query);
struct rnicpi_membership *rnicpi_join_group(struct rnicpi_device *device,
					    const struct rnicpi_join_init *init, gfp_t gfp);

/* These may sleep, and callbacks may use them. */

int rnicpi_hold_port_caps(struct rnicpi_device *device, u32 port, u32 bits);
void rnicpi_release_port_caps(struct rnicpi_device *device, u32 port, u32 bits);

struct rnicpi_mad_tap *rnicpi_open_tap(struct rnicpi_device *device,
				       const struct rnicpi_mad_tap_init *init);
enum rnicpi_mad_result rnicpi_tap_process(struct rnicpi_mad_tap *tap, const struct ib_mad *mad,
					  struct ib_mad *reply);
int rnicpi_tap_modify_port(struct rnicpi_mad_tap *tap, u32 set, u32 clear);

int rnicpi_av_from_path(struct rnicpi_device *device, u32 port,
			const struct rnicpi_path_record *path, struct rnicpi_ah_attr *av);
int rnicpi_av_from_group(struct rnicpi_device *device, u32 port,
			 const struct rnicpi_member_record *group, struct rnicpi_ah_attr *av);

/* Waits for callbacks: none of the object's runs after these return. */

void rnicpi_unregister_mad_agent(struct rnicpi_mad_agent *agent);
void rnicpi_close_tap(struct rnicpi_mad_tap *tap);
void rnicpi_leave_group(struct rnicpi_membership *member);

#endif /* _RNICPI_MAD_H */
