// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Taking over a TCP socket, as its upper layer protocol, and letting go of it.
 */
#include <linux/module.h>

#include "socket.h"

static int adopt(struct sock *sk)
{
	struct socket *sock = sk->sk_socket;
	struct sdp_sock *ssk;

	if (!sock || sk->sk_kern_sock)
		return -EOPNOTSUPP;
	if (!sdp_carrier_is_unused(sock))
		return -EISCONN;
	ssk = kzalloc(sizeof(*ssk), GFP_KERNEL_ACCOUNT);
	if (!ssk)
		return -ENOMEM;

	/* An IPV6_ADDRFORM that began before this could swap the ops back, and skip our release. */
	sock_hold(sk);
	ssk->sk = sk;
	ssk->tcp = sock->ops;
	ssk->zcopy_threshold = -1;
	ssk->use = RNICPI_SDP_USE_BOTH;
	ssk->family = sk->sk_family;
	mutex_init(&ssk->lock);
	sdp_dial_init(ssk);
	sdp_listener_init(ssk);
	rcu_assign_pointer(inet_csk(sk)->icsk_ulp_data, ssk);

	/* TCP takes this away from every upper layer protocol. It lets io_uring's SEND_ZC in. */
	set_bit(SOCK_SUPPORT_ZC, &sock->flags);
	/* A socket holds the module of its ops. */
	__module_get(THIS_MODULE);
	/* Whoever calls the new ones must find the data. */
	smp_store_release(&sock->ops, &sdp_ops);
	return 0;
}

/* A listener's TCP connections are plain ones. */
static void disown_child(const struct request_sock *request, struct sock *child, gfp_t gfp)
{
	inet_csk(child)->icsk_ulp_ops = NULL;
	RCU_INIT_POINTER(inet_csk(child)->icsk_ulp_data, NULL);
}

static struct tcp_ulp_ops ulp = {
	.name = RNICPI_SDP_ULP,
	.owner = THIS_MODULE,
	.init = adopt,
	.clone = disown_child,
};

int sdp_carrier_init(void)
{
	return tcp_register_ulp(&ulp);
}

void sdp_carrier_exit(void)
{
	tcp_unregister_ulp(&ulp);
}

/* Gives a new socket a carrier and our ops. The caller answers for that hold on the module. */
int sdp_carrier_create(struct net *net, int family, struct socket *sock)
{
	char name[] = RNICPI_SDP_ULP;
	struct socket *donor;
	int err;

	err = __sock_create(net, family, SOCK_STREAM, IPPROTO_TCP, &donor, false);
	if (err)
		return err;
	err = donor->ops->setsockopt(donor, SOL_TCP, TCP_ULP, KERNEL_SOCKPTR(name), sizeof(name));
	if (!err) {
		sock->ops = &sdp_ops;
		sock->state = SS_UNCONNECTED;
		set_bit(SOCK_SUPPORT_ZC, &sock->flags);
		sock_graft(donor->sk, sock);
		donor->sk = NULL;
	}
	sock_release(donor);
	return err;
}

/* The options that mean something to SDP, or that programs read back. */
void sdp_carrier_inherit(struct sock *child, const struct sock *parent)
{
	static const enum sock_flags flags[] = { SOCK_LINGER, SOCK_KEEPOPEN, SOCK_URGINLINE,
						 SOCK_ZEROCOPY };
	const struct tcp_sock *from = tcp_sk(parent);
	struct tcp_sock *to = tcp_sk(child);

	for (u32 i = 0; i < ARRAY_SIZE(flags); i++)
		sock_valbool_flag(child, flags[i], sock_flag(parent, flags[i]));
	child->sk_userlocks = parent->sk_userlocks & (SOCK_SNDBUF_LOCK | SOCK_RCVBUF_LOCK);
	child->sk_sndbuf = READ_ONCE(parent->sk_sndbuf);
	child->sk_rcvbuf = READ_ONCE(parent->sk_rcvbuf);
	child->sk_sndtimeo = READ_ONCE(parent->sk_sndtimeo);
	child->sk_rcvtimeo = READ_ONCE(parent->sk_rcvtimeo);
	child->sk_rcvlowat = READ_ONCE(parent->sk_rcvlowat);
	child->sk_lingertime = READ_ONCE(parent->sk_lingertime);
	child->sk_peek_off = READ_ONCE(parent->sk_peek_off);
	child->sk_reuse = parent->sk_reuse;
	child->sk_reuseport = parent->sk_reuseport;
	child->sk_ipv6only = parent->sk_ipv6only;
	to->nonagle = from->nonagle;
	to->recvmsg_inq = from->recvmsg_inq;
	to->linger2 = READ_ONCE(from->linger2);
	to->keepalive_time = READ_ONCE(from->keepalive_time);
	to->keepalive_intvl = READ_ONCE(from->keepalive_intvl);
	to->keepalive_probes = READ_ONCE(from->keepalive_probes);
	inet_csk(child)->icsk_user_timeout = READ_ONCE(inet_csk(parent)->icsk_user_timeout);
}

/* Nothing of SDP's may be using the socket. */
int sdp_carrier_release(struct socket *sock)
{
	struct sdp_sock *ssk = sdp_sock(sock);
	int err;

	RCU_INIT_POINTER(inet_csk(ssk->sk)->icsk_ulp_data, NULL);
	err = ssk->tcp->release(sock);
	module_put(ssk->tcp->owner);
	sock_put(ssk->sk);
	kfree(ssk);
	return err;
}
