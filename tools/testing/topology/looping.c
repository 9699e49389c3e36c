// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stands in for the command's netlink.c, with tables that no subnet manager
 * would make: switches 1 to 4 each pass every packet to the next, and 4 to 2.
 * A switch's name, index and GUID are its number.
 */
#include <linux/genetlink.h>
#include <rnicpi/defs.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/netlink.h"

static struct request answer;

static void index_request(struct reply *reply, const struct request *request)
{
	index_attributes(reply, mnl_nlmsg_get_payload_offset(request->header, GENL_HDRLEN),
			 mnl_nlmsg_get_payload_len(request->header) - GENL_HDRLEN);
}

static uint32_t start_answer(const struct request *request)
{
	struct reply question;

	index_request(&question, request);
	sim_start(&answer, RNICPI_SIM_CMD_UNSPEC);
	return strtoul(sim_get_string(&question, RNICPI_SIM_ATTR_NODE), NULL, 0);
}

static void put_name(enum rnicpi_sim_attr type, uint32_t number)
{
	char name[16];

	snprintf(name, sizeof(name), "%u", number);
	sim_put_string(&answer, type, name);
}

/* For FABRIC_DUMP. */
void sim_send(struct request *request, uint16_t flags)
{
	uint32_t number = start_answer(request);
	size_t nest = sim_start_nest(&answer, RNICPI_SIM_ATTR_NODE_RECORD);

	(void)flags;
	put_name(RNICPI_SIM_ATTR_NODE, number);
	sim_put_u32(&answer, RNICPI_SIM_ATTR_INDEX, number);
	sim_put_u64(&answer, RNICPI_SIM_ATTR_GUID, number);
	sim_put_u32(&answer, RNICPI_SIM_ATTR_TYPE, RNICPI_NODE_IB_SWITCH);
	sim_end_nest(&answer, nest);
}

bool sim_receive(struct reply *reply)
{
	if (!answer.header)
		return false;
	index_request(reply, &answer);
	answer.header = NULL;
	return true;
}

/* For ROUTE_GET. */
void sim_ask(struct request *request, struct reply *reply)
{
	uint32_t number = start_answer(request), next = number == 4 ? 2 : number + 1;
	size_t nest = sim_start_nest(&answer, RNICPI_SIM_ATTR_PORT_RECORD);

	sim_put_u32(&answer, RNICPI_SIM_ATTR_PORT, 1);
	put_name(RNICPI_SIM_ATTR_PEER_NODE, next);
	sim_put_u32(&answer, RNICPI_SIM_ATTR_PEER_INDEX, next);
	sim_put_u32(&answer, RNICPI_SIM_ATTR_PEER_PORT, number);
	sim_end_nest(&answer, nest);
	sim_receive(reply);
}

void sim_call(struct request *request)
{
	(void)request;
	abort();
}

bool sim_ready(void)
{
	abort();
}

void use_family(const char *name, const char *if_absent)
{
	(void)name;
	(void)if_absent;
	abort();
}

int sim_socket(void)
{
	abort();
}
