// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sends requests and receives replies. */
#include <errno.h>
#include <linux/genetlink.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "netlink.h"

/* Below this, any socket's send buffer will do. */
#define SMALL_REQUEST 4096

static struct mnl_socket *sim;
static uint16_t family;
static const char *family_name = RNICPI_SIM_FAMILY;
static const char *no_family = "found no simulator: load sim_hca";

/* What is left of the last datagram, which may hold many messages. */
static const struct nlmsghdr *unread;
static int unread_size;

static const struct nlmsghdr *next_message(void)
{
	static struct nlmsghdr buffer[RECEIVE_SIZE / sizeof(struct nlmsghdr)];
	const struct nlmsghdr *message;

	while (!mnl_nlmsg_ok(unread, unread_size)) {
		unread = buffer;
		unread_size = mnl_socket_recvfrom(sim, buffer, sizeof(buffer));
		if (unread_size < 0)
			die("cannot receive from the kernel: %m");
	}
	message = unread;
	unread = mnl_nlmsg_next(unread, &unread_size);
	return message;
}

bool sim_ready(void)
{
	struct pollfd fd = { .fd = sim_socket(), .events = POLLIN };

	return mnl_nlmsg_ok(unread, unread_size) || poll(&fd, 1, 0) > 0;
}

/* An acknowledgment and the end of a dump both start with an error code. */
static void check_outcome(const struct nlmsghdr *message, size_t header_size)
{
	int error = -*(const int *)mnl_nlmsg_get_payload(message);
	struct reply explanation;

	if (!error)
		return;
	if (error == ENOENT && !family)
		die("%s", no_family);
	index_message(&explanation, message, header_size);
	if (explanation.attrs[NLMSGERR_ATTR_MSG])
		die("%s", mnl_attr_get_str(explanation.attrs[NLMSGERR_ATTR_MSG]));
	if (error == EPERM)
		die("this needs CAP_NET_ADMIN");
	die("the kernel refused: %s", strerror(error));
}

bool sim_receive(struct reply *reply)
{
	const struct nlmsghdr *message = next_message();

	if (message->nlmsg_flags & NLM_F_DUMP_INTR)
		die("the fabric was replaced meanwhile; try again");
	if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE) {
		check_outcome(message, message->nlmsg_type == NLMSG_DONE ? sizeof(int) :
									   sizeof(struct nlmsgerr));
		return false;
	}
	index_message(reply, message, GENL_HDRLEN);
	reply->command = ((const struct genlmsghdr *)mnl_nlmsg_get_payload(message))->cmd;
	return true;
}

static void transmit(struct request *request, uint16_t type, uint16_t flags)
{
	int size = request->header->nlmsg_len;

	request->header->nlmsg_type = type;
	request->header->nlmsg_flags = NLM_F_REQUEST | flags;
	/* Only a change to the fabric is large, and that takes the same capability as this. */
	if (size > SMALL_REQUEST &&
	    setsockopt(mnl_socket_get_fd(sim), SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)))
		die("this needs CAP_NET_ADMIN");
	if (mnl_socket_sendto(sim, request->header, size) < 0)
		die("cannot send to the kernel: %m");
	free(request->header);
	*request = (struct request){};
}

static void find_family(void)
{
	struct request request;
	struct reply reply;

	sim_start(&request, (int)CTRL_CMD_GETFAMILY);
	sim_put_string(&request, (int)CTRL_ATTR_FAMILY_NAME, family_name);
	transmit(&request, GENL_ID_CTRL, 0);
	if (!sim_receive(&reply) || !reply.attrs[CTRL_ATTR_FAMILY_ID])
		die("the kernel gave no number for the family %s", family_name);
	family = mnl_attr_get_u16(reply.attrs[CTRL_ATTR_FAMILY_ID]);
}

void use_family(const char *name, const char *if_absent)
{
	family_name = name;
	no_family = if_absent;
}

int sim_socket(void)
{
	if (sim)
		return mnl_socket_get_fd(sim);
	sim = open_netlink(NETLINK_GENERIC);
	find_family();
	return mnl_socket_get_fd(sim);
}

void sim_send(struct request *request, uint16_t flags)
{
	sim_socket();
	transmit(request, family, flags);
}

void sim_call(struct request *request)
{
	struct reply reply;

	sim_send(request, NLM_F_ACK);
	while (sim_receive(&reply))
		;
}

void sim_ask(struct request *request, struct reply *reply)
{
	sim_send(request, 0);
	if (!sim_receive(reply))
		die("the kernel gave no reply");
}
