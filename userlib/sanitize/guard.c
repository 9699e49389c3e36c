// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Guarding a buffer while the adapter has it. What the adapter reads is copied, and
 * compared later. What it writes is copied too, and holds poison meanwhile.
 *
 * Only whole words are poisoned. A word that still holds the poison has not been
 * written, whoever else writes there, and a single byte could not show that.
 */
#include <stdlib.h>
#include <string.h>

#include "asan.h"
#include "sanitizer.h"

#define POISON		0xdeadbeefbadc0dedULL
#define WORD		sizeof(uint64_t)
/*
 * Guarding costs more than the transfer. So once a place has had this many bytes guarded,
 * most of its buffers have only their ends guarded, and about one in SHARE all of it.
 */
#define FIRST_BYTES	(32 << 20)
#define SHARE		32
#define EDGE		128
#define MAX_WHOLE	(64 << 20)
/* A WRITE of no more than this may be of a counter, whose every value will do. */
#define COUNTER_BYTES	8

/* A guarded part of a piece. */
struct part {
	char *start;
	size_t size;
	char *saved;
};

static char *start_of(const struct piece *piece)
{
	return (char *)(uintptr_t)piece->span.start;
}

static size_t size_of(const struct piece *piece)
{
	return piece->span.end - piece->span.start;
}

/* Returns how many parts there are. */
static int get_parts(const struct piece *piece, struct part parts[2])
{
	uintptr_t mask = piece->writes ? WORD - 1 : 0;
	uintptr_t start = (piece->span.start + mask) & ~mask, end = piece->span.end & ~mask;

	if (end <= start)
		return 0;
	parts[0] = (struct part){ (char *)start, piece->edge ?: end - start, piece->saved };
	if (!piece->edge)
		return 1;
	parts[1] = (struct part){ (char *)end - EDGE, EDGE, piece->saved + EDGE };
	return 2;
}

static bool deserves_whole(struct place *place, size_t size)
{
	if (size <= 4 * EDGE)
		return true;
	place->guarded_bytes -= size / SHARE;
	if (size > MAX_WHOLE || place->guarded_bytes >= FIRST_BYTES)
		return false;
	place->guarded_bytes += size;
	return true;
}

/* For a piece that no other request writes, nor reads if this one writes. */
void guard_piece(struct piece *piece)
{
	struct part parts[2];
	int count;

	piece->edge = deserves_whole(piece->request->place, size_of(piece)) ? 0 : EDGE;
	if (size_of(piece) <= sizeof(piece->room))
		piece->saved = piece->room;
	else
		piece->saved = must_have(malloc(piece->edge ? 2 * EDGE : size_of(piece)));
	piece->guard = piece->writes ? POISONED : COPIED;
	count = get_parts(piece, parts);
	for (const struct part *part = parts; part < parts + count; part++) {
		memcpy(part->saved, part->start, part->size);
		for (size_t at = 0; piece->writes && at < part->size; at += WORD)
			*(uint64_t *)(part->start + at) = POISON;
	}
	if (piece->writes && __asan_poison_memory_region)
		__asan_poison_memory_region(start_of(piece), size_of(piece));
}

void abandon_guard(struct piece *piece)
{
	if (piece->guard == POISONED && __asan_unpoison_memory_region)
		__asan_unpoison_memory_region(start_of(piece), size_of(piece));
	if (piece->saved && piece->saved != piece->room)
		free(piece->saved);
	piece->saved = NULL;
	piece->guard = UNGUARDED;
}

/* Once the adapter has the request, the program may know of a reply that we do not see. */
static enum severity severity_of_change(const struct piece *piece)
{
	const struct request *request = piece->request;
	bool writes = request_is(request, WRS_WRITE);

	if (writes && size_of(piece) <= COUNTER_BYTES)
		return WARNING;
	if (request->held)
		return ERROR;
	/* The peer may have written its answer there. */
	if (piece->region->open_to_peers && has_heard_from_peer(request->qp))
		return WARNING;
	return request->signalled && !writes ? ERROR : WARNING;
}

static void report_change(const struct piece *piece, const struct part *part)
{
	const struct request *request = piece->request;
	size_t at = 0;

	while (at < part->size - 1 && part->start[at] == part->saved[at])
		at++;
	report(FINDING(BUFFER_CHANGED, severity_of_change(piece), .request = request),
	       "Byte %zu of the buffer of %s was changed %s.",
	       piece->offset + (part->start - start_of(piece)) + at, request_name(request),
	       request->held ? "before the adapter had read it" :
			       "while nothing showed that the adapter had read it");
}

/* Has the program changed what the adapter reads? */
void check_piece(struct piece *piece)
{
	struct part parts[2];
	int count = piece->guard == COPIED ? get_parts(piece, parts) : 0;

	for (const struct part *part = parts; part < parts + count; part++) {
		if (memcmp(part->start, part->saved, part->size) != 0) {
			report_change(piece, part);
			abandon_guard(piece);
			return;
		}
	}
}

/* For a piece that is still in flight, so that the adapter may be writing even now. */
void lift_guard(struct piece *piece)
{
	struct part parts[2];
	int count = piece->guard == POISONED ? get_parts(piece, parts) : 0;
	char *saved = piece->saved;
	bool torn = false;

	for (const struct part *part = parts; part < parts + count; part++) {
		for (size_t at = 0; at < part->size; at += WORD) {
			uint64_t expected = POISON;

			torn |= !__atomic_compare_exchange_n((uint64_t *)(part->start + at),
							     &expected,
							     *(uint64_t *)(part->saved + at), false,
							     __ATOMIC_RELAXED, __ATOMIC_RELAXED);
		}
	}
	if (torn)
		piece->saved = NULL;
	abandon_guard(piece);
	if (torn) {
		piece->saved = saved;
		piece->guard = TORN;
	}
}

/* Restores bytes of one word, if they all hold the poison still. */
static void restore_bytes(char *bytes, const char *saved, size_t count)
{
	const uint64_t poison = POISON;

	if (!memcmp(bytes, (const char *)&poison + (uintptr_t)bytes % WORD, count))
		memcpy(bytes, saved, count);
}

/*
 * A peer's WRITE may have ended within this word, or begun there. One byte that
 * equals the poison's may as well be the WRITE's own, so it takes two.
 */
static void restore_beside_write(char *word, const char *saved, bool ends)
{
	const uint64_t poison = POISON;

	for (size_t count = WORD - 1; count >= 2; count--) {
		size_t at = ends ? WORD - count : 0;

		if (!memcmp(word + at, (const char *)&poison + at, count)) {
			memcpy(word + at, saved + at, count);
			return;
		}
	}
}

static void restore(const struct part *part, char *from, char *to)
{
	size_t at = from > part->start ? from - part->start : 0;
	size_t end = to < part->start ? 0 : to - part->start;
	bool after_poison = false;

	end = end < part->size ? end : part->size;
	while (at < end) {
		size_t count = WORD - at % WORD < end - at ? WORD - at % WORD : end - at;
		uint64_t *word = (uint64_t *)(part->start + at);
		bool is_poison = count == WORD && *word == POISON;

		if (is_poison)
			*word = *(uint64_t *)(part->saved + at);
		else if (count < WORD)
			restore_bytes(part->start + at, part->saved + at, count);
		else if (after_poison)
			restore_beside_write(part->start + at, part->saved + at, false);
		if (!is_poison && count == WORD && at + 2 * WORD <= end && word[1] == POISON)
			restore_beside_write(part->start + at, part->saved + at, true);
		after_poison = is_poison;
		at += count;
	}
}

/* Has something been written at the start of the piece? */
bool starts_written(const struct piece *piece)
{
	return piece->guard == POISONED && !(piece->span.start % WORD) && size_of(piece) >= WORD &&
	       *(const uint64_t *)start_of(piece) != POISON;
}

static char *clamped(const struct piece *piece, uint32_t offset)
{
	size_t within = offset > piece->offset ? offset - piece->offset : 0;

	return start_of(piece) + (within < size_of(piece) ? within : size_of(piece));
}

/* The adapter is done with the piece, and has written its message from @start up to @end. */
void end_guard(struct piece *piece, uint32_t start, uint32_t end)
{
	char *first = start_of(piece), *last = first + size_of(piece);
	char *from = clamped(piece, start), *to = clamped(piece, end);
	struct part parts[2];
	int count = piece->guard >= POISONED ? get_parts(piece, parts) : 0;

	if (piece->guard == TORN) {
		first = from - (uintptr_t)from % WORD;
		last = to + -(uintptr_t)to % WORD;
	} else if (piece->guard == POISONED && __asan_unpoison_memory_region) {
		__asan_unpoison_memory_region(first, size_of(piece));
	}
	for (const struct part *part = parts; part < parts + count; part++) {
		restore(part, first, from);
		restore(part, to, last);
	}
	abandon_guard(piece);
}
