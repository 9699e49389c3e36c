/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The interface between the core and a provider. Documentation/internals/provider.md is
 * the guide; each call has its kernel-doc at its definition.
 */
#ifndef _RNICPI_PROVIDER_H
#define _RNICPI_PROVIDER_H

#include <rnicpi/mad_wire.h>
#include <rnicpi/objects.h>

struct rnicpi_cm_ops;

/**
 * struct rnicpi_provider_ops - all that the core asks of a provider
 * @owner: the provider's module, which a program's context keeps loaded
 * @ring_format: how programs read the mapped queues
 * @takes_consumer_queues: it serves a CQ's sink, and a QP's or an SRQ's source
 * @dma_lkey: the local key by which trusted contexts use kernel addresses
 * @context_size: of the provider's struct that starts with &struct rnicpi_context
 * @object_size: likewise, by &enum rnicpi_object_type, for MR, CQ and QP, and
 *	for MW and SRQ if the device has them
 * @cm: how it makes connections; required with RNICPI_PORT_CAP_OWN_CM
 * @query_port: fill in the zeroed attributes
 * @query_gid: read an entry; any context
 * @query_pkey: read an entry; any context
 * @query_counter: read a counter; required if a port has counters
 * @open_context: set the context up, and fill in its doorbell
 * @close_context: undo that; its objects are gone
 * @kick: do the work of the QP with this doorbell, on this CPU, for a bounded
 *	time. The number is hostile. It must not sleep.
 * @reg_mr: give the region its keys, which are not yet valid if it has max_pages
 * @modify_mr: make the region grant these attributes, and return once its old
 *	memory is not in use. For a region with max_pages only the memory
 *	differs, and a valid key is a reason to refuse. Required with
 *	RNICPI_DEVICE_CAP_REREG_MR or max_fast_reg_pages.
 * @move_mr: give the region other pages of the same layout, with no moment at
 *	which its keys fail, and return once the old ones are not in use. Optional.
 * @query_mr: fill in the zeroed attributes
 * @dereg_mr: revoke the keys, and return once the memory is not in use
 * @alloc_mw: give the window its key; the MW ops are required with max_mw
 * @query_mw: fill in the zeroed attributes
 * @dealloc_mw: revoke the key, and return once it is not in use
 * @create_cq: set the CQ up; fill in its ring, and raise its entries at will
 * @prepare_cq_resize: build and describe a spare ring, dropping an earlier one.
 *	The resize ops are required with RNICPI_DEVICE_CAP_RESIZE_CQ.
 * @commit_cq_resize: move to the spare ring, or drop it and refuse
 * @cq_failed: say whether it has overrun
 * @destroy_cq: undo @create_cq
 * @poll_cq: as rnicpi_poll_cq()
 * @arm_cq: as rnicpi_arm_cq()
 * @create_srq: like @create_cq; the SRQ ops are required with max_srq
 * @prepare_srq_resize: as for a CQ, with RNICPI_DEVICE_CAP_RESIZE_SRQ
 * @commit_srq_resize: as for a CQ
 * @arm_srq: set the limit
 * @query_srq: fill in limit and failed
 * @destroy_srq: undo @create_srq
 * @post_srq_recv: as rnicpi_post_srq_recv(); @bad_wr is never NULL
 * @create_qp: set the QP up; fill in qpn, opcodes, doorbell and the rings, and
 *	raise cap at will
 * @modify_qp: the attributes are whole and checked for a QP in the given
 *	state. If the QP has left that state, or its path, return -EAGAIN and the core checks
 *	again. Otherwise store them and their state in the QP, under the lock
 *	that the data path takes.
 * @query_qp: correct the PSNs and draining; fill in the counts and why
 * @destroy_qp: undo @create_qp, and purge its completions unless the CQ is mapped
 * @post_send: as rnicpi_post_send(); @bad_wr is never NULL
 * @post_recv: as rnicpi_post_recv(); @bad_wr is never NULL
 * @resolve_av: give a checked address the hop limit of its IP route. Refuse it if
 *	there is none, or with -EAGAIN while the next hop is being asked for. Optional.
 * @attach_mcast: add the QP to a group that it is not in. The multicast ops
 *	are required with RNICPI_PORT_CAP_MULTICAST.
 * @detach_mcast: take it out of one that it is in
 * @send_mad: send a MAD as it is: from QP 0 if it is an SMP, whose directed route
 *	has had its hop processing, and otherwise from QP 1. The address is
 *	checked, and the MAD is free on return. It must not sleep, and is never
 *	called with interrupts off. The MAD ops are required with
 *	RNICPI_PORT_CAP_SMI or RNICPI_PORT_CAP_GSI.
 * @process_mad: give a MAD to the adapter's own agents, as if it had come in by
 *	this port. Those from the wire the provider gives them by itself.
 * @modify_port: set and clear bits of the port's capability mask
 * @set_description: have the adapter's agent give this node description. Optional.
 *
 * An op is required unless it says otherwise. The core has checked arguments
 * against the device's limits, and serialises the ops that change one object.
 * It frees an object or a context one RCU grace period after the op that undoes
 * it. An op refuses through rnicpi_refuse(), and then has changed nothing.
 */
struct rnicpi_provider_ops {
	struct module *owner;
	u32 ring_format;
	bool takes_consumer_queues;
	u32 dma_lkey;
	size_t context_size;
	size_t object_size[RNICPI_OBJECT_TYPES];
	const struct rnicpi_cm_ops *cm;

	void (*query_port)(struct rnicpi_device *device, u32 port, struct rnicpi_port_attr *attr);
	void (*query_gid)(struct rnicpi_device *device, u32 port, u32 index,
			  struct rnicpi_gid *gid);
	u16 (*query_pkey)(struct rnicpi_device *device, u32 port, u32 index);
	void (*query_counter)(struct rnicpi_device *device, u32 port, u32 index,
			      struct rnicpi_counter *counter);

	int (*open_context)(struct rnicpi_context *context);
	void (*close_context)(struct rnicpi_context *context);
	int (*kick)(struct rnicpi_context *context, unsigned long doorbell);

	int (*reg_mr)(struct rnicpi_mr *mr);
	int (*modify_mr)(struct rnicpi_mr *mr, const struct rnicpi_mr_attr *attr);
	void (*move_mr)(struct rnicpi_mr *mr, struct rnicpi_mem *mem);
	void (*query_mr)(struct rnicpi_mr *mr, struct rnicpi_key_attr *attr);
	void (*dereg_mr)(struct rnicpi_mr *mr);

	int (*alloc_mw)(struct rnicpi_mw *mw);
	void (*query_mw)(struct rnicpi_mw *mw, struct rnicpi_key_attr *attr);
	void (*dealloc_mw)(struct rnicpi_mw *mw);

	int (*create_cq)(struct rnicpi_cq *cq);
	int (*prepare_cq_resize)(struct rnicpi_cq *cq, u32 entries, struct rnicpi_ring_desc *ring);
	int (*commit_cq_resize)(struct rnicpi_cq *cq, u32 entries);
	bool (*cq_failed)(struct rnicpi_cq *cq);
	void (*destroy_cq)(struct rnicpi_cq *cq);
	int (*poll_cq)(struct rnicpi_cq *cq, int max, struct rnicpi_wc *wc);
	bool (*arm_cq)(struct rnicpi_cq *cq, enum rnicpi_arm how);

	int (*create_srq)(struct rnicpi_srq *srq);
	int (*prepare_srq_resize)(struct rnicpi_srq *srq, u32 max_wr,
				  struct rnicpi_ring_desc *ring);
	int (*commit_srq_resize)(struct rnicpi_srq *srq, u32 max_wr);
	void (*arm_srq)(struct rnicpi_srq *srq, u32 limit);
	void (*query_srq)(struct rnicpi_srq *srq, struct rnicpi_srq_attr *attr);
	void (*destroy_srq)(struct rnicpi_srq *srq);
	int (*post_srq_recv)(struct rnicpi_srq *srq, const struct rnicpi_recv_wr *wr,
			     const struct rnicpi_recv_wr **bad_wr);

	int (*create_qp)(struct rnicpi_qp *qp);
	int (*modify_qp)(struct rnicpi_qp *qp, enum rnicpi_qp_state from,
			 const struct rnicpi_qp_attr *attr, u32 mask);
	void (*query_qp)(struct rnicpi_qp *qp, struct rnicpi_qp_info *info);
	void (*destroy_qp)(struct rnicpi_qp *qp);
	int (*post_send)(struct rnicpi_qp *qp, const struct rnicpi_send_wr *wr,
			 const struct rnicpi_send_wr **bad_wr);
	int (*post_recv)(struct rnicpi_qp *qp, const struct rnicpi_recv_wr *wr,
			 const struct rnicpi_recv_wr **bad_wr);

	int (*resolve_av)(struct rnicpi_context *context, struct rnicpi_ah_attr *av);
	int (*attach_mcast)(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid);
	void (*detach_mcast)(struct rnicpi_qp *qp, const struct rnicpi_gid *gid, u32 lid);

	void (*send_mad)(struct rnicpi_device *device, const struct rnicpi_mad_addr *to,
			 const struct ib_mad *mad);
	enum rnicpi_mad_result (*process_mad)(struct rnicpi_device *device, u32 port,
					      const struct ib_mad *mad, struct ib_mad *reply);
	void (*modify_port)(struct rnicpi_device *device, u32 port, u32 set, u32 clear);
	void (*set_description)(struct rnicpi_device *device, const char *text);
};

struct rnicpi_device *rnicpi_alloc_device(size_t size, const struct rnicpi_provider_ops *ops);
int rnicpi_register_device(struct rnicpi_device *device);
void rnicpi_unregister_device(struct rnicpi_device *device);
void rnicpi_put_device(struct rnicpi_device *device);
void rnicpi_move_device(struct rnicpi_device *device, struct net *net);
void rnicpi_make_host(struct net *net);

#ifdef CONFIG_PCI
struct device *rnicpi_add_function(u16 device_id, enum rnicpi_link_layer link_layer);
void rnicpi_remove_function(struct device *dev);
#else
static inline struct device *rnicpi_add_function(u16 device_id, enum rnicpi_link_layer link_layer)
{
	return NULL;
}

static inline void rnicpi_remove_function(struct device *dev)
{
}
#endif

int rnicpi_charge(struct rnicpi_context *context, size_t bytes);
void rnicpi_uncharge(struct rnicpi_context *context, size_t bytes);
void *rnicpi_alloc_ring(struct rnicpi_context *context, size_t size, struct rnicpi_ring_desc *desc);
void rnicpi_free_ring(struct rnicpi_context *context, void *ring,
		      const struct rnicpi_ring_desc *desc);

/* The rest works in any context, and under the provider's locks. */

__printf(3, 4) int rnicpi_refuse(struct rnicpi_context *context, int err, const char *format, ...);
const char *rnicpi_check_av(struct rnicpi_device *device, const struct rnicpi_ah_attr *av);
const char *rnicpi_qp_state_name(u32 state);

void rnicpi_signal_cq(struct rnicpi_cq *cq);
void rnicpi_raise_cq_event(struct rnicpi_cq *cq, enum rnicpi_event_type type);
void rnicpi_raise_srq_event(struct rnicpi_srq *srq, enum rnicpi_event_type type);
void rnicpi_raise_qp_event(struct rnicpi_qp *qp, enum rnicpi_event_type type);
void rnicpi_raise_port_event(struct rnicpi_device *device, u32 port, enum rnicpi_event_type type);
bool rnicpi_receive_mad(struct rnicpi_device *device, const struct rnicpi_mad_addr *from,
			const struct ib_mad *mad);

/**
 * rnicpi_context_is_mapped() - tell whether a program maps a context's rings
 * @context: the context
 *
 * Return: true if it does. Its rings are then hostile, and the post, poll and
 * arm ops are never called.
 */
static inline bool rnicpi_context_is_mapped(const struct rnicpi_context *context)
{
	return context->shm;
}

/**
 * rnicpi_object_use() - keep an object from being destroyed or re-registered
 * @object: such as the region that a window is being bound to
 *
 * Return: false if that is already under way.
 */
static inline bool rnicpi_object_use(struct rnicpi_object *object)
{
	return atomic_inc_unless_negative(&object->users);
}

/**
 * rnicpi_object_unuse() - undo rnicpi_object_use()
 * @object: the object, which may be gone on return
 */
static inline void rnicpi_object_unuse(struct rnicpi_object *object)
{
	atomic_dec_return_release(&object->users);
}

/**
 * rnicpi_range_within() - the one range check; it cannot overflow
 * @start: of the inner range
 * @length: of the inner range
 * @base: of the outer range
 * @size: of the outer range
 *
 * Return: true if the outer range holds the inner one.
 */
static inline bool rnicpi_range_within(u64 start, u64 length, u64 base, u64 size)
{
	return start >= base && length <= size && start - base <= size - length;
}

/**
 * rnicpi_qp_attr_migrate() - make a QP's alternate path its only one
 * @attr: its attributes
 */
static inline void rnicpi_qp_attr_migrate(struct rnicpi_qp_attr *attr)
{
	attr->av = attr->alt_av;
	attr->port = attr->alt_av.port;
	attr->pkey_index = attr->alt_pkey_index;
	attr->timeout = attr->alt_timeout;
	attr->alt_av = (struct rnicpi_ah_attr){};
	attr->path_mig_state = RNICPI_MIG_MIGRATED;
}

#define RNICPI_ACCESS_REMOTE \
	(RNICPI_ACCESS_REMOTE_WRITE | RNICPI_ACCESS_REMOTE_READ | RNICPI_ACCESS_REMOTE_ATOMIC)
#define RNICPI_ACCESS_REMOTE_CHANGE (RNICPI_ACCESS_REMOTE_WRITE | RNICPI_ACCESS_REMOTE_ATOMIC)

#endif /* _RNICPI_PROVIDER_H */
