// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "check.h"
#include "raw.h"

__thread char raw_reason[RNICPI_REASON_SIZE];

int raw_ioctl(int fd, unsigned long request, struct rnicpi_cmd *cmd, size_t size)
{
	cmd->size = size;
	cmd->reason = (uintptr_t)raw_reason;
	raw_reason[0] = '\0';
	return ioctl(fd, request, cmd) ? errno : 0;
}

int raw_open(void)
{
	int fd = open(RNICPI_DEVICE_PATH, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		fail("%s: %m", RNICPI_DEVICE_PATH);
	return fd;
}

int raw_open_context(const char *device, struct rnicpi_cmd_open_context *reply)
{
	struct rnicpi_cmd_open_context command = { 0 };
	int fd = raw_open();

	snprintf(command.name, sizeof(command.name), "%s", device);
	CHECK_OK(RAW(fd, OPEN_CONTEXT, &command));
	if (reply)
		*reply = command;
	return fd;
}

int raw_destroy(int fd, uint32_t type, uint32_t handle)
{
	struct rnicpi_cmd_destroy command = { .handle = handle, .type = type };

	return RAW(fd, DESTROY, &command);
}

int raw_kick(int fd, unsigned long doorbell)
{
	return ioctl(fd, RNICPI_IOC_KICK, doorbell) ? errno : 0;
}

void *raw_map(int fd, const struct rnicpi_ring_desc *ring)
{
	char *mapping = mmap(NULL, ring->map_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			     ring->map_offset);

	if (mapping == MAP_FAILED)
		fail("mmap: %m");
	return mapping + ring->offset;
}
