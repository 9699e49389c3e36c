// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "default_port.h"

#include <rnicpi/verbs.h>

#include "netlink.h"

uint32_t device_default_port(const char *device)
{
	struct rnicpi_context *context = rnicpi_open(device);
	uint32_t port;

	if (!context)
		return 1;
	port = rnicpi_default_port(context);
	rnicpi_close(context);
	return port;
}

static uint32_t first_port(const char *node, bool must_be_active)
{
	struct reply reply, record;
	struct request request;
	uint32_t port = 0;

	sim_start(&request, RNICPI_SIM_CMD_FABRIC_DUMP);
	sim_put_string(&request, RNICPI_SIM_ATTR_NODE, node);
	sim_send(&request, NLM_F_DUMP);
	while (sim_receive(&reply)) {
		if (port || !sim_get_nest(&reply, RNICPI_SIM_ATTR_PORT_RECORD, 0, &record) ||
		    !sim_has(&record, RNICPI_SIM_ATTR_PEER_PORT))
			continue;
		if (!must_be_active ||
		    sim_get_u32(&record, RNICPI_SIM_ATTR_STATE) == RNICPI_PORT_ACTIVE)
			port = sim_get_u32(&record, RNICPI_SIM_ATTR_PORT);
	}
	return port;
}

uint32_t first_cabled_port(const char *node)
{
	return first_port(node, false);
}

uint32_t first_active_port(const char *node)
{
	return first_port(node, true) ?: first_cabled_port(node);
}
