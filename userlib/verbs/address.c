// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Address vectors and handles. */
#include <endian.h>
#include <netinet/ip.h>
#include <string.h>

#include "bypass.h"

#define FLOW_LABEL_MASK	0xfffff
#define MULTICAST_GID	0xff
#define IPV4_OFFSET	12
#define GRH_VERSION	6
/* How long Linux waits for the next hop. */
#define RESOLVE_MS	1000

struct rnicpi_ah_attr av_from_ibv(const struct ibv_ah_attr *attr)
{
	struct rnicpi_ah_attr av = {
		.dlid = attr->dlid,
		.port = attr->port_num,
		.sl = attr->sl,
		.src_path_bits = attr->src_path_bits,
		.static_rate = attr->static_rate,
	};

	if (attr->is_global) {
		av.flags = RNICPI_AH_GRH;
		memcpy(av.dgid.raw, attr->grh.dgid.raw, sizeof(av.dgid));
		/* Adapters ignore the other bits, and UCX sets them. */
		av.flow_label = attr->grh.flow_label & FLOW_LABEL_MASK;
		av.sgid_index = attr->grh.sgid_index;
		av.hop_limit = attr->grh.hop_limit;
		av.traffic_class = attr->grh.traffic_class;
	}
	return av;
}

struct ibv_ah_attr av_to_ibv(const struct rnicpi_ah_attr *av)
{
	struct ibv_ah_attr attr = {
		.grh.flow_label = av->flow_label,
		.grh.sgid_index = av->sgid_index,
		.grh.hop_limit = av->hop_limit,
		.grh.traffic_class = av->traffic_class,
		.dlid = av->dlid,
		.sl = av->sl,
		.src_path_bits = av->src_path_bits,
		.static_rate = av->static_rate,
		.is_global = av->flags & RNICPI_AH_GRH,
		.port_num = av->port,
	};

	memcpy(attr.grh.dgid.raw, av->dgid.raw, sizeof(av->dgid));
	return attr;
}

static int check_own_source(struct ibv_context *context, const struct rnicpi_ah_attr *av)
{
	union ibv_gid gid;

	return rnicpi_query_gid(native_context(context), av->port, av->sgid_index,
				(struct rnicpi_gid *)&gid) ?: is_empty_gid(&gid) ? ENODATA : 0;
}

/* Linux does as much to a program's address, before any driver sees it. */
int resolve_av(struct ibv_context *context, struct rnicpi_ah_attr *av)
{
	int error;

	if (!(av->flags & RNICPI_AH_GRH))
		return 0;
	error = bypass_context(context)->has_linux_gids ? source_from_linux(context, av) :
							  check_own_source(context, av);
	if (error || !port_can(context, RNICPI_PORT_CAP_IP))
		return error;
	return rnicpi_resolve_av(native_context(context), av, RESOLVE_MS);
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct rnicpi_ah_attr av;
	struct bypass_ah *ah;

	if (!is_ours(pd->context))
		return NEXT(ibv_create_ah)(pd, attr);
	av = av_from_ibv(attr);
	ah = result(resolve_av(pd->context, &av)) ? NULL : NEW(ah, pd->context, create_ah);
	if (!ah)
		return NULL;
	ah->native = rnicpi_create_ah(NATIVE(pd, pd), &av);
	if (!ah->native)
		return abandon(ah);
	ah->ibv = (struct ibv_ah){ .context = pd->context, .pd = pd, .handle = ah->native->handle };
	return &ah->ibv;
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
	if (!is_ours(ah->context))
		return NEXT(ibv_destroy_ah)(ah);
	return finish(ah, fails(destroy_ah) ?: rnicpi_destroy_ah(NATIVE(ah, ah)));
}

static bool is_ipv4(const union ibv_gid *gid)
{
	return IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)gid);
}

static bool is_group(const union ibv_gid *gid)
{
	return is_ipv4(gid) ? gid->raw[IPV4_OFFSET] >> 4 == 0xe : gid->raw[0] == MULTICAST_GID;
}

static int find_gid(struct ibv_context *context, uint8_t port, const union ibv_gid *wanted)
{
	union ibv_gid gid;

	for (int index = 0; !ibv_query_gid(context, port, index, &gid); index++)
		if (!memcmp(gid.raw, wanted->raw, sizeof(gid)))
			return index;
	return -1;
}

static union ibv_gid map_ipv4(uint32_t address)
{
	union ibv_gid gid = { .raw[IPV4_OFFSET - 2] = 0xff, .raw[IPV4_OFFSET - 1] = 0xff };

	memcpy(gid.raw + IPV4_OFFSET, &address, sizeof(address));
	return gid;
}

/* Over IPv4, the GRH's place is zeros and then that header. */
static int read_grh(const struct ibv_grh *grh, struct ibv_grh *header)
{
	struct iphdr ip;

	*header = *grh;
	if (be32toh(grh->version_tclass_flow) >> 28 == GRH_VERSION)
		return 0;
	memcpy(&ip, (const char *)(grh + 1) - sizeof(ip), sizeof(ip));
	*header = (struct ibv_grh){
		.version_tclass_flow = htobe32((uint32_t)ip.tos << 20),
		.hop_limit = ip.ttl,
		.sgid = map_ipv4(ip.saddr),
		.dgid = map_ipv4(ip.daddr),
	};
	return ip.version == IPVERSION ? 0 : EPROTONOSUPPORT;
}

EXPORT int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
			       struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	struct ibv_grh header;
	uint32_t class_flow;
	int index;

	if (!is_ours(context))
		return NEXT(ibv_init_ah_from_wc)(context, port, wc, grh, attr);
	*attr = (struct ibv_ah_attr){
		.dlid = wc->slid,
		.sl = wc->sl,
		.src_path_bits = wc->dlid_path_bits,
		.port_num = port,
	};
	if (!(wc->wc_flags & IBV_WC_GRH))
		return 0;
	/* What was sent to a group names no GID to answer from. */
	if (result(read_grh(grh, &header) ?: is_group(&header.dgid) ? EINVAL : 0))
		return -1;
	index = find_gid(context, port, &header.dgid);
	if (index < 0)
		return -1;
	class_flow = be32toh(header.version_tclass_flow);
	attr->is_global = 1;
	attr->grh = (struct ibv_global_route){
		.dgid = header.sgid,
		.flow_label = class_flow & FLOW_LABEL_MASK,
		.sgid_index = index,
		.hop_limit = header.hop_limit,
		.traffic_class = class_flow >> 20,
	};
	return 0;
}

EXPORT struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc,
					    struct ibv_grh *grh, uint8_t port)
{
	struct ibv_ah_attr attr;

	if (!is_ours(pd->context))
		return NEXT(ibv_create_ah_from_wc)(pd, wc, grh, port);
	return ibv_init_ah_from_wc(pd->context, port, wc, grh, &attr) ? NULL :
									ibv_create_ah(pd, &attr);
}
