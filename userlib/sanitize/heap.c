// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Memory that the program frees or unmaps. The sanitizer must hear of that first, or it
 * would go on to read and restore what is no longer the program's.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "asan.h"
#include "sanitizer.h"

/* The function that ours stands in front of; or NULL, if dlsym() itself has called ours. */
#define NEXT(function)                                                \
	({                                                            \
		static void *cache;                                   \
		(typeof(function) *)find_next(&cache, #function);     \
	})

static bool allocator_tells;

static void *find_next(void **cache, const char *name)
{
	/* The compiler is told that dlsym() cannot call back. */
	static __thread volatile bool searching;
	void *next = __atomic_load_n(cache, __ATOMIC_RELAXED);

	if (next || searching)
		return next;
	searching = true;
	next = dlsym(RTLD_NEXT, name);
	searching = false;
	__atomic_store_n(cache, next, __ATOMIC_RELAXED);
	return next;
}

/* Returns whether there may be a buffer in what is about to go. */
static bool note_loss(void)
{
	if (inside)
		return false;
	__atomic_store_n(&unmap_epoch, __atomic_load_n(&unmap_epoch, __ATOMIC_RELAXED) + 1,
			 __ATOMIC_RELAXED);
	return any_is_tracked();
}

static void take_away(const void *memory, size_t size, const char *deed)
{
	int error = errno;
	struct place *place;
	struct piece *piece;

	enter();
	piece = find_buffer(memory, size);
	leave();
	if (piece) {
		place = here();
		enter();
		while ((piece = find_buffer(memory, size))) {
			confirm_memory(piece, true);
			withdraw(piece, FREED, deed, place);
		}
		leave();
	}
	errno = error;
}

EXPORT void free(void *memory)
{
	typeof(free) *next = NEXT(free);

	if (memory && !allocator_tells && note_loss())
		take_away(memory, malloc_usable_size(memory), "freed");
	if (next)
		next(memory);
}

EXPORT void *realloc(void *memory, size_t size)
{
	if (memory && !allocator_tells && note_loss())
		take_away(memory, malloc_usable_size(memory), "reallocated");
	return NEXT(realloc)(memory, size);
}

EXPORT int munmap(void *memory, size_t size)
{
	if (note_loss())
		take_away(memory, size, "unmapped");
	return NEXT(munmap)(memory, size);
}

EXPORT int madvise(void *memory, size_t size, int advice)
{
	if ((advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE) &&
	    note_loss())
		take_away(memory, size, "discarded");
	return NEXT(madvise)(memory, size, advice);
}

static void on_malloc(const void *memory, size_t size)
{
	(void)memory;
	(void)size;
}

static void on_free(const void *memory)
{
	if (note_loss() && __sanitizer_get_ownership(memory))
		take_away(memory, __sanitizer_get_allocated_size(memory), "freed");
}

/* AddressSanitizer has said "use-after-poison", and cannot know whose that was. */
static void on_bad_access(const char *text)
{
	const struct piece *piece;
	struct place *place;

	(void)text;
	if (inside)
		return;
	place = here();
	enter();
	piece = find_buffer(__asan_get_report_address(), 1);
	if (piece && piece->guard == POISONED)
		report(FINDING(EARLY_ACCESS, ERROR, .request = piece->request, .other_place = place,
			       .other_label = "used"),
		       "The buffer of %s was used before its completion had been polled.",
		       request_name(piece->request));
	leave();
}

/* Its operator delete does not call free(), and its own free() may come before ours. */
void watch_address_sanitizer(void)
{
	if (!__asan_set_error_report_callback)
		return;
	allocator_tells = __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
	__asan_set_error_report_callback(on_bad_access);
}
