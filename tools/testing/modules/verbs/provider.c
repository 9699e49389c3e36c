// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the core demands of a provider, and the capability predicates. */
#include "../lib/mock.h"
#include "cases.h"

enum feature {
	ALWAYS,
	COUNTERS = BIT(0),
	REREGISTRATION = BIT(1),
	FAST_REGISTRATION = BIT(2),
	WINDOWS = BIT(3),
	CQ_RESIZE = BIT(4),
	SRQS = BIT(5),
	SRQ_RESIZE = BIT(6),
	MULTICAST = BIT(7),
	SMI = BIT(8),
	GSI = BIT(9),
	ALL_FEATURES = BIT(10) - 1,
	OPTIONAL = BIT(10),
};

#define NEED(member, features) { #member, offsetof(struct rnicpi_provider_ops, member), features }

/* Each member of the ops table, and the features that need it. */
static const struct need {
	const char *name;
	size_t offset;
	u32 features;
} needs[] = {
	NEED(context_size, ALWAYS),
	NEED(object_size[RNICPI_OBJECT_MR], ALWAYS),
	NEED(object_size[RNICPI_OBJECT_CQ], ALWAYS),
	NEED(object_size[RNICPI_OBJECT_QP], ALWAYS),
	NEED(object_size[RNICPI_OBJECT_MW], WINDOWS),
	NEED(object_size[RNICPI_OBJECT_SRQ], SRQS),
	NEED(query_port, ALWAYS),
	NEED(query_gid, ALWAYS),
	NEED(query_pkey, ALWAYS),
	NEED(query_counter, COUNTERS),
	NEED(open_context, ALWAYS),
	NEED(close_context, ALWAYS),
	NEED(kick, ALWAYS),
	NEED(reg_mr, ALWAYS),
	NEED(modify_mr, REREGISTRATION | FAST_REGISTRATION),
	NEED(move_mr, OPTIONAL),
	NEED(query_mr, ALWAYS),
	NEED(dereg_mr, ALWAYS),
	NEED(alloc_mw, WINDOWS),
	NEED(query_mw, WINDOWS),
	NEED(dealloc_mw, WINDOWS),
	NEED(create_cq, ALWAYS),
	NEED(prepare_cq_resize, CQ_RESIZE),
	NEED(commit_cq_resize, CQ_RESIZE),
	NEED(cq_failed, ALWAYS),
	NEED(destroy_cq, ALWAYS),
	NEED(poll_cq, ALWAYS),
	NEED(arm_cq, ALWAYS),
	NEED(create_srq, SRQS),
	NEED(prepare_srq_resize, SRQ_RESIZE),
	NEED(commit_srq_resize, SRQ_RESIZE),
	NEED(arm_srq, SRQS),
	NEED(query_srq, SRQS),
	NEED(destroy_srq, SRQS),
	NEED(post_srq_recv, SRQS),
	NEED(create_qp, ALWAYS),
	NEED(modify_qp, ALWAYS),
	NEED(query_qp, ALWAYS),
	NEED(destroy_qp, ALWAYS),
	NEED(post_send, ALWAYS),
	NEED(post_recv, ALWAYS),
	NEED(resolve_av, OPTIONAL),
	NEED(attach_mcast, MULTICAST),
	NEED(detach_mcast, MULTICAST),
	NEED(send_mad, SMI | GSI),
	NEED(process_mad, SMI | GSI),
	NEED(modify_port, SMI | GSI),
	NEED(set_description, OPTIONAL),
};

/* Ports' features go on the last port, so that the core must look at them all. */
static struct mock *mock_with(u32 features)
{
	struct mock *mock = new_mock();
	struct rnicpi_device_attr *attr = &mock->device->attr;
	struct rnicpi_port_attr *port = &mock->ports[MOCK_PORTS - 1];

	port->num_counters = !!(features & COUNTERS);
	port->caps = (features & MULTICAST ? RNICPI_PORT_CAP_MULTICAST : 0) |
		     (features & SMI ? RNICPI_PORT_CAP_SMI : 0) |
		     (features & GSI ? RNICPI_PORT_CAP_GSI : 0);
	attr->max_fast_reg_pages = !!(features & FAST_REGISTRATION);
	attr->max_mw = !!(features & WINDOWS);
	attr->max_srq = !!(features & SRQS);
	attr->caps = (features & REREGISTRATION ? RNICPI_DEVICE_CAP_REREG_MR : 0) |
		     (features & CQ_RESIZE ? RNICPI_DEVICE_CAP_RESIZE_CQ : 0) |
		     (features & SRQ_RESIZE ? RNICPI_DEVICE_CAP_RESIZE_SRQ : 0);
	return mock;
}

static void leave_out(struct mock *mock, const struct need *need)
{
	static_assert(sizeof(size_t) == OP_SIZE);
	memset((void *)&mock->ops + need->offset, 0, OP_SIZE);
}

static void expect_registration(int expected, u32 features, const struct need *missing)
{
	struct mock *mock = mock_with(features);

	test_note("no %s, with features %#x", missing->name, features);
	leave_out(mock, missing);
	CHECK_EQ(expected, register_mock(mock));
	if (!expected)
		unregister_mock(mock);
}

static void a_provider_that_lacks_a_required_op_is_refused(void)
{
	size_t ops = 0;

	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++) {
		ops += need->offset >= FIRST_OP;
		if (need->features == ALWAYS)
			expect_registration(-EINVAL, 0, need);
	}
	/* A new op needs its line above. */
	CHECK_EQ((sizeof(struct rnicpi_provider_ops) - FIRST_OP) / OP_SIZE, ops);
	CHECK_OK(register_mock(mock_with(ALL_FEATURES)));
}

static void a_capability_without_its_ops_is_refused(void)
{
	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++) {
		if (need->features == ALWAYS)
			continue;
		expect_registration(0, ALL_FEATURES & ~need->features, need);
		for (u32 feature = 1; feature < ALL_FEATURES; feature <<= 1)
			if (feature & need->features)
				expect_registration(-EINVAL, feature, need);
	}
}

static void a_name_must_be_valid_and_free(void)
{
	struct mock *first = new_mock(), *second = new_mock();
	char *name = second->device->attr.name;

	CHECK_OK(register_mock(first));
	CHECK_EQ(-EEXIST, register_mock(second));
	strscpy(name, "sim0", RNICPI_NAME_SIZE);
	CHECK_EQ(-EEXIST, register_mock(second));
	memset(name, 'x', RNICPI_NAME_SIZE);
	CHECK_EQ(-EINVAL, register_mock(second));
	name[0] = '\0';
	CHECK_EQ(-EINVAL, register_mock(second));

	unregister_mock(first);
	strscpy(name, MOCK_NAME, RNICPI_NAME_SIZE);
	CHECK_OK(register_mock(second));
	CHECK(second->device->attr.index > first->device->attr.index);
}

static void a_device_needs_a_port(void)
{
	struct mock *mock = new_mock();

	mock->device->attr.num_ports = 0;
	CHECK_EQ(-EINVAL, register_mock(mock));
}

static void predicates_tell_what_each_port_can_do(void)
{
	struct mock *mock = new_mock();
	struct rnicpi_device *device = mock->device, *sim = sim_device(0);

	mock->ports[0].caps = RNICPI_PORT_CAP_RC;
	mock->ports[1].caps = RNICPI_PORT_CAP_UD | RNICPI_PORT_CAP_GRH_REQUIRED;
	device->attr.caps = RNICPI_DEVICE_CAP_IMMEDIATE;
	CHECK_OK(register_mock(mock));

	for (u32 cap = 1; cap <= RNICPI_PORT_CAP_GRH_REQUIRED; cap <<= 1) {
		test_note("port capability %#x", cap);
		CHECK_EQ(cap == RNICPI_PORT_CAP_RC, rnicpi_port_can(device, 1, cap));
		CHECK_EQ(!!(cap & mock->ports[1].caps), rnicpi_port_can(device, 2, cap));
		CHECK(!rnicpi_port_can(device, 0, cap) && !rnicpi_port_can(device, 3, cap));
		CHECK_EQ(cap != RNICPI_PORT_CAP_GRH_REQUIRED, rnicpi_port_can(sim, 1, cap));
	}
	for (u32 cap = 1; cap <= RNICPI_DEVICE_CAP_PATH_MIGRATION; cap <<= 1) {
		test_note("device capability %#x", cap);
		CHECK_EQ(cap == RNICPI_DEVICE_CAP_IMMEDIATE, rnicpi_device_can(device, cap));
		CHECK(rnicpi_device_can(sim, cap));
	}
}

static struct rnicpi_context *open_mock(struct mock *mock)
{
	CHECK_OK(register_mock(mock));
	return own_context(rnicpi_open_context(mock->device, &(struct rnicpi_context_init){}));
}

/* The mock warns if the core calls on it for any of these. */
static void the_core_refuses_what_a_device_lacks(void)
{
	struct rnicpi_cq_init stamped = { .entries = 1, .flags = RNICPI_CQ_TIMESTAMP };
	struct rnicpi_qp_init datagram = { .type = RNICPI_QP_UD };
	struct rnicpi_srq_init srq = { .max_wr = 1 };
	struct mock *mock = new_mock();
	struct rnicpi_device_attr *attr = &mock->device->attr;
	struct rnicpi_context *context;
	struct rnicpi_pd *pd;

	mock->ports[0].caps = RNICPI_PORT_CAP_RC;
	attr->max_pd = 1;
	attr->max_wr = 1;
	context = open_mock(mock);
	pd = OWNED(rnicpi_alloc_pd(context));

	CHECK_REFUSED(-ENOMEM, rnicpi_alloc_pd(context));
	CHECK_REFUSED(-EOPNOTSUPP, rnicpi_alloc_mw(pd, RNICPI_MW_TYPE_1));
	CHECK_REFUSED(-EOPNOTSUPP, rnicpi_alloc_mr(pd, 1));
	CHECK_REFUSED(-EOPNOTSUPP, rnicpi_create_srq(pd, &srq));
	CHECK_REFUSED(-EOPNOTSUPP, rnicpi_create_cq(context, &stamped));
	CHECK_REFUSED(-EOPNOTSUPP, rnicpi_create_qp(pd, &datagram));
}

/* Port 1 requires a GRH, and port 2 does not. */
static struct rnicpi_pd *pd_on_routed_mock(void)
{
	struct mock *mock = new_mock();
	struct rnicpi_context *context;

	give_mock_a_qp(mock);
	mock->ports[0].caps |= RNICPI_PORT_CAP_GRH_REQUIRED;
	mock->device->attr.max_ah = 2;
	context = open_mock(mock);
	return OWNED(rnicpi_alloc_pd(context));
}

static void a_handle_without_a_grh_is_refused_where_the_port_requires_one(void)
{
	struct rnicpi_ah_attr global = { .port = 1, .flags = RNICPI_AH_GRH }, local = { .port = 1 };
	struct rnicpi_pd *pd = pd_on_routed_mock();

	CHECK_REFUSED(-EINVAL, rnicpi_create_ah(pd, &local, GFP_KERNEL));
	expect_refusal(pd->object.context, "no global route");
	OWNED(rnicpi_create_ah(pd, &global, GFP_KERNEL));
	local.port = 2;
	OWNED(rnicpi_create_ah(pd, &local, GFP_KERNEL));
}

static int try_rtr(struct rnicpi_qp *qp, u8 port, u8 flags)
{
	const u32 local = RNICPI_QP_PORT | RNICPI_QP_PKEY_INDEX | RNICPI_QP_ACCESS;
	const u32 path = RNICPI_QP_AV | RNICPI_QP_PATH_MTU | RNICPI_QP_DEST_QPN | RNICPI_QP_RQ_PSN;
	struct rnicpi_qp_attr attr = {
		.state = RNICPI_QPS_INIT,
		.port = port,
		.av = { .port = port, .flags = flags },
		.path_mtu = MOCK_MTU,
	};

	move_to(qp, RNICPI_QPS_RESET);
	CHECK_OK(rnicpi_modify_qp(qp, &attr, RNICPI_QP_STATE | local));
	attr.state = RNICPI_QPS_RTR;
	return rnicpi_modify_qp(qp, &attr, RNICPI_QP_STATE | path);
}

static void rtr_without_a_grh_is_refused_where_the_port_requires_one(void)
{
	struct rnicpi_pd *pd = pd_on_routed_mock();
	struct rnicpi_context *context = pd->object.context;
	struct rnicpi_cq_init cq_init = { .entries = 1 };
	struct rnicpi_cq *cq = OWNED(rnicpi_create_cq(context, &cq_init));
	struct rnicpi_qp_init init = { .send_cq = cq, .recv_cq = cq, .type = RNICPI_QP_UC };
	struct rnicpi_qp *qp = OWNED(rnicpi_create_qp(pd, &init));

	CHECK_EQ(-EINVAL, try_rtr(qp, 1, 0));
	expect_refusal(context, "no global route");
	CHECK_EQ(RNICPI_QPS_INIT, qp->state);
	CHECK_OK(try_rtr(qp, 1, RNICPI_AH_GRH));
	CHECK_OK(try_rtr(qp, 2, 0));
}

const struct test_case provider_cases[] = {
	CASE(a_provider_that_lacks_a_required_op_is_refused),
	CASE(a_capability_without_its_ops_is_refused),
	CASE(a_name_must_be_valid_and_free),
	CASE(a_device_needs_a_port),
	CASE(predicates_tell_what_each_port_can_do),
	CASE(the_core_refuses_what_a_device_lacks),
	CASE(a_handle_without_a_grh_is_refused_where_the_port_requires_one),
	CASE(rtr_without_a_grh_is_refused_where_the_port_requires_one),
	{}
};
