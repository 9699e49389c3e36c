// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "command.h"
#include "fabric.h"
#include "lib/check.h"
#include "lib/raw.h"
#include "ops.h"
#include "rxe.h"
#include "world.h"

#define MAX_OBJECTS 48
/* For the objects that both threads have begun to make when the table fills. */
#define SPARE_OBJECTS 32
#define MAX_RINGS 256

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct context contexts[CONTEXTS];
static struct object stand_ins[CONTEXTS];
static struct object objects[MAX_OBJECTS + SPARE_OBJECTS];
static unsigned int object_count;
static struct mapped_ring {
	struct ring ring;
	const struct context *context;
	char *mapping;
	bool owns_mapping;
} rings[MAX_RINGS];
static unsigned int ring_count;
static uint8_t rxe_contexts; /* a bit for each */

void op_rxe(struct step *step)
{
	rxe_contexts = ~take(step);
}

static void open_context(struct context *context, unsigned int index)
{
	struct rnicpi_cmd_open_context cmd = { 0 };
	unsigned int device = index % 2;

	*context = (struct context){ .device = device, .is_rxe = rxe_contexts & 1 << index };
	context->fd = context->is_rxe ? uverbs_open(device_name(device)) : raw_open();
	CHECK_EQ(0, fcntl(context->fd, F_SETFL, O_NONBLOCK));
	snprintf(cmd.name, sizeof(cmd.name), "%s", device_name(device));
	if (COMMAND(PLAIN, context, OPEN_CONTEXT, &cmd))
		context->doorbell = map_ring(context, &cmd.doorbell);
}

struct context *context_at(unsigned int index)
{
	struct context *context = &contexts[index % CONTEXTS];

	pthread_mutex_lock(&lock);
	if (!context->fd)
		open_context(context, index % CONTEXTS);
	pthread_mutex_unlock(&lock);
	return context;
}

struct context *pick_context(struct step *step)
{
	return context_at(CHOOSE(step, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 2, 3));
}

struct object *add_object(const struct object *object)
{
	struct object *kept;

	pthread_mutex_lock(&lock);
	CHECK(object_count < MAX_OBJECTS + SPARE_OBJECTS);
	kept = &objects[object_count];
	*kept = *object;
	__atomic_store_n(&object_count, object_count + 1, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&lock);
	return kept;
}

static unsigned int objects_so_far(void)
{
	return __atomic_load_n(&object_count, __ATOMIC_ACQUIRE);
}

bool world_has_room(void)
{
	return objects_so_far() < MAX_OBJECTS;
}

struct object *no_object(struct context *context)
{
	struct object *stand_in = &stand_ins[context - contexts];

	stand_in->context = context;
	return stand_in;
}

struct object *find_object(struct step *step, const struct context *context, uint32_t type,
			   int subtype)
{
	struct object *fitting[MAX_OBJECTS + SPARE_OBJECTS];
	unsigned int count = 0;
	uint8_t choice = take(step);
	bool any = choice >= 248;

	for (unsigned int i = objects_so_far(); i--;) {
		struct object *object = &objects[i];

		if (any || (object->type == type && !object->destroyed &&
			    (!context || object->context == context) &&
			    (subtype == ANY_SUBTYPE || (int)object->subtype == subtype)))
			fitting[count++] = object;
	}
	return count ? fitting[choice % count] : NULL;
}

struct object *pick_object(struct step *step, struct context *context, uint32_t type)
{
	return find_object(step, context, type, ANY_SUBTYPE) ?:
	       fuzz_make_object(PLAIN, context ?: context_at(0), type);
}

static bool find_or_make_mapping(struct mapped_ring *new)
{
	const struct rnicpi_ring_desc *desc = &new->ring.desc;

	/* Our own rings can share a mapping. The bridge reuses an offset for other pages. */
	for (const struct mapped_ring *old = rings; old < new && !new->context->is_rxe; old++) {
		if (old->context == new->context && old->ring.desc.map_offset == desc->map_offset) {
			new->mapping = old->mapping;
			return true;
		}
	}
	/* This fails if the other thread has just closed the file or freed the ring. */
	new->mapping = mmap(NULL, desc->map_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    new->context->fd, desc->map_offset);
	new->owns_mapping = true;
	return new->mapping != MAP_FAILED;
}

static bool ring_init(struct ring *ring, void *mapping)
{
	ring->shared = mapping;
	ring->data = ring->shared + 1;
	ring->tail = &ring->shared->tail;
	ring->head = &ring->shared->head;
	ring->index_mask = UINT32_MAX;
	return true;
}

const struct ring *map_ring(const struct context *context, const struct rnicpi_ring_desc *desc)
{
	struct ring *ring = NULL;

	pthread_mutex_lock(&lock);
	if (desc->size && ring_count < MAX_RINGS) {
		struct mapped_ring *new = &rings[ring_count];

		*new = (struct mapped_ring){ .ring.desc = *desc, .context = context };
		if (find_or_make_mapping(new)) {
			typeof(ring_init) *init = context->is_rxe ? rxe_ring_init : ring_init;

			ring = init(&new->ring, new->mapping + desc->offset) ? &new->ring : NULL;
			ring_count++;
		}
	}
	pthread_mutex_unlock(&lock);
	return ring;
}

void *ring_entry(const struct ring *ring, uint32_t index)
{
	return (char *)ring->data + (index & (ring->desc.entries - 1)) * ring->desc.stride;
}

void world_end(void)
{
	for (unsigned int i = 0; i < CONTEXTS; i++) {
		if (contexts[i].fd)
			CHECK_EQ(0, close(contexts[i].fd));
		contexts[i] = (struct context){ 0 };
		stand_ins[i] = (struct object){ 0 };
	}
	rxe_contexts = 0;
	for (; object_count; object_count--)
		if (objects[object_count - 1].fd)
			CHECK_EQ(0, close(objects[object_count - 1].fd));
	while (ring_count) {
		const struct mapped_ring *last = &rings[--ring_count];

		++*last->ring.tail;
		if (last->owns_mapping)
			CHECK_EQ(0, munmap(last->mapping, last->ring.desc.map_size));
	}
}
