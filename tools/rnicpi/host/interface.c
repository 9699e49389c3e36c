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
#include "lib/file.h"
#include "lib/netlink.h"
#include "lib/timing.h"

#define CARRIER_LOOKS	1000
#define LOOK_SECONDS	0.01

struct list {
	struct interface *items;
	size_t count;
};

static struct nlmsghdr *start_request(uint16_t type, uint16_t flags)
{
	static struct nlmsghdr buffer[64];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return request;
}

static struct nlmsghdr *start(uint16_t type, uint16_t flags, const char *name)
{
	struct nlmsghdr *request = start_request(type, flags);

	mnl_nlmsg_put_extra_header(request, sizeof(struct ifinfomsg));
	if (name)
		mnl_attr_put_strz(request, IFLA_IFNAME, name);
	return request;
}

/* The simulator's readers serve for any attribute up to its own highest. */
_Static_assert((int)IFLA_LINKINFO <= RNICPI_SIM_ATTR_MAX, "the highest that is read here");
#define TYPE(attr) ((enum rnicpi_sim_attr)(attr))

static int note_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	struct list *list = context;
	struct reply link, info, data;
	struct interface *item;

	index_message(&link, message, sizeof(*header));
	if (!sim_get_nest(&link, TYPE(IFLA_LINKINFO), 0, &info) ||
	    strcmp(sim_get_string(&info, TYPE(IFLA_INFO_KIND)), RNICPI_IPOIB_KIND) != 0 ||
	    !sim_get_nest(&info, TYPE(IFLA_INFO_DATA), 0, &data))
		return MNL_CB_OK;
	list->items = allocated(reallocarray(list->items, list->count + 1, sizeof(*item)));
	item = &list->items[list->count++];
	*item = (struct interface){
		.port = sim_get_u32(&data, TYPE(RNICPI_IPOIB_ATTR_PORT)),
		.pkey = sim_get_u32(&data, TYPE(RNICPI_IPOIB_ATTR_PKEY)),
		.mode = sim_get_u32(&data, TYPE(RNICPI_IPOIB_ATTR_MODE)),
		.scope = sim_get_u32(&data, TYPE(RNICPI_IPOIB_ATTR_SCOPE)),
		.mtu = sim_get_u32(&link, TYPE(IFLA_MTU)),
		.flags = header->ifi_flags,
	};
	snprintf(item->name, sizeof(item->name), "%s", sim_get_string(&link, TYPE(IFLA_IFNAME)));
	snprintf(item->device, sizeof(item->device), "%s",
		 sim_get_string(&data, TYPE(RNICPI_IPOIB_ATTR_DEVICE)));
	return MNL_CB_OK;
}

static int check_acknowledgment(const struct nlmsghdr *message, void *context)
{
	const struct nlmsgerr *outcome = mnl_nlmsg_get_payload(message);
	struct reply explanation;
	const char *why;

	(void)context;
	if (!outcome->error)
		return MNL_CB_STOP;
	if (outcome->error == -EEXIST)
		die("an interface has that name already");
	if (outcome->error == -EPERM)
		die("this needs CAP_NET_ADMIN");
	index_message(&explanation, message, sizeof(*outcome));
	why = sim_get_string(&explanation, TYPE(NLMSGERR_ATTR_MSG));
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

void interface_add_address(const char *name, const struct address *address)
{
	struct nlmsghdr *request = start_request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL);
	struct ifaddrmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(&address->bits);

	header->ifa_family = ipv4 ? AF_INET : AF_INET6;
	header->ifa_prefixlen = address->prefix_length;
	header->ifa_index = if_nametoindex(name);
	/* Or an IPv6 address would be unusable for its first seconds. */
	header->ifa_flags = ipv4 ? 0 : IFA_F_NODAD;
	if (ipv4)
		mnl_attr_put_u32(request, IFA_LOCAL, address->bits.s6_addr32[3]);
	else
		mnl_attr_put(request, IFA_LOCAL, sizeof(address->bits), &address->bits);
	call(request, NULL);
}

void interface_enable(const char *name, const char *family, const char *setting)
{
	struct path path = path_of("/proc/sys/net/%s/conf/%s/%s", family, name, setting);

	if (!try_write(path.text, "1") && errno != ENOENT)
		die("cannot write %s: %m", path.text);
}

bool interface_gets_carrier(const char *name)
{
	struct interface now;

	for (int i = 0; i < CARRIER_LOOKS && interface_find(name, &now); i++) {
		if (now.flags & IFF_RUNNING)
			return true;
		sleep_seconds(LOOK_SECONDS);
	}
	return false;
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
