// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * dlsym() and dlvsym(). A program that asks libibverbs for a function by name gets ours, as
 * if the dynamic linker had bound it.
 */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "next.h"

#define elf_symbol ElfW(Sym)

struct gnu_hash {
	uint32_t buckets;
	uint32_t first_symbol;
	uint32_t bloom_words;
	uint32_t bloom_shift;
	uintptr_t bloom[];
};

static const void *dynamic_table(const struct link_map *library, long tag)
{
	const typeof(*library->l_ld) *entry = library->l_ld;

	while (entry->d_tag != tag && entry->d_tag != DT_NULL)
		entry++;
	/* The loader leaves these relative where the section is read-only, as on RISC-V. */
	if (entry->d_un.d_ptr < library->l_addr)
		return (const void *)(library->l_addr + entry->d_un.d_ptr);
	return (const void *)entry->d_un.d_ptr;
}

/* Any reference to the C library's dlsym() would be bound to ours, so this reads its tables. */
static void *find_libc_dlsym(void)
{
	const struct link_map *libc;
	const struct gnu_hash *table;
	const elf_symbol *symbol;
	const uint32_t *buckets;
	uint32_t hash = 5381;
	Dl_info info;

	dladdr1((void *)dlinfo, &info, (void **)&libc, RTLD_DL_LINKMAP);
	table = dynamic_table(libc, DT_GNU_HASH);
	buckets = (const uint32_t *)(table->bloom + table->bloom_words);
	for (const char *letter = "dlsym"; *letter; letter++)
		hash = hash * 33 + *letter;
	symbol = dynamic_table(libc, DT_SYMTAB);
	symbol += buckets[hash % table->buckets];
	/* AddressSanitizer calls this before its strcmp() works. */
	while (__builtin_memcmp((const char *)dynamic_table(libc, DT_STRTAB) + symbol->st_name,
				"dlsym", sizeof("dlsym")) != 0)
		symbol++;
	return (void *)(libc->l_addr + symbol->st_value);
}

void *libc_dlsym(void *handle, const char *name)
{
	static void *cache;
	typeof(dlsym) *function = __atomic_load_n(&cache, __ATOMIC_RELAXED);

	if (!function) {
		function = find_libc_dlsym();
		__atomic_store_n(&cache, function, __ATOMIC_RELAXED);
	}
	return function(handle, name);
}

/* Returns NULL if that library is not loaded, or has no such symbol. */
static void *symbol_of(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	void *symbol = library ? libc_dlsym(library, name) : NULL;

	if (library)
		dlclose(library);
	return symbol;
}

/* An older version of a function has another address, and other arguments, so it stays. */
static __attribute__((noinline)) void *take_over(void *found, const char *name)
{
	void *ours = NULL;
	Dl_info self;

	if (!found)
		return NULL;
	if (found == symbol_of(LIBIBVERBS, name) && dladdr((void *)take_over, &self))
		ours = symbol_of(self.dli_fname, name);
	dlerror();
	return ours ?: found;
}

/* Who asks for the next definition wants to get past the others. */
static bool may_be_ours(const void *handle, const char *name)
{
	name += *name == '_';
	return handle != RTLD_NEXT && name[0] == 'i' && name[1] == 'b' && name[2] == 'v';
}

/*
 * The C library looks at its return address, to see who is asking. So for any other name
 * these must end in a jump, for which this file is always compiled with optimisation.
 */
EXPORT void *dlsym(void *handle, const char *name)
{
	if (handle != RTLD_DEFAULT && may_be_ours(handle, name))
		return take_over(libc_dlsym(handle, name), name);
	return libc_dlsym(handle, name);
}

/* Our symbols have no versions, so even a search of the whole program would pass them by. */
EXPORT void *dlvsym(void *handle, const char *name, const char *version)
{
	typeof(dlvsym) *next = libc_dlsym(RTLD_NEXT, "dlvsym");

	if (may_be_ours(handle, name))
		return take_over(next(handle, name, version), name);
	return next(handle, name, version);
}
