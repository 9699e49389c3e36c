/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Standing in front of libibverbs. This needs none of its headers. */
#ifndef BYPASS_NEXT_H
#define BYPASS_NEXT_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

#define LIBIBVERBS "libibverbs.so.1"

struct ibv_context;
struct ibv_mr;
struct ibv_pd;

/* How both start. */
struct pd_or_qp {
	struct ibv_context *context;
};

static inline void *no_object(int error)
{
	errno = error;
	return NULL;
}

/* lookup.c */
void *libc_dlsym(void *handle, const char *name);

/* memory.c */
struct ibv_mr *reg_native_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     unsigned int access);

/* next.c */
void *next_symbol(void **cache, const char *name);
bool is_theirs(const struct ibv_context *context);

/* libibverbs' own function. */
#define NEXT(function)                                               \
	({                                                           \
		static void *cache;                                  \
		(typeof(function) *)next_symbol(&cache, #function);  \
	})

#endif /* BYPASS_NEXT_H */
