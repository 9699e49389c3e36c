/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The connection manager, for kernel consumers. Documentation/reference/connections.md is
 * the guide; each call has its kernel-doc at its definition.
 *
 * Calls return 0 or a negative errno, and rnicpi_cm_last_refusal() gives the
 * reason in words. They all may sleep, and callbacks of the MAD service may
 * make them, but for rnicpi_cm_destroy().
 */
#ifndef _RNICPI_CM_H
#define _RNICPI_CM_H

#include <linux/string.h>
#include <rnicpi/objects.h>
#include <uapi/rnicpi/cm_defs.h>

struct net;

/* Where an IPv4 address lies within the raw bytes of a struct rnicpi_cm_addr. */
#define RNICPI_CM_IPV4_OFFSET 12

static inline bool rnicpi_cm_is_wildcard(const struct rnicpi_cm_addr *addr)
{
	return !memchr_inv(addr->raw, 0, sizeof(addr->raw));
}

bool rnicpi_cm_is_loopback(const struct rnicpi_cm_addr *addr);

/**
 * struct rnicpi_cm_space - a port space, and how its requests carry addresses
 * @service_base: the service ID of port 0, a multiple of 65,536
 * @flags: &enum rnicpi_cm_flags
 * @own_ports: the consumer hands out the port numbers and checks privilege. Any
 *	number of IDs may then bind to a port, and one of them may listen.
 * @header_size: with @write_header: how many bytes of a request come before the
 *	consumer's private data; 0 if the addresses lie within that data
 * @write_header: puts the addresses into a request, whose private data is in
 *	place. NULL for the usual header, of 36 bytes.
 * @read_header: takes the families, the raw addresses and the source port out
 *	of a request from the wire, or returns false
 *
 * A request has at least RNICPI_CM_REQUEST_SIZE bytes, and a GID is written and
 * read as IPv6. The two calls must not sleep. Only transports that have no
 * addresses of their own use them.
 */
struct rnicpi_cm_space {
	u64 service_base;
	u32 flags;
	bool own_ports;
	u32 header_size;
	void (*write_header)(void *request, const struct rnicpi_cm_addr *source,
			     const struct rnicpi_cm_addr *destination);
	bool (*read_header)(const void *request, struct rnicpi_cm_addr *source,
			    struct rnicpi_cm_addr *destination);
};

#define RNICPI_CM_REQUEST_SIZE 92

/**
 * struct rnicpi_cm_id - a listener, or one end of a connection
 * @cookie: the consumer's own, which it may change while no handler can run, or in one
 * @net: its network namespace
 * @space: its port space
 * @device: known once it is resolved, requested, or bound to one address
 * @port: likewise
 * @local: this end
 * @peer: the other end
 * @qp_type: its QP's, or what a request asks for
 */
struct rnicpi_cm_id {
	u64 cookie;
	struct net *net;
	struct rnicpi_cm_space space;
	struct rnicpi_device *device;
	u32 port;
	struct rnicpi_cm_addr local;
	struct rnicpi_cm_addr peer;
	enum rnicpi_qp_type qp_type;
};

/**
 * struct rnicpi_cm_init - how to make an ID
 * @handler: gets its events one at a time, in process context. It may sleep, and
 *	may destroy the ID. A request comes with a new ID, which is then the
 *	consumer's to destroy, and has the listener's handler.
 * @cookie: the consumer's own
 * @net: its network namespace, which it keeps alive
 * @space: its port space
 * @device: NULL, or a device to which the ID keeps, on the port below
 * @port: counted from 1
 */
struct rnicpi_cm_init {
	void (*handler)(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event);
	u64 cookie;
	struct net *net;
	struct rnicpi_cm_space space;
	struct rnicpi_device *device;
	u32 port;
};

struct rnicpi_cm_reservation;

/**
 * struct rnicpi_cm_port_table - the port numbers of a second RDMA stack on our devices
 * @reserve: keep that stack from handing this address and port out. Returns what
 *	@release is to get, or an ERR_PTR(): -EADDRINUSE if it has already.
 * @release: undo that
 *
 * The calls come one at a time, without the connection manager's mutex, and may sleep.
 */
struct rnicpi_cm_port_table {
	struct rnicpi_cm_reservation *(*reserve)(struct net *net, u64 service_base,
						 const struct rnicpi_cm_addr *addr);
	void (*release)(struct rnicpi_cm_reservation *reservation);
};

void rnicpi_cm_share_ports(const struct rnicpi_cm_port_table *other);

struct rnicpi_cm_id *rnicpi_cm_create(const struct rnicpi_cm_init *init);
void rnicpi_cm_destroy(struct rnicpi_cm_id *id);
void rnicpi_cm_query(struct rnicpi_cm_id *id, struct rnicpi_cm_info *info);
void rnicpi_cm_last_refusal(struct rnicpi_cm_id *id, char reason[RNICPI_REASON_SIZE]);

int rnicpi_cm_bind(struct rnicpi_cm_id *id, const struct rnicpi_cm_addr *addr);
int rnicpi_cm_listen(struct rnicpi_cm_id *id, u32 backlog);
int rnicpi_cm_resolve(struct rnicpi_cm_id *id, const struct rnicpi_cm_addr *peer, u32 timeout_ms);

int rnicpi_cm_attach_qp(struct rnicpi_cm_id *id, struct rnicpi_qp *qp);
int rnicpi_cm_attach_qpn(struct rnicpi_cm_id *id, u32 qpn);
int rnicpi_cm_connect(struct rnicpi_cm_id *id, const struct rnicpi_cm_params *params);
int rnicpi_cm_accept(struct rnicpi_cm_id *id, const struct rnicpi_cm_params *params);
int rnicpi_cm_reject(struct rnicpi_cm_id *id, const struct rnicpi_cm_params *params);
int rnicpi_cm_load_alt_path(struct rnicpi_cm_id *id, struct rnicpi_cm_id *route);
int rnicpi_cm_disconnect(struct rnicpi_cm_id *id);

#endif /* _RNICPI_CM_H */
