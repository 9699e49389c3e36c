// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The module: its parameters, and its two families of sockets.
 */
#include <linux/module.h>

#include "socket/socket.h"

#define MAX_BUSY_POLL_US 10000

struct workqueue_struct *sdp_queue;
struct workqueue_struct *sdp_teardown_queue;

static int set_busy_poll(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, MAX_BUSY_POLL_US);
}

unsigned int sdp_busy_poll_us = 100;
module_param_call(busy_poll_us, set_busy_poll, param_get_uint, &sdp_busy_poll_us, 0644);
MODULE_PARM_DESC(busy_poll_us, "How long a call may spin before it sleeps (default 100)");

unsigned int sdp_max_memory_mb;
module_param_named(max_memory_mb, sdp_max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb, "For the buffers of all sockets (default a quarter of RAM)");

unsigned int sdp_zcopy_threshold = SZ_64K;
module_param_named(zcopy_threshold, sdp_zcopy_threshold, uint, 0644);
MODULE_PARM_DESC(zcopy_threshold, "The least write that is not copied, or 0 (default 65536)");

static int create_socket(struct net *net, struct socket *sock, int protocol, int family)
{
	struct sdp_sock *ssk;
	int err;

	if (sock->type != SOCK_STREAM)
		return -ESOCKTNOSUPPORT;
	if (protocol && protocol != IPPROTO_TCP)
		return -EPROTONOSUPPORT;
	err = sdp_carrier_create(net, family, sock);
	if (err)
		return err;
	ssk = sdp_sock(sock);
	ssk->native = true;
	ssk->use = RNICPI_SDP_USE_SDP;
	return 0;
}

static int create_ipv4(struct net *net, struct socket *sock, int protocol, int kern)
{
	return create_socket(net, sock, protocol, AF_INET);
}

static int create_ipv6(struct net *net, struct socket *sock, int protocol, int kern)
{
	return create_socket(net, sock, protocol, AF_INET6);
}

static const struct net_proto_family ipv4_family = {
	.family = AF_INET_SDP,
	.create = create_ipv4,
	.owner = THIS_MODULE,
};

static const struct net_proto_family ipv6_family = {
	.family = AF_INET6_SDP,
	.create = create_ipv6,
	.owner = THIS_MODULE,
};

static int __init sdp_init(void)
{
	int err;

	if (!sdp_max_memory_mb)
		sdp_max_memory_mb = totalram_pages() / (SZ_1M / PAGE_SIZE) / 4;
	sdp_queue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!sdp_queue)
		return -ENOMEM;
	sdp_teardown_queue = alloc_workqueue("rnicpi_sdp_teardown", WQ_UNBOUND | WQ_HIGHPRI, 0);
	err = -ENOMEM;
	if (!sdp_teardown_queue)
		goto no_queue;
	err = sdp_devices_init();
	if (err)
		goto no_devices;
	err = sdp_list_init();
	if (err)
		goto no_list;

	/* Until the last of these a family can make no socket, so none outlives a failure. */
	err = sock_register(&ipv4_family);
	if (err)
		goto no_ipv4;
	err = sock_register(&ipv6_family);
	if (err)
		goto no_ipv6;
	err = sdp_carrier_init();
	if (!err)
		return 0;

	sock_unregister(AF_INET6_SDP);
no_ipv6:
	sock_unregister(AF_INET_SDP);
no_ipv4:
	sdp_list_exit();
no_list:
	sdp_devices_exit();
no_devices:
	destroy_workqueue(sdp_teardown_queue);
no_queue:
	destroy_workqueue(sdp_queue);
	return err;
}

/* Sockets hold the module. Connections that outlive theirs end with their devices. */
static void __exit sdp_exit(void)
{
	sdp_carrier_exit();
	sock_unregister(AF_INET6_SDP);
	sock_unregister(AF_INET_SDP);
	sdp_list_exit();
	sdp_devices_exit();
	destroy_workqueue(sdp_teardown_queue);
	destroy_workqueue(sdp_queue);
}

module_init(sdp_init);
module_exit(sdp_exit);

/* Family 28's alias is MPLS's. */
MODULE_ALIAS_NETPROTO(AF_INET_SDP);
MODULE_ALIAS_TCP_ULP(RNICPI_SDP_ULP);
MODULE_DESCRIPTION("Sockets Direct Protocol on rnicpi devices");
MODULE_LICENSE("Dual BSD/GPL");
