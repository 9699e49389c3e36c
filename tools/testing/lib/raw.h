/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The ioctls without the library. */
#ifndef TEST_RAW_H
#define TEST_RAW_H

#include <rnicpi/abi.h>
#include <stddef.h>

/* The kernel's words for the last refusal of raw_ioctl() in this thread. */
extern __thread char raw_reason[RNICPI_REASON_SIZE];

/* Fills in the header's size and reason. Returns the errno. */
int raw_ioctl(int fd, unsigned long request, struct rnicpi_cmd *cmd, size_t size);

#define RAW(fd, name, command) \
	raw_ioctl(fd, RNICPI_IOC_##name, (struct rnicpi_cmd *)(command), sizeof((command)[0]))

/* A file with no context yet. */
int raw_open(void);

/* A file with a context on @device. @reply may be NULL. */
int raw_open_context(const char *device, struct rnicpi_cmd_open_context *reply);

int raw_destroy(int fd, uint32_t type, uint32_t handle);
int raw_kick(int fd, unsigned long doorbell);

/* Maps a ring's whole mapping, and returns the address of the ring in it. */
void *raw_map(int fd, const struct rnicpi_ring_desc *ring);

#endif /* TEST_RAW_H */
