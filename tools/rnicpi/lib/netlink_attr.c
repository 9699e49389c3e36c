// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Puts attributes into requests, and gets them out of replies. */
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "netlink.h"

#define FIRST_CAPACITY 4096

void sim_start(struct request *request, enum rnicpi_sim_cmd command)
{
	struct genlmsghdr *header;

	request->capacity = FIRST_CAPACITY;
	request->header = mnl_nlmsg_put_header(allocated(malloc(request->capacity)));
	header = mnl_nlmsg_put_extra_header(request->header, sizeof(*header));
	header->cmd = command;
	header->version = RNICPI_SIM_VERSION;
}

static void check_attribute_size(size_t size)
{
	if (size > UINT16_MAX)
		usage_error("the arguments are too long");
}

void sim_put(struct request *request, enum rnicpi_sim_attr type, const void *data, size_t size)
{
	size_t space = MNL_ATTR_HDRLEN + MNL_ALIGN(size);

	check_attribute_size(space);
	if (request->header->nlmsg_len + space > request->capacity) {
		request->capacity = 2 * request->capacity + space;
		request->header = allocated(realloc(request->header, request->capacity));
	}
	mnl_attr_put(request->header, type, size, data);
}

void sim_put_flag(struct request *request, enum rnicpi_sim_attr type)
{
	sim_put(request, type, "", 0);
}

void sim_put_u32(struct request *request, enum rnicpi_sim_attr type, uint32_t value)
{
	sim_put(request, type, &value, sizeof(value));
}

void sim_put_u64(struct request *request, enum rnicpi_sim_attr type, uint64_t value)
{
	sim_put(request, type, &value, sizeof(value));
}

void sim_put_string(struct request *request, enum rnicpi_sim_attr type, const char *value)
{
	sim_put(request, type, value, strlen(value) + 1);
}

/* An offset, because the request may move before the nest ends. */
size_t sim_start_nest(struct request *request, enum rnicpi_sim_attr type)
{
	size_t nest = request->header->nlmsg_len;

	sim_put_flag(request, type | NLA_F_NESTED);
	return nest;
}

void sim_end_nest(struct request *request, size_t nest)
{
	check_attribute_size(request->header->nlmsg_len - nest);
	mnl_attr_nest_end(request->header, (struct nlattr *)((char *)request->header + nest));
}

void index_attributes(struct reply *reply, const void *payload, size_t size)
{
	const struct nlattr *attr;

	*reply = (struct reply){ .payload = payload, .size = size };
	mnl_attr_for_each_payload(payload, size)
		if (mnl_attr_get_type(attr) <= RNICPI_SIM_ATTR_MAX)
			reply->attrs[mnl_attr_get_type(attr)] = attr;
}

void index_message(struct reply *reply, const struct nlmsghdr *message, size_t header_size)
{
	index_attributes(reply, mnl_nlmsg_get_payload_offset(message, header_size),
			 mnl_nlmsg_get_payload_len(message) - header_size);
}

static const struct nlattr *find(const struct reply *reply, enum rnicpi_sim_attr type,
				 enum mnl_attr_data_type data_type)
{
	const struct nlattr *attr = reply->attrs[type];

	if (attr && mnl_attr_validate(attr, data_type))
		die("attribute %d of the kernel's reply is malformed", type);
	return attr;
}

uint32_t sim_get_u32(const struct reply *reply, enum rnicpi_sim_attr type)
{
	const struct nlattr *attr = find(reply, type, MNL_TYPE_U32);

	return attr ? mnl_attr_get_u32(attr) : 0;
}

uint64_t sim_get_u64(const struct reply *reply, enum rnicpi_sim_attr type)
{
	const struct nlattr *attr = find(reply, type, MNL_TYPE_U64);

	return attr ? mnl_attr_get_u64(attr) : 0;
}

const char *sim_get_string(const struct reply *reply, enum rnicpi_sim_attr type)
{
	const struct nlattr *attr = find(reply, type, MNL_TYPE_NUL_STRING);

	return attr ? mnl_attr_get_str(attr) : "";
}

const uint8_t *sim_get_bytes(const struct reply *reply, enum rnicpi_sim_attr type, size_t *size)
{
	const struct nlattr *attr = reply->attrs[type];

	*size = attr ? mnl_attr_get_payload_len(attr) : 0;
	return attr ? mnl_attr_get_payload(attr) : "";
}

uint64_t sim_get_counter(const struct reply *port, enum rnicpi_sim_port_counter counter)
{
	uint64_t value = 0;
	size_t size;
	const uint8_t *counters = sim_get_bytes(port, RNICPI_SIM_ATTR_COUNTERS, &size);

	if (counter < size / sizeof(value))
		memcpy(&value, counters + counter * sizeof(value), sizeof(value));
	return value;
}

bool sim_get_nest(const struct reply *reply, enum rnicpi_sim_attr type, size_t index,
		  struct reply *nest)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload(reply->payload, reply->size) {
		if (mnl_attr_get_type(attr) == type && !index--) {
			index_attributes(nest, mnl_attr_get_payload(attr),
					 mnl_attr_get_payload_len(attr));
			return true;
		}
	}
	return false;
}

struct mnl_socket *open_netlink(int bus)
{
	struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
	int on = 1;

	/* A capped acknowledgment leaves out the request, so its attributes have a fixed place. */
	if (!socket || mnl_socket_setsockopt(socket, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(socket, NETLINK_CAP_ACK, &on, sizeof(on)))
		die("cannot open a netlink socket: %m");
	return socket;
}
