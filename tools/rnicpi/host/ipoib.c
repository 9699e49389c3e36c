// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi ipoib: IPoIB interfaces. */
#include <rnicpi/ipoib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interface.h"
#include "lib/command.h"
#include "lib/default_port.h"
#include "lib/report.h"

#define MAX_SCOPE	14
#define MIN_MTU		68
#define MAX_MTU		65520

static const char *const modes[] = {
	[RNICPI_IPOIB_DATAGRAM] = "datagram",
	[RNICPI_IPOIB_CONNECTED] = "connected",
};

static uint32_t parse_mode(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		if (!strcmp(name, modes[i]))
			return i;
	usage_error("the mode is datagram or connected, not '%s'", name);
}

char **parse_interface_settings(struct interface *interface, char **words)
{
	for (; *words; words += 2) {
		const char *value = words[1] ?: "";

		if (!strcmp(*words, "mode"))
			interface->mode = parse_mode(value);
		else if (!strcmp(*words, "pkey"))
			interface->pkey = parse_number("pkey", value, 1, UINT16_MAX);
		else if (!strcmp(*words, "scope"))
			interface->scope = parse_number("scope", value, 1, MAX_SCOPE);
		else if (!strcmp(*words, "qkey"))
			interface->qkey = parse_number("qkey", value, 1, UINT32_MAX);
		else if (!strcmp(*words, "mtu"))
			interface->mtu = parse_number("mtu", value, MIN_MTU, MAX_MTU);
		else
			break;
	}
	return words;
}

static void set_name(struct interface *interface, const char *name)
{
	if (!*name || !memccpy(interface->name, name, '\0', sizeof(interface->name)) ||
	    strpbrk(name, "/: \t\n"))
		usage_error("'%s' cannot name an interface", name);
}

struct interface interface_on(const char *name, char *port_name)
{
	struct port_name port = parse_port_name(port_name);
	struct interface interface = { .port = port.port, .pkey = DEFAULT_PKEY };

	set_name(&interface, name);
	if (!memccpy(interface.device, port.device, '\0', sizeof(interface.device)))
		die("there is no such RDMA device");
	return interface;
}

static void add(const char *name, char *where, char **words)
{
	struct interface interface;

	if (interface_find(where, &interface)) {
		set_name(&interface, name);
		interface.mtu = 0;
	} else {
		interface = interface_on(name, where);
	}
	words = parse_interface_settings(&interface, words);
	if (*words)
		usage_error("unknown setting '%s'", *words);
	interface.port = interface.port ?: device_default_port(interface.device);
	interface_add(&interface);
}

static const char *ours(const char *name)
{
	struct interface interface;

	if (!interface_find(name, &interface))
		die("%s is no interface of rnicpi's in this namespace", name);
	return name;
}

static void describe(struct json_object *item, const struct interface *interface)
{
	put_text(item, "name", "%s", interface->name);
	put_text(item, "device", "%s", interface->device);
	put_number(item, "port", interface->port);
	put_text(item, "pkey", "0x%04x", interface->pkey);
	put_text(item, "mode", "%s",
		 interface->mode < ARRAY_SIZE(modes) ? modes[interface->mode] : "unknown");
	put_number(item, "scope", interface->scope);
	put_number(item, "mtu", interface->mtu);
	put_text(item, "state", "%s", !(interface->flags & IFF_UP) ? "down" :
				      interface->flags & IFF_RUNNING ? "up" : "no carrier");
}

static void show(bool json)
{
	struct json_object *report = new_report(), *item;
	struct json_object *items = put_array(report, "interfaces");
	size_t count;
	struct interface *all = interface_list(&count);

	for (size_t i = 0; i < count; i++)
		describe(put_object(items, NULL), &all[i]);
	if (json)
		print_json(report);
	else
		for_each_item(item, items)
			printf("%s: %s, on %s:%s, P_Key %s, %s mode, scope %s, MTU %s\n",
			       get_text(item, "name"), get_text(item, "state"),
			       get_text(item, "device"), get_text(item, "port"),
			       get_text(item, "pkey"), get_text(item, "mode"),
			       get_text(item, "scope"), get_text(item, "mtu"));
	json_object_put(report);
	free(all);
}

static void run_ipoib(int argc, char **argv)
{
	const char *action = argv[1] ?: "";

	if (argc >= 4 && !strcmp(action, "add")) {
		add(argv[2], argv[3], argv + 4);
	} else if (argc == 5 && !strcmp(action, "set") && !strcmp(argv[3], "mode")) {
		uint32_t mode = parse_mode(argv[4]);

		interface_set_mode(ours(argv[2]), mode);
	} else if (argc == 3 && !strcmp(action, "del")) {
		interface_delete(ours(argv[2]));
	} else if (argc == 3 && !strcmp(action, "defaults") &&
		   (!strcmp(argv[2], "on") || !strcmp(argv[2], "off"))) {
		set_default_interfaces(!strcmp(argv[2], "on"));
	} else if (!strcmp(action, "show") &&
		   (argc == 2 || (argc == 3 && !strcmp(argv[2], "--json")))) {
		show(argc == 3);
	} else {
		usage_error("expected 'add NAME DEV', 'set NAME mode MODE', 'del NAME', %s",
			    "'defaults on|off' or 'show'");
	}
}

const struct command ipoib_command = {
	.name = "ipoib",
	.summary = "add, change, delete or list IPoIB interfaces",
	.help = "Usage: rnicpi ipoib add NAME DEV[:PORT]|PARENT [SETTING]...\n"
		"       rnicpi ipoib set NAME mode datagram|connected\n"
		"       rnicpi ipoib del NAME\n"
		"       rnicpi ipoib defaults on|off\n"
		"       rnicpi ipoib show [--json]\n"
		"\n"
		"add makes an interface in this network namespace, down and with no address. On a\n"
		"PARENT interface it starts from that one's port and settings. defaults gives\n"
		"sim0 and sim1 the interfaces ibsim0 and ibsim1, with addresses, until a fabric\n"
		"is loaded. All but show need CAP_NET_ADMIN.\n"
		"\n" INTERFACE_SETTINGS,
	.run = run_ipoib,
};
