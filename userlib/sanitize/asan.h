/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* AddressSanitizer's public calls. They are NULL in a program that was built without it. */
#ifndef SANITIZE_ASAN_H
#define SANITIZE_ASAN_H

#include <stddef.h>

#pragma weak __asan_poison_memory_region
#pragma weak __asan_unpoison_memory_region
#pragma weak __asan_set_error_report_callback
#pragma weak __asan_get_report_address
#pragma weak __sanitizer_install_malloc_and_free_hooks
#pragma weak __sanitizer_get_ownership
#pragma weak __sanitizer_get_allocated_size

void __asan_poison_memory_region(const void *memory, size_t size);
void __asan_unpoison_memory_region(const void *memory, size_t size);
void __asan_set_error_report_callback(void (*callback)(const char *text));
void *__asan_get_report_address(void);
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const void *memory, size_t size),
					      void (*on_free)(const void *memory));
int __sanitizer_get_ownership(const void *memory);
size_t __sanitizer_get_allocated_size(const void *memory);

#endif /* SANITIZE_ASAN_H */
