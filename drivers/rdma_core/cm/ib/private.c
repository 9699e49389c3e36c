// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Private data, and the header that carries IP addresses at the start of a request's.
 */
#include "ib.h"

struct ip_header {
	u8 version;
	u8 ip_version; /* in the high four bits */
	__be16 source_port;
	u8 source[16];
	u8 destination[16];
} __packed;

static void write_ip_header(void *request, const struct rnicpi_cm_addr *source,
			    const struct rnicpi_cm_addr *destination)
{
	struct ip_header *header = request;

	header->ip_version = (source->family == RNICPI_CM_IPV4 ? 4 : 6) << 4;
	header->source_port = cpu_to_be16(source->port);
	memcpy(header->source, source->raw, sizeof(header->source));
	memcpy(header->destination, destination->raw, sizeof(header->destination));
}

static bool read_ip_header(const void *request, struct rnicpi_cm_addr *source,
			   struct rnicpi_cm_addr *destination)
{
	const struct ip_header *header = request;
	u8 ip_version = header->ip_version >> 4;

	source->family = ip_version == 4 ? RNICPI_CM_IPV4 : RNICPI_CM_IPV6;
	source->port = be16_to_cpu(header->source_port);
	destination->family = source->family;
	memcpy(source->raw, header->source, sizeof(source->raw));
	memcpy(destination->raw, header->destination, sizeof(destination->raw));
	return !header->version && (ip_version == 4 || ip_version == 6);
}

u32 ib_cm_header_size(const struct rnicpi_cm_space *space)
{
	if (space->write_header || space->flags & RNICPI_CM_BARE)
		return space->header_size;
	return sizeof(struct ip_header);
}

bool ib_cm_read_header(const struct rnicpi_cm_space *space, const void *field,
		       struct rnicpi_cm_addr *source, struct rnicpi_cm_addr *destination)
{
	if (!(space->read_header ?: read_ip_header)(field, source, destination) ||
	    source->family != destination->family)
		return false;
	if (source->family == RNICPI_CM_IPV4) {
		memset(source->raw, 0, RNICPI_CM_IPV4_OFFSET);
		memset(destination->raw, 0, RNICPI_CM_IPV4_OFFSET);
	}
	return source->family == RNICPI_CM_IPV4 || source->family == RNICPI_CM_IPV6;
}

int ib_cm_put_private(struct cm_id *id, const struct rnicpi_cm_params *params, void *field,
		      size_t size)
{
	if (params->private_size > size)
		return cm_refuse(id, -EMSGSIZE, "this message holds %zu bytes of private data",
				 size);
	memcpy(field, params->private_data, params->private_size);
	return 0;
}

int ib_cm_put_request(struct cm_id *id, const struct rnicpi_cm_params *params, void *field,
		      size_t size)
{
	const struct rnicpi_cm_space *space = &id->end.id.space;
	struct rnicpi_cm_addr source = id->end.id.local, destination = id->end.id.peer;
	u32 offset = ib_cm_header_size(space);
	int err = ib_cm_put_private(id, params, field + offset, size - offset);

	if (source.family == RNICPI_CM_GID) {
		source.family = RNICPI_CM_IPV6;
		destination.family = RNICPI_CM_IPV6;
	}
	if (!err && !(space->flags & RNICPI_CM_BARE))
		(space->write_header ?: write_ip_header)(field, &source, &destination);
	return err;
}

void ib_cm_get_private(struct cm_id *id, const void *field, size_t size)
{
	memcpy_and_pad(id->end.peer.private_data, RNICPI_CM_PRIVATE_SIZE, field, size, 0);
	id->end.peer.private_size = size;
}
