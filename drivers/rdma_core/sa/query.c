// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Path queries.
 */
#include <linux/slab.h>

#include "sa.h"

struct rnicpi_mad_port *rnicpi_sa_port(struct rnicpi_device *device, u32 number)
{
	struct rnicpi_mad_port *port = rnicpi_mad_port(device, number);

	if (!port || !rnicpi_port_can(device, number, RNICPI_PORT_CAP_SA) ||
	    !rnicpi_mad_port_carries(port, IB_MGMT_CLASS_SUBN_ADM))
		return NULL;
	return port;
}

void rnicpi_sa_init_request(struct rnicpi_mad_port *port, struct ib_mad *mad, u8 method,
			    u16 attribute, u64 components)
{
	rnicpi_init_mad(&port->sa_agent, mad, method, attribute);
	((struct ib_sa_mad *)mad)->sa_hdr.comp_mask =
		(__force ib_sa_comp_mask)cpu_to_be64(components);
}

static u8 method_of(const struct rnicpi_path_query *query)
{
	return query->table ? RNICPI_SA_GET_TABLE : IB_MGMT_METHOD_GET;
}

static int response_error(struct rnicpi_path_query *query, const struct ib_mad *mad)
{
	query->status = be16_to_cpu(mad->mad_hdr.status);
	if (query->status)
		return query->status == RNICPI_SA_NO_RECORDS ? -ENXIO : -EREMOTEIO;
	if (mad->mad_hdr.method != (method_of(query) | IB_MGMT_METHOD_RESP) ||
	    be16_to_cpu(mad->mad_hdr.attr_id) != RNICPI_SA_PATH_RECORD)
		return -EPROTO;
	/* Only RMPP can say how long a table is. */
	return query->table && !rnicpi_rmpp_is_active(mad) ? -EPROTO : 0;
}

/* Calls the consumer with the paths, or returns why it cannot. */
static int give_paths(struct rnicpi_path_query *query, const struct rnicpi_mad_message *response)
{
	const struct ib_sa_mad *mad = (const struct ib_sa_mad *)response->mad;
	const void *data = (const void *)response->mad + IB_MGMT_SA_HDR;
	size_t length = response->size - IB_MGMT_SA_HDR, stride = length, count;
	struct rnicpi_path_record *paths;

	if (!length)
		return -ENXIO;
	if (query->table)
		stride = be16_to_cpu(mad->sa_hdr.attr_offset) * 8;
	if (stride < sizeof(*paths) || length % stride)
		return -EPROTO;
	count = length / stride;
	if (count == 1 || stride == sizeof(*paths)) {
		query->done(query, 0, data, count);
		return 0;
	}

	/* A later SA may have longer records. */
	paths = kvmalloc_array(count, sizeof(*paths), GFP_KERNEL);
	if (!paths)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		memcpy(&paths[i], data + i * stride, sizeof(*paths));
	query->done(query, 0, paths, count);
	kvfree(paths);
	return 0;
}

static void query_done(void *cookie, int err, const struct rnicpi_mad_message *response)
{
	struct rnicpi_path_query *query = cookie;

	err = err ?: response_error(query, response->mad) ?: give_paths(query, response);
	if (err)
		query->done(query, err, NULL, 0);
}

/**
 * rnicpi_query_path() - ask the SA for paths
 * @device: the device
 * @port: counted from 1
 * @query: the query, which is not under way already
 * @gfp: GFP_ATOMIC where the caller cannot sleep
 *
 * Return: 0, and then the callback will run; -EOPNOTSUPP if there is no such
 * port with an SA; -EINVAL, -ENOBUFS, -ENODEV or -ENOMEM.
 */
int rnicpi_query_path(struct rnicpi_device *device, u32 port, struct rnicpi_path_query *query,
		      gfp_t gfp)
{
	struct rnicpi_mad_port *service = rnicpi_sa_port(device, port);
	struct ib_mad mad;
	const struct rnicpi_mad_send send = {
		.mad = &mad,
		.size = sizeof(mad),
		.timeout_ms = query->timeout_ms,
		.retries = query->retries,
		.done = query_done,
		.cookie = query,
	};

	if (!service)
		return -EOPNOTSUPP;
	if (!query->done || !query->timeout_ms)
		return -EINVAL;
	query->status = 0;
	rnicpi_sa_init_request(service, &mad, method_of(query), RNICPI_SA_PATH_RECORD,
			       query->components);
	memcpy(((struct ib_sa_mad *)&mad)->data, &query->record, sizeof(query->record));
	return rnicpi_send_mad(&service->sa_agent, &send, gfp);
}
EXPORT_SYMBOL_GPL(rnicpi_query_path);

/**
 * rnicpi_cancel_path_query() - end a query early, without waiting for its callback
 * @device: the device
 * @port: counted from 1
 * @query: the query, under way or not
 *
 * Return: true if its callback will get -ECANCELED; false if it had ended.
 */
bool rnicpi_cancel_path_query(struct rnicpi_device *device, u32 port,
			      struct rnicpi_path_query *query)
{
	struct rnicpi_mad_port *service = rnicpi_sa_port(device, port);

	return service && rnicpi_cancel_mad(&service->sa_agent, query);
}
EXPORT_SYMBOL_GPL(rnicpi_cancel_path_query);
