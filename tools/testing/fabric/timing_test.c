// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Timed links. Nothing may be too quick here, but anything may be slow: make bench has rates. */
/* Stages: core debug */
/* Needs: guest subnet */
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"

/* With its headers and CRCs, such a datagram takes 16 units of weight. */
#define DATAGRAM	988
#define PER_VL		48
/* How many packets of the largest size the far end of a cable has room for. */
#define BUFFERED	7
#define RING		5

static struct endpoint a, b;

static void use_largest_mtu(struct endpoint *from, struct endpoint *to)
{
	from->attr.path_mtu = 4096;
	to->attr.path_mtu = 4096;
	connect_endpoints(from, to);
}

TEST(a_link_is_no_faster_than_its_rate_and_its_length)
{
	uint64_t start;

	load_shape("star 2 --link 1xSDR");
	rnicpi("fabric set timing on time-scale 100");
	OPEN_PAIR(&a, &b, .size = 250000);
	start = now_ns();
	transfer(&a, &b, RNICPI_WR_READ, .length = 250000);
	CHECK(now_ns() - start >= 100 * NS_PER_MS);
	expect_copied(&a, 0, 0, 250000);

	rnicpi("link set sim1 length 100km");
	start = now_ns();
	transfer(&a, &b, RNICPI_WR_WRITE);
	CHECK(now_ns() - start >= 100 * NS_PER_MS);
}

TEST(a_slow_receiver_backs_traffic_up_without_loss)
{
	load_shape("ring 4 --link 12xQDR");
	rnicpi("link set sim1 width 1x speed SDR");
	rnicpi("fabric set timing on time-scale 20");
	OPEN_PAIR(&a, &b, .size = MIB, .type = RNICPI_QP_UC);
	use_largest_mtu(&a, &b);
	transfer(&a, &b, RNICPI_WR_SEND, .length = MIB);
	expect_copied(&b, 0, 0, MIB);
}

TEST(a_blocked_vl_fills_each_buffer_on_the_way_and_stops_no_other)
{
	struct endpoint c, d;

	load_shape("star 2");
	rnicpi("fabric set timing on hoq-life forever sl2vl 3,4");
	rnicpi("link set sim1 rx stall-vl 3");
	OPEN_PAIR(&a, &b, .size = MIB, .type = RNICPI_QP_UC);
	use_largest_mtu(&a, &b);
	post_recv(&b, .length = MIB);
	post(&a, RNICPI_WR_SEND, .length = MIB);
	expect_why(a.qp, "waiting for room");
	WAIT_FOR(COUNT("switch0", 1, RCV_PACKETS) == BUFFERED);

	OPEN_PAIR(&c, &d);
	c.attr.av.sl = 1;
	use_largest_mtu(&c, &d);
	transfer(&c, &d, RNICPI_WR_WRITE, .length = 64 * KIB);
	CHECK_EQ(BUFFERED + 16, COUNT("switch0", 1, RCV_PACKETS));
	expect_untouched(&b);

	rnicpi("link set sim1 clear");
	expect_recv(&b, 0, RNICPI_WC_SUCCESS);
	expect_copied(&b, 0, 0, MIB);
	CHECK(COUNT("sim0", 1, XMIT_WAIT_NS));
}

TEST(what_waits_goes_when_timing_ends_or_its_qp_does)
{
	struct endpoint c, d;

	load_shape("star 2");
	rnicpi("fabric set timing on time-scale 1000000");
	OPEN_PAIR(&a, &b, .size = 2 * MIB);
	OPEN_PAIR(&c, &d);
	post(&a, RNICPI_WR_WRITE, .length = 2 * MIB);
	post(&c, RNICPI_WR_WRITE, .length = 64 * KIB);
	expect_why(a.qp, "waiting for room");
	endpoint_close(&c);
	rnicpi("fabric set timing off");
	expect_send(&a, 0, RNICPI_WC_SUCCESS);
	expect_copied(&b, 0, 0, 2 * MIB);
}

/* Queues datagrams on VLs 0 and 1, lets both go at once, and gives the order of their arrival. */
static const char *arbitrate(const char *settings)
{
	static char order[2 * PER_VL + 1];

	rnicpi("fabric set %s", settings);
	rnicpi("link set sim0 tx stall-vl 0,1");
	for (int i = 0; i < 2 * PER_VL; i++) {
		struct rnicpi_ah_attr av = { .port = 1, .dlid = b.self.lid, .sl = i / PER_VL };

		post_recv(&b, .length = 2 * KIB);
		SEND_DATAGRAM(&a, .length = DATAGRAM, .ah = MADE(rnicpi_create_ah(a.pd, &av)));
	}
	rnicpi("link set sim0 clear");
	for (int i = 0; i < 2 * PER_VL; i++)
		order[i] = '0' + expect_recv(&b, 0, RNICPI_WC_SUCCESS).sl;
	note("the order %s", order);
	return order;
}

TEST(arbitration_follows_the_weights_the_priorities_and_the_limit)
{
	load_shape("star 2");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD, .cap.max_recv_wr = 2 * PER_VL);
	CHECK(strstr(arbitrate("timing on arb-low 0:48,1:16"), "0001000100010001000100010001"));
	CHECK_EQ(PER_VL, strspn(arbitrate("arb-high 1:16 high-limit 255"), "1"));
	CHECK(strstr(arbitrate("high-limit 0 arb-low 0:16"), "0101010101010101010101010101"));
	CHECK(strstr(arbitrate("high-limit 1"), "0111110111110111110111110"));
}

/* Each adapter of a ring of five sends to the one two switches on. */
TEST(a_credit_loop_stands_until_the_head_of_queue_lifetime_breaks_it)
{
	static const char *const devices[RING] = { "sim0", "sim2", "sim1", "sim3", "sim4" };
	const struct endpoint_opts opts = { .size = 512 * KIB, .type = RNICPI_QP_UC };
	struct endpoint from[RING], to[RING];
	uint64_t drops = 0;
	char name[16];

	load_shape("ring 5");
	for (int i = 2; i < RING; i++)
		rnicpi("dev attach hca%d", i);
	rnicpi("fabric set timing on hoq-life forever");
	/* While one link is held, each buffer before it fills with what must go further. */
	rnicpi("link set switch0:1 tx stall-vl 0");
	for (int step = 0; step < RING; step++) {
		int i = (RING - step) % RING;

		open_between(&from[i], devices[i], &to[i], devices[(i + 2) % RING], opts);
		use_largest_mtu(&from[i], &to[i]);
		post(&from[i], RNICPI_WR_SEND, .length = opts.size);
		WAIT_FOR(COUNT(devices[i], 1, XMIT_PACKETS) == (i ? 2 * BUFFERED : BUFFERED));
	}
	rnicpi("link set switch0:1 clear");
	WAIT_FOR(COUNT("sim0", 1, XMIT_PACKETS) == 2 * BUFFERED);
	sleep_ms(100);
	for (int i = 0; i < RING; i++)
		CHECK_EQ(0, COUNT(devices[i], 1, RCV_PACKETS));

	rnicpi("fabric set hoq-life 100us");
	for (int i = 0; i < RING; i++) {
		expect_send(&from[i], 0, RNICPI_WC_SUCCESS);
		snprintf(name, sizeof(name), "switch%d", i);
		drops += COUNT(name, 1, HOQ_DROPS);
	}
	CHECK(drops);
	OPEN_PAIR(&a, &b);
	expect_working(&a, &b);
}

TEST_HARNESS_MAIN
