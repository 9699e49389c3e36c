// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Where the program has called us from. Unwinding costs many times what a post does, so
 * a place remembers where the stack held its return addresses, and is known again by those.
 */
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "sanitizer.h"

#define BUCKETS		1021
/* How far below its caller's frame a function may keep its return address. */
#define MAX_FRAME_WORDS	8192

static struct place *buckets[BUCKETS];

struct unwinding {
	struct place *place;
	const uintptr_t *floor; /* of the frame that was called */
};

static const uintptr_t *find_slot(const uintptr_t *top, const uintptr_t *floor, uintptr_t pc)
{
	for (int words = 0; top > floor && words < MAX_FRAME_WORDS; words++)
		if (*--top == pc)
			return top;
	return NULL;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data)
{
	const uintptr_t *top = (const uintptr_t *)_Unwind_GetCFA(context);
	uintptr_t pc = _Unwind_GetIP(context);
	struct unwinding *unwinding = data;
	struct place *place = unwinding->place;

	if (pc && (pc < (uintptr_t)__ehdr_start || pc >= (uintptr_t)__etext))
		place->frames[place->depth++] =
			(struct frame){ .pc = pc, .slot = find_slot(top, unwinding->floor, pc) };
	unwinding->floor = top;
	return place->depth < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool file_holds(const struct dl_phdr_info *file, uintptr_t pc)
{
	for (int i = 0; i < file->dlpi_phnum; i++)
		if (file->dlpi_phdr[i].p_type == PT_LOAD &&
		    pc - file->dlpi_addr - file->dlpi_phdr[i].p_vaddr < file->dlpi_phdr[i].p_memsz)
			return true;
	return false;
}

static int name_frames(struct dl_phdr_info *file, size_t size, void *data)
{
	struct place *place = data;
	const char *name = *file->dlpi_name ? file->dlpi_name : "/proc/self/exe", *path = NULL;

	(void)size;
	for (struct frame *frame = place->frames; frame < place->frames + place->depth; frame++) {
		if (!file_holds(file, frame->pc - 1))
			continue;
		path = path ?: realpath(name, NULL);
		frame->path = path ?: "";
		frame->base = file->dlpi_addr;
	}
	return 0;
}

/* With the same stack pointer, the slots lie in the caller's own stack. */
static bool is_on_stack(const struct place *place)
{
	for (const struct frame *frame = place->frames; frame < place->frames + place->depth;
	     frame++)
		if (!frame->slot || *frame->slot != frame->pc)
			return false;
	return true;
}

static bool has_same_calls(const struct place *one, const struct place *other)
{
	bool same = one->depth == other->depth;

	for (uint32_t i = 0; same && i < one->depth; i++)
		same = one->frames[i].pc == other->frames[i].pc;
	return same;
}

/* Threads have stacks apart, so no other adds the same place meanwhile. */
static __attribute__((noinline)) struct place *unwind(struct place **bucket, uintptr_t pointer)
{
	struct place *place = must_have(calloc(1, sizeof(*place)));

	_Unwind_Backtrace(add_frame, &(struct unwinding){ place, (const uintptr_t *)pointer });
	place->next = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	for (struct place *known = place->next; known; known = known->next) {
		if (known->stack_pointer == pointer && has_same_calls(known, place)) {
			free(place);
			return known;
		}
	}
	place->stack_pointer = pointer;
	for (uint32_t i = 0; i < place->depth; i++)
		place->frames[i].path = "";
	dl_iterate_phdr(name_frames, place);
	place->is_in_ucx = place->depth && strstr(place->frames[0].path, "/libuct_ib.so");
	while (!__atomic_compare_exchange_n(bucket, &place->next, place, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
	return place;
}

/* Without the lock, since the dynamic linker calls free() under its own. */
__attribute__((noinline)) struct place *here(void)
{
	uintptr_t pointer = (uintptr_t)__builtin_frame_address(0);
	struct place **bucket = &buckets[pointer % BUCKETS];
	struct place *place;

	for (place = __atomic_load_n(bucket, __ATOMIC_ACQUIRE); place; place = place->next)
		if (place->stack_pointer == pointer && is_on_stack(place))
			return place;
	inside = true;
	place = unwind(bucket, pointer);
	inside = false;
	return place;
}
