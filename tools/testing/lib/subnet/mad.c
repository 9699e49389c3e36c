// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/check.h"
#include "lib/verbs/expect.h"
#include "mad.h"

#undef ask
#undef change

#define MODULE		"rnicpi_tap_test"
#define DATA_OFFSET	64
#define DATA_SIZE	64
#define PATH_OFFSET	128

static pid_t loader;

uint64_t get(const struct tap_frame *frame, struct field field)
{
	uint64_t value = 0;

	for (unsigned int bit = field.start; bit < field.start + field.width; bit++)
		value = value << 1 | (frame->mad[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

void set(struct tap_frame *frame, struct field field, uint64_t value)
{
	for (unsigned int bit = field.start + field.width; bit-- > field.start; value >>= 1) {
		frame->mad[bit / 8] &= ~(0x80 >> bit % 8);
		frame->mad[bit / 8] |= (value & 1) << (7 - bit % 8);
	}
}

static void unload(void)
{
	if (getpid() == loader)
		CHECK_EQ(0, system("rmmod " MODULE));
}

void need_taps(void)
{
	loader = getpid();
	CHECK_EQ(0, system("modprobe " MODULE));
	atexit(unload);
}

int open_tap(const char *device)
{
	char path[128];
	int tap;

	snprintf(path, sizeof(path), "/sys/kernel/debug/" MODULE "/%s", device);
	tap = open(path, O_RDWR | O_CLOEXEC);
	CHECK(tap >= 0);
	return tap;
}

void send_frame(int tap, const struct tap_frame *frame)
{
	CHECK_EQ(sizeof(*frame), write(tap, frame, sizeof(*frame)));
}

struct tap_frame next_frame(int tap)
{
	struct tap_frame frame;

	CHECK(readable_within(tap, PATIENCE_NS));
	CHECK_EQ(sizeof(frame), read(tap, &frame, sizeof(frame)));
	return frame;
}

void become_manager(int tap)
{
	send_frame(tap, &(struct tap_frame){ .action = TAP_SET_CAPS, .caps = IS_SM });
}

struct tap_frame new_mad(uint8_t class, uint16_t lid, uint16_t attribute, uint32_t modifier)
{
	struct tap_frame frame = { .av = { .port = 1, .dlid = lid } };

	if (class != CLASS_LID && class != CLASS_DIRECTED) {
		frame.qpn = 1;
		frame.qkey = GSI_QKEY;
	}
	set(&frame, BASE_VERSION, 1);
	set(&frame, CLASS, class);
	set(&frame, CLASS_VERSION, class == CLASS_SA ? 2 : 1);
	set(&frame, METHOD, GET);
	set(&frame, ATTRIBUTE, attribute);
	set(&frame, MODIFIER, modifier);
	return frame;
}

/* The tap is below the hop processing, so the first hop is made here. */
struct tap_frame directed(const char *path, uint16_t attribute, uint32_t modifier)
{
	struct tap_frame frame = new_mad(CLASS_DIRECTED, PERMISSIVE, attribute, modifier);

	frame.action = *path ? TAP_SEND : TAP_PROCESS;
	set(&frame, HOP_POINTER, 1);
	set(&frame, HOP_COUNT, strlen(path));
	set(&frame, DR_SLID, PERMISSIVE);
	set(&frame, DR_DLID, PERMISSIVE);
	memcpy(frame.mad + PATH_OFFSET + 1, path, strlen(path));
	return frame;
}

struct tap_frame ask(int tap, struct tap_frame request, uint16_t status)
{
	static uint32_t last_tid;
	struct tap_frame response;

	set(&request, TID, ++last_tid);
	send_frame(tap, &request);
	do {
		response = next_frame(tap);
	} while (get(&response, METHOD) == TRAP);
	CHECK_EQ(last_tid, get(&response, TID));
	CHECK(get(&response, METHOD) & RESPONSE);
	CHECK_EQ(status, get(&response, STATUS));
	return response;
}

struct tap_frame change(int tap, struct tap_frame request, struct field field, uint64_t value,
			uint16_t status)
{
	struct tap_frame present = ask(tap, request, 0);

	memcpy(request.mad + DATA_OFFSET, present.mad + DATA_OFFSET, DATA_SIZE);
	/* In these, zero means no change. */
	if (get(&request, ATTRIBUTE) == PORT_INFO) {
		set(&request, PORT_STATE, 0);
		set(&request, PORT_PHYS_STATE, 0);
	}
	set(&request, METHOD, SET);
	set(&request, field, value);
	return ask(tap, request, status);
}
