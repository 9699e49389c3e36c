/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A thread that repeats one request, with several in flight, until one fails. */
#ifndef TEST_STREAM_H
#define TEST_STREAM_H

#include <pthread.h>

#include "post.h"

struct stream {
	uint64_t completed;
	struct endpoint *ep;
	struct request request;
	pthread_t thread;
	int result;
} __attribute__((aligned(8)));

/* Returns once the first request has succeeded. */
void start_stream(struct stream *stream, struct endpoint *ep, const struct request *request);

/* Waits for the failure, and returns its status, or the negative errno of polling. */
int stream_failure(struct stream *stream);

#endif /* TEST_STREAM_H */
