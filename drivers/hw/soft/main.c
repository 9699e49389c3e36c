// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/module.h>

#include "internal.h"

/* 0 and 1 are for management. */
#define FIRST_QPN 2

/**
 * rnicpi_soft_init_device() - set a device up, with the limits that these queues and keys have
 * @device: from rnicpi_alloc_device(). Its provider then lowers or clears what
 *	its transport cannot do, and adds the rest.
 */
void rnicpi_soft_init_device(struct rnicpi_soft_device *device)
{
	struct rnicpi_device_attr *attr = &device->base.attr;

	rnicpi_table_init(&device->keys, 1, U32_MAX >> RNICPI_SOFT_TAG_BITS);
	rnicpi_table_init(&device->qps, FIRST_QPN, RNICPI_MULTICAST_QPN - 1);
	attr->caps = RNICPI_DEVICE_CAP_INVALIDATE | RNICPI_DEVICE_CAP_REREG_MR |
		     RNICPI_DEVICE_CAP_RESIZE_CQ | RNICPI_DEVICE_CAP_RESIZE_SRQ |
		     RNICPI_DEVICE_CAP_TIMESTAMP | RNICPI_DEVICE_CAP_LAST_BYTE_LAST;
	attr->max_mr_size = 256ULL * SZ_1G;
	attr->max_pd = SZ_64K;
	attr->max_mr = SZ_256K;
	attr->max_mw = SZ_64K;
	attr->max_cq = SZ_64K;
	attr->max_srq = SZ_64K;
	attr->max_qp = RNICPI_DOORBELLS;
	attr->max_ah = SZ_64K;
	attr->max_wr = SZ_16K;
	attr->max_cqe = SZ_1M;
	attr->max_sge = RNICPI_SOFT_MAX_SGE;
	attr->max_inline = SZ_512;
	attr->max_fast_reg_pages = SZ_64K;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_init_device);

/**
 * rnicpi_soft_cleanup_device() - undo rnicpi_soft_init_device()
 * @device: unregistered, and out of reach of packets
 */
void rnicpi_soft_cleanup_device(struct rnicpi_soft_device *device)
{
	rnicpi_table_destroy(&device->qps);
	rnicpi_table_destroy(&device->keys);
}
EXPORT_SYMBOL_GPL(rnicpi_soft_cleanup_device);

static int __init soft_init(void)
{
	int err = soft_workers_init();

	if (err)
		return err;
	soft_late_init();
	err = soft_poller_init();
	if (err)
		soft_workers_exit();
	return err;
}

static void __exit soft_exit(void)
{
	soft_poller_exit();
	soft_late_exit();
	soft_workers_exit();
}

module_init(soft_init);
module_exit(soft_exit);

MODULE_DESCRIPTION("rnicpi rings, doorbells and keys for software providers");
MODULE_LICENSE("Dual BSD/GPL");
