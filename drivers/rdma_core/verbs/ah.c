// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Address vectors and handles. A request carries its address by value, so a
 * handle is the core's alone.
 */
#include <rnicpi/ip_gid.h>

#include "core.h"

#define MAX_SL		15
#define MAX_FLOW_LABEL	0xfffff
#define MAX_LID		0xffff
#define MAX_PATH_BITS	0x7f

static const char *check_global_route(struct rnicpi_device *device, const struct rnicpi_ah_attr *av)
{
	struct rnicpi_gid sgid;

	if (av->flow_label > MAX_FLOW_LABEL)
		return "has a flow label of more than 20 bits";
	if (av->sgid_index >= device->ports[av->port - 1].gid_table_len)
		return "has a GID index beyond the table";
	device->ops->query_gid(device, av->port, av->sgid_index, &sgid);
	if (!memchr_inv(&sgid, 0, sizeof(sgid)))
		return "names an empty entry of the GID table";
	if (rnicpi_port_can(device, av->port, RNICPI_PORT_CAP_IP) &&
	    rnicpi_gid_is_ipv4(&sgid) != rnicpi_gid_is_ipv4(&av->dgid))
		return "has one GID of IPv4 and one of IPv6";
	return NULL;
}

/**
 * rnicpi_check_av() - check an address vector, such as one from a ring
 * @device: the device that is to send
 * @av: a private copy
 *
 * Return: NULL, or words that follow "the address" and say what is wrong.
 */
const char *rnicpi_check_av(struct rnicpi_device *device, const struct rnicpi_ah_attr *av)
{
	if (av->port - 1U >= device->attr.num_ports)
		return "names a port that does not exist";
	if (av->flags & ~RNICPI_AH_GRH || av->reserved[0] || av->reserved[1] || av->reserved[2])
		return "has an unknown flag or a reserved field set";
	if (av->sl > MAX_SL)
		return "has a service level above 15";
	if (rnicpi_port_can(device, av->port, RNICPI_PORT_CAP_LID)) {
		/* Adapters take the reserved LID 0, and the fabric drops what is sent to it. */
		if (av->dlid > MAX_LID)
			return "has a destination LID of more than 16 bits";
		if (av->src_path_bits > MAX_PATH_BITS)
			return "has more than 7 source path bits";
	}
	if (av->flags & RNICPI_AH_GRH)
		return check_global_route(device, av);
	if (rnicpi_port_can(device, av->port, RNICPI_PORT_CAP_GRH_REQUIRED))
		return "has no global route, which this port needs";
	return NULL;
}
EXPORT_SYMBOL_GPL(rnicpi_check_av);

/**
 * rnicpi_create_ah() - make an address handle
 * @pd: the protection domain of the QPs that will use it
 * @attr: the way to the peer
 * @gfp: GFP_ATOMIC where the caller cannot sleep
 *
 * Return: the handle, or an ERR_PTR().
 */
struct rnicpi_ah *rnicpi_create_ah(struct rnicpi_pd *pd, const struct rnicpi_ah_attr *attr,
				   gfp_t gfp)
{
	struct rnicpi_context *context = pd->object.context;
	const char *fault = rnicpi_check_av(context->device, attr);
	struct rnicpi_ah *ah;

	if (fault)
		return ERR_PTR(rnicpi_refuse(context, -EINVAL, "the address %s", fault));
	ah = rnicpi_object_alloc(context, RNICPI_OBJECT_AH, sizeof(*ah), gfp);
	if (IS_ERR(ah))
		return ah;
	ah->pd = pd;
	ah->attr = *attr;
	rnicpi_object_depend(&ah->object, &pd->object);
	return ah;
}
EXPORT_SYMBOL_GPL(rnicpi_create_ah);

/**
 * rnicpi_destroy_ah() - free an address handle; requests already posted keep the address
 * @ah: the handle
 */
void rnicpi_destroy_ah(struct rnicpi_ah *ah)
{
	rnicpi_object_finish(&ah->object);
}
EXPORT_SYMBOL_GPL(rnicpi_destroy_ah);
