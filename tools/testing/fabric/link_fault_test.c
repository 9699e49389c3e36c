// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Faults that strike by chance. */
/* Stages: core debug */
/* Needs: guest subnet */
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"

#define MESSAGES	400
#define SLOT		(4 * KIB)
#define IN_FLIGHT	16
#define DATAGRAMS	1000

static struct endpoint a, b;

static uint32_t length_of(uint32_t message)
{
	return 1 + message * 2654435761U % SLOT;
}

/* Each message is a SEND, and then a READ of what it brought and an addition. */
static void post_message(uint32_t i)
{
	post(&a, RNICPI_WR_SEND_IMM, .id = i, .offset = i * SLOT, .length = length_of(i), .imm = i);
	post(&a, RNICPI_WR_READ, .id = i, .offset = (MESSAGES + i) * SLOT, .length = length_of(i),
	     .remote_offset = i * SLOT);
	post(&a, RNICPI_WR_FETCH_ADD, .id = i, .offset = 2 * MESSAGES * SLOT + i * 8,
	     .remote_offset = MESSAGES * SLOT, .compare_add = 1);
}

static void expect_message(uint32_t i)
{
	note("message %u", i);
	for (int request = 0; request < 3; request++)
		expect_send(&a, i, RNICPI_WC_SUCCESS);
	CHECK_EQ(length_of(i), expect_recv(&b, i, RNICPI_WC_SUCCESS).byte_len);
	expect_pattern(b.buf + i * SLOT, length_of(i), a.self.seed, i * SLOT);
	expect_pattern(a.buf + (MESSAGES + i) * SLOT, length_of(i), a.self.seed, i * SLOT);
	CHECK_EQ(i, word_at(a.buf + 2 * MESSAGES * SLOT + i * 8));
}

static void check_reliable(void)
{
	OPEN_PAIR(&a, &b, .size = (2 * MESSAGES + 1) * SLOT, .cap.max_recv_wr = MESSAGES + 1);
	a.attr.timeout = 12;
	connect_endpoints(&a, &b);
	set_word(b.buf + MESSAGES * SLOT, 0);
	for (uint32_t i = 0; i <= MESSAGES; i++)
		post_recv(&b, .id = i, .offset = i * SLOT, .length = SLOT);
	for (uint32_t i = 0; i < MESSAGES + IN_FLIGHT; i++) {
		if (i >= IN_FLIGHT)
			expect_message(i - IN_FLIGHT);
		if (i < MESSAGES)
			post_message(i);
	}
	expect_no_wc(b.recv_cq);
	CHECK_EQ(MESSAGES, word_at(b.buf + MESSAGES * SLOT));
}

TEST(rc_delivers_each_message_once_and_in_order_under_loss_duplication_and_reordering)
{
	load_shape("ring 4");
	rnicpi("link set sim0 loss 5%% duplicate 5%% reorder 5%% seed 1");
	check_reliable();
	CHECK(counted(&a, "link_dropped") > MESSAGES / 10);
	CHECK(counted(&a, "link_duplicated") > MESSAGES / 10);
	CHECK(counted(&a, "link_reordered") > MESSAGES / 10);
}

TEST(a_corrupted_packet_is_a_crc_error_and_is_sent_again)
{
	load_shape("ring 4");
	rnicpi("link set sim1 rx corrupt 2%%");
	check_reliable();
	CHECK(counted(&b, "link_corrupted") > MESSAGES / 25);
	CHECK_EQ(counted(&b, "link_corrupted"), COUNT("sim1", 1, RCV_ERRORS));
	CHECK_EQ(0, COUNT("sim0", 1, RCV_ERRORS));
}

/* Notes which datagrams arrive, and returns how many. */
static unsigned int send_under(const char *faults, bool *arrived)
{
	unsigned int count = 0;
	struct rnicpi_wc wc;

	rnicpi("link set sim0 %s", faults);
	for (uint32_t i = 0; i < DATAGRAMS; i++) {
		if (!qp_info(b.qp).recvs_posted)
			post_recv(&b, .length = 100);
		SEND_DATAGRAM(&a, .length = 8);
		arrived[i] = poll_one(b.recv_cq, &wc);
		count += arrived[i];
	}
	return count;
}

TEST(a_seed_repeats_its_losses_and_another_does_not)
{
	static bool first[DATAGRAMS], again[DATAGRAMS];
	unsigned int count;

	load_shape("star 2");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	count = send_under("tx loss 20% seed 7", first);
	CHECK(count > 750 && count < 850);
	CHECK_EQ(DATAGRAMS - count, COUNT("sim0", 1, FAULT_DROPS));
	send_under("tx loss 20% seed 7", again);
	CHECK(!memcmp(first, again, sizeof(first)));
	send_under("tx loss 20% seed 8", again);
	CHECK(memcmp(first, again, sizeof(first)));
	rnicpi("link set sim0 clear");
	CHECK_EQ(DATAGRAMS, send_under("rx loss 100%", again));
}

TEST(the_nth_packet_of_one_opcode_is_dropped)
{
	load_shape("star 2");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	rnicpi("link set sim0 tx drop-nth 2 opcode 0x65");
	for (uint32_t i = 0; i < 6; i++) {
		post_recv(&b, .length = 100);
		post(&a, i % 2 ? RNICPI_WR_SEND_IMM : RNICPI_WR_SEND, .length = i);
		if (i != 3)
			CHECK_EQ(RNICPI_GRH_SIZE + i,
				 expect_recv(&b, 0, RNICPI_WC_SUCCESS).byte_len);
	}
}

TEST(a_delay_holds_each_packet_back_and_keeps_their_order)
{
	uint64_t start;

	load_shape("star 2");
	OPEN_PAIR(&a, &b);
	rnicpi("link set sim1 delay 40ms");
	start = now_ns();
	transfer(&a, &b, RNICPI_WR_WRITE, .length = 64 * KIB);
	CHECK(now_ns() - start >= 80 * NS_PER_MS);
	expect_copied(&b, 0, 0, 64 * KIB);
	CHECK_EQ(0, counted(&b, "seq_naks_sent"));
}

TEST(ending_a_delay_lets_no_packet_overtake)
{
	load_shape("star 2");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	rnicpi("link set sim0 tx delay 60s");
	for (uint32_t length = 1; length <= 2; length++) {
		post_recv(&b, .length = 100);
		SEND_DATAGRAM(&a, .length = length);
		rnicpi("link set sim0 %s", length == 1 ? "delay 1ms" : "clear");
	}
	for (uint32_t length = 1; length <= 2; length++)
		CHECK_EQ(RNICPI_GRH_SIZE + length, expect_recv(&b, 0, RNICPI_WC_SUCCESS).byte_len);
}

TEST(multicasts_that_are_let_go_together_all_arrive)
{
	const struct rnicpi_ah_attr av = {
		.port = 1, .dlid = GROUP_LID, .dgid = group_gid(1), .flags = RNICPI_AH_GRH
	};
	struct rnicpi_send_wr wrs[40];
	struct rnicpi_sge sge;

	load_shape("star 2");
	OPEN_PAIR(&a, &b, .type = RNICPI_QP_UD);
	CHECK_OK(rnicpi_attach_mcast(b.qp, &av.dgid, GROUP_LID));
	rnicpi("link set sim0 tx reorder 90%%");
	for (size_t i = 0; i < ARRAY_SIZE(wrs); i++) {
		post_recv(&b, .length = 100);
		wrs[i] = make_wr(&a, REQUEST(RNICPI_WR_SEND), &sge);
		wrs[i].ud.ah = MADE(rnicpi_create_ah(a.pd, &av));
		wrs[i].ud.qpn = RNICPI_MULTICAST_QPN;
		wrs[i].next = i + 1 < ARRAY_SIZE(wrs) ? &wrs[i + 1] : NULL;
	}
	CHECK_OK(rnicpi_post_send(a.qp, wrs, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(wrs); i++)
		expect_recv(&b, 0, RNICPI_WC_SUCCESS);
}

TEST_HARNESS_MAIN
