/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A socket. Its carrier is a real TCP socket, which holds the options, the wait
 * queue and the pending error, and which does the work until SDP takes over. So
 * falling back to TCP changes no descriptor, and no call needs to know of a twin.
 *
 * Lock order: sdp_sock.lock; the mutex of all services; sdp_service.lock;
 * sdp_listener.tentative_lock; the carrier's lock, or a connection's locks.
 */
#ifndef _SDP_SOCKET_H
#define _SDP_SOCKET_H

#include <net/tcp.h>
#include <rnicpi/cm_addr.h>

#include "conn/conn.h"

enum sdp_phase {
	SDP_PHASE_CARRIER, /* it is unused, has failed to connect, or uses TCP */
	SDP_PHASE_DIALING,
	SDP_PHASE_CONNECTED, /* for good */
	SDP_PHASE_LISTENING,
};

/* A claim on an address and a port. It changes only under the ports' mutex too. */
struct sdp_port {
	struct hlist_node node;
	struct rnicpi_cm_addr addr;
	bool shared; /* TCP has settled who may have it, or no one asked for this number */
	bool kept; /* it is from bind() */
	bool listening;
};

struct sdp_dial {
	struct delayed_work work;
	struct sdp_conn *attempt;
	struct sdp_owner owner;
	unsigned long give_up_at; /* on a full backlog */
	unsigned long pause;

	bool may_race; /* it may use either way, to another host */
	bool racing; /* at @turn_at the second way starts, or SDP is given up */
	unsigned long turn_at;
	bool tcp_goes_first;
	bool sdp_called;
	bool tcp_called;
	int tcp_error;
	wait_queue_entry_t tcp_watch;

	union rnicpi_sockaddr name; /* as the program gave it, for TCP */
	int name_size;
	bool deferred; /* TCP Fast Open left the rest to the first write */
};

struct sdp_listener {
	struct sdp_service *service;
	struct list_head node; /* under the service's lock */
	struct sdp_entry entry;
	bool tcp_goes_first;

	struct mutex tentative_lock; /* the next two */
	struct list_head tentative; /* children whose clients may yet choose TCP */
	u32 tentative_count;
	struct delayed_work review;

	spinlock_t lock; /* the rest */
	struct list_head children;
	u32 waiting;
	u32 backlog;
};

struct sdp_sock {
	struct sock *sk;
	const struct proto_ops *tcp; /* holds its module */
	bool native; /* of one of SDP's own families, so TCP knows nothing of its address */
	int zcopy_threshold;
	int last_bind_error;

	struct mutex lock; /* the rest; but see sdp_phase() */
	enum sdp_phase phase;
	enum rnicpi_sdp_use use;
	sa_family_t family; /* of its names */
	bool connect_returned;
	struct sdp_conn *conn;
	struct rnicpi_cm_addr local;
	struct rnicpi_cm_addr peer;
	struct sdp_port port;
	struct sdp_dial dial;
	struct sdp_listener listener;
};

/* ops.c */
extern const struct proto_ops sdp_ops;

/* carrier.c */
int sdp_carrier_init(void);
void sdp_carrier_exit(void);
int sdp_carrier_create(struct net *net, int family, struct socket *sock);
void sdp_carrier_inherit(struct sock *child, const struct sock *parent);
int sdp_carrier_release(struct socket *sock);

/* address.c */
int sdp_parse_name(const struct sdp_sock *ssk, const struct sockaddr_unsized *name, int size,
		   struct rnicpi_cm_addr *addr);
int sdp_make_name(const struct sdp_sock *ssk, const struct rnicpi_cm_addr *addr,
		  struct sockaddr *name);
void sdp_carrier_address(struct socket *sock, struct rnicpi_cm_addr *addr);
bool sdp_addresses_overlap(const struct rnicpi_cm_addr *a, const struct rnicpi_cm_addr *b);
void sdp_wildcard_to_loopback(struct rnicpi_cm_addr *addr);
bool sdp_is_own_address(struct net *net, const struct rnicpi_cm_addr *addr);
int sdp_probe_address(struct net *net, const struct rnicpi_cm_addr *addr);

/* port.c; all but the first two want the socket's lock held */
int sdp_bind(struct socket *sock, struct sockaddr_unsized *name, int size);
struct sock *sdp_find_caller(const struct net *net, u16 from, const struct rnicpi_cm_addr *to);
int sdp_port_prepare(struct socket *sock, bool listening);
void sdp_port_inherit(struct sdp_sock *child, const struct sdp_sock *parent);
void sdp_port_rest(struct sdp_sock *ssk);
void sdp_port_release(struct sdp_sock *ssk);

/* dial.c */
void sdp_dial_init(struct sdp_sock *ssk);
int sdp_start_dialing(struct socket *sock, const struct sockaddr_unsized *name, int size);
void sdp_cancel_dial(struct sdp_sock *ssk, int error);
void sdp_take_conn(struct sdp_sock *ssk, struct sdp_conn *conn);
u32 sdp_first_receives(const struct sock *sk);

/* connect.c */
int sdp_connect(struct socket *sock, struct sockaddr_unsized *name, int size, int flags);
int sdp_await_dial(struct sdp_sock *ssk, long *timeout);

/* silent.c */
bool sdp_host_is_silent(const struct net *net, const struct rnicpi_cm_addr *addr);
void sdp_host_was_silent(const struct net *net, const struct rnicpi_cm_addr *addr);
void sdp_host_answered(const struct net *net, const struct rnicpi_cm_addr *addr);

/* firewall.c */
int sdp_ask_firewall(struct sock *client, const struct rnicpi_cm_addr *from,
		     struct sock *listener, const struct rnicpi_cm_addr *to);

/* listen.c */
void sdp_listener_init(struct sdp_sock *ssk);
bool sdp_listener_has_room(struct sdp_listener *listener);
void sdp_listener_add(struct sdp_sock *ssk, struct sdp_conn *conn);
int sdp_listen(struct socket *sock, int backlog);
int sdp_accept(struct socket *sock, struct socket *child, compat_accept_args(how));
void sdp_stop_listening(struct socket *sock);

/* service.c */
int sdp_service_join(struct sdp_sock *ssk);
void sdp_service_leave(struct sdp_sock *ssk);

/* option.c */
int sdp_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int size);
int sdp_getsockopt(struct socket *sock, int level, int name, char __user *value, int __user *size);
int sdp_ioctl(struct socket *sock, unsigned int command, unsigned long argument);

static inline struct sdp_sock *sdp_sock(const struct socket *sock)
{
	return rcu_dereference_raw(inet_csk(sock->sk)->icsk_ulp_data);
}

/* Needs no lock, and if this says connected then neither does sdp_sock.conn. */
static inline enum sdp_phase sdp_phase(const struct sdp_sock *ssk)
{
	/* Pairs with sdp_set_phase(). */
	return smp_load_acquire(&ssk->phase);
}

static inline void sdp_set_phase(struct sdp_sock *ssk, enum sdp_phase phase)
{
	/* What the new phase needs is there before sdp_phase() gives it. */
	smp_store_release(&ssk->phase, phase);
}

static inline struct sdp_conn *sdp_conn_of(const struct sdp_sock *ssk)
{
	return sdp_phase(ssk) == SDP_PHASE_CONNECTED ? ssk->conn : NULL;
}

static inline bool sdp_has_port(const struct sdp_sock *ssk)
{
	return !hlist_unhashed(&ssk->port.node);
}

static inline bool sdp_carrier_is_unused(const struct socket *sock)
{
	return sock->state == SS_UNCONNECTED && READ_ONCE(sock->sk->sk_state) == TCP_CLOSE;
}

#endif /* _SDP_SOCKET_H */
