// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Buffers and registration, as newer releases of libibverbs have them. Its headers
 * are kept out, since they may or may not declare these.
 */
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "next.h"

#define HAS_IOVA	0x01
#define HAS_ADDR	0x02
#define HAS_BUFFER	0x20

/* libibverbs' own is opaque, so only a look-up tells one of ours. */
struct buffer {
	struct pd_or_qp *pd;
	char *start;
	size_t size;
};

/* struct ibv_mr_init_attr. A field after @given may be absent unless that names it. */
struct mr_request {
	size_t length;
	int access;
	uint64_t given;
	uint64_t iova;
	char *addr;
	int fd;
	uint64_t fd_offset;
	void *dma_handle;
	struct buffer *buffer;
};

static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;
static void *buffers;

static int compare(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static bool is_own_buffer(const struct buffer *buffer)
{
	bool found;

	pthread_mutex_lock(&buffers_lock);
	found = tfind(buffer, &buffers, compare);
	pthread_mutex_unlock(&buffers_lock);
	return found;
}

EXPORT void ibv_free_buf(struct buffer *buffer)
{
	bool found;

	pthread_mutex_lock(&buffers_lock);
	found = tdelete(buffer, &buffers, compare);
	pthread_mutex_unlock(&buffers_lock);
	if (!found) {
		NEXT(ibv_free_buf)(buffer);
		return;
	}
	munmap(buffer->start, buffer->size);
	free(buffer);
}

static bool remember(struct buffer *buffer)
{
	bool added;

	pthread_mutex_lock(&buffers_lock);
	added = tsearch(buffer, &buffers, compare);
	pthread_mutex_unlock(&buffers_lock);
	return added;
}

EXPORT void *ibv_alloc_buf(struct pd_or_qp *pd, size_t size, struct buffer **handle)
{
	struct buffer *buffer;
	void *start;

	if (is_theirs(pd->context))
		return NEXT(ibv_alloc_buf)(pd, size, handle);
	start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED)
		return NULL;
	buffer = malloc(sizeof(*buffer));
	if (!buffer || !remember(buffer)) {
		free(buffer);
		munmap(start, size);
		return no_object(ENOMEM);
	}
	*buffer = (struct buffer){ .pd = pd, .start = start, .size = size };
	*handle = buffer;
	return start;
}

/* As for any buffer that is plain memory. */
EXPORT int ibv_export_buf_dmabuf_fd(struct buffer *buffer)
{
	if (!is_own_buffer(buffer))
		return NEXT(ibv_export_buf_dmabuf_fd)(buffer);
	errno = ENODATA;
	return -1;
}

static bool lies_in_buffer(const struct pd_or_qp *pd, const struct mr_request *request)
{
	const struct buffer *buffer = request->buffer;
	size_t offset;

	if (!is_own_buffer(buffer) || buffer->pd != pd)
		return false;
	offset = (uintptr_t)request->addr - (uintptr_t)buffer->start;
	return offset <= buffer->size && request->length <= buffer->size - offset;
}

EXPORT void *ibv_reg_mr_ex(struct pd_or_qp *pd, struct mr_request *request)
{
	if (is_theirs(pd->context))
		return NEXT(ibv_reg_mr_ex)(pd, request);
	if (request->given & ~(uint64_t)(HAS_IOVA | HAS_ADDR | HAS_BUFFER))
		return no_object(EOPNOTSUPP);
	if (!(request->given & HAS_ADDR) ||
	    (request->given & HAS_BUFFER && !lies_in_buffer(pd, request)))
		return no_object(EINVAL);
	return reg_native_mr((struct ibv_pd *)pd, request->addr, request->length,
			     request->given & HAS_IOVA ? request->iova : (uintptr_t)request->addr,
			     request->access);
}

EXPORT void *ibv_reg_buf_mr(struct pd_or_qp *pd, struct buffer *buffer, void *addr, size_t length,
			    int access)
{
	struct mr_request request = {
		.length = length,
		.access = access,
		.given = HAS_ADDR | HAS_BUFFER,
		.addr = addr,
		.buffer = buffer,
	};

	if (is_theirs(pd->context))
		return NEXT(ibv_reg_buf_mr)(pd, buffer, addr, length, access);
	return ibv_reg_mr_ex(pd, &request);
}
