// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the ioctls report, and the values and ranges that they take. */
/* Stages: core core-32 arm64 debug debug-32 debug-core */
/* Needs: guest */
#include <sys/ioctl.h>

#include "lib/test.h"

PAIR_FIXTURE(abi);

#define LAYOUT(type, bytes)                                \
	{                                                  \
#type, sizeof(struct rnicpi_##type), bytes \
	}

/* Both word sizes run this, so both see one layout. A released size never shrinks. */
TEST(structs_have_their_published_sizes)
{
	static const struct {
		const char *name;
		size_t size;
		size_t published;
	} layouts[] = {
		LAYOUT(event, 16),
		LAYOUT(sge, 16),
		LAYOUT(ah_attr, 36),
		LAYOUT(device_attr, 256),
		LAYOUT(port_attr, 128),
		LAYOUT(qp_attr, 144),
		LAYOUT(qp_info, 400),
		LAYOUT(wc, 64),
		LAYOUT(ring, 256),
		LAYOUT(doorbell, 8448),
		LAYOUT(send_wqe, 64),
		LAYOUT(recv_wqe, 16),
		LAYOUT(ring_desc, 32),
		LAYOUT(cmd, 16),
		LAYOUT(cmd_query_device, 280),
		LAYOUT(cmd_open_context, 344),
		LAYOUT(cmd_query_port, 152),
		LAYOUT(cmd_query_gid, 40),
		LAYOUT(cmd_query_pkey, 32),
		LAYOUT(cmd_query_counter, 64),
		LAYOUT(cmd_query_usage, 96),
		LAYOUT(cmd_next_qp, 424),
		LAYOUT(cmd_destroy, 32),
		LAYOUT(cmd_alloc_pd, 24),
		LAYOUT(cmd_reg_mr, 64),
		LAYOUT(cmd_rereg_mr, 56),
		LAYOUT(cmd_alloc_mr, 32),
		LAYOUT(cmd_map_mr, 40),
		LAYOUT(cmd_alloc_mw, 32),
		LAYOUT(cmd_query_key, 56),
		LAYOUT(cmd_create_channel, 24),
		LAYOUT(cmd_create_cq, 72),
		LAYOUT(cmd_query_cq, 40),
		LAYOUT(cmd_resize, 56),
		LAYOUT(cmd_create_srq, 72),
		LAYOUT(cmd_arm_srq, 24),
		LAYOUT(cmd_query_srq, 40),
		LAYOUT(cmd_create_qp, 144),
		LAYOUT(cmd_modify_qp, 168),
		LAYOUT(cmd_query_qp, 424),
		LAYOUT(cmd_ah, 64),
		LAYOUT(cmd_mcast, 40),
	};

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		note("%s", layouts[i].name);
		CHECK_EQ(layouts[i].published, layouts[i].size);
	}
}

TEST(the_listing_has_both_devices_and_then_ends)
{
	struct rnicpi_cmd_query_device query = { 0 };
	int fd = raw_open(), found = 0, error;

	while (!(error = RAW(fd, QUERY_DEVICE, &query))) {
		ASSERT_GE(query.attr.index, query.from_index);
		found += !strcmp(query.attr.name, "sim0") || !strcmp(query.attr.name, "sim1");
		query.from_index = query.attr.index + 1;
	}
	CHECK_ERR(ENOENT, error);
	CHECK_EQ(2, found);
	query.from_index = UINT32_MAX;
	CHECK_ERR(ENOENT, RAW(fd, QUERY_DEVICE, &query));
}

TEST(a_context_needs_a_known_name_and_opens_once)
{
	struct rnicpi_cmd_open_context open = { .name = "sim" };
	int fd = raw_open();

	CHECK_ERR(ENOENT, RAW(fd, OPEN_CONTEXT, &open));
	memset(open.name, 'x', sizeof(open.name));
	CHECK_ERR(EINVAL, RAW(fd, OPEN_CONTEXT, &open));
	open = (struct rnicpi_cmd_open_context){ .name = "sim1" };
	CHECK_OK(RAW(fd, OPEN_CONTEXT, &open));
	ASSERT_STREQ("sim1", open.attr.name);
	ASSERT_STREQ("sim_hca", open.attr.provider);
	CHECK_EQ(RNICPI_RING_FORMAT_SOFT, open.ring_format);
	CHECK_ERR(EBADFD, RAW(fd, OPEN_CONTEXT, &open));
}

TEST_PAIR(abi, a_reply_overwrites_all_of_its_fields)
{
	struct rnicpi_cmd_query_qp clean = { .qp = a->qp->handle }, dirty = clean;

	memset(&dirty.info, 0xa5, sizeof(dirty.info));
	CHECK_OK(RAW(a->context->fd, QUERY_QP, &clean));
	CHECK_OK(RAW(a->context->fd, QUERY_QP, &dirty));
	CHECK(!memcmp(&clean, &dirty, sizeof(clean)));
}

TEST_PAIR(abi, ports_are_active_infiniband_with_their_own_addresses)
{
	struct rnicpi_port_attr port;

	CHECK_OK(rnicpi_query_port(a->context, 1, &port));
	CHECK_EQ(RNICPI_NODE_IB_CA, a->context->attr.node_type);
	CHECK_EQ(RNICPI_LINK_INFINIBAND, port.link_layer);
	CHECK_EQ(RNICPI_PROTOCOL_IB, port.protocol);
	CHECK_EQ(RNICPI_PORT_ACTIVE, port.state);
	CHECK_EQ(4096, port.active_mtu);
	CHECK(a->self.lid && b->self.lid && a->self.lid != b->self.lid);
	CHECK(memcmp(&a->self.gid, &b->self.gid, sizeof(a->self.gid)));
}

TEST_PAIR(abi, ports_are_counted_from_one)
{
	const uint32_t ports[] = { 0, a->context->attr.num_ports + 1, 0x101, UINT32_MAX };
	struct rnicpi_port_attr attr;
	struct rnicpi_counter entry;
	struct rnicpi_gid gid;
	uint16_t pkey;

	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		note("port %u", ports[i]);
		CHECK_ERR(EINVAL, rnicpi_query_port(a->context, ports[i], &attr));
		CHECK_ERR(EINVAL, rnicpi_query_gid(a->context, ports[i], 0, &gid));
		CHECK_ERR(EINVAL, rnicpi_query_pkey(a->context, ports[i], 0, &pkey));
		CHECK_ERR(EINVAL, rnicpi_query_counter(a->context, ports[i], 0, &entry));
	}
}

TEST_PAIR(abi, a_table_ends_where_its_port_says)
{
	const uint32_t far[] = { 0x10000, UINT32_MAX };
	struct rnicpi_port_attr port;
	struct rnicpi_counter entry;
	struct rnicpi_gid gid;
	uint16_t pkey;

	CHECK_OK(rnicpi_query_port(a->context, 1, &port));
	CHECK_OK(rnicpi_query_gid(a->context, 1, port.gid_table_len - 1, &gid));
	CHECK_OK(rnicpi_query_pkey(a->context, 1, port.pkey_table_len - 1, &pkey));
	CHECK_OK(rnicpi_query_counter(a->context, 1, port.num_counters - 1, &entry));
	CHECK_ERR(EINVAL, rnicpi_query_gid(a->context, 1, port.gid_table_len, &gid));
	CHECK_ERR(EINVAL, rnicpi_query_pkey(a->context, 1, port.pkey_table_len, &pkey));
	CHECK_ERR(EINVAL, rnicpi_query_counter(a->context, 1, port.num_counters, &entry));
	for (size_t i = 0; i < ARRAY_SIZE(far); i++) {
		CHECK_ERR(EINVAL, rnicpi_query_gid(a->context, 1, far[i], &gid));
		CHECK_ERR(EINVAL, rnicpi_query_pkey(a->context, 1, far[i], &pkey));
		CHECK_ERR(EINVAL, rnicpi_query_counter(a->context, 1, far[i], &entry));
	}
}

TEST_PAIR(abi, a_kick_needs_a_context_and_one_of_its_doorbells)
{
	int fd = a->context->fd;
	uint32_t doorbell = a->qp->doorbell;

	CHECK_OK(raw_kick(fd, doorbell));
	CHECK_ERR(EBADFD, raw_kick(raw_open(), doorbell));
	CHECK_ERR(ENOENT, raw_kick(fd, doorbell + 1));
	CHECK_ERR(ENOENT, raw_kick(fd, doorbell + RNICPI_DOORBELLS));
	CHECK_ERR(ENOENT, raw_kick(fd, -1UL));
	if (sizeof(long) > sizeof(doorbell))
		CHECK_ERR(ENOENT, raw_kick(fd, doorbell + (1UL << 31 << 1)));
	CHECK_OK(rnicpi_destroy_qp(a->qp));
	a->qp = NULL;
	CHECK_ERR(ENOENT, raw_kick(fd, doorbell));
}

TEST_PAIR(abi, destroying_an_unknown_type_is_refused)
{
	CHECK_ERR(ENOENT, raw_destroy(a->context->fd, RNICPI_OBJECT_AH + 1, a->qp->handle));
	CHECK_ERR(ENOENT, raw_destroy(a->context->fd, UINT32_MAX, a->qp->handle));
	expect_working(a, b);
}

static int try_region(struct endpoint *ep, uint64_t addr, uint64_t length, uint64_t iova)
{
	struct rnicpi_cmd_reg_mr reg = {
		.addr = addr, .length = length, .iova = iova, .pd = ep->pd->handle
	};

	return RAW(ep->context->fd, REG_MR, &reg);
}

TEST_PAIR(abi, a_region_may_not_wrap_or_exceed_the_limit)
{
	uint64_t addr = (uintptr_t)a->buf;

	CHECK_OK(try_region(a, addr, 0, addr));
	CHECK_OK(try_region(a, addr, 1, addr));
	CHECK_OK(try_region(a, addr, PAGE, UINT64_MAX - PAGE));
	CHECK_ERR(EINVAL, try_region(a, addr, PAGE, UINT64_MAX - PAGE + 2));
	CHECK_ERR(EINVAL, try_region(a, addr, 2, UINT64_MAX));
	CHECK_ERR(EINVAL, try_region(a, UINT64_MAX, 2, 0));
	CHECK_ERR(EINVAL, try_region(a, addr, UINT64_MAX, 0));
	CHECK_ERR(EINVAL, try_region(a, addr, -addr + 1, 0));
	CHECK_ERR(EINVAL, try_region(a, addr, a->context->attr.max_mr_size + 1, 0));
}

TEST_PAIR(abi, a_region_must_be_in_the_address_space)
{
	const uint64_t kernel_half = 0xffff888000000000ULL;

	CHECK_ERR(EFAULT, try_region(a, 0, PAGE, 0));
	CHECK_ERR(EFAULT, try_region(a, kernel_half, PAGE, 0));
	CHECK_ERR(EFAULT, try_region(a, (uintptr_t)a->buf + (1ULL << 44), PAGE, 0));
}

static int try_mapping(struct rnicpi_mr *mr, uint64_t addr, uint64_t length)
{
	struct rnicpi_cmd_map_mr map = { .addr = addr, .length = length, .mr = mr->handle };

	return RAW(mr->pd->context->fd, MAP_MR, &map);
}

TEST_PAIR(abi, a_mapping_may_not_wrap_or_exceed_its_region)
{
	struct rnicpi_mr *mr = MADE(rnicpi_alloc_mr(a->pd, 2));
	uint64_t addr = (uintptr_t)a->buf, pinned;

	CHECK_OK(try_mapping(mr, addr, 2 * PAGE));
	pinned = pinned_kib();
	CHECK_ERR(EINVAL, try_mapping(mr, addr + 1, 2 * PAGE));
	CHECK_ERR(EINVAL, try_mapping(mr, addr, (1ULL << 32) + 1));
	CHECK_ERR(EINVAL, try_mapping(mr, addr, -addr + 1));
	CHECK_ERR(EINVAL, try_mapping(mr, addr, UINT64_MAX));
	CHECK_ERR(EINVAL, try_mapping(mr, addr + 2, UINT64_MAX));
	CHECK_ERR(EINVAL, try_mapping(mr, UINT64_MAX, 2));
	CHECK_ERR(EINVAL, try_mapping(mr, UINT64_MAX - PAGE + 1, 2 * PAGE));
	CHECK_ERR(EINVAL, try_mapping(mr, UINT64_MAX, UINT64_MAX));
	CHECK_ERR(EFAULT, try_mapping(mr, addr + (1ULL << 44), PAGE));
	CHECK_EQ(pinned, pinned_kib());
}

TEST_PAIR(abi, unknown_access_bits_are_refused)
{
	for (uint32_t bit = RNICPI_ACCESS_ZERO_BASED << 1; bit; bit <<= 1)
		if (bit != RNICPI_ACCESS_RELAXED_ORDERING)
			CHECK_REFUSED(EOPNOTSUPP, rnicpi_reg_mr(a->pd, a->buf, PAGE, bit));
}

/* Tries 0, 1, the limit and values past it in one field of a command. */
static void try_counts(int fd, unsigned long request, struct rnicpi_cmd *cmd, size_t size,
		       uint32_t *field, uint32_t least, uint32_t limit)
{
	const uint32_t counts[] = { 0, 1, limit, limit + 1, 1U << 31, (1U << 31) + 1, UINT32_MAX };
	uint8_t saved[256];

	memcpy(saved, cmd, size);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		bool legal = counts[i] >= least && counts[i] <= limit;

		note("%u at byte %td", counts[i], (char *)field - (char *)cmd);
		*field = counts[i];
		CHECK_ERR(legal ? 0 : EINVAL, raw_ioctl(fd, request, cmd, size));
		CHECK(*field >= counts[i]);
		memcpy(cmd, saved, size);
	}
}

TEST_PAIR(abi, qp_capacities_run_from_zero_to_their_limits)
{
	const struct rnicpi_device_attr *limits = &a->context->attr;
	struct rnicpi_cmd_create_qp qp = {
		.type = RNICPI_QP_RC,
		.pd = a->pd->handle,
		.send_cq = a->send_cq->handle,
		.recv_cq = a->recv_cq->handle,
	};
	const struct {
		uint32_t *field;
		uint32_t limit;
	} caps[] = {
		{ &qp.cap.max_send_wr, limits->max_wr },
		{ &qp.cap.max_recv_wr, limits->max_wr },
		{ &qp.cap.max_send_sge, limits->max_sge },
		{ &qp.cap.max_recv_sge, limits->max_sge },
		{ &qp.cap.max_inline, limits->max_inline },
	};

	for (size_t i = 0; i < ARRAY_SIZE(caps); i++)
		try_counts(a->context->fd, RNICPI_IOC_CREATE_QP, &qp.cmd, sizeof(qp), caps[i].field,
			   0, caps[i].limit);
}

TEST_PAIR(abi, other_capacities_stop_at_their_limits)
{
	const struct rnicpi_device_attr *limits = &a->context->attr;
	struct rnicpi_cmd_create_srq srq = { .pd = a->pd->handle, .max_wr = 1, .max_sge = 1 };
	struct rnicpi_cmd_alloc_mr mr = { .pd = a->pd->handle };
	struct rnicpi_cmd_resize resize = { .handle = a->send_cq->handle };
	struct rnicpi_cmd_create_cq cq = { 0 };
	int fd = a->context->fd;

	try_counts(fd, RNICPI_IOC_CREATE_CQ, &cq.cmd, sizeof(cq), &cq.entries, 1, limits->max_cqe);
	try_counts(fd, RNICPI_IOC_RESIZE_CQ, &resize.cmd, sizeof(resize), &resize.entries, 1,
		   limits->max_cqe);
	try_counts(fd, RNICPI_IOC_CREATE_SRQ, &srq.cmd, sizeof(srq), &srq.max_wr, 1,
		   limits->max_wr);
	try_counts(fd, RNICPI_IOC_CREATE_SRQ, &srq.cmd, sizeof(srq), &srq.max_sge, 0,
		   limits->max_sge);
	try_counts(fd, RNICPI_IOC_ALLOC_MR, &mr.cmd, sizeof(mr), &mr.max_pages, 1,
		   limits->max_fast_reg_pages);
}

TEST_PAIR(abi, resizing_and_arming_an_srq_stop_at_their_limits)
{
	struct rnicpi_srq *srq =
		MADE(rnicpi_create_srq(a->pd, &(struct rnicpi_srq_init){ .max_wr = 4 }));
	struct rnicpi_cmd_resize resize = { .handle = srq->handle };
	struct rnicpi_cmd_arm_srq arm = { .srq = srq->handle };
	struct rnicpi_srq_attr attr;
	int fd = a->context->fd;

	try_counts(fd, RNICPI_IOC_RESIZE_SRQ, &resize.cmd, sizeof(resize), &resize.entries, 1,
		   a->context->attr.max_wr);
	/* None of these commits is for the size that was prepared last. */
	resize.cmd.flags = RNICPI_RESIZE_COMMIT;
	try_counts(fd, RNICPI_IOC_RESIZE_SRQ, &resize.cmd, sizeof(resize), &resize.entries, 1, 0);
	try_counts(fd, RNICPI_IOC_ARM_SRQ, &arm.cmd, sizeof(arm), &arm.limit, 0, srq->max_wr);

	CHECK_OK(rnicpi_query_srq(srq, &attr));
	CHECK_EQ(srq->max_wr, attr.max_wr);
	CHECK_EQ(srq->max_wr, attr.limit);
}

TEST_PAIR(abi, an_unknown_qp_type_is_refused)
{
	const uint32_t types[] = { 0, 1, 5, 9, 10, 32 + RNICPI_QP_RC, 256 + RNICPI_QP_RC, -1U };
	struct rnicpi_qp_init init = { .send_cq = a->send_cq, .recv_cq = a->recv_cq };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		init.type = types[i];
		note("type %u", init.type);
		CHECK_REFUSED(EOPNOTSUPP, rnicpi_create_qp(a->pd, &init));
	}
}

TEST_PAIR(abi, a_reason_names_the_fault_and_stays_in_its_buffer)
{
	struct rnicpi_cmd_create_cq cq = { .entries = 7654321 };

	CHECK_ERR(EINVAL, RAW(a->context->fd, CREATE_CQ, &cq));
	CHECK(strstr(raw_reason, "7654321"));

	cq.cmd.reason = (uintptr_t)a->buf;
	CHECK(ioctl(a->context->fd, RNICPI_IOC_CREATE_CQ, &cq));
	ASSERT_STREQ(raw_reason, (char *)a->buf);
	expect_pattern(a->buf + RNICPI_REASON_SIZE, PAGE, a->self.seed, RNICPI_REASON_SIZE);

	CHECK_REFUSED(EINVAL, rnicpi_create_cq(a->context,
					       &(struct rnicpi_cq_init){ .entries = cq.entries }));
	ASSERT_STREQ(raw_reason, rnicpi_last_refusal());
}

TEST_HARNESS_MAIN
