// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fabric's adapters as devices: loading their modules, and giving them to hosts. */
#include <fcntl.h>
#include <rnicpi/verbs.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host.h"
#include "lib/command.h"
#include "lib/netlink.h"
#include "run/launch.h"

void load_modules(bool bridge)
{
	/* Without -i, the installed configuration would load the bridge too. */
	if (!exists("/sys/module/sim_hca") && !run("modprobe", "-i", "sim_hca"))
		die("cannot load sim_hca; 'rnicpi doctor' says why");
	if (!bridge || (exists("/sys/module/rnicpi_bridge") && exists("/sys/module/rdma_ucm")))
		return;
	if (!run("modprobe", "-a", "rnicpi_bridge", "ib_uverbs", "ib_umad", "rdma_ucm"))
		notice("libibverbs and librdmacm will not work; see 'rnicpi doctor'");
}

bool next_device(uint32_t *index, struct rnicpi_device_attr *attr)
{
	if (rnicpi_next_device(*index, attr))
		return false;
	*index = attr->index + 1;
	return true;
}

bool is_fabric_adapter(const struct rnicpi_device_attr *attr)
{
	struct rnicpi_context *context = rnicpi_open(attr->name);
	struct rnicpi_port_attr port;
	bool is = context && !strcmp(attr->provider, "sim_hca") &&
		  !rnicpi_query_port(context, 1, &port) && port.caps & RNICPI_PORT_CAP_LID;

	if (context)
		rnicpi_close(context);
	return is;
}

bool find_adapter(const char *name, struct rnicpi_device_attr *attr)
{
	struct rnicpi_context *context = rnicpi_open(name);

	if (!context)
		return false;
	*attr = context->attr;
	rnicpi_close(context);
	return is_fabric_adapter(attr);
}

bool port_is_active(const char *device, uint32_t number)
{
	struct rnicpi_context *context = rnicpi_open(device);
	struct rnicpi_port_attr port;

	if (!context || rnicpi_query_port(context, number ?: rnicpi_default_port(context), &port))
		die("%s; 'rnicpi show' lists the devices, and 'rnicpi dev attach' makes more",
		    rnicpi_last_refusal());
	rnicpi_close(context);
	return port.state == RNICPI_PORT_ACTIVE;
}

/* Returns the descriptor that the request names, or -1. */
static int put_host(struct request *request, const char *host)
{
	/* The description has room for this much, a space and a device's name. */
	char name[RNICPI_SIM_MAX_TEXT - sizeof("sim49151") + 1];
	int fd;

	if (!host)
		return -1;
	fd = open(netns_file(host).text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		die("cannot open %s: %m", netns_file(host).text);
	snprintf(name, sizeof(name), "%s", host);
	sim_put_string(request, RNICPI_SIM_ATTR_HOST, name);
	sim_put_u32(request, RNICPI_SIM_ATTR_NETNS_FD, fd);
	return fd;
}

const char *adapter_attach(const char *node, const char *device, const char *host)
{
	struct request request;
	struct reply reply;
	int fd;

	sim_start(&request, RNICPI_SIM_CMD_DEV_ATTACH);
	sim_put_string(&request, RNICPI_SIM_ATTR_NODE, node);
	if (device)
		sim_put_string(&request, RNICPI_SIM_ATTR_DEVICE, device);
	fd = put_host(&request, host);
	sim_ask(&request, &reply);
	if (fd >= 0)
		close(fd);
	return sim_get_string(&reply, RNICPI_SIM_ATTR_DEVICE);
}

void adapter_move(const char *device, const char *host)
{
	struct request request;
	int fd;

	sim_start(&request, RNICPI_SIM_CMD_DEV_MOVE);
	sim_put_string(&request, RNICPI_SIM_ATTR_DEVICE, device);
	fd = put_host(&request, host);
	sim_call(&request);
	if (fd >= 0)
		close(fd);
}

void adapter_detach(const char *device)
{
	struct request request;

	sim_start(&request, RNICPI_SIM_CMD_DEV_DETACH);
	sim_put_string(&request, RNICPI_SIM_ATTR_DEVICE, device);
	sim_call(&request);
}
