// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Would this host have let TCP make a connection? Its filters are shown the SYN and
 * the SYN-ACK, which go no further. Anything but a plain yes is a no: the client
 * then calls by TCP, and the filters decide for real.
 */
#include <linux/bpf-cgroup.h>
#include <linux/filter.h>
#include <linux/netfilter.h>
#include <net/dst_metadata.h>
#include <net/inet6_hashtables.h>
#include <net/netfilter/nf_conntrack.h>
#include <net/xfrm.h>

#include "segment.h"

#ifdef CONFIG_NETFILTER

static int discard(struct net *net, struct sock *sk, struct sk_buff *skb)
{
	kfree_skb(skb);
	return 0;
}

static const struct nf_hook_entries *hooks_at(const struct nf_hook_state *state)
{
	if (state->pf == NFPROTO_IPV4)
		return rcu_dereference(state->net->nf.hooks_ipv4[state->hook]);
	if (state->pf == NFPROTO_IPV6)
		return rcu_dereference(state->net->nf.hooks_ipv6[state->hook]);
#ifdef CONFIG_NETFILTER_INGRESS
	if (state->hook == NF_NETDEV_INGRESS)
		return rcu_dereference(state->in->nf_hooks_ingress);
#endif
#ifdef CONFIG_NETFILTER_EGRESS
	if (state->hook == NF_NETDEV_EGRESS)
		return rcu_dereference(state->out->nf_hooks_egress);
#endif
	return NULL;
}

/* Conntrack's hook that enters a connection in its table is the last of these two. */
static bool ends_by_confirming(const struct sk_buff *skb, const struct nf_hook_state *state)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct && !nf_ct_is_confirmed(ct) && state->pf != NFPROTO_NETDEV &&
	       (state->hook == NF_INET_LOCAL_IN || state->hook == NF_INET_POST_ROUTING);
}

/* Unlike nf_hook(), this queues nothing for a program, and leaves conntrack's table alone. */
static unsigned int run_hooks(struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct nf_hook_entries *entries = hooks_at(state);
	unsigned int verdict = NF_ACCEPT;

	for (u32 i = 0; entries && i < entries->num_hook_entries && verdict == NF_ACCEPT; i++) {
		if (i == entries->num_hook_entries - 1 && ends_by_confirming(skb, state))
			break;
		verdict = entries->hooks[i].hook(entries->hooks[i].priv, skb, state) &
			  NF_VERDICT_MASK;
	}
	return verdict;
}

/* The segment is the caller's to free, unless a hook has taken it and left NULL. */
static bool passes_hook(struct sk_buff **segment, u8 family, unsigned int hook, bool outgoing)
{
	struct sk_buff *skb = *segment;
	struct nf_hook_state state;
	unsigned int verdict;

	nf_hook_state_init(&state, hook, family, outgoing ? NULL : skb->dev,
			   outgoing ? skb->dev : NULL, skb->sk, dev_net(skb->dev), discard);
	verdict = run_hooks(skb, &state);
	if (verdict == NF_STOLEN)
		*segment = NULL;
	return verdict == NF_ACCEPT;
}

#else

static bool passes_hook(struct sk_buff **segment, u8 family, unsigned int hook, bool outgoing)
{
	return true;
}

#endif /* CONFIG_NETFILTER */

#ifdef CONFIG_CGROUP_BPF

static bool cgroup_lets_out(struct sock *sk, struct sk_buff *skb)
{
	return !cgroup_bpf_enabled(CGROUP_INET_EGRESS) ||
	       !__cgroup_bpf_run_filter_skb(sk, skb, CGROUP_INET_EGRESS);
}

/* Such a program may change the socket as well as the address, so only TCP may run it. */
static bool cgroup_steers_connect(struct sock *sk)
{
	struct cgroup_bpf *programs = &sock_cgroup_ptr(&sk->sk_cgrp_data)->bpf;
	int type = sk->sk_family == AF_INET ? CGROUP_INET4_CONNECT : CGROUP_INET6_CONNECT;

	return READ_ONCE(rcu_dereference(programs->effective[type])->items[0].prog);
}

#else

static bool cgroup_lets_out(struct sock *sk, struct sk_buff *skb)
{
	return true;
}

static bool cgroup_steers_connect(struct sock *sk)
{
	return false;
}

#endif /* CONFIG_CGROUP_BPF */

static u8 family_of(const struct sk_buff *skb)
{
	return sdp_segment_is_ipv4(skb) ? NFPROTO_IPV4 : NFPROTO_IPV6;
}

static bool leaves(struct sk_buff **segment, const struct sdp_party *from)
{
	struct sk_buff *skb = *segment;

	if (!skb_set_owner_sk_safe(skb, from->sk))
		return false;
	skb->mark = READ_ONCE(from->sk->sk_mark);
	skb->dev = from->route->dev;
	skb_dst_set(skb, dst_clone(from->route));
	if (!passes_hook(segment, family_of(skb), NF_INET_LOCAL_OUT, true))
		return false;
	/* A rule may have chosen another route. */
	if (skb_dst(skb)->dev != skb->dev || dst_xfrm(skb_dst(skb)) ||
	    !passes_hook(segment, family_of(skb), NF_INET_POST_ROUTING, true) ||
	    !cgroup_lets_out(from->sk, skb))
		return false;

	sdp_segment_frame(skb, from->next_hop, true);
	skb_push(skb, skb->mac_len);
	if (!passes_hook(segment, NFPROTO_NETDEV, NF_NETDEV_EGRESS, true))
		return false;
	skb_pull(skb, skb_network_offset(skb));
	skb_orphan(skb);
	return true;
}

/* Its own filter, its cgroup's, as systemd sets them, and IPsec's policy. */
static bool socket_takes(struct sock *sk, struct sk_buff *skb)
{
	if (!xfrm_policy_check(sk, XFRM_POLICY_IN, skb,
			       sdp_segment_is_ipv4(skb) ? AF_INET : AF_INET6))
		return false;
	skb_pull(skb, skb_transport_offset(skb));
	return !sk_filter(sk, skb);
}

static bool arrives(struct sk_buff **segment, const struct sdp_party *to)
{
	struct sk_buff *skb = *segment;

	skb->dev = to->indev;
	skb->skb_iif = to->indev->ifindex;
	if (sdp_segment_is_ipv4(skb))
		IPCB(skb)->iif = skb->skb_iif;
	else
		IP6CB(skb)->iif = skb->skb_iif;
	sdp_segment_frame(skb, to->next_hop, false);
	if (!passes_hook(segment, NFPROTO_NETDEV, NF_NETDEV_INGRESS, false))
		return false;

	/* Here alone, conntrack would find the wrong checksum, and call the segment invalid. */
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	if (!passes_hook(segment, family_of(skb), NF_INET_PRE_ROUTING, false))
		return false;
	skb->ip_summed = CHECKSUM_NONE;
	/* A transparent proxy has given it a socket. One from this host has kept its route. */
	if (skb->sk || !(skb_valid_dst(skb) || sdp_route_in(skb)))
		return false;
	return passes_hook(segment, family_of(skb), NF_INET_LOCAL_IN, false) &&
	       socket_takes(to->sk, skb);
}

static bool travels(struct sk_buff **segment, const struct sdp_party *from,
		    const struct sdp_party *to)
{
	return *segment && (!from->sk || leaves(segment, from)) &&
	       (!to->sk || arrives(segment, to)) &&
	       sdp_segment_is_between(*segment, from->addr, to->addr);
}

/* Conntrack cannot find a connection that is not in its table. */
static void track_as_answer(struct sk_buff *answer, const struct sk_buff *syn)
{
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(syn, &info);

	if (answer && ct) {
		nf_conntrack_get(&ct->ct_general);
		nf_ct_set(answer, ct, IP_CT_ESTABLISHED_REPLY);
	}
}

static bool shake_hands(const struct sdp_party *client, const struct sdp_party *server)
{
	struct sk_buff *syn = sdp_segment_make(client->addr, server->addr, false), *answer = NULL;
	bool done = travels(&syn, client, server);

	if (done) {
		answer = sdp_segment_make(server->addr, client->addr, true);
		track_as_answer(answer, syn);
		done = travels(&answer, server, client);
	}
	consume_skb(answer);
	consume_skb(syn);
	return done;
}

/* A SYN with its addresses would pass as part of that connection, and confuse conntrack. */
static bool tcp_has_connection(const struct sdp_party *local, const struct rnicpi_cm_addr *peer)
{
	struct in6_addr from = rnicpi_cm_ipv6(peer), to = rnicpi_cm_ipv6(local->addr);
	struct net *net = sock_net(local->sk);
	struct sock *sk = NULL;
	bool alive;

	if (peer->family == RNICPI_CM_IPV4)
		sk = inet_lookup_established(compat_tcp_of(net), rnicpi_cm_ipv4(peer),
					     htons(peer->port), rnicpi_cm_ipv4(local->addr),
					     htons(local->addr->port), local->indev->ifindex);
#if IS_ENABLED(CONFIG_IPV6)
	else
		sk = __inet6_lookup_established(compat_tcp_of(net), &from, htons(peer->port), &to,
						local->addr->port, local->indev->ifindex, 0);
#endif
	if (!sk)
		return false;
	alive = READ_ONCE(sk->sk_state) != TCP_TIME_WAIT;
	sock_gen_put(sk);
	return alive;
}

/* SDP cannot sign, and has no TTL to show how near its peer is. */
static bool needs_tcp_headers(const struct sock *sk)
{
	if (READ_ONCE(inet_sk(sk)->min_ttl))
		return true;
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6 && READ_ONCE(inet6_sk(sk)->min_hopcount))
		return true;
#endif
#ifdef CONFIG_TCP_MD5SIG
	if (rcu_access_pointer(tcp_sk(sk)->md5sig_info))
		return true;
#endif
#ifdef CONFIG_TCP_AO
	if (rcu_access_pointer(tcp_sk(sk)->ao_info))
		return true;
#endif
	return false;
}

static bool has_tc_or_xdp(struct net_device *dev)
{
#if defined(CONFIG_NET_XGRESS)
	if (rcu_access_pointer(dev->tcx_ingress) || rcu_access_pointer(dev->tcx_egress))
		return true;
#elif defined(CONFIG_NET_CLS_ACT)
	if (rcu_access_pointer(dev->miniq_ingress) || rcu_access_pointer(dev->miniq_egress))
		return true;
#endif
	return dev_xdp_prog_count(dev);
}

static bool has_bridge_tables(struct net_device *dev)
{
#ifdef CONFIG_NETFILTER_FAMILY_BRIDGE
	for (int hook = 0; netif_is_bridge_master(dev) && hook < NF_INET_NUMHOOKS; hook++)
		if (rcu_access_pointer(dev_net(dev)->nf.hooks_bridge[hook]))
			return true;
#endif
	return false;
}

static int lower_has_filters(struct net_device *lower, struct netdev_nested_priv *unused)
{
#ifdef CONFIG_NETFILTER_INGRESS
	if (rcu_access_pointer(lower->nf_hooks_ingress))
		return true;
#endif
#ifdef CONFIG_NETFILTER_EGRESS
	if (rcu_access_pointer(lower->nf_hooks_egress))
		return true;
#endif
	return has_tc_or_xdp(lower) || has_bridge_tables(lower);
}

/* These act on frames as they pass, and cannot be asked about one that is not to go further. */
static bool has_frame_filters(struct net_device *dev)
{
	return has_tc_or_xdp(dev) || has_bridge_tables(dev) ||
	       netdev_walk_all_lower_dev_rcu(dev, lower_has_filters, NULL);
}

static int prepare(struct sdp_party *local, const struct sdp_party *other)
{
	if (!local->sk)
		return 0;
	local->route = sdp_route_out(local->sk, local->addr, other->addr);
	if (!local->route)
		return -EPERM;
	local->indev = local->route->dev;
	/* Any peer can claim an address of this host, which rules trust. */
	if (!!(local->indev->flags & IFF_LOOPBACK) != !!other->sk)
		return -EPERM;
	/* Nor would TCP's answer reach one that claims an address behind another interface. */
	if (!other->sk && local->addr->ifindex && local->addr->ifindex != local->indev->ifindex)
		return -EPERM;
	if (needs_tcp_headers(local->sk) || has_frame_filters(local->indev) ||
	    tcp_has_connection(local, other->addr))
		return -EPERM;
	return sdp_find_next_hop(local, other->addr) ? 0 : -EAGAIN;
}

/**
 * sdp_ask_firewall() - ask whether TCP could have made a connection
 * @client: the client's socket, or NULL if it is on another host
 * @from: its address
 * @listener: the listener's socket, or NULL likewise
 * @to: the address that was called
 *
 * Return: 0 if this host's filters let the handshake pass unchanged, -EAGAIN if it is
 * too soon to tell, or -EPERM.
 */
int sdp_ask_firewall(struct sock *client, const struct rnicpi_cm_addr *from,
		     struct sock *listener, const struct rnicpi_cm_addr *to)
{
	struct sdp_party active = { from, client }, passive = { to, listener };
	int err;

	/* Hooks are written for the receive softirq. */
	local_bh_disable();
	rcu_read_lock();
	err = prepare(&active, &passive) ?: prepare(&passive, &active);
	if (!err && ((client && cgroup_steers_connect(client)) || !shake_hands(&active, &passive)))
		err = -EPERM;
	rcu_read_unlock();
	local_bh_enable();
	dst_release(active.route);
	dst_release(passive.route);
	return err;
}
