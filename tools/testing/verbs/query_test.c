// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reading objects and tables back. CQs and SRQs are queried in their own tests too. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <endian.h>

#include "lib/test.h"
#include "lib/verbs/keys.h"

PAIR_FIXTURE(query, .size = 4 * PAGE, .srq_wr = 100, .cq_entries = 100);

static void expect_key(struct rnicpi_key_attr seen, uint32_t key, uint64_t iova, uint64_t length,
		       uint32_t access)
{
	CHECK_EQ(key, seen.key);
	CHECK_EQ(iova, seen.iova);
	CHECK_EQ(length, seen.length);
	CHECK_EQ(access, seen.access);
	CHECK_EQ(length > 0, seen.valid);
}

TEST_PAIR(query, the_gid_table_has_the_ports_link_local_gid_and_is_otherwise_empty)
{
	struct rnicpi_port_attr port;
	uint64_t halves[2];

	CHECK_OK(rnicpi_query_port(b->context, 1, &port));
	CHECK_EQ(8, port.gid_table_len);
	for (uint32_t i = 0; i < port.gid_table_len; i++) {
		struct rnicpi_gid gid;

		CHECK_OK(rnicpi_query_gid(b->context, 1, i, &gid));
		memcpy(halves, &gid, sizeof(halves));
		CHECK_EQ(i ? 0 : 0xfe80ULL << 48, be64toh(halves[0]));
		CHECK_EQ(i ? 0 : port.guid, be64toh(halves[1]));
	}
}

TEST_PAIR(query, the_pkey_table_has_both_memberships_of_the_default_partition)
{
	const uint16_t expected[64] = { 0xffff, 0x7fff };
	uint16_t pkey;

	for (uint32_t i = 0; i < ARRAY_SIZE(expected); i++) {
		CHECK_OK(rnicpi_query_pkey(b->context, 1, i, &pkey));
		CHECK_EQ(expected[i], pkey);
	}
	CHECK_ERR(EINVAL, rnicpi_query_pkey(b->context, 1, ARRAY_SIZE(expected), &pkey));
}

TEST_PAIR(query, a_region_reports_what_it_grants_now)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(b->pd, 1));

	expect_key(region_attr(b->mr), b->self.rkey, b->self.iova, b->size, ACCESS_ALL);
	CHECK_OK(rnicpi_rereg_mr(b->mr, RNICPI_REREG_RANGE, NULL, b->buf, 5, 77, 0));
	expect_key(region_attr(b->mr), b->self.rkey, 77, 5, ACCESS_ALL);

	CHECK_OK(rnicpi_map_mr(mr, b->buf, 100, 0));
	expect_key(region_attr(mr), mr->rkey, 0, 0, 0);
	fast_reg(b, mr, 88, RNICPI_ACCESS_REMOTE_READ);
	expect_key(region_attr(mr), mr->rkey, 88, 100, RNICPI_ACCESS_REMOTE_READ);
	transfer(b, a, RNICPI_WR_LOCAL_INV, .imm = mr->rkey);
	expect_key(region_attr(mr), mr->rkey, 0, 0, 0);
}

TEST_PAIR(query, a_window_reports_what_it_grants_now)
{
	struct rnicpi_mw *mw = MADE(rnicpi_alloc_mw(b->pd, RNICPI_MW_TYPE_1));

	expect_key(window_attr(mw), mw->rkey, 0, 0, 0);
	bind_window(b, mw, .offset = 10, .length = 20);
	expect_key(window_attr(mw), mw->rkey, b->self.iova + 10, 20, ACCESS_REMOTE);
	bind_window(b, mw, .length = 0);
	expect_key(window_attr(mw), mw->rkey, 0, 0, 0);
}

TEST_PAIR(query, an_address_handle_reports_its_address)
{
	const struct rnicpi_ah_attr av = {
		.dgid = b->self.gid,
		.flow_label = 0x12345,
		.dlid = b->self.lid,
		.flags = RNICPI_AH_GRH,
		.port = 1,
		.sl = 15,
		.hop_limit = 64,
		.traffic_class = 3,
		.static_rate = 7,
	};
	struct rnicpi_ah_attr seen;

	CHECK_OK(rnicpi_query_ah(MADE(rnicpi_create_ah(a->pd, &av)), &seen));
	CHECK(!memcmp(&av, &seen, sizeof(av)));
}

TEST_PAIR(query, queues_report_the_capacities_that_creation_gave)
{
	struct rnicpi_srq_attr srq;
	struct rnicpi_cq_attr cq;

	CHECK_OK(rnicpi_query_cq(a->send_cq, &cq));
	CHECK_EQ(128, cq.entries);
	CHECK_EQ(128, a->send_cq->entries);
	CHECK(!cq.flags && !cq.failed);
	CHECK_OK(rnicpi_query_srq(a->srq, &srq));
	CHECK_EQ(128, srq.max_wr);
	CHECK_EQ(128, a->srq->max_wr);
	CHECK_EQ(a->srq->max_sge, srq.max_sge);
	CHECK(!srq.limit && !srq.failed);
}

TEST_PAIR(query, a_qp_of_each_type_reports_its_identity_and_what_waits_in_it)
{
	for (uint32_t type = RNICPI_QP_RC; type <= RNICPI_QP_UD; type++) {
		const struct endpoint_opts opts = { .share = a, .type = type,
						    .qp_flags = RNICPI_QP_SIGNAL_ALL };
		struct rnicpi_qp_info info;
		struct endpoint ep;

		endpoint_open(&ep, &opts);
		connect_endpoints(&ep, &ep);
		move_to(&ep, RNICPI_QPS_SQD);
		post(&ep, RNICPI_WR_SEND);
		post_recv(&ep, .id = 0);
		post_recv(&ep, .id = 1);
		info = qp_info(ep.qp);
		CHECK_EQ(ep.qp->qpn, info.qpn);
		CHECK_EQ(type, info.type);
		CHECK_EQ(RNICPI_QP_SIGNAL_ALL, info.flags);
		CHECK_EQ(getpid(), info.pid);
		CHECK(!memcmp(&ep.qp->cap, &info.cap, sizeof(info.cap)));
		CHECK_EQ(type == RNICPI_QP_UD ? TEST_QKEY : 0, info.attr.qkey);
		CHECK_EQ(type == RNICPI_QP_UD ? 0 : ep.qp->qpn, info.attr.dest_qpn);
		CHECK_EQ(1, info.sends_posted);
		CHECK_EQ(2, info.recvs_posted);
		endpoint_close(&ep);
	}
}

TEST_HARNESS_MAIN
