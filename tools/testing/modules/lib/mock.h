/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A provider that can be registered and opened, and moves no data. */
#ifndef TEST_MOCK_H
#define TEST_MOCK_H

#include <rnicpi/provider.h>

#define MOCK_NAME	"mock0"
#define MOCK_PORTS	2
#define MOCK_MTU	1024

/* The ops lie together at the end of their table. */
#define FIRST_OP	offsetof(struct rnicpi_provider_ops, query_port)
#define OP_SIZE		sizeof_field(struct rnicpi_provider_ops, query_port)

struct mock {
	struct rnicpi_provider_ops ops;
	struct rnicpi_port_attr ports[MOCK_PORTS];
	struct rnicpi_device *device;
};

/* It has every op and size, advertises nothing optional, and goes when the case ends. */
struct mock *new_mock(void);

/* Lets it make a PD, a CQ and a UC QP, which takes any modify that the core lets by. */
void give_mock_a_qp(struct mock *mock);

int register_mock(struct mock *mock);
void unregister_mock(struct mock *mock);

#endif /* TEST_MOCK_H */
