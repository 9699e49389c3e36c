// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Requests. The listeners of one port and namespace share one ID of the
 * connection manager, for a wildcard, and the best of them gets each request.
 */
#include <linux/hashtable.h>
#include <net/inet6_hashtables.h>

#include "socket.h"

#define HANDSHAKE_MS 10000

struct sdp_service {
	struct hlist_node node;
	struct rnicpi_cm_id *id;
	struct mutex lock; /* the list */
	struct list_head listeners;
};

static DEFINE_MUTEX(services_lock);
static DEFINE_HASHTABLE(services, 8);

/* The closer the higher, or 0 if it is not for this listener. */
static int fit(const struct rnicpi_cm_addr *local, const struct rnicpi_cm_addr *asked)
{
	if (asked->family == RNICPI_CM_GID || !sdp_addresses_overlap(local, asked) ||
	    (local->ifindex && local->ifindex != asked->ifindex))
		return 0;
	return 1 + (local->family != RNICPI_CM_ANY) + 2 * !!local->ifindex +
	       4 * !rnicpi_cm_is_wildcard(local);
}

/* Wants RCU. */
static struct sock *find_tcp_listener(struct net *net, const struct rnicpi_cm_addr *asked)
{
	struct in6_addr address = rnicpi_cm_ipv6(asked);

	if (asked->family == RNICPI_CM_IPV4)
		return inet_lookup_listener(compat_tcp_of(net), NULL, 0, 0, 0,
					    rnicpi_cm_ipv4(asked), htons(asked->port),
					    asked->ifindex, 0);
#if IS_ENABLED(CONFIG_IPV6)
	return inet6_lookup_listener(compat_tcp_of(net), NULL, 0, &address, 0, &address,
				     asked->port, asked->ifindex, 0);
#else
	return NULL;
#endif
}

/* Clients try SDP first, so one user could take those of another's TCP server. */
static bool would_intercept(const struct sock *sk, const struct rnicpi_cm_addr *asked)
{
	const struct sock *rival;
	bool intercepts;

	rcu_read_lock();
	rival = find_tcp_listener(sock_net(sk), asked);
	intercepts = rival && !uid_eq(rival->sk_uid, sk->sk_uid);
	rcu_read_unlock();
	return intercepts;
}

/* Equals, which SO_REUSEPORT allows, take turns. */
static struct sdp_sock *choose(struct sdp_service *service, const struct rnicpi_cm_addr *asked)
{
	struct sdp_sock *ssk, *best = NULL;
	int best_fit = 0;

	list_for_each_entry(ssk, &service->listeners, listener.node) {
		int its_fit = fit(&ssk->port.addr, asked);

		if (its_fit > best_fit && !would_intercept(ssk->sk, asked)) {
			best_fit = its_fit;
			best = ssk;
		}
	}
	if (best)
		list_move_tail(&best->listener.node, &service->listeners);
	return best;
}

/* Whoever guards a TCP program's port with a firewall does not know of this way in. */
static int ask_firewall(struct sdp_sock *ssk, const struct rnicpi_cm_id *id)
{
	struct sock *client = NULL;
	int err;

	if (sdp_is_own_address(id->net, &id->peer))
		client = sdp_find_caller(id->net, id->peer.port, &id->local);
	err = sdp_ask_firewall(client, &id->peer, ssk->sk, &id->local);
	if (client)
		sock_put(client);
	return err;
}

static void admit(struct sdp_sock *ssk, struct rnicpi_cm_id *id,
		  const struct rnicpi_cm_event *request)
{
	bool both = ssk->use == RNICPI_SDP_USE_BOTH;
	struct sdp_conn *conn = NULL;
	int err = -EAGAIN;

	/* Room comes first, so that a client which calls again and again spends no rate limit. */
	if (sdp_listener_has_room(&ssk->listener))
		err = both ? ask_firewall(ssk, id) : 0;
	if (!err)
		conn = sdp_conn_create(&ssk->listener.entry.owner, sdp_first_receives(ssk->sk));
	if (!conn) {
		/* With no memory for SDP, TCP can serve at once. */
		sdp_turn_away(id, err == -EAGAIN || (!err && !both));
		return;
	}
	conn->timeout_ms = HANDSHAKE_MS;
	conn->tentative = both;
	if (sdp_conn_answer(conn, id, request))
		sdp_conn_discard(conn);
	else
		sdp_listener_add(ssk, conn);
}

/* A wildcard's ID has no events of its own, so all others are for connections. */
static void handle_event(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event)
{
	struct sdp_service *service = (struct sdp_service *)(uintptr_t)id->cookie;
	struct sdp_sock *ssk;

	if (event->type != RNICPI_CM_EVENT_REQUEST) {
		sdp_conn_event(id, event);
		return;
	}
	mutex_lock(&service->lock);
	ssk = id->qp_type == RNICPI_QP_RC ? choose(service, &id->local) : NULL;
	if (ssk)
		admit(ssk, id, event);
	else
		sdp_turn_away(id, false);
	mutex_unlock(&service->lock);
}

static struct sdp_service *open_service(struct net *net, u16 port)
{
	struct sdp_service *service = kzalloc(sizeof(*service), GFP_KERNEL_ACCOUNT);
	const struct rnicpi_cm_addr wildcard = { .port = port };
	int err;

	if (!service)
		return ERR_PTR(-ENOMEM);
	mutex_init(&service->lock);
	INIT_LIST_HEAD(&service->listeners);
	service->id = sdp_create_id(net, service, handle_event);
	err = PTR_ERR_OR_ZERO(service->id);
	if (err)
		goto no_id;
	err = rnicpi_cm_bind(service->id, &wildcard) ?: rnicpi_cm_listen(service->id, 0);
	if (!err) {
		hash_add(services, &service->node, port);
		return service;
	}

	rnicpi_cm_destroy(service->id);
no_id:
	kfree(service);
	return ERR_PTR(err);
}

static struct sdp_service *find_service(const struct net *net, u16 port)
{
	struct sdp_service *service;

	hash_for_each_possible(services, service, node, port)
		if (service->id->local.port == port && net_eq(service->id->net, net))
			return service;
	return NULL;
}

int sdp_service_join(struct sdp_sock *ssk)
{
	struct net *net = sock_net(ssk->sk);
	u16 port = ssk->port.addr.port;
	struct sdp_service *service;

	mutex_lock(&services_lock);
	service = find_service(net, port) ?: open_service(net, port);
	if (!IS_ERR(service)) {
		ssk->listener.service = service;
		mutex_lock(&service->lock);
		list_add_tail(&ssk->listener.node, &service->listeners);
		mutex_unlock(&service->lock);
	}
	mutex_unlock(&services_lock);
	return PTR_ERR_OR_ZERO(service);
}

/* Afterwards the listener gets no more children. */
void sdp_service_leave(struct sdp_sock *ssk)
{
	struct sdp_service *service = ssk->listener.service;
	bool was_last;

	mutex_lock(&services_lock);
	mutex_lock(&service->lock);
	list_del(&ssk->listener.node);
	was_last = list_empty(&service->listeners);
	mutex_unlock(&service->lock);
	if (was_last) {
		hash_del(&service->node);
		rnicpi_cm_destroy(service->id);
		kfree(service);
	}
	mutex_unlock(&services_lock);
}
