// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the records of sends and of receives have in common. */
#include <stdlib.h>
#include <string.h>

#include "sanitizer.h"

const char *request_name(const struct request *request)
{
	if (request->opcode == WR_RECEIVE)
		return "a receive";
	if (request->opcode == RNICPI_WR_READ)
		return "a READ";
	if (request_is(request, WRS_ATOMIC))
		return "an atomic";
	if (request_is(request, WRS_WRITE))
		return "a WRITE";
	return request_is(request, RNICPI_WRS_WITH_PAYLOAD) ? "a SEND" : "a request";
}

/* It has room for so many pieces, and none yet. */
struct request *new_request(struct place *place, uint32_t pieces)
{
	struct request *request =
		must_have(malloc(sizeof(*request) + pieces * sizeof(*request->pieces)));

	*request = (struct request){ .place = place };
	return request;
}

struct piece *add_piece(struct request *request)
{
	struct piece *piece = &request->pieces[request->count++];

	memset(piece, 0, offsetof(struct piece, room));
	piece->request = request;
	return piece;
}

/* Returns the length of the message. */
uint32_t track_buffers(struct request *request, const struct rnicpi_sge *list, uint32_t count,
		       const struct rnicpi_context *context)
{
	uint32_t offset = 0;

	for (const struct rnicpi_sge *sge = list; sge < list + count; offset += sge++->length) {
		struct piece *piece = add_piece(request);

		piece->offset = offset;
		track_buffer(request, piece, sge, context->attr.index);
	}
	return offset;
}

/* The adapter is done with its buffers, and has written the message from @start up to @end. */
void end_request(struct request *request, uint32_t start, uint32_t end)
{
	for_each_piece(piece, request) {
		confirm_memory(piece, false);
		if (piece->guard) {
			check_piece(piece);
			end_guard(piece, start, end);
		}
		untrack(piece);
	}
}

/* Before they all end at once. A program that shuts down may have unmapped any. */
void confirm_requests(struct request_list *list)
{
	struct request *request;

	TAILQ_FOREACH(request, list, link)
		for_each_piece(piece, request)
			confirm_memory(piece, true);
}

/* In a child of fork(), which may lack the memory, or share it with its parent. */
void disown_requests(struct request_list *list)
{
	struct request *request;

	TAILQ_FOREACH(request, list, link) {
		request->held = false;
		request->withdrawn = NULL;
		for_each_piece(piece, request) {
			abandon_guard(piece);
			untrack(piece);
		}
	}
}
