/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Requests to the simulator, over one generic netlink socket. A refusal is fatal. */
#ifndef NETLINK_H
#define NETLINK_H

#include <libmnl/libmnl.h>
#include <rnicpi/sim.h>
#include <stdbool.h>

/* The most that the kernel packs into one datagram of a dump. */
#define RECEIVE_SIZE 32768

/* It grows as it is filled, and sending frees it. */
struct request {
	struct nlmsghdr *header;
	size_t capacity;
};

/* A message or a nest. It points into a buffer that lasts until the next is received. */
struct reply {
	uint8_t command;
	const void *payload;
	size_t size;
	/* The last of each type. */
	const struct nlattr *attrs[RNICPI_SIM_ATTR_MAX + 1];
};

void sim_start(struct request *request, enum rnicpi_sim_cmd command);
void sim_put(struct request *request, enum rnicpi_sim_attr type, const void *data, size_t size);
void sim_put_flag(struct request *request, enum rnicpi_sim_attr type);
void sim_put_u32(struct request *request, enum rnicpi_sim_attr type, uint32_t value);
void sim_put_u64(struct request *request, enum rnicpi_sim_attr type, uint64_t value);
void sim_put_string(struct request *request, enum rnicpi_sim_attr type, const char *value);
size_t sim_start_nest(struct request *request, enum rnicpi_sim_attr type);
void sim_end_nest(struct request *request, size_t nest);

/* For a family other than the simulator's, before the first request is sent. */
void use_family(const char *name, const char *if_absent);

/* For a command with no reply, and for one with a single reply. */
void sim_call(struct request *request);
void sim_ask(struct request *request, struct reply *reply);

/* For the rest. sim_receive() returns false at an acknowledgment, or the end of a dump. */
void sim_send(struct request *request, uint16_t flags);
bool sim_receive(struct reply *reply);
/* Whether sim_receive() would return at once. Ask before waiting on the socket. */
bool sim_ready(void);
int sim_socket(void);

static inline bool sim_has(const struct reply *reply, enum rnicpi_sim_attr type)
{
	return reply->attrs[type];
}

/* What is absent is zero, or empty. */
uint32_t sim_get_u32(const struct reply *reply, enum rnicpi_sim_attr type);
uint64_t sim_get_u64(const struct reply *reply, enum rnicpi_sim_attr type);
const char *sim_get_string(const struct reply *reply, enum rnicpi_sim_attr type);
const uint8_t *sim_get_bytes(const struct reply *reply, enum rnicpi_sim_attr type, size_t *size);
uint64_t sim_get_counter(const struct reply *port, enum rnicpi_sim_port_counter counter);
/* Returns false if there are no more than @index nests of that type. */
bool sim_get_nest(const struct reply *reply, enum rnicpi_sim_attr type, size_t index,
		  struct reply *nest);

struct mnl_socket *open_netlink(int bus);
void index_attributes(struct reply *reply, const void *payload, size_t size);
void index_message(struct reply *reply, const struct nlmsghdr *message, size_t header_size);

#endif /* NETLINK_H */
