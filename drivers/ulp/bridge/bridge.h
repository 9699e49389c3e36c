/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The bridge: a consumer of our verbs that is a provider of Linux's.
 *
 * Kernel users of a device share one trusted context, and each program has one
 * of its own. Where both stacks have a constant it has the same value, which
 * the file that relies on that asserts.
 */
#ifndef _RNICPI_BRIDGE_H
#define _RNICPI_BRIDGE_H

#include <linux/kfifo.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>
#include <rnicpi/cm_addr.h>
#include <rnicpi/mad.h>
#include <rnicpi/verbs.h>

#include "ring.h"

#define BRIDGE_STAND_IN IB_QPT_DRIVER

#define BRIDGE_SAME(ours, theirs) static_assert((u64)(ours) == (u64)(theirs))

struct bridge_port {
	struct rnicpi_mad_tap *tap;
	struct bridge_device *device;
	u32 number;
	u32 missed_events; /* bits, under event_lock */
	spinlock_t mad_lock; /* mad_qps, their receives, and the adding of their completions */
	struct bridge_qp *mad_qps[2];
	struct rdma_stat_desc *counter_descs;
	struct rnicpi_counter *counters;
	u32 num_counters;
};

struct bridge_device {
	struct ib_device ib;
	struct rnicpi_device *native;
	struct rnicpi_context *context;
	struct net_device *netdev; /* as ib_core is to see it, or NULL */
	struct bridge_port *ports; /* from port 1 */
	struct list_head ipoib_node;
	spinlock_t event_lock; /* registered */
	bool registered;
	atomic_t first_gid_explained;
	spinlock_t stand_in_lock; /* claims and spares; see iwarp.c */
	struct list_head claims;
	struct list_head spares;
	bool leaving; /* under links_lock */
	bool wanted; /* it is not the bridge that unregisters it */
	bool evicted; /* by the unloading of rdma_rxe */
};

struct bridge_context {
	struct ib_ucontext ib;
	struct rnicpi_context *native;
	struct mutex lock; /* rings; taken under mmap_lock */
	struct xarray rings; /* their memory, by number */
	struct xarray address_handles; /* native ones, by number */
};

struct bridge_pd {
	struct ib_pd ib;
	struct rnicpi_pd *native;
};

struct bridge_mr {
	struct ib_mr ib;
	struct rnicpi_mr *native; /* NULL for the DMA key */
};

struct bridge_mw {
	struct ib_mw ib;
	struct rnicpi_mw *native;
};

struct bridge_ah {
	struct ib_ah ib;
	struct rnicpi_ah *native;
	struct bridge_context *user; /* or NULL */
	u32 number;
};

struct bridge_cq {
	struct ib_cq ib;
	struct rnicpi_cq *native;
	struct bridge_context *user; /* or NULL, and the next two are unused */
	struct rnicpi_cq_sink sink;
	struct bridge_queue queue;
	struct mutex resize_lock; /* uverbs lets two resizes run at once */
	spinlock_t handler_lock; /* the next two, and calls of a kernel user's handler */
	u32 kernel_qps;
	bool signal_held;
	spinlock_t mad_lock; /* the rest; taken after a port's */
	bool mad_armed;
	u32 mad_qps;
	DECLARE_KFIFO_PTR(mads, struct ib_wc);
};

struct bridge_srq {
	struct ib_srq ib;
	struct rnicpi_srq *native;
	struct bridge_context *user; /* or NULL, and @rq is unused */
	struct bridge_rq rq;
	struct mutex modify_lock; /* as for a CQ */
};

struct bridge_mad_recv {
	u64 wr_id;
	void *buffer;
};

/* QP 0 and QP 1 belong to our core, so those have no @native, and use the port's tap. */
struct bridge_qp {
	struct ib_qp ib;
	struct rnicpi_qp *native;
	struct bridge_context *user; /* or NULL, and the next two are unused */
	struct bridge_sq sq;
	struct bridge_rq rq;
	struct bridge_port *port;
	enum ib_qp_state mad_state;
	DECLARE_KFIFO_PTR(mad_recvs, struct bridge_mad_recv);
};

#define bridge_of(type, object) container_of(object, struct bridge_##type, ib)

static inline struct bridge_port *bridge_port(struct ib_device *ib, u32 number)
{
	return &bridge_of(device, ib)->ports[number - 1];
}

/* A device's ports are all alike. */
static inline bool bridge_can(const struct bridge_device *device, enum rnicpi_port_cap cap)
{
	return rnicpi_port_can(device->native, 1, cap);
}

/* Returns NULL for a kernel user. */
static inline struct bridge_context *bridge_user(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct bridge_context, ib);
}

static inline struct rnicpi_context *bridge_context(struct ib_device *ib, struct ib_udata *udata)
{
	return udata ? bridge_user(udata)->native : bridge_of(device, ib)->context;
}

/* Each file has its part of the ops. */
extern const struct ib_device_ops bridge_address_ops, bridge_counter_ops, bridge_cq_ops,
	bridge_iwarp_ops, bridge_mad_ops, bridge_memory_ops, bridge_port_counter_ops,
	bridge_post_ops, bridge_qp_ops, bridge_query_ops, bridge_srq_ops;

/* device.c */
int bridge_device_open(struct bridge_device *device, struct rnicpi_device *native);
void bridge_device_close(struct bridge_device *device);

/* register.c */
int bridge_register_init(void);
void bridge_register_exit(void);
int bridge_keep_if_registered(const char *name);

/* link.c */
void bridge_links_init(void);
void bridge_links_exit(void);

/* ipoib.c */
int bridge_ipoib_init(void);
void bridge_ipoib_exit(void);

/* iwarp.c */
void bridge_iwarp_init(struct bridge_device *device);
void bridge_iwarp_arrive(struct bridge_device *device);
void bridge_iwarp_leave(struct bridge_device *device);
void bridge_iwarp_cleanup(struct bridge_device *device);
int bridge_iwarp_disconnect(struct ib_qp *ib);

/* ports.c */
int bridge_ports_init(void);
void bridge_ports_exit(void);
void bridge_addr_to_ib(struct sockaddr_storage *storage, const struct rnicpi_cm_addr *addr);

/* counters.c */
int bridge_counters_init(struct bridge_port *port);
void bridge_counters_free(struct bridge_port *port);

/* event.c */
void bridge_handle_event(struct rnicpi_context *context, const struct rnicpi_event *event);
void bridge_set_registered(struct bridge_device *device, bool registered);

/* address.c */
void bridge_check_first_gid(struct bridge_device *device);
int bridge_av_from_ib(struct ib_device *ib, struct rnicpi_ah_attr *av,
		      const struct rdma_ah_attr *attr);
void bridge_av_to_ib(struct ib_device *ib, struct rdma_ah_attr *attr,
		     const struct rnicpi_ah_attr *av, const struct ib_gid_attr *source);

/* cq.c */
void bridge_cq_add_kernel_qp(struct ib_cq *ib);
void bridge_cq_remove_kernel_qp(struct ib_cq *ib);

/* mad.c */
int bridge_mad_open(struct bridge_port *port);
void bridge_mad_read_description(struct bridge_device *device);
int bridge_mad_create_qp(struct bridge_qp *qp, const struct ib_qp_init_attr *init);
void bridge_mad_destroy_qp(struct bridge_qp *qp);
int bridge_mad_send(struct bridge_qp *qp, const struct ib_send_wr *wr);
int bridge_mad_recv(struct bridge_qp *qp, const struct ib_recv_wr *wr);

#endif /* _RNICPI_BRIDGE_H */
