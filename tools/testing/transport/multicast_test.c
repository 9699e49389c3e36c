// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Multicast groups, among the QPs of one adapter. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include "lib/test.h"
#include "lib/verbs/datagram.h"

#define GRH RNICPI_GRH_SIZE

PAIR_FIXTURE(multicast, .device = "sim0", .type = RNICPI_QP_UD, .size = PAGE);

static int attach(struct endpoint *ep, uint32_t group)
{
	const struct rnicpi_gid gid = group_gid(group);

	return rnicpi_attach_mcast(ep->qp, &gid, GROUP_LID);
}

static int detach(struct endpoint *ep, uint32_t group)
{
	const struct rnicpi_gid gid = group_gid(group);

	return rnicpi_detach_mcast(ep->qp, &gid, GROUP_LID);
}

static struct rnicpi_ah *group_ah(struct endpoint *ep, uint32_t group, uint8_t flags)
{
	const struct rnicpi_ah_attr av = {
		.port = 1,
		.dlid = GROUP_LID,
		.dgid = group_gid(group),
		.flags = flags,
	};

	return MADE(rnicpi_create_ah(ep->pd, &av));
}

static void send_to_group(struct endpoint *ep, uint32_t group)
{
	SEND_DATAGRAM(ep, .ah = group_ah(ep, group, RNICPI_AH_GRH), .qpn = RNICPI_MULTICAST_QPN,
		      .length = 100);
}

static void expect_group_message(struct endpoint *from, struct endpoint *to, uint32_t group)
{
	const struct rnicpi_wc wc = expect_recv(to, 0, RNICPI_WC_SUCCESS);
	const struct rnicpi_gid gid = group_gid(group);

	CHECK_EQ(GRH + 100, wc.byte_len);
	CHECK_EQ(RNICPI_WC_GRH, wc.flags);
	CHECK_EQ(from->self.qpn, wc.src_qpn);
	CHECK(!memcmp(&((struct grh *)(to->buf + 1000))->dgid, &gid, sizeof(gid)));
	expect_pattern(to->buf + 1000 + GRH, 100, from->self.seed, 0);
}

static void await_message(struct endpoint *ep)
{
	post_recv(ep, .offset = 1000, .length = 1000);
}

/* A direct message from @a is the next that @b gets. */
static void expect_nothing_came(struct endpoint *a, struct endpoint *b)
{
	SEND_DATAGRAM(a, .length = 1);
	CHECK_EQ(GRH + 1, expect_recv(b, 0, RNICPI_WC_SUCCESS).byte_len);
}

TEST_PAIR(multicast, every_member_gets_a_copy_and_so_does_a_sender_that_is_one)
{
	CHECK_OK(attach(a, 1));
	CHECK_OK(attach(b, 1));
	await_message(a);
	await_message(b);
	send_to_group(a, 1);
	expect_group_message(a, a, 1);
	expect_group_message(a, b, 1);
}

TEST_PAIR(multicast, attaching_twice_gives_one_copy_and_takes_one_detach)
{
	CHECK_OK(attach(b, 1));
	CHECK_OK(attach(b, 1));
	await_message(b);
	await_message(b);
	send_to_group(a, 1);
	expect_group_message(a, b, 1);
	expect_nothing_came(a, b);
	CHECK_OK(detach(b, 1));
	CHECK_ERR(ENOENT, detach(b, 1));
}

TEST_PAIR(multicast, detaching_ends_that_group_for_that_qp_alone)
{
	CHECK_OK(attach(a, 1));
	CHECK_OK(attach(b, 1));
	CHECK_OK(attach(b, 2));
	CHECK_OK(detach(b, 1));
	await_message(a);
	await_message(b);
	send_to_group(a, 1);
	send_to_group(a, 2);
	expect_group_message(a, a, 1);
	expect_group_message(a, b, 2);
}

TEST_PAIR(multicast, a_member_that_drops_its_copy_costs_the_others_nothing)
{
	CHECK_OK(attach(a, 1));
	CHECK_OK(attach(b, 1));
	await_message(b);
	send_to_group(a, 1);
	expect_group_message(a, b, 1);
	WAIT_FOR(counted(a, "no_receive_drops") == 1);

	await_message(a);
	await_message(b);
	b->attr.qkey++;
	CHECK_OK(try_modify(b, RNICPI_QPS_RTS, RNICPI_QP_QKEY));
	send_to_group(a, 1);
	expect_group_message(a, a, 1);
	WAIT_FOR(counted(b, "bad_qkey_drops") == 1);
	expect_no_wc(b->recv_cq);
}

TEST_PAIR(multicast, a_message_needs_a_grh_and_the_multicast_qpn)
{
	CHECK_OK(attach(b, 1));
	await_message(b);
	SEND_DATAGRAM(a, .ah = group_ah(a, 1, 0), .qpn = RNICPI_MULTICAST_QPN);
	SEND_DATAGRAM(a, .ah = group_ah(a, 1, RNICPI_AH_GRH), .qpn = b->self.qpn);
	expect_nothing_came(a, b);
}

TEST_PAIR(multicast, a_late_message_leaves_before_its_sender_does)
{
	struct rnicpi_sge sge;
	struct rnicpi_send_wr wr = make_wr(a, REQUEST(RNICPI_WR_SEND, .length = 100), &sge);

	wr.ud.ah = group_ah(a, 1, RNICPI_AH_GRH);
	wr.ud.qpn = RNICPI_MULTICAST_QPN;
	CHECK_OK(attach(a, 1));
	await_message(a);
	CHECK_OK(rnicpi_post_send(a->qp, &wr, NULL));
	CHECK_OK(detach(a, 1));
	expect_group_message(a, a, 1);
}

TEST_PAIR(multicast, a_group_needs_a_multicast_gid_and_lid)
{
	const struct rnicpi_gid gid = group_gid(1);

	CHECK_ERR(EINVAL, rnicpi_attach_mcast(b->qp, &b->self.gid, GROUP_LID));
	CHECK_ERR(EINVAL, rnicpi_attach_mcast(b->qp, &gid, 0xbfff));
	CHECK_ERR(EINVAL, rnicpi_attach_mcast(b->qp, &gid, 0xffff));
	CHECK_OK(rnicpi_attach_mcast(b->qp, &gid, 0xc000));
	CHECK_OK(rnicpi_attach_mcast(b->qp, &gid, 0xfffe));
	CHECK_ERR(ENOENT, rnicpi_detach_mcast(b->qp, &gid, GROUP_LID));
}

TEST_PAIR(multicast, a_connected_qp_cannot_attach)
{
	for (uint32_t type = RNICPI_QP_RC; type <= RNICPI_QP_UC; type++) {
		struct endpoint other;

		endpoint_open(&other, &(struct endpoint_opts){ .share = b, .type = type });
		CHECK_ERR(EINVAL, attach(&other, 1));
		endpoint_close(&other);
	}
}

TEST_PAIR(multicast, an_attached_qp_cannot_be_destroyed_and_stays_a_member_through_reset)
{
	CHECK_OK(attach(b, 1));
	CHECK_ERR(EBUSY, rnicpi_destroy_qp(b->qp));
	connect_endpoints(a, b);
	await_message(b);
	send_to_group(a, 1);
	expect_group_message(a, b, 1);
	CHECK_OK(detach(b, 1));
	CHECK_OK(rnicpi_destroy_qp(b->qp));
}

static void *come_and_go(void *done)
{
	const struct endpoint_opts opts = { .type = RNICPI_QP_UD, .size = PAGE };

	for (int round = 0; round < 10; round++) {
		struct endpoint member;

		endpoint_open(&member, &opts);
		move_to(&member, RNICPI_QPS_RTR);
		for (int i = 0; i < 32; i++)
			await_message(&member);
		CHECK_OK(attach(&member, 1));
		expect_recv(&member, 0, RNICPI_WC_SUCCESS);
		endpoint_close(&member);
	}
	set_word(done, 1);
	return NULL;
}

TEST_PAIR(multicast, members_that_close_under_traffic_cost_the_others_nothing)
{
	struct rnicpi_ah *ah = group_ah(a, 1, RNICPI_AH_GRH);
	uint64_t *done = shared_alloc(sizeof(*done));
	pthread_t thread = start_thread(come_and_go, done);

	CHECK_OK(attach(b, 1));
	do {
		await_message(b);
		SEND_DATAGRAM(a, .ah = ah, .qpn = RNICPI_MULTICAST_QPN, .length = 100);
		expect_group_message(a, b, 1);
	} while (!word_at(done));
	join_thread(thread);
}

TEST_HARNESS_MAIN
