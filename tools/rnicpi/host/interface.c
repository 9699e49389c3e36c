// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Requests about links. */
#include "interface.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <rnicpi/ipoib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "lib/netlink.h"

struct list {
	struct interface *items;
	size_t count;
};

static struct nlmsghdr *start(uint16_t type, uint16_t flags, const char *name)
{
	static struct nlmsghdr buffer[64];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	mnl_nlmsg_put_extra_header(request, sizeof(struct ifinfomsg));
	if (name)
		mnl_attr_put_strz(request, IFLA_IFNAME, name);
	return request;
}

/* Returns NULL if it is absent. */
static const struct nlattr *find(const void *payload, size_t size, uint16_t type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload(payload, size)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

static const struct nlattr *in_message(const struct nlmsghdr *message, size_t header, uint16_t type)
{
	return find(mnl_nlmsg_get_payload_offset(message, header),
		    mnl_nlmsg_get_payload_len(message) - header, type);
}

static const struct nlattr *in_nest(const struct nlattr *nest, uint16_t type)
{
	return nest ? find(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), type) : NULL;
}

static uint32_t number(const struct nlattr *attr)
{
	return attr ? mnl_attr_get_u32(attr) : 0;
}

static const char *text(const struct nlattr *attr)
{
	return attr ? mnl_attr_get_str(attr) : "";
}

static int note_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);
	const struct nlattr *info = in_message(message, sizeof(*link), IFLA_LINKINFO);
	const struct nlattr *data = in_nest(info, IFLA_INFO_DATA);
	struct list *list = context;
	struct interface *item;

	if (strcmp(text(in_nest(info, IFLA_INFO_KIND)), RNICPI_IPOIB_KIND) != 0)
		return MNL_CB_OK;
	list->items = allocated(reallocarray(list->items, list->count + 1, sizeof(*item)));
	item = &list->items[list->count++];
	*item = (struct interface){
		.port = number(in_nest(data, RNICPI_IPOIB_ATTR_PORT)),
		.pkey = number(in_nest(data, RNICPI_IPOIB_ATTR_PKEY)),
		.mode = number(in_nest(data, RNICPI_IPOIB_ATTR_MODE)),
		.scope = number(in_nest(data, RNICPI_IPOIB_ATTR_SCOPE)),
		.mtu = number(in_message(message, sizeof(*link), IFLA_MTU)),
		.flags = link->ifi_flags,
	};
	snprintf(item->name, sizeof(item->name), "%s",
		 text(in_message(message, sizeof(*link), IFLA_IFNAME)));
	snprintf(item->device, sizeof(item->device), "%s",
		 text(in_nest(data, RNICPI_IPOIB_ATTR_DEVICE)));
	return MNL_CB_OK;
}

static int check_acknowledgment(const struct nlmsghdr *message, void *context)
{
	const struct nlmsgerr *outcome = mnl_nlmsg_get_payload(message);
	const char *why = text(in_message(message, sizeof(*outcome), NLMSGERR_ATTR_MSG));

	(void)context;
	if (!outcome->error)
		return MNL_CB_STOP;
	if (outcome->error == -EEXIST)
		die("an interface has that name already");
	if (outcome->error == -EPERM)
		die("this needs CAP_NET_ADMIN");
	if (!strcmp(why, "Unknown device type"))
		die("cannot load the module rnicpi_ipoib");
	die("%s", *why ? why : strerror(-outcome->error));
}

/* A socket belongs to the namespace that it was made in, so none is kept. */
static void call(const struct nlmsghdr *request, struct list *list)
{
	static struct nlmsghdr buffer[RECEIVE_SIZE / sizeof(struct nlmsghdr)];
	mnl_cb_t controls[NLMSG_ERROR + 1] = { [NLMSG_ERROR] = check_acknowledgment };
	struct mnl_socket *socket = open_netlink(NETLINK_ROUTE);
	int result = mnl_socket_sendto(socket, request, request->nlmsg_len);

	while (result > 0) {
		result = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run2(buffer, result, 0, 0, note_link, list, controls,
					     ARRAY_SIZE(controls));
	}
	if (result < 0)
		die("cannot ask the kernel about interfaces: %m");
	mnl_socket_close(socket);
}

/* Without an @interface, only the mode is given. */
static void put_info(struct nlmsghdr *request, const struct interface *interface, uint32_t mode)
{
	struct nlattr *info = mnl_attr_nest_start(request, IFLA_LINKINFO), *data;

	mnl_attr_put_strz(request, IFLA_INFO_KIND, RNICPI_IPOIB_KIND);
	data = mnl_attr_nest_start(request, IFLA_INFO_DATA);
	mnl_attr_put_u32(request, RNICPI_IPOIB_ATTR_MODE, mode);
	if (interface) {
		mnl_attr_put_strz(request, RNICPI_IPOIB_ATTR_DEVICE, interface->device);
		mnl_attr_put_u32(request, RNICPI_IPOIB_ATTR_PORT, interface->port);
		mnl_attr_put_u32(request, RNICPI_IPOIB_ATTR_PKEY, interface->pkey);
		if (interface->scope)
			mnl_attr_put_u32(request, RNICPI_IPOIB_ATTR_SCOPE, interface->scope);
		if (interface->qkey)
			mnl_attr_put_u32(request, RNICPI_IPOIB_ATTR_QKEY, interface->qkey);
	}
	mnl_attr_nest_end(request, data);
	mnl_attr_nest_end(request, info);
}

void interface_add(const struct interface *interface)
{
	struct nlmsghdr *request = start(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, interface->name);

	if (interface->mtu)
		mnl_attr_put_u32(request, IFLA_MTU, interface->mtu);
	put_info(request, interface, interface->mode);
	call(request, NULL);
}

void interface_set_mode(const char *name, uint32_t mode)
{
	struct nlmsghdr *request = start(RTM_NEWLINK, 0, name);

	put_info(request, NULL, mode);
	call(request, NULL);
}

void interface_set_up(const char *name)
{
	struct nlmsghdr *request = start(RTM_NEWLINK, 0, name);
	struct ifinfomsg *link = mnl_nlmsg_get_payload(request);

	link->ifi_flags = IFF_UP;
	link->ifi_change = IFF_UP;
	call(request, NULL);
}

void interface_delete(const char *name)
{
	call(start(RTM_DELLINK, 0, name), NULL);
}

struct interface *interface_list(size_t *count)
{
	struct list list = {};

	call(start(RTM_GETLINK, NLM_F_DUMP, NULL), &list);
	*count = list.count;
	return list.items;
}

bool interface_find(const char *name, struct interface *found)
{
	size_t count, i = 0;
	struct interface *all = interface_list(&count);

	while (i < count && strcmp(all[i].name, name) != 0)
		i++;
	if (i < count)
		*found = all[i];
	free(all);
	return i < count;
}
