/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Raw MADs through a port's tap. The layouts are written out here, apart from the kernel's. */
#ifndef TEST_MAD_H
#define TEST_MAD_H

#include <linux/types.h>
#include <rnicpi/verbs.h>

#include "modules/tap/frame.h"

#define PERMISSIVE	0xffff
#define GSI_QKEY	0x80010000
#define IS_SM		0x2

enum { CLASS_LID = 0x01, CLASS_SA = 0x03, CLASS_PERF = 0x04, CLASS_DIRECTED = 0x81 };
enum { GET = 1, SET = 2, TRAP = 5, REPRESS = 7, GET_TABLE = 0x12, DELETE = 0x15, RESPONSE = 0x80 };
enum { BAD_VERSION = 0x04, BAD_METHOD = 0x08, BAD_ATTRIBUTE = 0x0c, BAD_VALUE = 0x1c };

enum {
	NODE_DESCRIPTION = 0x10,
	NODE_INFO = 0x11,
	SWITCH_INFO = 0x12,
	GUID_INFO = 0x14,
	PORT_INFO = 0x15,
	PKEY_TABLE = 0x16,
	SL_TO_VL = 0x17,
	VL_ARBITRATION = 0x18,
	UNICAST_TABLE = 0x19,
	MULTICAST_TABLE = 0x1b,
	SM_INFO = 0x20,
	LED_INFO = 0x31,
	PORT_COUNTERS = 0x12,
	PORT_COUNTERS_EXT = 0x1d,
	PATH_RECORD = 0x35,
	MEMBER_RECORD = 0x38,
};

struct field {
	unsigned int start; /* the bit, from the top of the MAD's first byte */
	unsigned int width;
};

#define FIELD(start, width)	((struct field){ start, width })
/* In the data of an SMP or a performance MAD, and in an SA record. */
#define DATA(start, width)	FIELD(64 * 8 + (start), width)
#define RECORD(start, width)	FIELD(56 * 8 + (start), width)

#define BASE_VERSION	FIELD(0, 8)
#define CLASS		FIELD(8, 8)
#define CLASS_VERSION	FIELD(16, 8)
#define METHOD		FIELD(24, 8)
#define RETURNING	FIELD(32, 1)
#define STATUS		FIELD(33, 15)
#define HOP_POINTER	FIELD(48, 8)
#define HOP_COUNT	FIELD(56, 8)
#define TID		FIELD(64, 64)
#define ATTRIBUTE	FIELD(128, 16)
#define MODIFIER	FIELD(160, 32)
#define M_KEY		FIELD(192, 64)
#define DR_SLID		FIELD(256, 16)
#define DR_DLID		FIELD(272, 16)
#define COMPONENTS	FIELD(384, 64)

#define PORT_M_KEY	DATA(0, 64)
#define PORT_LID	DATA(128, 16)
#define PORT_SM_LID	DATA(144, 16)
#define PORT_WIDTHS	DATA(232, 8)
#define PORT_WIDTH	DATA(248, 8)
#define PORT_STATE	DATA(260, 4)
#define PORT_PHYS_STATE	DATA(264, 4)
#define PORT_PROTECTION	DATA(272, 2)
#define PORT_SPEED	DATA(280, 4)
#define PORT_MTU	DATA(288, 4)
#define PORT_VLS	DATA(344, 4)
#define PORT_REREGISTER	DATA(408, 1)
#define PORT_EXT_SPEED	DATA(496, 4)

uint64_t get(const struct tap_frame *frame, struct field field);
void set(struct tap_frame *frame, struct field field, uint64_t value);

/* Loads the test module, for the life of the program. */
void need_taps(void);
int open_tap(const char *device);
void send_frame(int tap, const struct tap_frame *frame);
struct tap_frame next_frame(int tap);
void become_manager(int tap);

/* A Get, by LID. */
struct tap_frame new_mad(uint8_t class, uint16_t lid, uint16_t attribute, uint32_t modifier);
/* A Get, by the ports in the string: "\1\3" leaves by port 1, and then by port 3. */
struct tap_frame directed(const char *path, uint16_t attribute, uint32_t modifier);

/* Returns the response, which has this status. Traps that come meanwhile are passed over. */
struct tap_frame ask(int tap, struct tap_frame request, uint16_t status);

/* Gets the attribute, and sets it with one field changed. Returns the response to that. */
struct tap_frame change(int tap, struct tap_frame request, struct field field, uint64_t value,
			uint16_t status);

#define ask(...) (test_line = HERE, ask(__VA_ARGS__))
#define change(...) (test_line = HERE, change(__VA_ARGS__))

#endif /* TEST_MAD_H */
