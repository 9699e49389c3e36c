/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the core's files share.
 *
 * Lock order: devices_lock, rnicpi_user.lock, rnicpi_context.provider_lock,
 * rnicpi_device.lock, rnicpi_qp.lock, rnicpi_shm.lock. mmap_lock comes between
 * rnicpi_user.lock and rnicpi_shm.lock, and never with those between. The
 * spinlocks come after any lock of a provider: contexts_lock, then
 * rnicpi_event_queue.lock. The MAD service's locks, in mad/port.h, come after
 * devices_lock. cm/cm.h places the connection manager's.
 */
#ifndef _RNICPI_CORE_H
#define _RNICPI_CORE_H

#include <linux/fs.h>
#include <rnicpi/provider.h>
#include <rnicpi/verbs.h>

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7

static inline const struct rnicpi_provider_ops *rnicpi_ops(const struct rnicpi_object *object)
{
	return object->context->device->ops;
}

/* device.c */
struct rnicpi_device *rnicpi_device_by_name(const char *name);
struct rnicpi_device *rnicpi_device_from_index(unsigned long index);
bool rnicpi_any_port_can(const struct rnicpi_device *device, enum rnicpi_port_cap cap);

/* machine/home.c */
int rnicpi_homes_init(void);
void rnicpi_homes_exit(void);
void rnicpi_set_home(struct rnicpi_device *device, struct net *net);
enum rnicpi_home rnicpi_locate_device(const struct rnicpi_device *device);
bool rnicpi_device_is_visible(const struct rnicpi_device *device);
bool rnicpi_device_may_be_opened(const struct rnicpi_device *device);

/* machine/function.c */
#ifdef CONFIG_PCI
int rnicpi_functions_init(void);
void rnicpi_functions_exit(void);
void rnicpi_remove_function_soon(struct device *dev);
void rnicpi_await_functions(void);
void rnicpi_function_show_netdev(struct device *dev, struct net_device *netdev);
#else
static inline int rnicpi_functions_init(void) { return 0; }
static inline void rnicpi_functions_exit(void) {}
static inline void rnicpi_remove_function_soon(struct device *dev) {}
static inline void rnicpi_await_functions(void) {}
static inline void rnicpi_function_show_netdev(struct device *dev, struct net_device *netdev) {}
#endif

/* port.c; any context */
int rnicpi_gid_index(struct rnicpi_device *device, u32 port, const void *gid);

/* ops.c */
const char *rnicpi_missing_base_op(const struct rnicpi_provider_ops *ops);
const char *rnicpi_missing_advertised_op(const struct rnicpi_device *device);

/* context.c */
struct rnicpi_context *rnicpi_context_create(struct rnicpi_device *device,
					     const struct rnicpi_context_init *init, bool mapped);
void rnicpi_context_release(struct rnicpi_context *context);
void rnicpi_context_free(struct rnicpi_context *context);
void rnicpi_context_raise(struct rnicpi_context *context, struct rnicpi_event_source *source,
			  enum rnicpi_event_type type);
void rnicpi_context_forget(struct rnicpi_context *context, struct rnicpi_event_source *source);
void rnicpi_context_begin_faults(struct rnicpi_context *context);
void rnicpi_context_end_faults(struct rnicpi_context *context);
int rnicpi_refuse_removed(struct rnicpi_context *context);
int rnicpi_check_limit(struct rnicpi_context *context, const char *what, u64 value, u64 limit);
int rnicpi_check_consumer_queue(struct rnicpi_context *context, const void *queue);

/* cgroup.c */
int rnicpi_cgroup_charge(struct rnicpi_context *context, struct rnicpi_cgroup_charge *charge);
void rnicpi_cgroup_uncharge(struct rnicpi_context *context, struct rnicpi_cgroup_charge *charge);

/* object.c */
const char *rnicpi_object_name(enum rnicpi_object_type type);
void *rnicpi_object_alloc(struct rnicpi_context *context, enum rnicpi_object_type type, size_t size,
			  gfp_t gfp);
void rnicpi_object_depend(struct rnicpi_object *object, struct rnicpi_object *on);
void rnicpi_object_move(struct rnicpi_object *object, struct rnicpi_object *from,
			struct rnicpi_object *to);
int rnicpi_object_claim(struct rnicpi_object *object);
void rnicpi_object_unclaim(struct rnicpi_object *object);
void rnicpi_object_release(struct rnicpi_object *object);
void rnicpi_object_free(struct rnicpi_object *object);
void rnicpi_object_finish(struct rnicpi_object *object);
int rnicpi_object_destroy(struct rnicpi_object *object);
struct rnicpi_event_source *rnicpi_object_events(struct rnicpi_object *object);

/* event.c */
void rnicpi_event_queue_init(struct rnicpi_event_queue *queue);
void rnicpi_event_queue_close(struct rnicpi_event_queue *queue);
void rnicpi_event_source_init(struct rnicpi_event_source *source, struct rnicpi_event_queue *queue,
			      u64 cookie);
void rnicpi_event_push(struct rnicpi_event_source *source, enum rnicpi_event_type type);
bool rnicpi_event_pop(struct rnicpi_event_queue *queue, struct rnicpi_event *event);
u32 rnicpi_event_mute(struct rnicpi_event_source *source, bool muted);
ssize_t rnicpi_event_read(struct rnicpi_event_queue *queue, struct file *file, char __user *buf,
			  size_t size);
__poll_t rnicpi_event_poll(struct rnicpi_event_queue *queue, struct file *file,
			   struct poll_table_struct *wait);

/* channel.c */
struct rnicpi_channel {
	struct rnicpi_object object;
	struct file *file; /* owns the queue */
};

struct rnicpi_channel *rnicpi_create_channel(struct rnicpi_context *context);
struct rnicpi_event_queue *rnicpi_channel_queue(struct rnicpi_channel *channel);

/* account.c */
struct rnicpi_account *rnicpi_current_account(void);
struct rnicpi_account *rnicpi_account_get(struct rnicpi_account *account);
void rnicpi_account_put(struct rnicpi_account *account);
bool rnicpi_account_charge(struct rnicpi_account *account, size_t bytes);
void rnicpi_account_uncharge(struct rnicpi_account *account, size_t bytes);

/* shm.c */
struct rnicpi_shm *rnicpi_shm_create(struct rnicpi_account *account);
void rnicpi_shm_freeze(struct rnicpi_shm *shm);
void rnicpi_shm_put(struct rnicpi_shm *shm);
int rnicpi_shm_mmap(struct rnicpi_shm *shm, struct vm_area_struct *vma);

/* mem.c */
struct rnicpi_mem *rnicpi_mem_alloc(struct rnicpi_context *context, unsigned long npages);
struct rnicpi_mem *rnicpi_mem_pin(struct rnicpi_context *context, void __user *addr, u64 length,
				  bool writable);
struct rnicpi_mem *rnicpi_mem_describe(struct rnicpi_context *context, void *addr, size_t length);
int rnicpi_mem_compare(const struct rnicpi_mem *mem, unsigned long addr, u32 length);
void rnicpi_mem_free(struct rnicpi_context *context, struct rnicpi_mem *mem);

/* mr.c */
struct rnicpi_mr *rnicpi_mr_create(const struct rnicpi_mr_attr *attr, u32 max_pages);
int rnicpi_mr_modify(struct rnicpi_mr *mr, const struct rnicpi_mr_attr *attr);
struct rnicpi_mr *rnicpi_mr_pin_claimed(struct rnicpi_pd *pd, void __user *addr, u64 length,
					u64 iova, u32 access);

/* cq.c */
struct rnicpi_cq *rnicpi_cq_create(struct rnicpi_context *context,
				   const struct rnicpi_cq_init *init,
				   struct rnicpi_channel *channel);
int rnicpi_cq_resize_step(struct rnicpi_cq *cq, u32 entries, struct rnicpi_ring_desc *spare);

/* srq.c */
int rnicpi_srq_resize_step(struct rnicpi_srq *srq, u32 max_wr, struct rnicpi_ring_desc *spare);

/* qp.c */
int rnicpi_next_qp(struct rnicpi_context *context, u32 from_qpn, struct rnicpi_qp_info *info);
void rnicpi_qp_release(struct rnicpi_qp *qp);

/* mcast.c */
void rnicpi_mcast_detach_all(struct rnicpi_qp *qp);

/* mad/port.c */
#define RNICPI_PORT_CAP_MAD (RNICPI_PORT_CAP_SMI | RNICPI_PORT_CAP_GSI)

int rnicpi_mad_init(void);
void rnicpi_mad_exit(void);
struct rnicpi_mad_port *rnicpi_mad_prepare(struct rnicpi_device *device);
void rnicpi_mad_start(struct rnicpi_device *device, struct rnicpi_mad_port *ports);
void rnicpi_mad_stop(struct rnicpi_device *device);
void rnicpi_mad_port_event(struct rnicpi_device *device, u32 number, enum rnicpi_event_type type);

/* cm/port.c */
int rnicpi_cm_init(void);
void rnicpi_cm_exit(void);
struct rnicpi_cm_port *rnicpi_cm_prepare(struct rnicpi_device *device,
					 struct rnicpi_mad_port *mad_ports);
void rnicpi_cm_start(struct rnicpi_device *device, struct rnicpi_cm_port *ports);
void rnicpi_cm_stop(struct rnicpi_device *device);
u32 rnicpi_cm_num_counters(const struct rnicpi_device *device, u32 port);
void rnicpi_cm_query_counter(struct rnicpi_device *device, u32 port, u32 index,
			     struct rnicpi_counter *counter);
u32 rnicpi_cm_count_connections(struct rnicpi_device *device);

/* cm/connect.c */
void rnicpi_cm_forget_qp(struct rnicpi_qp *qp);

/* net/ */
int rnicpi_net_init(void);
void rnicpi_net_exit(void);
bool rnicpi_is_on_netdev(const struct rnicpi_device *device, const struct net_device *netdev);
int rnicpi_net_set_group(struct rnicpi_device *device, const struct rnicpi_gid *gid, bool join);

/* user.c */
int rnicpi_user_init(void);
void rnicpi_user_exit(void);
void rnicpi_user_revoke_all(struct rnicpi_device *device);

#endif /* _RNICPI_CORE_H */
