// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A preload for perftest, which sends inline data only on an adapter that it knows.
 * It also spoils every lkey, so that no other data can be sent.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>

#undef ibv_reg_mr

#define CONNECTX_3 4099
#define NO_SUCH_KEY 0x7fffff00
#define NEXT(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	int error = NEXT(ibv_query_device)(context, device_attr);

	device_attr->vendor_part_id = CONNECTX_3;
	return error;
}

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
