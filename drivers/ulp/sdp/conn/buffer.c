// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The buffers of both directions, and the limit on all of them together.
 */
#include <linux/slab.h>

#include "conn.h"

static atomic_long_t buffers_held;

static unsigned long buffers_allowed(void)
{
	return (unsigned long)READ_ONCE(sdp_max_memory_mb) * (SZ_1M / SDP_BUFFER_SIZE);
}

/* Connections then make do with the least that they need. */
bool sdp_memory_is_short(void)
{
	return atomic_long_read(&buffers_held) >= buffers_allowed() / 2;
}

/* New connections are then refused. */
bool sdp_memory_is_spent(void)
{
	return atomic_long_read(&buffers_held) >= buffers_allowed();
}

struct sdp_buffer *sdp_buffer_alloc(void)
{
	struct sdp_buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL_ACCOUNT);

	if (!buffer)
		return NULL;
	buffer->data = kvmalloc(SDP_BUFFER_SIZE, GFP_KERNEL_ACCOUNT);
	if (!buffer->data) {
		kfree(buffer);
		return NULL;
	}
	atomic_long_inc(&buffers_held);
	return buffer;
}

/* Returns how many it could add to the list. */
u32 sdp_buffers_alloc(struct list_head *list, u32 count)
{
	for (u32 made = 0; made < count; made++) {
		struct sdp_buffer *buffer = sdp_buffer_alloc();

		if (!buffer)
			return made;
		list_add(&buffer->node, list);
	}
	return count;
}

void sdp_buffers_free(struct list_head *list)
{
	struct sdp_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, list, node) {
		kvfree(buffer->data);
		kfree(buffer);
		atomic_long_dec(&buffers_held);
	}
	INIT_LIST_HEAD(list);
}
