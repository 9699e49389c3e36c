// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The objects that a program sees. Destroyed ones are kept for a time, to catch their use. */
#include <stdlib.h>
#include <unistd.h>

#include "sanitizer.h"

#define MAX_KEPT 65536

static TAILQ_HEAD(, object) kept = TAILQ_HEAD_INITIALIZER(kept);
static uint32_t kept_count;

void *new_object(void *context, size_t size)
{
	struct object *object = calloc(1, sizeof(*object) + size);

	if (!object)
		return NULL;
	object->context = context ? object_of((uintptr_t)context) : object;
	object->pid = getpid();
	return object->public;
}

void free_object(void *public)
{
	struct object *object = object_of((uintptr_t)public);

	object->destroyed_at = here();
	enter();
	TAILQ_INSERT_TAIL(&kept, object, link);
	if (kept_count < MAX_KEPT) {
		kept_count++;
	} else {
		object = TAILQ_FIRST(&kept);
		TAILQ_REMOVE(&kept, object, link);
		free(object);
	}
	leave();
}

/* As with AddressSanitizer, the process ends: nothing that the call could do would be right. */
static __attribute__((noinline)) _Noreturn void misuse(const struct object *object,
							const char *type)
{
	bool closed = !object->destroyed_at || object->context == object;
	const struct finding finding = {
		.kind = DESTROYED_OBJECT,
		.severity = ERROR,
		.place = here(),
		.label = "used",
		.other_place = object->destroyed_at ?: object->context->destroyed_at,
		.other_label = closed ? "closed" : "destroyed",
	};

	enter();
	report(&finding, "A struct ibv_%s was used after %s, so its process was ended.", type,
	       closed ? "its device had been closed" : "it had been destroyed");
	_exit(FOUND_STATUS);
}

const void *live(const void *public, const char *type)
{
	const struct object *object = object_of((uintptr_t)public);

	if (object->destroyed_at || object->context->destroyed_at)
		misuse(object, type);
	return public;
}
