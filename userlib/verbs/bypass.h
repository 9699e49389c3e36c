/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * librnicpi-verbs.so: libibverbs' public calls, on librnicpi for our devices.
 *
 * Each of our objects starts with the struct that the program sees, and our
 * cookie is its address. A call for any other device goes on to libibverbs.
 */
#ifndef BYPASS_H
#define BYPASS_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <rnicpi/verbs.h>

#include "next.h"
#ifdef SANITIZE
#include "../sanitize/seam.h"
#else
#include "seam.h"
#endif

/* Where both have a constant it has the same value, which the file that relies on that asserts. */
#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

struct bypass_context {
	struct rnicpi_context *native;
	struct device_list *list; /* or NULL */
	uint64_t port_caps; /* of its first port */
	bool has_linux_gids;
	struct verbs_context verbs;
};

struct bypass_pd {
	struct ibv_pd ibv;
	struct rnicpi_pd *native;
};

struct bypass_mr {
	struct ibv_mr ibv;
	struct rnicpi_mr *native;
};

struct bypass_mw {
	struct ibv_mw ibv;
	struct rnicpi_mw *native;
};

struct bypass_ah {
	struct ibv_ah ibv;
	struct rnicpi_ah *native;
};

struct bypass_comp_channel {
	struct ibv_comp_channel ibv;
	struct rnicpi_channel *native;
};

struct bypass_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct rnicpi_cq *native;
	pthread_mutex_t poll_lock; /* the rest, from start_poll to end_poll */
	struct rnicpi_wc current;
	int64_t wall_offset; /* the largest that it has used */
};

struct bypass_srq {
	struct ibv_srq ibv;
	struct rnicpi_srq *native;
};

/* What has been written to the send queue since wr_start, which holds that queue's lock. */
struct bypass_batch {
	struct rnicpi_send_wr wr;
	uint32_t tail;
	enum rnicpi_refusal refusal;
	bool open; /* there is a @wr, for the entry at @tail */
	bool written; /* with its data */
};

struct bypass_qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	void (*newer_ops[8])(struct ibv_qp_ex *ex); /* where newer headers have more builders */
	struct rnicpi_qp *native;
	struct bypass_batch batch;
	uint8_t sgid_index; /* as the program gave it */
};

/* Gives a zeroed object for @verb to fill in, or NULL with errno set. */
#define NEW(type, context, verb) \
	(fails(verb) ? NULL : new_object(bypass_context(context), sizeof(struct bypass_##type)))

/* Gives the librnicpi object behind a program's. */
#define NATIVE(type, object) (((const struct bypass_##type *)live(object, #type))->native)

static inline struct bypass_context *bypass_context(struct ibv_context *context)
{
	return (void *)((char *)context - offsetof(struct bypass_context, verbs.context));
}

static inline struct rnicpi_context *native_context(struct ibv_context *context)
{
	return NATIVE(context, bypass_context(context));
}

static inline bool port_can(struct ibv_context *context, enum rnicpi_port_cap cap)
{
	return bypass_context(context)->port_caps & cap;
}

/* A program may replace any op, so ours have their own address in a field that nothing uses. */
static inline bool is_ours(const struct ibv_context *context)
{
	const struct verbs_context *verbs = verbs_get_ctx((struct ibv_context *)context);

	return verbs && verbs->_ABI_placeholder3 == (uintptr_t)verbs;
}

/* Calls that return an errno set it too, since callers differ in which they read. */
static inline int result(int error)
{
	if (error)
		errno = error;
	return error;
}

static inline int minus_one_if(int error)
{
	return result(error) ? -1 : 0;
}

/* Frees @object, and returns NULL with errno as it was. */
void *abandon(void *object);
/* Frees @object unless there is an error, and returns that. */
int finish(void *object, int error);

/* Each file fills in its part of a new context's ops. */
void set_query_ops(struct verbs_context *verbs);
void set_memory_ops(struct verbs_context *verbs);
void set_cq_ops(struct verbs_context *verbs);
void set_qp_ops(struct verbs_context *verbs);
void set_post_ops(struct verbs_context *verbs);

/* device_list.c */
bool find_native_device(struct ibv_device *device, struct rnicpi_device_attr *attr);
struct device_list *hold_list_of(const struct ibv_device *device);
void release_list(struct device_list *list);

static inline bool is_empty_gid(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && !gid->global.interface_id;
}

/* linux_gids.c */
int read_linux_gid(struct ibv_context *context, uint32_t port, uint32_t index, union ibv_gid *gid);
uint32_t linux_gid_ifindex(struct ibv_context *context, uint32_t index);
int source_from_linux(struct ibv_context *context, struct rnicpi_ah_attr *av);

/* address.c */
struct rnicpi_ah_attr av_from_ibv(const struct ibv_ah_attr *attr);
struct ibv_ah_attr av_to_ibv(const struct rnicpi_ah_attr *av);
int resolve_av(struct ibv_context *context, struct rnicpi_ah_attr *av);

/* post.c */
int bypass_post_send(struct ibv_qp *ibv, struct ibv_send_wr *first, struct ibv_send_wr **bad_wr);

/* cq_ex.c and wr.c */
void set_cq_ex_ops(struct ibv_cq_ex *cq);
void set_wr_ops(struct ibv_qp_ex *qp);

#endif /* BYPASS_H */
