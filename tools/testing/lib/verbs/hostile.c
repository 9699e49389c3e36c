// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "expect.h"
#include "hostile.h"
#include "lib/buffer.h"
#include "lib/check.h"
#include "post.h"

void neighbours_open(struct neighbours *neighbours, const struct pair *pair)
{
	struct endpoint *near = &neighbours->near, *far = &neighbours->far;

	endpoint_open(near, &(struct endpoint_opts){ .share = &pair->a, .size = PAGE });
	endpoint_open(far, &(struct endpoint_opts){ .share = &pair->b, .size = PAGE });
	connect_endpoints(near, far);
	post(near, RNICPI_WR_SEND, .length = PAGE);
}

void neighbours_close(struct neighbours *neighbours)
{
	struct endpoint *near = &neighbours->near, *far = &neighbours->far;

	post_recv(far, .length = PAGE);
	expect_send(near, 0, RNICPI_WC_SUCCESS);
	expect_recv(far, 0, RNICPI_WC_SUCCESS);
	expect_copied(far, 0, 0, PAGE);
	expect_untouched(near);
	expect_working(far, near);
	endpoint_close(near);
	endpoint_close(far);
}

void *entry_at(const struct rnicpi_queue *queue, uint32_t count)
{
	uint32_t index = RNICPI_RING_START + count;

	return (char *)(queue->ring + 1) + (index & queue->mask) * queue->stride;
}
