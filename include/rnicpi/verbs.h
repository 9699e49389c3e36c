/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The verbs for kernel consumers. Each has its kernel-doc at its definition.
 *
 * Calls return 0 or a negative errno, or an object or an ERR_PTR(), and
 * rnicpi_last_refusal() gives the reason in words. They may sleep, except
 * those under "Any context" below.
 *
 * Handlers run in softirq context, never inside a post or under a lock of the
 * provider. They may use the calls for any context.
 */
#ifndef _RNICPI_VERBS_H
#define _RNICPI_VERBS_H

#include <rnicpi/objects.h>

struct scatterlist;

/**
 * struct rnicpi_client - a consumer that is told when devices come and go
 * @add: called once for each device. Returns the data for @remove, or an
 *	ERR_PTR() to have nothing to do with the device.
 * @remove: called before the device or the client goes. It must close every
 *	context that the client has on the device, whose verbs work until then.
 * @moved: called when rnicpi_move_device() has given the device a new home. Optional.
 */
struct rnicpi_client {
	void *(*add)(struct rnicpi_device *device);
	void (*remove)(struct rnicpi_device *device, void *data);
	void (*moved)(struct rnicpi_device *device, void *data);
	/* private: */
	u32 id;
};

enum rnicpi_context_flags {
	/* It acts for the calling process, and so cannot reach kernel memory. */
	RNICPI_CONTEXT_FOR_USER = BIT(0),
};

/**
 * struct rnicpi_context_init - how to open a context
 * @name: the consumer's, for listings; unused with RNICPI_CONTEXT_FOR_USER
 * @event_handler: for asynchronous events, or NULL
 * @data: the consumer's own
 * @flags: &enum rnicpi_context_flags
 * @file_data: with RNICPI_CONTEXT_FOR_USER, the private_data of the open device
 *	file that the context belongs to. Only who holds that may name its QPs.
 */
struct rnicpi_context_init {
	const char *name;
	void (*event_handler)(struct rnicpi_context *context, const struct rnicpi_event *event);
	void *data;
	u32 flags;
	const void *file_data;
};

/**
 * struct rnicpi_cq_init - how to make a CQ
 * @handler: called once after each arming, or NULL
 * @cookie: the consumer's own
 * @entries: the least capacity
 * @flags: &enum rnicpi_cq_flags
 * @sink: where its entries go, if the consumer keeps them; or NULL
 */
struct rnicpi_cq_init {
	void (*handler)(struct rnicpi_cq *cq);
	u64 cookie;
	u32 entries;
	u32 flags;
	struct rnicpi_cq_sink *sink;
};

/**
 * struct rnicpi_srq_init - how to make an SRQ
 * @cookie: the consumer's own
 * @max_wr: the least capacity
 * @max_sge: the least number of pieces in a receive
 * @source: where its receives come from, if the consumer keeps them; or NULL
 */
struct rnicpi_srq_init {
	u64 cookie;
	u32 max_wr;
	u32 max_sge;
	struct rnicpi_recv_source *source;
};

/**
 * struct rnicpi_qp_init - how to make a QP
 * @send_cq: where sends complete
 * @recv_cq: where receives complete
 * @srq: where receives come from, or NULL
 * @cookie: the consumer's own, returned in completions and events
 * @cap: the least capacities
 * @type: its type
 * @flags: &enum rnicpi_qp_flags
 * @persistent: a reliable QP keeps trying for as long as its peer is silent, and
 *	the consumer decides when to give up
 * @source: without @srq, where its receives come from, if the consumer keeps them; or NULL
 */
struct rnicpi_qp_init {
	struct rnicpi_cq *send_cq;
	struct rnicpi_cq *recv_cq;
	struct rnicpi_srq *srq;
	u64 cookie;
	struct rnicpi_qp_cap cap;
	enum rnicpi_qp_type type;
	u32 flags;
	bool persistent;
	struct rnicpi_recv_source *source;
};

int rnicpi_register_client(struct rnicpi_client *client);
void rnicpi_unregister_client(struct rnicpi_client *client);

struct rnicpi_context *rnicpi_open_context(struct rnicpi_device *device,
					   const struct rnicpi_context_init *init);
void rnicpi_close_context(struct rnicpi_context *context);

int rnicpi_add_device(struct net_device *netdev, const char *kind, const char *name);
void rnicpi_delete_device_soon(struct rnicpi_device *device);
void rnicpi_describe_device(struct rnicpi_device *device, const char *text);
void rnicpi_set_cgroup_limits(struct rnicpi_device *device, struct rdmacg_device *limits);

struct net_device *rnicpi_get_netdev(struct rnicpi_device *device, u32 port);
int rnicpi_query_port(struct rnicpi_context *context, u32 port, struct rnicpi_port_attr *attr);
int rnicpi_query_counter(struct rnicpi_context *context, u32 port, u32 index,
			 struct rnicpi_counter *counter);
void rnicpi_query_usage(struct rnicpi_context *context, struct rnicpi_usage *usage);

struct rnicpi_pd *rnicpi_alloc_pd(struct rnicpi_context *context);
int rnicpi_dealloc_pd(struct rnicpi_pd *pd);

struct rnicpi_mr *rnicpi_reg_user_mr(struct rnicpi_pd *pd, void __user *addr, u64 length, u64 iova,
				     u32 access);
struct rnicpi_mr *rnicpi_reg_kernel_mr(struct rnicpi_pd *pd, void *addr, size_t length, u64 iova,
				       u32 access);
int rnicpi_rereg_mr(struct rnicpi_mr *mr, u32 mask, struct rnicpi_pd *pd, unsigned long addr,
		    u64 length, u64 iova, u32 access);
struct rnicpi_mr *rnicpi_alloc_mr(struct rnicpi_pd *pd, u32 max_pages);
int rnicpi_map_user_mr(struct rnicpi_mr *mr, void __user *addr, u64 length, u32 access);
void rnicpi_query_mr(struct rnicpi_mr *mr, struct rnicpi_key_attr *attr);
int rnicpi_dereg_mr(struct rnicpi_mr *mr);

struct rnicpi_mem *rnicpi_hold_user_mem(void __user *addr, u32 length, bool writable);
struct rnicpi_mem *rnicpi_clone_held_mem(const struct rnicpi_mem *mem);
void rnicpi_free_held_mem(struct rnicpi_mem *mem);
struct rnicpi_mr *rnicpi_reg_held_mr(struct rnicpi_pd *pd, struct rnicpi_mem *mem, u64 iova,
				     u32 access);
int rnicpi_move_mr(struct rnicpi_mr *mr, struct rnicpi_mem *clone);

struct rnicpi_mw *rnicpi_alloc_mw(struct rnicpi_pd *pd, enum rnicpi_mw_type type);
void rnicpi_query_mw(struct rnicpi_mw *mw, struct rnicpi_key_attr *attr);
int rnicpi_dealloc_mw(struct rnicpi_mw *mw);

struct rnicpi_cq *rnicpi_create_cq(struct rnicpi_context *context,
				   const struct rnicpi_cq_init *init);
int rnicpi_resize_cq(struct rnicpi_cq *cq, u32 entries);
void rnicpi_query_cq(struct rnicpi_cq *cq, struct rnicpi_cq_attr *attr);
int rnicpi_destroy_cq(struct rnicpi_cq *cq);

struct rnicpi_srq *rnicpi_create_srq(struct rnicpi_pd *pd, const struct rnicpi_srq_init *init);
int rnicpi_arm_srq(struct rnicpi_srq *srq, u32 limit);
int rnicpi_resize_srq(struct rnicpi_srq *srq, u32 max_wr);
void rnicpi_query_srq(struct rnicpi_srq *srq, struct rnicpi_srq_attr *attr);
int rnicpi_destroy_srq(struct rnicpi_srq *srq);

struct rnicpi_qp *rnicpi_create_qp(struct rnicpi_pd *pd, const struct rnicpi_qp_init *init);
int rnicpi_modify_qp(struct rnicpi_qp *qp, const struct rnicpi_qp_attr *attr, u32 mask);
void rnicpi_query_qp(struct rnicpi_qp *qp, struct rnicpi_qp_info *info);
int rnicpi_attach_mcast(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid);
int rnicpi_detach_mcast(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid);
int rnicpi_destroy_qp(struct rnicpi_qp *qp);

/* In process or softirq context. */

void rnicpi_kick(struct rnicpi_qp *qp);

/* Any context: these work with interrupts off and the caller's locks held. */

void rnicpi_last_refusal(struct rnicpi_context *context, char reason[RNICPI_REASON_SIZE]);
int rnicpi_query_gid(struct rnicpi_context *context, u32 port, u32 index, struct rnicpi_gid *gid);
int rnicpi_query_pkey(struct rnicpi_context *context, u32 port, u32 index, u16 *pkey);
int rnicpi_pkey_index(struct rnicpi_device *device, u32 port, u16 pkey);
u32 rnicpi_dma_lkey(const struct rnicpi_pd *pd);
int rnicpi_map_mr_sg(struct rnicpi_mr *mr, struct scatterlist *sgl, unsigned int nents,
		     unsigned int *offset, unsigned int block_size);
int rnicpi_map_mr_dma_sg(struct rnicpi_mr *mr, struct scatterlist *sgl, unsigned int nents,
			 unsigned int *offset, unsigned int block_size);
struct rnicpi_ah *rnicpi_create_ah(struct rnicpi_pd *pd, const struct rnicpi_ah_attr *attr,
				   gfp_t gfp);
void rnicpi_destroy_ah(struct rnicpi_ah *ah);
int rnicpi_post_send(struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
		     const struct rnicpi_send_wr **bad_wr);
int rnicpi_post_recv(struct rnicpi_qp *qp, const struct rnicpi_recv_wr *wr,
		     const struct rnicpi_recv_wr **bad_wr);
int rnicpi_post_srq_recv(struct rnicpi_srq *srq, const struct rnicpi_recv_wr *wr,
			 const struct rnicpi_recv_wr **bad_wr);
int rnicpi_poll_cq(struct rnicpi_cq *cq, int max, struct rnicpi_wc *wc);
bool rnicpi_arm_cq(struct rnicpi_cq *cq, enum rnicpi_arm how);

#endif /* _RNICPI_VERBS_H */
