// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lib/buffer.h"
#include "lib/check.h"
#include "lib/process.h"
#include "stream.h"

#define IN_FLIGHT 4

/* A removed device refuses posts, and polling then ends the stream. */
static void post_again(struct stream *stream)
{
	int error = post_request(stream->ep, &stream->request);

	if (error != ENODEV)
		CHECK_OK(error);
}

static int next_result(struct stream *stream)
{
	struct rnicpi_wc wc;
	int polled;

	WAIT_FOR((polled = rnicpi_poll_cq(stream->ep->send_cq, 1, &wc)));
	return polled < 0 ? polled : wc.status;
}

static void *run_stream(void *argument)
{
	struct stream *stream = argument;

	for (int i = 1; i < IN_FLIGHT; i++)
		post_again(stream);
	do {
		post_again(stream);
		stream->result = next_result(stream);
		CHECK(stream->completed || stream->result == RNICPI_WC_SUCCESS);
		set_word(&stream->completed, stream->completed + 1);
	} while (stream->result == RNICPI_WC_SUCCESS);
	return NULL;
}

void start_stream(struct stream *stream, struct endpoint *ep, const struct request *request)
{
	*stream = (struct stream){ .ep = ep, .request = *request };
	stream->thread = start_thread(run_stream, stream);
	WAIT_FOR(word_at(&stream->completed));
}

int stream_failure(struct stream *stream)
{
	join_thread(stream->thread);
	return stream->result;
}
