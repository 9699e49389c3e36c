// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi dev: which devices there are, and fatal errors in simulated ones. */
#include <net/if.h>
#include <rnicpi/net.h>
#include <rnicpi/defs.h>
#include <stdio.h>
#include <string.h>

#include "cluster/cluster.h"
#include "host.h"
#include "interface.h"
#include "lib/command.h"
#include "lib/netlink.h"

static const char *const failures[] = {
	[RNICPI_SIM_FAIL_QP] = "qp",
	[RNICPI_SIM_FAIL_SEND_CQ] = "send-cq",
	[RNICPI_SIM_FAIL_RECV_CQ] = "recv-cq",
	[RNICPI_SIM_FAIL_SRQ] = "srq",
};

static void attach(const char *node)
{
	puts(adapter_attach(node, NULL, NULL));
	restore_default_interfaces();
}

static void start_on_interface(struct request *request, enum rnicpi_net_cmd command,
			       const char *name)
{
	use_family(RNICPI_NET_FAMILY, "the rnicpi module is neither loaded nor installed");
	sim_start(request, (int)command);
	sim_put_string(request, (int)RNICPI_NET_ATTR_NAME, name);
}

static void add(const char *name, const char *kind, const char *interface)
{
	unsigned int ifindex = if_nametoindex(interface);
	struct request request;

	if (!ifindex)
		die("this namespace has no interface named %s", interface);
	start_on_interface(&request, RNICPI_NET_CMD_DEV_ADD, name);
	sim_put_string(&request, (int)RNICPI_NET_ATTR_KIND, kind);
	sim_put_u32(&request, (int)RNICPI_NET_ATTR_IFINDEX, ifindex);
	sim_call(&request);
}

static void delete(const char *name)
{
	struct request request;

	start_on_interface(&request, RNICPI_NET_CMD_DEV_DEL, name);
	sim_call(&request);
}

static enum rnicpi_sim_failure parse_failure(const char *name)
{
	for (size_t i = RNICPI_SIM_FAIL_QP; i < ARRAY_SIZE(failures); i++)
		if (!strcmp(name, failures[i]))
			return i;
	usage_error("expected qp, send-cq, recv-cq or srq, not '%s'", name);
}

/* @words are none, or what to strike and a QP's number. */
static void fail(const char *device, char **words)
{
	struct request request;

	sim_start(&request, RNICPI_SIM_CMD_DEV_FAIL);
	sim_put_string(&request, RNICPI_SIM_ATTR_DEVICE, device);
	sim_put_u32(&request, RNICPI_SIM_ATTR_FAILURE,
		    *words ? parse_failure(words[0]) : RNICPI_SIM_FAIL_DEVICE);
	if (*words)
		sim_put_u32(&request, RNICPI_SIM_ATTR_QPN,
			    parse_number("the QP", words[1], 0, RNICPI_QPN_MASK));
	sim_call(&request);
	if (*words)
		return;
	restore_default_interfaces();
	cluster_restore_interface(device);
}

static void run_dev(int argc, char **argv)
{
	if (argc == 6 && !strcmp(argv[1], "add") && !strcmp(argv[4], "netdev"))
		add(argv[2], argv[3], argv[5]);
	else if (argc == 3 && !strcmp(argv[1], "del"))
		delete(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "attach"))
		attach(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "detach"))
		adapter_detach(argv[2]);
	else if ((argc == 3 || argc == 5) && !strcmp(argv[1], "fail"))
		fail(argv[2], argv + 3);
	else
		usage_error("expected add, del, attach, detach or fail, and its arguments");
}

const struct command dev_command = {
	.name = "dev",
	.summary = "add, delete, attach or detach a device, or make it fail",
	.help = "Usage: rnicpi dev add NAME roce|iwarp netdev IF\n"
		"       rnicpi dev del DEV\n"
		"       rnicpi dev attach NODE\n"
		"       rnicpi dev detach DEV\n"
		"       rnicpi dev fail DEV [qp|send-cq|recv-cq|srq QPN]\n"
		"\n"
		"add makes a RoCE or iWARP device on an interface of this namespace, and loads\n"
		"its module. del removes one at once, as deleting or moving the interface does.\n"
		"\n"
		"attach makes an adapter of the fabric, such as hca0, a device, and prints the\n"
		"device's name. detach removes a device at once, whoever is using it; its adapter\n"
		"stays in the fabric. fail injects a fatal error into a QP, one of its CQs or its\n"
		"SRQ; or into the device, which goes and comes back. All need CAP_NET_ADMIN.\n",
	.run = run_dev,
};
