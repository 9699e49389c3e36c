/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The smallest object of each kind, for tests that need many. */
#ifndef TEST_OBJECTS_H
#define TEST_OBJECTS_H

#include "endpoint.h"

#define OBJECT_TYPES (RNICPI_OBJECT_AH + 1)

/*
 * In @ep's context and PD. A region has the first byte of @ep's buffer, a handle
 * leads to its peer, and a QP is RC with its CQs. A refusal gives NULL and errno.
 */
void *make_object(struct endpoint *ep, enum rnicpi_object_type type);

/* Returns the errno. */
int destroy_object(void *object, enum rnicpi_object_type type);

#endif /* TEST_OBJECTS_H */
