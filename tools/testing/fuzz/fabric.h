/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The two devices, and a pair of QPs between them that no program may disturb. */
#ifndef FUZZ_FABRIC_H
#define FUZZ_FABRIC_H

#include "lib/verbs/endpoint.h"

void fabric_init(void);

const char *device_name(unsigned int device);

/* Only its LID and GID are of use to a program. */
const struct address *device_address(unsigned int device);

bool is_bystander(uint32_t qpn);
bool poller_is_allowed(void);

/* Undoes a program's changes, and checks that it left nothing and that the bystanders work. */
void fabric_check(void);

/* Connections outlive their programs for a while. This waits until they have all gone. */
void fabric_check_connections(void);

#endif /* FUZZ_FABRIC_H */
