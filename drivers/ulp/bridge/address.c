// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Address vectors and handles.
 */
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "bridge.h"

static int find_native_gid(struct bridge_device *device, const union ib_gid *wanted)
{
	struct rnicpi_gid gid;

	for (u32 index = 0; !rnicpi_query_gid(device->context, 1, index, &gid); index++)
		if (!memcmp(&gid, wanted, sizeof(gid)))
			return index;
	return -EADDRNOTAVAIL;
}

/* ib_core numbers an interface's GIDs by itself, and adds one that the interface may not hold. */
static void explain_gid(struct bridge_device *device, u32 index, const union ib_gid *gid)
{
	struct rnicpi_port_attr port;

	rnicpi_query_port(device->context, 1, &port);
	pr_notice_ratelimited("rnicpi: GID %u of %s is %pI6c, which is not an address of %s\n",
			      index, device->native->attr.name, gid->raw, port.netdev);
}

/*
 * Programs default to index 0. With no route from it, ib_core refuses their
 * addresses before we see them, so the log says once, beforehand, what is wrong.
 */
void bridge_check_first_gid(struct bridge_device *device)
{
	union ib_gid gid;

	if (rdma_protocol_roce(&device->ib, 1) && !rdma_query_gid(&device->ib, 1, 0, &gid) &&
	    find_native_gid(device, &gid) < 0 && !atomic_xchg(&device->first_gid_explained, 1))
		explain_gid(device, 0, &gid);
}

static int find_source(struct bridge_device *device, struct rnicpi_ah_attr *av,
		       const struct ib_gid_attr *source)
{
	int index = find_native_gid(device, &source->gid);

	if (index < 0) {
		explain_gid(device, source->index, &source->gid);
		return index;
	}
	av->sgid_index = index;
	return 0;
}

int bridge_av_from_ib(struct ib_device *ib, struct rnicpi_ah_attr *av,
		      const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	*av = (struct rnicpi_ah_attr){
		.dlid = rdma_ah_get_dlid(attr),
		.port = rdma_ah_get_port_num(attr),
		.sl = rdma_ah_get_sl(attr),
		.src_path_bits = rdma_ah_get_path_bits(attr),
		.static_rate = rdma_ah_get_static_rate(attr),
	};
	if (rdma_ah_get_ah_flags(attr) & IB_AH_GRH) {
		av->flags = RNICPI_AH_GRH;
		memcpy(av->dgid.raw, grh->dgid.raw, sizeof(av->dgid));
		/* Adapters ignore the other bits, and UCX sets them. */
		av->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
		av->sgid_index = grh->sgid_index;
		av->hop_limit = grh->hop_limit;
		av->traffic_class = grh->traffic_class;
	}
	if (attr->type == RDMA_AH_ATTR_TYPE_ROCE && av->flags && grh->sgid_attr)
		return find_source(bridge_of(device, ib), av, grh->sgid_attr);
	return attr->type == RDMA_AH_ATTR_TYPE_IB ? 0 : -EINVAL;
}

/* @source is the entry of ib_core's table that the address was made with, or NULL. */
void bridge_av_to_ib(struct ib_device *ib, struct rdma_ah_attr *attr,
		     const struct rnicpi_ah_attr *av, const struct ib_gid_attr *source)
{
	*attr = (struct rdma_ah_attr){ .type = rdma_ah_find_type(ib, 1) };
	rdma_ah_set_dlid(attr, av->dlid);
	rdma_ah_set_port_num(attr, av->port);
	rdma_ah_set_sl(attr, av->sl);
	rdma_ah_set_path_bits(attr, av->src_path_bits);
	rdma_ah_set_static_rate(attr, av->static_rate);
	if (av->flags & RNICPI_AH_GRH) {
		rdma_ah_set_grh(attr, NULL, av->flow_label, source ? source->index : av->sgid_index,
				av->hop_limit, av->traffic_class);
		memcpy(attr->grh.dgid.raw, av->dgid.raw, sizeof(av->dgid));
	}
}

static int destroy_ah(struct ib_ah *ib, u32 flags)
{
	struct bridge_ah *ah = bridge_of(ah, ib);

	if (ah->number)
		xa_erase_bh(&ah->user->address_handles, ah->number);
	rnicpi_destroy_ah(ah->native);
	return 0;
}

/* A program's datagrams name their handle by this number. */
static int give_number(struct bridge_ah *ah, struct ib_udata *udata)
{
	struct rxe_create_ah_resp response = {};
	int err;

	ah->user = bridge_user(udata);
	err = xa_alloc_bh(&ah->user->address_handles, &response.ah_num, ah->native, xa_limit_32b,
			  GFP_KERNEL_ACCOUNT);
	if (err)
		return err;
	ah->number = response.ah_num;
	return bridge_respond(udata, &response, sizeof(response));
}

static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	gfp_t gfp = init->flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL : GFP_ATOMIC;
	struct bridge_ah *ah = bridge_of(ah, ib);
	struct rnicpi_ah_attr av;
	int err = bridge_av_from_ib(ib->device, &av, init->ah_attr);

	if (err)
		return err;
	ah->native = rnicpi_create_ah(bridge_of(pd, ib->pd)->native, &av, gfp);
	if (IS_ERR(ah->native))
		return PTR_ERR(ah->native);
	err = udata ? give_number(ah, udata) : 0;
	if (err)
		destroy_ah(ib, 0);
	return err;
}

static int query_ah(struct ib_ah *ib, struct rdma_ah_attr *attr)
{
	bridge_av_to_ib(ib->device, attr, &bridge_of(ah, ib)->native->attr, ib->sgid_attr);
	return 0;
}

/* ib_core offers the addresses of all interfaces above the real one, and would pick by them. */
static int add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct net_device *netdev = rnicpi_get_netdev(bridge_of(device, attr->device)->native, 1);
	bool is_ours = netdev && netdev == rcu_access_pointer(attr->ndev);

	dev_put(netdev);
	return is_ours || rdma_link_local_addr((struct in6_addr *)&attr->gid) ? 0 : -EADDRNOTAVAIL;
}

static int del_gid(const struct ib_gid_attr *attr, void **context)
{
	return 0;
}

const struct ib_device_ops bridge_address_ops = {
	.add_gid = add_gid,
	.del_gid = del_gid,
	.create_ah = create_ah,
	.create_user_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, bridge_ah, ib),
};
