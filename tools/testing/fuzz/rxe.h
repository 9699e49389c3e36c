/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Contexts that go through the bridge, as libibverbs' rxe provider does. Operations still
 * make our own commands and entries, and those are translated.
 */
#ifndef FUZZ_RXE_H
#define FUZZ_RXE_H

#include "world.h"

/* uverbs.c; the file is /dev/null while the device is detached. */
int uverbs_open(const char *device);

/* Like an ioctl() of /dev/rnicpi, but returns the errno. The reply gives an AH's number in pd. */
int uverbs_command(int fd, unsigned long request, void *command);
void uverbs_arm_cq(const struct object *cq, bool solicited);
void uverbs_doorbell(const struct object *qp);

/* rxe_ring.c; false if what is mapped is not the ring that was described. */
bool rxe_ring_init(struct ring *ring, void *mapping);

/* These return the entry's size. */
size_t rxe_send_entry(void *entry, const struct rnicpi_send_wqe *wqe, const struct object *ah);
size_t rxe_recv_entry(void *entry, const struct rnicpi_recv_wqe *wqe);

#endif /* FUZZ_RXE_H */
