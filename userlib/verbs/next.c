// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reaching libibverbs, and the two ends of a wrapper's life. */
#include <dlfcn.h>

#include "bypass.h"

/*
 * Returns NULL if it has no such symbol. RTLD_NEXT would miss a library that was
 * loaded privately, as Python's is; by its name, the program's own copy is found.
 */
void *next_symbol(void **cache, const char *name)
{
	void *symbol = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
	void *library;

	if (symbol)
		return symbol;
	library = dlopen(LIBIBVERBS, RTLD_LAZY);
	symbol = library ? libc_dlsym(library, name) : NULL;
	__atomic_store_n(cache, symbol, __ATOMIC_RELEASE);
	return symbol;
}

bool is_theirs(const struct ibv_context *context)
{
	return !is_ours(context);
}

void *abandon(void *object)
{
	int error = errno;

	free_object(object);
	return no_object(error);
}

int finish(void *object, int error)
{
	if (!error)
		free_object(object);
	return result(error);
}

/*
 * AddressSanitizer refuses to start behind a preloaded library, lest that replace malloc().
 * This one does not.
 */
EXPORT const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
