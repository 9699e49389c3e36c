// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which memory the requests in flight use, and where they meet. */
#include "sanitizer.h"

/* Streams post the same buffer many times over, so only a few of those are looked at. */
#define MAX_CANDIDATES	4
#define UCX_EXCESS	512

struct space {
	struct span_tree readers;
	struct span_tree writers;
};

/* This process's memory; and other processes', where each peer's key shifts the addresses. */
static struct space own_memory, peers_memory;
/* Writers in this process's memory that overlap nothing else. */
static struct span_tree poisoned;

struct search {
	struct piece *piece;
	int candidates;
	bool unordered;
};

static struct piece *piece_of(struct span *span)
{
	return (struct piece *)span;
}

static struct piece *find(struct span_tree *tree, const struct piece *piece,
			  bool (*wanted)(struct span *span, void *data), void *data)
{
	if (!tree->root)
		return NULL;
	return piece_of(span_find(tree, piece->span.start, piece->span.end, wanted, data));
}

static void add(struct span_tree *tree, struct piece *piece)
{
	piece->tree = tree;
	span_add(tree, &piece->span);
}

/* One send queue keeps its order, but what follows a READ or an atomic needs a fence. */
static bool is_ordered(const struct piece *earlier, const struct piece *later)
{
	const struct request *one = earlier->request, *other = later->request;

	if (!earlier->region && !later->region && request_is(one, WRS_ATOMIC) &&
	    request_is(other, WRS_ATOMIC))
		return true;
	if (one->opcode == WR_RECEIVE || other->opcode == WR_RECEIVE || one->qp != other->qp)
		return one == other;
	if (!request_is(one, WRS_RD_ATOMIC) || (int32_t)(other->qp->fence - one->index) > 0)
		return true;
	/* Responses come in order, and an atomic is carried out at once. A READ may read late. */
	return earlier->region ? later->region && later->writes : one->opcode != RNICPI_WR_READ;
}

static bool ends_search(struct span *span, void *data)
{
	struct search *search = data;

	search->unordered = !is_ordered(piece_of(span), search->piece);
	return search->unordered || ++search->candidates == MAX_CANDIDATES;
}

static const char *role(const struct piece *piece)
{
	return piece->region ? "buffer" : "target";
}

/* Returns whether the piece overlaps anything in the tree, in order or not. */
static bool check_overlap(struct span_tree *tree, struct piece *piece)
{
	struct search search = { .piece = piece };
	const struct piece *other = find(tree, piece, ends_search, &search);

	if (search.unordered && !piece->request->overlaps)
		report(FINDING(OVERLAP, WARNING, .request = piece->request,
			       .other_place = other->request->place,
			       .other_label = "the other was posted"),
		       "The %s of %s overlaps the %s of %s with wr_id %" PRIu64
		       ", which is in flight, and nothing orders them.",
		       role(piece), request_name(piece->request), role(other),
		       request_name(other->request), other->request->wr_id);
	piece->request->overlaps |= search.unordered;
	return search.unordered || search.candidates;
}

static bool stop_comparing(struct span *span, void *data)
{
	(void)data;
	abandon_guard(piece_of(span));
	return false;
}

/* Returns whether it has the memory to itself. Guards that it would upset are lifted. */
static bool meet_others(struct space *space, struct piece *piece)
{
	struct piece *other;
	bool shared;

	while (space == &own_memory && (other = find(&poisoned, piece, NULL, NULL))) {
		confirm_memory(other, true);
		if (!other->tree)
			continue;
		lift_guard(other);
		span_remove(&poisoned, &other->span);
		add(&space->writers, other);
	}
	shared = check_overlap(&space->writers, piece);
	if (piece->writes && check_overlap(&space->readers, piece)) {
		if (space == &own_memory)
			find(&space->readers, piece, stop_comparing, NULL);
		shared = true;
	}
	return !shared;
}

static void report_key(const struct request *request, const struct region *region, bool stale)
{
	struct finding finding = {
		.kind = stale ? STALE_REGION : DESTROYED_OBJECT,
		.severity = ERROR,
		.request = request,
		.other_place = stale ? region->registered_at : region->deregistered_at,
		.other_label = stale ? "registered" : "deregistered",
	};

	report(&finding, "The buffer of %s has lkey %#x, whose %s.", request_name(request),
	       region->key,
	       stale ? "region holds pages that are no longer mapped at that address" :
		       "region has been deregistered");
}

/*
 * UCX, in 1.13 and other releases, counts the descriptor before a receive's buffer in its
 * length. No message is that long, but poison would reach into the next descriptor.
 */
static uint32_t true_length(const struct request *request, uint32_t length)
{
	if (request->opcode == WR_RECEIVE && request->place->is_in_ucx && length > UCX_EXCESS)
		return length - UCX_EXCESS;
	return length;
}

/* A buffer that the adapter will refuse is left to it. */
void track_buffer(struct request *request, struct piece *piece, const struct rnicpi_sge *sge,
		  uint32_t device)
{
	struct region *region = sge->length ? find_region(device, sge->lkey) : NULL;
	char *addr = region_address(region, sge->addr, sge->length);
	bool alone;

	if (!region)
		return;
	if (!region->native || (addr && region_is_stale(region, addr, sge->length, false))) {
		report_key(request, region, region->native);
		return;
	}
	piece->writes = !request_is(request, RNICPI_WRS_WITH_PAYLOAD);
	if (!addr || (piece->writes && !region->writable))
		return;
	piece->span.start = (uintptr_t)addr;
	piece->span.end = piece->span.start + true_length(request, sge->length);
	piece->region = region;
	LIST_INSERT_HEAD(&region->pieces, piece, link);
	alone = meet_others(&own_memory, piece);
	if (alone)
		guard_piece(piece);
	add(!piece->writes ? &own_memory.readers : alone ? &poisoned : &own_memory.writers, piece);
}

void track_target(struct request *request, struct piece *piece, uint32_t rkey, uint64_t addr,
		  uint32_t length)
{
	const struct peer *peer = request->qp->peer;
	struct space *space = &peers_memory;
	uint64_t name = (uintptr_t)peer ?: (uintptr_t)request->qp;
	struct region *region = peer && peer->found ? find_region(peer->device.index, rkey) : NULL;
	char *native = region && !region->inherited ? region_address(region, addr, length) : NULL;

	if (native)
		space = &own_memory;
	piece->span.start =
		native ? (uintptr_t)native : addr + (name << 32 ^ rkey) * 0x9e3779b97f4a7c15;
	piece->span.end = piece->span.start + length;
	if (piece->span.end <= piece->span.start)
		return;
	piece->writes = request->opcode != RNICPI_WR_READ;
	meet_others(space, piece);
	add(piece->writes ? &space->writers : &space->readers, piece);
}

/* Its guard has ended. */
void untrack(struct piece *piece)
{
	if (!piece->tree)
		return;
	span_remove(piece->tree, &piece->span);
	piece->tree = NULL;
	if (piece->region)
		LIST_REMOVE(piece, link);
}

/* Without the lock. */
bool any_is_tracked(void)
{
	return __atomic_load_n(&own_memory.readers.root, __ATOMIC_RELAXED) ||
	       __atomic_load_n(&own_memory.writers.root, __ATOMIC_RELAXED) ||
	       __atomic_load_n(&poisoned.root, __ATOMIC_RELAXED);
}

static bool is_buffer(struct span *span, void *data)
{
	(void)data;
	return piece_of(span)->region;
}

/* Returns a request's own buffer that overlaps the range, or NULL. */
struct piece *find_buffer(const void *addr, size_t length)
{
	const struct piece range = {
		.span = { .start = (uintptr_t)addr, .end = (uintptr_t)addr + length },
	};

	return find(&poisoned, &range, NULL, NULL) ?:
	       find(&own_memory.writers, &range, is_buffer, NULL) ?:
	       find(&own_memory.readers, &range, is_buffer, NULL);
}

/* A QP that has failed touches no memory, and an SRQ needs a QP. */
static bool may_yet_run(const struct request *request)
{
	if (!request->qp)
		return request->srq->qps;
	return !request->qp->ending && qp_state(request->qp) != RNICPI_QPS_ERR;
}

/* The program has taken a buffer's region, or its memory, from under its request. */
void withdraw(struct piece *piece, enum kind kind, const char *deed, struct place *place)
{
	struct request *request = piece->request;
	/* The program may have learnt by other means that an unsignalled send has arrived. */
	bool certain = !request->unproven || request->signalled;
	const struct finding finding = {
		.kind = kind,
		.severity = certain ? ERROR : WARNING,
		.request = request,
		.other_place = place,
		.other_label = deed,
	};

	if (!request->withdrawn && may_yet_run(request))
		request->withdrawn = report(&finding, "The %s of %s in flight was %s.",
					    kind == DEREGISTERED ? "region" : "memory",
					    request_name(request), deed);
	lift_guard(piece);
	abandon_guard(piece);
	untrack(piece);
}

/*
 * Memory can go in ways that we do not hear of, such as shmdt(), so this comes before
 * a guard is touched. Unless it is asked for @surely, it may not look.
 */
void confirm_memory(struct piece *piece, bool surely)
{
	if (!piece->guard || !region_is_stale(piece->region, (char *)(uintptr_t)piece->span.start,
					      piece->span.end - piece->span.start, surely))
		return;
	abandon_guard(piece);
	withdraw(piece, FREED, "unmapped", NULL);
}
