// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a file offers besides its commands. */
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/command.h"
#include "fuzz/fabric.h"
#include "fuzz/ops.h"
#include "lib/buffer.h"
#include "lib/check.h"
#include "lib/raw.h"

/* Opens a context that is closed at once, and tries to give its file another. */
void op_open(struct step *step)
{
	struct context context = { .fd = raw_open() };
	struct rnicpi_cmd_open_context cmd = { 0 };

	snprintf(cmd.name, sizeof(cmd.name), "%s", device_name(take(step) % 2));
	COMMAND(step, &context, OPEN_CONTEXT, &cmd);
	COMMAND(step, &context, OPEN_CONTEXT, &cmd);
	CHECK_ERR(ENOTTY, ioctl(context.fd, RNICPI_IOC(64 + take(step) % 64), &cmd) ? errno : 0);
	close(context.fd);
}

/* The rings stay mapped. A file with no context takes the descriptor, lest it be reused. */
void op_close(struct step *step)
{
	int fd = pick_context(step)->fd, blank = raw_open();

	CHECK_EQ(fd, dup2(blank, fd));
	close(blank);
}

void op_events(struct step *step)
{
	const struct context *context = pick_context(step);
	const struct object *channel = find_object(step, context, RNICPI_OBJECT_CHANNEL, 0);
	struct pollfd file = { .fd = context->fd, .events = POLLIN };
	struct rnicpi_event events[8];
	size_t size = CHOOSE(step, sizeof(events), sizeof(*events), sizeof(*events) + 1, 1);
	ssize_t length;

	if (sometimes(step) && channel && channel->fd)
		file.fd = channel->fd;
	CHECK(poll(&file, 1, 0) >= 0);
	length = read(file.fd, rarely(step) ? NULL : events, size);
	CHECK(length < 0 || length % sizeof(*events) == 0);
}

void op_mmap(struct step *step)
{
	const struct object *object =
		pick_object(step, NULL, CHOOSE(step, RNICPI_OBJECT_QP, RNICPI_OBJECT_CQ));
	const struct ring *ring = object->ring;
	uint64_t size, offset;
	char *mapping;

	if (!ring)
		return;
	/* The next touch faults the page in again, or finds that the ring has gone. */
	if (ring->shared)
		CHECK_EQ(0, madvise(ring->shared, ring->desc.size, MADV_DONTNEED));

	size = ring->desc.map_size + CHOOSE(step, 0, 0, 0, 0, PAGE, -PAGE);
	offset = ring->desc.map_offset + CHOOSE(step, 0, 0, 0, 0, PAGE, 8 * MIB, 1ULL << 62);
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, rarely(step) ? MAP_PRIVATE : MAP_SHARED,
		       object->context->fd, offset);
	if (mapping == MAP_FAILED)
		return;
	/* This gives an error where a touch would give SIGBUS. */
	madvise(mapping + take(step) * PAGE % size, PAGE, MADV_POPULATE_WRITE);
	CHECK(mremap(mapping, size, size + PAGE, MREMAP_MAYMOVE) == MAP_FAILED);
	CHECK_EQ(0, munmap(mapping, size));
}

/* Lets timers and workers run. */
void op_wait(struct step *step)
{
	sleep_ms(CHOOSE(step, 5, 1, 10, 25));
}
