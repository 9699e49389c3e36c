// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A preload that spoils every lkey, so that only inline data can be sent. */
#include <dlfcn.h>
#include <infiniband/verbs.h>

#undef ibv_reg_mr

#define NO_SUCH_KEY 0x7fffff00
#define NEXT(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

static struct ibv_mr *spoil(struct ibv_mr *mr)
{
	if (mr)
		mr->lkey = NO_SUCH_KEY;
	return mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return spoil(NEXT(ibv_reg_mr)(pd, addr, length, access));
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	return spoil(NEXT(ibv_reg_mr_iova2)(pd, addr, length, iova, access));
}
