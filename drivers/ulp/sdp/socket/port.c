// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Who has which port. SDP's ports are apart from TCP's, and follow the same rules.
 */
#include <linux/hashtable.h>
#include <linux/random.h>
#include <net/ip.h>
#include <net/netns/hash.h>

#include "socket.h"

static DEFINE_MUTEX(ports_lock);
static DEFINE_HASHTABLE(ports, 10);

#define for_each_claimant(other, net, number)                                        \
	hash_for_each_possible(ports, other, port.node, (number) ^ net_hash_mix(net))

static bool has_number(const struct sdp_sock *ssk, const struct net *net, u16 number)
{
	return ssk->port.addr.port == number && net_eq(sock_net(ssk->sk), net);
}

static bool conflicts(const struct sock *sk, const struct sdp_port *wanted,
		      const struct sdp_sock *other)
{
	if (other->sk == sk || !has_number(other, sock_net(sk), wanted->addr.port) ||
	    !sdp_addresses_overlap(&wanted->addr, &other->port.addr))
		return false;
	if (sk->sk_reuseport && other->sk->sk_reuseport && uid_eq(sk->sk_uid, other->sk->sk_uid))
		return false;
	if (other->port.listening)
		return wanted->listening || !wanted->shared;
	return !wanted->shared && !other->port.shared && !(sk->sk_reuse && other->sk->sk_reuse);
}

static bool is_available(const struct sock *sk, const struct sdp_port *wanted)
{
	struct sdp_sock *other;

	for_each_claimant(other, sock_net(sk), wanted->addr.port)
		if (conflicts(sk, wanted, other))
			return false;
	return true;
}

static bool is_unused(const struct net *net, u16 number)
{
	struct sdp_sock *other;

	for_each_claimant(other, net, number)
		if (has_number(other, net, number))
			return false;
	return true;
}

/* A connection is not known by its ports, so with none unused it can share one. */
static int pick_number(const struct sock *sk, struct sdp_port *wanted)
{
	struct net *net = sock_net(sk);
	u32 start, count;
	int low, high;

	inet_get_local_port_range(net, &low, &high);
	count = high - low + 1;
	start = get_random_u32() % count;
	for (u32 i = 0; i < count; i++) {
		wanted->addr.port = low + (start + i) % count;
		if (!inet_is_local_reserved_port(net, wanted->addr.port) &&
		    is_unused(net, wanted->addr.port))
			return 0;
		cond_resched();
	}
	wanted->addr.port = low + start;
	return wanted->shared && !wanted->listening ? 0 : -EADDRINUSE;
}

static void enter(struct sdp_sock *ssk, const struct sdp_port *wanted)
{
	hash_del(&ssk->port.node);
	ssk->port = *wanted;
	hash_add(ports, &ssk->port.node, wanted->addr.port ^ net_hash_mix(sock_net(ssk->sk)));
}

static int claim(struct sdp_sock *ssk, struct sdp_port *wanted)
{
	int err;

	mutex_lock(&ports_lock);
	if (wanted->addr.port)
		err = is_available(ssk->sk, wanted) ? 0 : -EADDRINUSE;
	else
		err = pick_number(ssk->sk, wanted);
	if (!err)
		enter(ssk, wanted);
	mutex_unlock(&ports_lock);
	return err;
}

static int bind_native(struct sdp_sock *ssk, const struct sockaddr_unsized *name, int size)
{
	struct net *net = sock_net(ssk->sk);
	struct sdp_port wanted = { .kept = true };
	int family = sdp_parse_name(ssk, name, size, &wanted.addr);
	int err = family < 0 ? family : sdp_probe_address(net, &wanted.addr);

	if (err)
		return err;
	if (wanted.addr.port && inet_port_requires_bind_service(net, wanted.addr.port) &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return -EACCES;
	if (sdp_has_port(ssk))
		return -EINVAL;
	err = claim(ssk, &wanted);
	if (!err)
		ssk->family = family;
	return err;
}

int sdp_bind(struct socket *sock, struct sockaddr_unsized *name, int size)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	int err;

	mutex_lock(&ssk->lock);
	if (ssk->native)
		err = bind_native(ssk, name, size);
	else
		err = sdp_has_port(ssk) ? -EINVAL : ssk->tcp->bind(sock, name, size);
	WRITE_ONCE(ssk->last_bind_error, err);
	mutex_unlock(&ssk->lock);
	return err == -ENOENT ? -EADDRNOTAVAIL : err;
}

static bool is_dialing(const struct sdp_sock *ssk, const struct rnicpi_cm_addr *to)
{
	return sdp_phase(ssk) == SDP_PHASE_DIALING && ssk->peer.port == to->port &&
	       !memcmp(ssk->peer.raw, to->raw, sizeof(to->raw));
}

/* Returns a socket that is dialing from that port to that address, with a hold; or NULL. */
struct sock *sdp_find_caller(const struct net *net, u16 from, const struct rnicpi_cm_addr *to)
{
	struct sdp_sock *other;
	struct sock *sk = NULL;

	mutex_lock(&ports_lock);
	/* It cannot dial another name before sdp_port_rest(), which waits for this mutex. */
	for_each_claimant(other, net, from) {
		if (has_number(other, net, from) && is_dialing(other, to)) {
			sk = other->sk;
			sock_hold(sk);
			break;
		}
	}
	mutex_unlock(&ports_lock);
	return sk;
}

/* Before connecting or listening: the port is from bind(), from TCP, or picked now. */
int sdp_port_prepare(struct socket *sock, bool listening)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	struct sdp_port wanted = ssk->port;

	if (!sdp_has_port(ssk)) {
		wanted = (struct sdp_port){ .shared = !ssk->native || !listening };
		sdp_carrier_address(sock, &wanted.addr);
	} else if (!listening) {
		return 0;
	}
	wanted.listening = listening;
	return claim(ssk, &wanted);
}

void sdp_port_inherit(struct sdp_sock *child, const struct sdp_sock *parent)
{
	mutex_lock(&ports_lock);
	enter(child, &(struct sdp_port){ .addr = child->local, .shared = parent->port.shared });
	mutex_unlock(&ports_lock);
}

/* Undoes sdp_port_prepare(). */
void sdp_port_rest(struct sdp_sock *ssk)
{
	mutex_lock(&ports_lock);
	ssk->port.listening = false;
	if (!ssk->port.kept)
		hash_del(&ssk->port.node);
	mutex_unlock(&ports_lock);
}

void sdp_port_release(struct sdp_sock *ssk)
{
	ssk->port.kept = false;
	if (sdp_has_port(ssk))
		sdp_port_rest(ssk);
}
