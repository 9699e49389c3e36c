// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* SDP's sockets, described and printed. The keys are a promise: add, never change. */
#include <errno.h>
#include <linux/genetlink.h>
#include <rnicpi/sdp.h>
#include <stdio.h>
#include <string.h>

#include "lib/command.h"
#include "lib/netlink.h"
#include "show.h"

struct listing {
	uint16_t family;
	const char *device;
	struct json_object *sockets;
};

static const char *const state_names[] = {
	[RNICPI_SDP_LISTENING] = "listening",
	[RNICPI_SDP_CONNECTING] = "connecting",
	[RNICPI_SDP_ESTABLISHED] = "established",
	[RNICPI_SDP_SEND_CLOSED] = "send closed",
	[RNICPI_SDP_RECEIVE_CLOSED] = "receive closed",
	[RNICPI_SDP_CLOSING] = "closing",
	[RNICPI_SDP_CLOSED] = "closed",
};

static void describe_bytes(struct json_object *bytes, uint64_t copied, uint64_t zero_copied,
			   uint32_t queued)
{
	put_number(bytes, "copied", copied);
	put_number(bytes, "zero_copied", zero_copied);
	put_number(bytes, "queued", queued);
}

static void describe_socket(struct json_object *socket, const struct rnicpi_sdp_info *info)
{
	put_text(socket, "state", "%s",
		 info->state < ARRAY_SIZE(state_names) ? state_names[info->state] : "unknown");
	put_text_or_null(socket, "device", info->device);
	describe_end(put_object(socket, "local"), &info->local);
	if (info->state == RNICPI_SDP_LISTENING)
		put_null(socket, "peer");
	else
		describe_end(put_object(socket, "peer"), &info->peer);
	describe_bytes(put_object(socket, "sent"), info->sent_copied, info->sent_zero_copied,
		       info->unsent);
	describe_bytes(put_object(socket, "received"), info->received_copied,
		       info->received_zero_copied, info->unread);
	put_number(socket, "qpn", info->qpn);
	put_number(socket, "credits", info->credits);
	put_number(socket, "memory", info->memory);
	put_number(socket, "waiting", info->waiting);
	put_number(socket, "pid", info->pid);
	put_text_or_null(socket, "why", info->why);
}

static int take_reply(const struct nlmsghdr *message, void *data)
{
	struct listing *listing = data;
	struct rnicpi_sdp_info info;
	struct reply reply;

	index_attributes(&reply, mnl_nlmsg_get_payload_offset(message, GENL_HDRLEN),
			 mnl_nlmsg_get_payload_len(message) - GENL_HDRLEN);
	if (message->nlmsg_type == GENL_ID_CTRL) {
		listing->family = mnl_attr_get_u16(reply.attrs[CTRL_ATTR_FAMILY_ID]);
		return MNL_CB_STOP;
	}
	memcpy(&info, mnl_attr_get_payload(reply.attrs[RNICPI_SDP_ATTR_INFO]), sizeof(info));
	if (!listing->device || !*info.device || !strcmp(listing->device, info.device))
		describe_socket(put_object(listing->sockets, NULL), &info);
	return MNL_CB_OK;
}

/* Asks for the family's number, or with that known for the sockets. */
static void ask(struct mnl_socket *netlink, struct listing *listing)
{
	static struct nlmsghdr buffer[RECEIVE_SIZE / sizeof(struct nlmsghdr)];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	ssize_t result;

	request->nlmsg_type = listing->family ?: GENL_ID_CTRL;
	request->nlmsg_flags = NLM_F_REQUEST | (listing->family ? NLM_F_DUMP : 0);
	header->cmd = listing->family ? RNICPI_SDP_CMD_LIST : CTRL_CMD_GETFAMILY;
	if (!listing->family)
		mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, RNICPI_SDP_FAMILY);
	result = mnl_socket_sendto(netlink, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(netlink, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run(buffer, result, 0, 0, take_reply, listing);
	}
	if (result < 0 && errno != ENOENT)
		die("cannot list SDP's sockets: %m");
}

/* @device is NULL for all. Without the module there are none. */
void describe_sockets(struct json_object *sockets, const char *device)
{
	struct listing listing = { .device = device, .sockets = sockets };
	struct mnl_socket *netlink = open_netlink(NETLINK_GENERIC);

	ask(netlink, &listing);
	if (listing.family)
		ask(netlink, &listing);
	mnl_socket_close(netlink);
}

static void print_bytes(struct json_object *socket, const char *key)
{
	struct json_object *bytes = get(socket, key);

	printf(LABEL "%s bytes copied, %s zero-copied, %s queued\n", key, get_text(bytes, "copied"),
	       get_text(bytes, "zero_copied"), get_text(bytes, "queued"));
}

void print_sockets(struct json_object *sockets)
{
	struct json_object *socket;

	for_each_item(socket, sockets) {
		printf("%s  %s", socket_index ? "" : "\nSDP sockets:\n", get_text(socket, "state"));
		print_end(",", get(socket, "local"));
		print_end(" to", get(socket, "peer"));
		if (get_real(socket, "qpn"))
			printf(", QP %s of %s", get_text(socket, "qpn"),
			       get_text(socket, "device"));
		if (get_real(socket, "waiting"))
			printf(", %s waiting", get_text(socket, "waiting"));
		printf(", owner %s\n", get_text(socket, "pid"));
		if (get(socket, "peer")) {
			print_bytes(socket, "sent");
			print_bytes(socket, "received");
		}
		if (get(socket, "why"))
			printf(LABEL "%s\n", "why", get_text(socket, "why"));
	}
}
