// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Not on libmnl: tests send malformed messages, and are also built static for 32 bits and arm64. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "netlink.h"

static void *end_of(struct message *message)
{
	return (char *)message + message->header.nlmsg_len;
}

void put_attr(struct message *message, uint16_t type, const void *value, size_t size)
{
	struct nlattr *attr = end_of(message);

	CHECK(message->header.nlmsg_len + NLA_HDRLEN + size <= sizeof(*message));
	*attr = (struct nlattr){ .nla_len = NLA_HDRLEN + size, .nla_type = type };
	memcpy(attr + 1, value, size);
	message->header.nlmsg_len += NLA_ALIGN(attr->nla_len);
}

void put_u32(struct message *message, uint16_t type, uint32_t value)
{
	put_attr(message, type, &value, sizeof(value));
}

void put_u64(struct message *message, uint16_t type, uint64_t value)
{
	put_attr(message, type, &value, sizeof(value));
}

void put_string(struct message *message, uint16_t type, const char *value)
{
	put_attr(message, type, value, strlen(value) + 1);
}

struct nlattr *start_nest(struct message *message, uint16_t type)
{
	struct nlattr *nest = end_of(message);

	put_attr(message, type | NLA_F_NESTED, "", 0);
	return nest;
}

void end_nest(struct message *message, struct nlattr *nest)
{
	nest->nla_len = (char *)end_of(message) - (char *)nest;
}

static const void *find_between(const char *at, const char *end, uint16_t type)
{
	while (at < end) {
		const struct nlattr *attr = (const void *)at;

		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return attr + 1;
		at += NLA_ALIGN(attr->nla_len);
	}
	return NULL;
}

const void *find_attr(const struct message *message, uint16_t type)
{
	const char *end = (const char *)message + message->header.nlmsg_len;

	return find_between(message->attrs, end, type);
}

const void *find_nested(const void *nest, uint16_t type)
{
	const struct nlattr *header = (const struct nlattr *)nest - 1;

	return find_between(nest, (const char *)header + header->nla_len, type);
}

int exchange(const struct message *message, void (*take)(const struct message *reply, void *data),
	     void *data)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	struct message buffer[16];

	CHECK(fd >= 0);
	CHECK(send(fd, message, message->header.nlmsg_len, 0) > 0);
	for (;;) {
		ssize_t size = recv(fd, buffer, sizeof(buffer), 0);
		struct nlmsghdr *reply = &buffer->header;
		int error;

		CHECK(size > 0);
		for (; size > 0; reply = NLMSG_NEXT(reply, size)) {
			if (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE) {
				memcpy(&error, NLMSG_DATA(reply), sizeof(error));
				close(fd);
				return -error;
			}
			if (take)
				take((const struct message *)reply, data);
		}
	}
}

static void start_for(struct message *message, uint16_t family, uint8_t command)
{
	message->header = (struct nlmsghdr){
		.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN),
		.nlmsg_type = family,
		.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK,
	};
	message->command = (struct genlmsghdr){ .cmd = command, .version = RNICPI_SIM_VERSION };
}

static void take_family(const struct message *reply, void *family)
{
	memcpy(family, MADE((void *)find_attr(reply, CTRL_ATTR_FAMILY_ID)), sizeof(uint16_t));
}

/* The family is asked for each time, because it changes when the module is loaded again. */
void start_message(struct message *message, uint8_t command)
{
	uint16_t family = 0;

	start_for(message, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	put_string(message, CTRL_ATTR_FAMILY_NAME, RNICPI_SIM_FAMILY);
	CHECK_OK(exchange(message, take_family, &family));
	start_for(message, family, command);
}
