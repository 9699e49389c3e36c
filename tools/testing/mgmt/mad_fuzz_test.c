// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Damaged MADs for every handler in the fabric and in the core, with datagrams
 * sent through whatever they make of the tables. The kernel's own checks judge.
 * MAD_FUZZ_SEED repeats a run's MADs, and MAD_FUZZ_SECONDS makes it long.
 */
/* Stages: core debug */
/* Needs: guest subnet */
#include "lib/subnet/mad.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"

#define ROUNDS		4
#define MADS_PER_ROUND	1500
#define NODES		12

static struct endpoint a, b;

static uint32_t below(uint32_t limit)
{
	return random() % limit;
}

/* Mostly small, as the valid values are. */
static uint64_t any_value(void)
{
	switch (below(4)) {
	case 0:
		return (uint64_t)random() << 33 ^ random();
	case 1:
		return (1ULL << below(33)) - below(2);
	default:
		return below(NODES);
	}
}

static struct tap_frame any_smp(void)
{
	static const uint16_t attributes[] = {
		NODE_DESCRIPTION, NODE_INFO, SWITCH_INFO, GUID_INFO, PORT_INFO, PORT_INFO,
		PKEY_TABLE, SL_TO_VL, VL_ARBITRATION, UNICAST_TABLE, MULTICAST_TABLE, SM_INFO,
		LED_INFO, 0xff90,
	};
	uint16_t attribute = attributes[below(ARRAY_SIZE(attributes))];
	uint32_t modifier = below(4) ? below(5) : below(5) << 8 * below(4) | below(5);
	char path[6] = "";

	if (!below(4))
		return new_mad(CLASS_LID, 1 + below(NODES), attribute, modifier);
	for (uint32_t hop = 0, hops = below(sizeof(path)); hop < hops; hop++)
		path[hop] = hop ? 1 + below(4) : 1;
	return directed(path, attribute, modifier);
}

static struct tap_frame any_sa_request(void)
{
	static const uint8_t methods[] = { GET, SET, SET, GET_TABLE, DELETE };
	struct tap_frame frame = new_mad(CLASS_SA, 1, below(2) ? PATH_RECORD : MEMBER_RECORD, 0);
	const struct rnicpi_gid group = group_gid(below(4));

	set(&frame, METHOD, methods[below(ARRAY_SIZE(methods))]);
	if (get(&frame, ATTRIBUTE) == PATH_RECORD) {
		set(&frame, COMPONENTS, (below(2) ? 0x30 : 0) | 1U << below(23));
		set(&frame, RECORD(320, 32), (1 + below(NODES)) << 16 | (1 + below(NODES)));
	} else {
		set(&frame, COMPONENTS, 0x130c7 ^ (below(2) ? 1U << below(18) : 0));
		memcpy(frame.mad + 56, &group, sizeof(group));
		memcpy(frame.mad + 72, &a.self.gid, sizeof(group));
		set(&frame, RECORD(320, 16), 0xffff);
		set(&frame, RECORD(388, 4), 1U << below(4));
	}
	return frame;
}

static struct tap_frame any_request(void)
{
	struct tap_frame frame;

	switch (below(8)) {
	case 0:
		frame = new_mad(CLASS_PERF, 1 + below(NODES), below(2) ? 0x12 : 0x1d, 0);
		set(&frame, METHOD, GET + below(2));
		return frame;
	case 1:
		return new_mad(random(), b.self.lid, random(), 0);
	case 2:
	case 3:
		return any_sa_request();
	default:
		return any_smp();
	}
}

/* What came back, as the next step of its exchange: a Set of it, an RMPP ACK or a repress. */
static struct tap_frame answer_to(struct tap_frame request, const struct tap_frame *reply)
{
	if (get(reply, CLASS) == CLASS_SA || get(reply, METHOD) == TRAP) {
		request = *reply;
		set(&request, METHOD, get(reply, METHOD) == TRAP ? REPRESS : GET_TABLE);
		set(&request, FIELD(200, 8), below(4) ? 2 : below(5));
		set(&request, FIELD(256, 32), get(reply, FIELD(224, 32)) + below(4));
		return request;
	}
	memcpy(request.mad + 64, reply->mad + 64, 64);
	set(&request, METHOD, SET);
	if (get(&request, ATTRIBUTE) == PORT_INFO)
		set(&request, DATA(260, 8), 0);
	return request;
}

static void damage(struct tap_frame *frame, unsigned int times)
{
	while (times--) {
		unsigned int width = 4U << below(4);
		unsigned int start = below(4) ? 448 + below(576) : below(2048);

		set(frame, FIELD(start / width * width, width), any_value());
	}
}

static void send_any_datagram(void)
{
	struct rnicpi_ah_attr av = { .port = 1, .dlid = 1 + below(NODES), .sl = below(16) };
	struct rnicpi_send_wr wr;
	struct rnicpi_sge sge;
	struct rnicpi_wc wc;

	wr = make_wr(&a, REQUEST(RNICPI_WR_SEND, .length = below(257)), &sge);
	if (below(2)) {
		av.dlid = 0xc000 + below(4);
		wr.ud.qpn = RNICPI_MULTICAST_QPN;
	}
	wr.ud.ah = MADE(rnicpi_create_ah(a.pd, &av));
	/* Its queue may be full, behind a lane that has been given no weight. */
	rnicpi_post_send(a.qp, &wr, NULL);
	poll_one(a.send_cq, &wc);
	CHECK_OK(rnicpi_destroy_ah((struct rnicpi_ah *)wr.ud.ah));
}

/* Returns how many replies came. */
static unsigned int run_round(unsigned int round)
{
	struct tap_frame request, reply;
	unsigned int replies = 0;
	int tap;

	load_shape("ring 4 --adapters 2");
	if (round & 2)
		rnicpi("fabric set timing on");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	tap = open_tap("sim0");
	if (round & 1)
		become_manager(tap);
	for (unsigned int i = 0; i < MADS_PER_ROUND; i++) {
		bool answered = false;

		while (read(tap, &reply, sizeof(reply)) > 0) {
			answered = true;
			replies++;
		}
		/* Changes come late, since one can cut the rest of the fabric off. */
		if (answered && below(MADS_PER_ROUND) < i)
			request = answer_to(request, &reply);
		else
			request = any_request();
		if (get(&request, CLASS) != CLASS_SA || get(&request, FIELD(200, 8)) != 2)
			set(&request, TID, i);
		damage(&request, below(3));
		/* The core refuses some, and sleeping lets the handlers keep up. */
		if (write(tap, &request, sizeof(request)) > 0)
			readable_within(tap, NS_PER_MS);
		if (!below(8))
			send_any_datagram();
	}
	close(tap);
	endpoint_close(&a);
	endpoint_close(&b);
	return replies;
}

int main(void)
{
	unsigned int seed = atoi(getenv("MAD_FUZZ_SEED") ?: "1"), round = 0, replies = 0;
	uint64_t end = now_ns() + atoi(getenv("MAD_FUZZ_SECONDS") ?: "0") * 1000 * NS_PER_MS;

	ksft_print_header();
	ksft_set_plan(1);
	ksft_print_msg("MAD_FUZZ_SEED=%u\n", seed);
	need_taps();
	srandom(seed);
	while (round < ROUNDS || now_ns() < end)
		replies += run_round(round++);
	ksft_print_msg("%u MADs had %u replies\n", round * MADS_PER_ROUND, replies);
	ksft_test_result(replies > round * MADS_PER_ROUND / 10, "the MADs reach the handlers\n");
	ksft_finished();
}
