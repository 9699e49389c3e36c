// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The core's agents and SA client against the simulator's default fabric. */
#include "../lib/devices.h"
#include "cases.h"

#define SWITCH_LID	1
#define LID(number)	(2 + (number))
#define LONG_MESSAGE	100000

static struct rnicpi_mad_addr gsi_of(unsigned int number)
{
	return (struct rnicpi_mad_addr){
		.av = { .port = 1, .dlid = LID(number) },
		.qpn = 1,
		.qkey = IB_QP1_QKEY,
	};
}

static void a_request_and_its_response_cross_the_fabric(void)
{
	struct watch *server = agent_on(sim_device(1), 1, PLAIN_CLASS, GETS);
	struct watch *client = agent_on(sim_device(0), 1, PLAIN_CLASS, 0);
	const struct rnicpi_mad_addr to = gsi_of(1);
	struct ib_mad *request = new_get(client);
	struct watch *answer;

	server->echoes = true;
	answer = ask(client, request, &to);
	expect_call(answer, 0);
	CHECK(!memcmp(answer->mad->data, request->data, sizeof(request->data)));
	CHECK_EQ(LID(1), answer->from.av.dlid);
	CHECK_EQ(LID(0), server->from.av.dlid);
}

static void a_long_message_crosses_by_rmpp(void)
{
	struct watch *server = agent_on(sim_device(1), 1, VENDOR_CLASS, BIT(IB_MGMT_METHOD_SEND));
	struct watch *client = agent_on(sim_device(0), 1, VENDOR_CLASS, 0);
	void *message = new_message(client, IB_MGMT_METHOD_SEND, LONG_MESSAGE, true);
	const struct rnicpi_mad_addr to = gsi_of(1);

	make_room(server, LONG_MESSAGE);
	expect_call(start_send(client, message, LONG_MESSAGE, &to), 0);
	expect_call(server, 0);
	CHECK_EQ(LONG_MESSAGE, server->size);
	CHECK(!memcmp(server->bytes + IB_MGMT_VENDOR_HDR, message + IB_MGMT_VENDOR_HDR,
		      LONG_MESSAGE - IB_MGMT_VENDOR_HDR));
}

static void a_directed_route_reaches_each_node(void)
{
	static const u8 types[] = { RNICPI_NODE_IB_CA, RNICPI_NODE_IB_SWITCH, RNICPI_NODE_IB_CA };
	const struct rnicpi_mad_addr to = { .av = { .port = 1, .dlid = RNICPI_PERMISSIVE_LID } };
	struct watch *agent = agent_on(sim_device(0), 1, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE, 0);
	struct ib_smp *smp = test_kmalloc(sizeof(*smp));

	for (int hops = 0; hops < ARRAY_SIZE(types); hops++) {
		const struct ib_node_info *info;
		struct watch *answer;

		rnicpi_init_mad(agent->agent, (struct ib_mad *)smp, IB_MGMT_METHOD_GET,
				be16_to_cpu(IB_SMP_ATTR_NODE_INFO));
		smp->dr_slid = IB_LID_PERMISSIVE;
		smp->dr_dlid = IB_LID_PERMISSIVE;
		smp->hop_cnt = hops;
		smp->initial_path[1] = 1;
		smp->initial_path[2] = 2;
		answer = ask(agent, smp, &to);
		expect_call(answer, 0);
		info = (const void *)answer->smp->data;
		CHECK_EQ(types[hops], info->node_type);
		if (types[hops] == RNICPI_NODE_IB_CA)
			CHECK_EQ(sim_device(hops / 2)->attr.node_guid,
				 be64_to_cpu(info->node_guid));
	}
}

static void the_sa_gives_a_path_and_a_table_of_them(void)
{
	struct rnicpi_path_query query = {
		.record = { .slid = cpu_to_be16(LID(0)), .dlid = cpu_to_be16(LID(1)) },
		.components = RNICPI_PATH_SLID | RNICPI_PATH_DLID,
	};
	struct watch *answer = query_on(sim_device(0), 1, query);
	struct rnicpi_ah_attr av;
	u32 seen = 0;

	expect_call(answer, 0);
	CHECK_OK(rnicpi_av_from_path(sim_device(0), 1, answer->paths, &av));
	CHECK_EQ(LID(1), av.dlid);

	query.record.dlid = cpu_to_be16(99);
	expect_call(query_on(sim_device(0), 1, query), -ENXIO);

	/* Three ends make nine paths, which take three segments. */
	answer = query_on(sim_device(0), 1, (struct rnicpi_path_query){ .table = true });
	expect_call(answer, 0);
	CHECK_EQ(9 * sizeof(*answer->paths), answer->size);
	for (int i = 0; i < 9; i++) {
		u16 from = be16_to_cpu(answer->paths[i].slid) - SWITCH_LID;
		u16 to = be16_to_cpu(answer->paths[i].dlid) - SWITCH_LID;

		CHECK(from < 3 && to < 3 && !(seen & BIT(from * 3 + to)));
		seen |= BIT(from * 3 + to);
	}
}

static const struct rnicpi_join_init broadcast = {
	.record.mgid.raw = { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 0xff, 0xff, 0xff, 0xff },
	.record.scope_state = RNICPI_JOIN_FULL,
	.port = 1,
};

static void a_member_joins_again_after_another_manager(void)
{
	struct watch *member = join_on(sim_device(0), broadcast);

	expect_call(member, 0);
	CHECK_EQ(0xc000, be16_to_cpu(member->group->mlid));
	CHECK_EQ(0xb1b, be32_to_cpu(member->group->qkey));

	CHECK_OK(rnicpi_hold_port_caps(sim_device(1), 1, IB_PORT_SM));
	rnicpi_release_port_caps(sim_device(1), 1, IB_PORT_SM);
	expect_call(member, -ENETRESET);
	expect_call(member, 0);
}

const struct test_case subnet_cases[] = {
	CASE(a_request_and_its_response_cross_the_fabric),
	CASE(a_long_message_crosses_by_rmpp),
	CASE(a_directed_route_reaches_each_node),
	CASE(the_sa_gives_a_path_and_a_table_of_them),
	CASE(a_member_joins_again_after_another_manager),
	{}
};
