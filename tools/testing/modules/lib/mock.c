// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/module.h>

#include "harness.h"
#include "mock.h"

static void query_port(struct rnicpi_device *device, u32 port, struct rnicpi_port_attr *attr)
{
	*attr = container_of(device->ops, struct mock, ops)->ports[port - 1];
}

static int open_context(struct rnicpi_context *context)
{
	return 0;
}

static void close_context(struct rnicpi_context *context)
{
}

static void unexpected_op(void)
{
	WARN(1, "the core called an op that the mock does not support");
}

static void put_device_at_end(void *device)
{
	rnicpi_put_device(device);
}

struct mock *new_mock(void)
{
	struct mock *mock = test_kmalloc(sizeof(*mock));
	struct rnicpi_provider_ops *ops = &mock->ops;
	void (*filler)(void) = unexpected_op;

	for (size_t offset = FIRST_OP; offset < sizeof(*ops); offset += OP_SIZE)
		memcpy((void *)ops + offset, &filler, OP_SIZE);
	ops->owner = THIS_MODULE;
	ops->query_port = query_port;
	ops->open_context = open_context;
	ops->close_context = close_context;
	ops->context_size = sizeof(struct rnicpi_context);
	ops->object_size[RNICPI_OBJECT_MR] = sizeof(struct rnicpi_mr);
	ops->object_size[RNICPI_OBJECT_MW] = sizeof(struct rnicpi_mw);
	ops->object_size[RNICPI_OBJECT_CQ] = sizeof(struct rnicpi_cq);
	ops->object_size[RNICPI_OBJECT_SRQ] = sizeof(struct rnicpi_srq);
	ops->object_size[RNICPI_OBJECT_QP] = sizeof(struct rnicpi_qp);

	mock->device = MADE(rnicpi_alloc_device(sizeof(*mock->device), ops));
	test_defer(put_device_at_end, mock->device);
	strscpy(mock->device->attr.name, MOCK_NAME, RNICPI_NAME_SIZE);
	mock->device->attr.num_ports = MOCK_PORTS;
	return mock;
}

static void query_gid(struct rnicpi_device *device, u32 port, u32 index, struct rnicpi_gid *gid)
{
	*gid = (struct rnicpi_gid){ .raw = { 0xfe, 0x80, [15] = port } };
}

static u16 query_pkey(struct rnicpi_device *device, u32 port, u32 index)
{
	return 0xffff;
}

static int create_cq(struct rnicpi_cq *cq)
{
	return 0;
}

static bool cq_failed(struct rnicpi_cq *cq)
{
	return false;
}

static void destroy_cq(struct rnicpi_cq *cq)
{
}

static int create_qp(struct rnicpi_qp *qp)
{
	qp->qpn = 2;
	return 0;
}

static int modify_qp(struct rnicpi_qp *qp, enum rnicpi_qp_state from,
		     const struct rnicpi_qp_attr *attr, u32 mask)
{
	qp->attr = *attr;
	qp->state = attr->state;
	return 0;
}

static void destroy_qp(struct rnicpi_qp *qp)
{
}

void give_mock_a_qp(struct mock *mock)
{
	struct rnicpi_device_attr *attr = &mock->device->attr;
	struct rnicpi_provider_ops *ops = &mock->ops;

	ops->query_gid = query_gid;
	ops->query_pkey = query_pkey;
	ops->create_cq = create_cq;
	ops->cq_failed = cq_failed;
	ops->destroy_cq = destroy_cq;
	ops->create_qp = create_qp;
	ops->modify_qp = modify_qp;
	ops->destroy_qp = destroy_qp;
	attr->max_pd = 1;
	attr->max_cq = 1;
	attr->max_cqe = 1;
	attr->max_qp = 1;
	for (int i = 0; i < MOCK_PORTS; i++)
		mock->ports[i] = (struct rnicpi_port_attr){ .caps = RNICPI_PORT_CAP_UC,
							    .max_mtu = MOCK_MTU,
							    .gid_table_len = 1,
							    .pkey_table_len = 1 };
}

static void unregister_at_end(void *data)
{
	struct mock *mock = data;

	rnicpi_unregister_device(mock->device);
}

int register_mock(struct mock *mock)
{
	int err = rnicpi_register_device(mock->device);

	if (!err)
		test_defer(unregister_at_end, mock);
	return err;
}

void unregister_mock(struct mock *mock)
{
	test_cancel(mock);
	rnicpi_unregister_device(mock->device);
}
