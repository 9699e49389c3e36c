/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Raw requests to the simulator. The 32-bit programs are static, and have no libmnl to link. */
#ifndef TEST_NETLINK_H
#define TEST_NETLINK_H

#include <linux/genetlink.h>
#include <rnicpi/sim.h>
#include <stddef.h>
#include <stdint.h>

struct message {
	struct nlmsghdr header;
	struct genlmsghdr command;
	char attrs[2048];
};

void start_message(struct message *message, uint8_t command);
void put_attr(struct message *message, uint16_t type, const void *value, size_t size);
void put_u32(struct message *message, uint16_t type, uint32_t value);
void put_u64(struct message *message, uint16_t type, uint64_t value);
void put_string(struct message *message, uint16_t type, const char *value);
struct nlattr *start_nest(struct message *message, uint16_t type);
void end_nest(struct message *message, struct nlattr *nest);

/* Returns the errno. @take, which may be NULL, gets each reply. */
int exchange(const struct message *message, void (*take)(const struct message *reply, void *data),
	     void *data);

/* Each returns the value, or NULL. */
const void *find_attr(const struct message *message, uint16_t type);
const void *find_nested(const void *nest, uint16_t type);

#endif /* TEST_NETLINK_H */
