/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the files behind /dev/rnicpi share.
 */
#ifndef _RNICPI_USER_H
#define _RNICPI_USER_H

#include <uapi/rnicpi/cm_abi.h>

#include "core.h"

/* A file that has opened a context. */
struct rnicpi_user {
	struct rnicpi_context *context;
	struct kref kref; /* the file's, and a removal's */
	struct list_head node; /* in the device's users, until the context is released */
	struct mutex lock; /* one command at a time, so no handle goes stale during one */
	struct xarray handles;
	u32 next_handle;
};

/* One ioctl in progress. */
struct rnicpi_call {
	struct file *file;
	struct rnicpi_user *user;
	struct rnicpi_context *context;
	void __user *arg;
	size_t size;
	char reason[RNICPI_REASON_SIZE];
	union {
		struct rnicpi_cmd header;
		struct rnicpi_cmd_query_device query_device;
		struct rnicpi_cmd_open_context open_context;
		struct rnicpi_cmd_query_port query_port;
		struct rnicpi_cmd_query_gid query_gid;
		struct rnicpi_cmd_query_pkey query_pkey;
		struct rnicpi_cmd_query_counter query_counter;
		struct rnicpi_cmd_query_usage query_usage;
		struct rnicpi_cmd_next_qp next_qp;
		struct rnicpi_cmd_destroy destroy;
		struct rnicpi_cmd_alloc_pd alloc_pd;
		struct rnicpi_cmd_reg_mr reg_mr;
		struct rnicpi_cmd_rereg_mr rereg_mr;
		struct rnicpi_cmd_alloc_mr alloc_mr;
		struct rnicpi_cmd_map_mr map_mr;
		struct rnicpi_cmd_alloc_mw alloc_mw;
		struct rnicpi_cmd_query_key query_key;
		struct rnicpi_cmd_check_mr check_mr;
		struct rnicpi_cmd_create_channel create_channel;
		struct rnicpi_cmd_create_cq create_cq;
		struct rnicpi_cmd_query_cq query_cq;
		struct rnicpi_cmd_resize resize;
		struct rnicpi_cmd_create_srq create_srq;
		struct rnicpi_cmd_arm_srq arm_srq;
		struct rnicpi_cmd_query_srq query_srq;
		struct rnicpi_cmd_create_qp create_qp;
		struct rnicpi_cmd_modify_qp modify_qp;
		struct rnicpi_cmd_query_qp query_qp;
		struct rnicpi_cmd_ah ah;
		struct rnicpi_cmd_resolve_av resolve_av;
		struct rnicpi_cmd_mcast mcast;
		struct rnicpi_cmd_open_cm open_cm;
		struct rnicpi_cmd_cm_create cm_create;
		struct rnicpi_cmd_cm_id cm_id;
		struct rnicpi_cmd_cm_address cm_address;
		struct rnicpi_cmd_cm_listen cm_listen;
		struct rnicpi_cmd_cm_attach_qp cm_attach_qp;
		struct rnicpi_cmd_cm_terms cm_terms;
		struct rnicpi_cmd_cm_alt_path cm_alt_path;
		struct rnicpi_cmd_cm_event cm_event;
		struct rnicpi_cmd_cm_assign cm_assign;
		struct rnicpi_cmd_cm_query cm_query;
	} cmd;
};

enum rnicpi_command_needs {
	NEEDS_DEVICE,
	NEEDS_CONTEXT,
	NEEDS_NOTHING,
};

struct rnicpi_command {
	int (*run)(struct rnicpi_call *call);
	u16 size;
	u16 reserved; /* the offset of a __u32 that must be zero, or 0 */
	u16 flags; /* those that it knows */
	u16 needs;
};

#define RESERVED(layout) .reserved = offsetof(struct rnicpi_cmd_##layout, reserved)

/* Pairs with the release in rnicpi_cmd_open_context(). */
static inline struct rnicpi_user *rnicpi_file_user(struct file *file)
{
	return smp_load_acquire(&file->private_data); /* NULL until a context is open */
}

/* user.c */
struct rnicpi_user *rnicpi_user_create(struct rnicpi_device *device);
void rnicpi_user_destroy(struct rnicpi_user *user);
struct rnicpi_user *rnicpi_any_file_user(struct file *file);

/* ioctl.c */
long rnicpi_ioctl(struct file *file, unsigned int number, unsigned long arg);
long rnicpi_dispatch(struct file *file, const struct rnicpi_command *commands, size_t count,
		     unsigned int index, unsigned long arg);
__printf(3, 4) int rnicpi_call_refuse(struct rnicpi_call *call, int err, const char *format, ...);
int rnicpi_call_reply(struct rnicpi_call *call);
void *rnicpi_call_find(struct rnicpi_call *call, u32 handle, enum rnicpi_object_type type);
int rnicpi_call_publish(struct rnicpi_call *call, struct rnicpi_object *object, u32 *handle);

/* cmd_device.c */
int rnicpi_cmd_query_device(struct rnicpi_call *call);
int rnicpi_cmd_open_context(struct rnicpi_call *call);
int rnicpi_cmd_query_port(struct rnicpi_call *call);
int rnicpi_cmd_query_gid(struct rnicpi_call *call);
int rnicpi_cmd_query_pkey(struct rnicpi_call *call);
int rnicpi_cmd_query_counter(struct rnicpi_call *call);
int rnicpi_cmd_query_usage(struct rnicpi_call *call);
int rnicpi_cmd_next_qp(struct rnicpi_call *call);
int rnicpi_cmd_destroy(struct rnicpi_call *call);

/* cmd_memory.c */
int rnicpi_cmd_alloc_pd(struct rnicpi_call *call);
int rnicpi_cmd_reg_mr(struct rnicpi_call *call);
int rnicpi_cmd_rereg_mr(struct rnicpi_call *call);
int rnicpi_cmd_alloc_mr(struct rnicpi_call *call);
int rnicpi_cmd_map_mr(struct rnicpi_call *call);
int rnicpi_cmd_query_mr(struct rnicpi_call *call);
int rnicpi_cmd_alloc_mw(struct rnicpi_call *call);
int rnicpi_cmd_check_mr(struct rnicpi_call *call);
int rnicpi_cmd_query_mw(struct rnicpi_call *call);

/* cmd_queue.c */
int rnicpi_cmd_create_channel(struct rnicpi_call *call);
int rnicpi_cmd_create_cq(struct rnicpi_call *call);
int rnicpi_cmd_query_cq(struct rnicpi_call *call);
int rnicpi_cmd_resize_cq(struct rnicpi_call *call);
int rnicpi_cmd_create_srq(struct rnicpi_call *call);
int rnicpi_cmd_arm_srq(struct rnicpi_call *call);
int rnicpi_cmd_query_srq(struct rnicpi_call *call);
int rnicpi_cmd_resize_srq(struct rnicpi_call *call);

/* cmd_qp.c */
int rnicpi_cmd_create_qp(struct rnicpi_call *call);
int rnicpi_cmd_modify_qp(struct rnicpi_call *call);
int rnicpi_cmd_query_qp(struct rnicpi_call *call);
int rnicpi_cmd_resolve_av(struct rnicpi_call *call);
int rnicpi_cmd_create_ah(struct rnicpi_call *call);
int rnicpi_cmd_query_ah(struct rnicpi_call *call);
int rnicpi_cmd_attach_mcast(struct rnicpi_call *call);
int rnicpi_cmd_detach_mcast(struct rnicpi_call *call);

/* cm/channel.c */
int rnicpi_cmd_open_cm(struct rnicpi_call *call);

#endif /* _RNICPI_USER_H */
