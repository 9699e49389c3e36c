// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Regions, by their devices and keys. Deregistered ones are kept for a time. */
#include <search.h>
#include <stdlib.h>

#include "sanitizer.h"

#define MAX_KEPT	16384
/* A check of a region's pages is a system call, so after its first ones a busy region rests. */
#define FIRST_CHECKS	256
#define REST_NS		100000

/* Counts what the program has freed or unmapped. */
uint64_t unmap_epoch;

static void *regions;
static struct region *last_found;
static TAILQ_HEAD(, region) registered = TAILQ_HEAD_INITIALIZER(registered);
static TAILQ_HEAD(, region) kept = TAILQ_HEAD_INITIALIZER(kept);
static uint32_t kept_count;

static int compare(const void *a, const void *b)
{
	const struct region *one = a, *other = b;

	if (one->device != other->device)
		return one->device < other->device ? -1 : 1;
	return (one->key > other->key) - (one->key < other->key);
}

/* @device is an index. */
struct region *find_region(uint32_t device, uint32_t key)
{
	struct region **found;

	if (last_found && last_found->key == key && last_found->device == device)
		return last_found;
	found = tfind(&(struct region){ .device = device, .key = key }, &regions, compare);
	if (found)
		last_found = *found;
	return found ? *found : NULL;
}

/* Returns NULL unless all of the range is registered. */
char *region_address(const struct region *region, uint64_t iova, uint32_t length)
{
	const struct rnicpi_mr *mr = region ? region->native : NULL;

	if (!mr || iova - mr->iova > mr->length || length > mr->length - (iova - mr->iova))
		return NULL;
	return (char *)mr->addr + (iova - mr->iova);
}

bool region_is_stale(struct region *region, const char *addr, uint32_t length, bool surely)
{
	uint64_t now = now_ns(), epoch = __atomic_load_n(&unmap_epoch, __ATOMIC_RELAXED);
	bool stale;

	if (!surely && region->checks >= FIRST_CHECKS && now - region->checked_ns < REST_NS &&
	    region->checked_epoch == epoch)
		return false;
	stale = rnicpi_check_mr(region->native, addr, length) == ESTALE;
	region->checks = stale ? 0 : region->checks + 1;
	region->checked_ns = now;
	region->checked_epoch = epoch;
	return stale;
}

static void free_kept(struct region *region)
{
	TAILQ_REMOVE(&kept, region, link);
	kept_count--;
	tdelete(region, &regions, compare);
	last_found = NULL;
	free(region);
}

static void withdraw_pieces(struct region *region, const char *deed, struct place *place)
{
	while (!LIST_EMPTY(&region->pieces))
		withdraw(LIST_FIRST(&region->pieces), DEREGISTERED, deed, place);
}

/* While the region can still tell. */
static void confirm_pieces(struct region *region)
{
	for (struct piece *piece = LIST_FIRST(&region->pieces), *next; piece; piece = next) {
		next = LIST_NEXT(piece, link);
		confirm_memory(piece, true);
	}
}

static void keep(struct region *region, struct place *place)
{
	withdraw_pieces(region, "deregistered", place);
	region->native = NULL;
	region->deregistered_at = place;
	TAILQ_REMOVE(&registered, region, link);
	TAILQ_INSERT_TAIL(&kept, region, link);
	if (++kept_count > MAX_KEPT)
		free_kept(TAILQ_FIRST(&kept));
}

static void take_rights(struct region *region, uint32_t access)
{
	region->writable = access & RNICPI_ACCESS_LOCAL_WRITE;
	region->open_to_peers = access & (RNICPI_ACCESS_REMOTE_WRITE | RNICPI_ACCESS_REMOTE_ATOMIC |
					  RNICPI_ACCESS_MW_BIND);
}

struct rnicpi_mr *checked_reg_mr_iova(struct rnicpi_pd *pd, void *addr, size_t length,
				      uint64_t iova, uint32_t access)
{
	struct place *place = here();
	struct rnicpi_mr *mr = rnicpi_reg_mr_iova(pd, addr, length, iova, access);
	struct region *region;

	if (!mr)
		return NULL;
	enter();
	region = find_region(pd->context->attr.index, mr->lkey);
	/* The parent of a fork() may have deregistered it. */
	if (region && region->native)
		keep(region, place);
	if (region)
		free_kept(region);
	region = must_have(calloc(1, sizeof(*region)));
	region->device = pd->context->attr.index;
	region->key = mr->lkey;
	region->native = mr;
	take_rights(region, access);
	region->registered_at = place;
	must_have(tsearch(region, &regions, compare));
	TAILQ_INSERT_TAIL(&registered, region, link);
	leave();
	return mr;
}

int checked_rereg_mr(struct rnicpi_mr *mr, uint32_t mask, struct rnicpi_pd *pd, void *addr,
		     size_t length, uint64_t iova, uint32_t access)
{
	struct place *place = here();
	struct region *region;
	int error;

	enter();
	region = find_region(mr->pd->context->attr.index, mr->lkey);
	confirm_pieces(region);
	error = rnicpi_rereg_mr(mr, mask, pd, addr, length, iova, access);
	if (!error) {
		withdraw_pieces(region, "re-registered", place);
		if (mask & RNICPI_REREG_ACCESS)
			take_rights(region, access);
		region->registered_at = place;
		region->checks = 0;
	}
	leave();
	return error;
}

int checked_dereg_mr(struct rnicpi_mr *mr)
{
	struct place *place = here();
	struct region *region;
	int error;

	enter();
	region = find_region(mr->pd->context->attr.index, mr->lkey);
	confirm_pieces(region);
	error = rnicpi_dereg_mr(mr);
	if (!error)
		keep(region, place);
	leave();
	return error;
}

/* In a child of fork(). What peers write lands in its parent's memory. */
void disown_regions(void)
{
	struct region *region;

	TAILQ_FOREACH(region, &registered, link)
		region->inherited = true;
}

/* Of a context that is being closed, and whose requests have ended. */
void forget_regions(const struct rnicpi_context *context, struct place *place)
{
	for (struct region *region = TAILQ_FIRST(&registered), *next; region; region = next) {
		next = TAILQ_NEXT(region, link);
		if (region->native->pd->context == context)
			keep(region, place);
	}
}
