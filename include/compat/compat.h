/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every difference between kernel versions. Kbuild includes this file first,
 * so that the drivers are written to the newest interfaces alone. The script
 * "probe" says which of them a kernel lacks.
 */
#ifndef _RNICPI_COMPAT_H
#define _RNICPI_COMPAT_H

#ifdef COMPAT_LACKS_HEADERS
#error "include/compat/probe could not read the kernel's headers"
#endif

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/timer.h>
#include <linux/version.h>
#include <linux/workqueue.h>

/* The header declares these only if the kernel has them. */
#ifndef CONFIG_CGROUP_RDMA
#define rdmacg_try_charge(cgroup, device, resource) 0
#define rdmacg_uncharge(cgroup, device, resource) ((void)(resource))
#define compat_cgroup_limits(ib) NULL
#else
#define compat_cgroup_limits(ib) (&(ib)->cg_device)
#endif

/* Until 6.3. The lock that came with the call is not backported. */
#ifdef COMPAT_LACKS_VM_FLAGS_SET
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

/*
 * Until 6.2, a long-term pin for reading left a private page shared, and the
 * process's next write moved away from the pinned page. A forced write pin
 * breaks the sharing; it fails only on shared mappings, which need no breaking.
 * No header shows this difference.
 */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
static inline int compat_pin_user_pages_fast(unsigned long start, int count, unsigned int flags,
					     struct page **pages)
{
	int pinned;

	if (flags & FOLL_WRITE)
		return pin_user_pages_fast(start, count, flags, pages);
	pinned = pin_user_pages_fast(start, count, flags | FOLL_WRITE | FOLL_FORCE, pages);
	return pinned == -EFAULT ? pin_user_pages_fast(start, 1, flags, pages) : pinned;
}

#define pin_user_pages_fast compat_pin_user_pages_fast
#endif

/* Until 6.2. */
#ifdef COMPAT_LACKS_ATOMIC_WRITE
#define IB_OPCODE_ATOMIC_WRITE 0x1d
#endif

/* Until 6.4. */
#ifdef COMPAT_LACKS_ITER_IOV_ADDR
#define iter_iov_addr(iter) \
	((iter_is_ubuf(iter) ? (iter)->ubuf : (iter)->iov->iov_base) + (iter)->iov_offset)
#endif

/* Until 6.7, Linux knew no faster speed than NDR. */
#ifdef COMPAT_LACKS_XDR
#define IB_SPEED_XDR IB_SPEED_NDR
#define IB_PORT_EXTENDED_SPEEDS2_SUP BIT(11)
#define IB_PORT_LINK_SPEED_XDR_SUP BIT(12)
#endif

/* Until 6.10, a socket's accept op took its flags, and not a struct that holds them. */
#ifdef COMPAT_LACKS_ACCEPT_ARG
#define compat_accept_args(how) int how, bool compat_kern
#define compat_accept_flags(how) (how)
#define compat_accept(ops, sock, child, given) (ops)->accept(sock, child, given, false)
#else
#define compat_accept_args(how) struct proto_accept_arg *(how)
#define compat_accept_flags(how) ((how)->flags)
#define compat_accept(ops, sock, child, given) \
	(ops)->accept(sock, child, &(struct proto_accept_arg){ .flags = (given) })
#endif

/* Until 6.10, but for stable kernels. */
#ifndef __uninitialized
#define __uninitialized
#endif

/* Until 6.11, ib_core gave create_cq the udata, and not the bundle that holds it. */
#ifdef COMPAT_LACKS_CQ_BUNDLE
#define compat_cq_caller ib_udata
#define compat_cq_udata(caller) (caller)
#else
#define compat_cq_caller uverbs_attr_bundle
#define compat_cq_udata(caller) ((caller) ? &(caller)->driver_udata : NULL)
#endif

/* Until 6.14, but for stable kernels. */
#ifdef COMPAT_LACKS_NET_REFCNT_UPGRADE
#define sk_net_refcnt_upgrade(sk)                                        \
	do {                                                             \
		struct sock *upgraded = (sk);                            \
									 \
		upgraded->sk_net_refcnt = 1;                             \
		get_net_track(sock_net(upgraded), &upgraded->ns_tracker, GFP_KERNEL); \
		sock_inuse_add(sock_net(upgraded), 1);                   \
	} while (0)
#endif

/* Until 6.13. */
#ifdef COMPAT_LACKS_HRTIMER_SETUP
static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup compat_hrtimer_setup
#endif

/* Until 6.15, a link's newlink op took these one by one. */
#ifdef COMPAT_LACKS_NEWLINK_PARAMS
#define compat_newlink_args(netdev, params) \
	struct net *compat_net, struct net_device *(netdev), struct nlattr **compat_tb, \
	struct nlattr **compat_data
#define compat_newlink(params, member) compat_##member
#else
#define compat_newlink_args(netdev, params) \
	struct net_device *(netdev), struct rtnl_newlink_params *(params)
#define compat_newlink(params, member) ((params)->member)
#endif

/* Until 6.16, a zero-copy send was never from a device's memory. */
#ifdef COMPAT_LACKS_ZEROCOPY_DEVMEM
#define compat_zerocopy_realloc(sk, size, uarg, devmem) msg_zerocopy_realloc(sk, size, uarg)
#else
#define compat_zerocopy_realloc msg_zerocopy_realloc
#endif

/* Until 6.17, ib_core had no DMA handles to register memory with. */
#ifdef COMPAT_LACKS_DMA_HANDLE
#define compat_dma_handle(dmah)
#define compat_has_dma_handle(dmah) false
#else
#define compat_dma_handle(dmah) struct ib_dmah *(dmah),
#define compat_has_dma_handle(dmah) (dmah)
#endif

/* Until 6.17, a workqueue was per CPU unless it said otherwise. */
#ifdef COMPAT_LACKS_WQ_PERCPU
#define WQ_PERCPU 0
#endif
#ifdef COMPAT_LACKS_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

/* Until 6.18, looking a socket up took TCP's table after the namespace. */
#ifdef COMPAT_LACKS_LOOKUP_BY_NET
#define compat_tcp_of(net) (net), (net)->ipv4.tcp_death_row.hashinfo
#else
#define compat_tcp_of(net) (net)
#endif

/* Until 6.19. */
#ifdef COMPAT_LACKS_SOCKADDR_UNSIZED
#define sockaddr_unsized sockaddr
#endif

/* Until 7.1, the kernel's own users could resize a CQ too. */
#ifdef COMPAT_LACKS_RESIZE_USER_CQ
#define compat_resize_cq resize_cq
#else
#define compat_resize_cq resize_user_cq
#endif
#ifdef COMPAT_LACKS_UNSIGNED_CQ_SIZE
#define compat_cq_size int
#else
#define compat_cq_size unsigned int
#endif

#endif /* _RNICPI_COMPAT_H */
