// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What librnicpi adds to the kernel's verbs: reasons, its own memory, and the inline copy. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <dirent.h>
#include <signal.h>
#include <sys/time.h>

#include "lib/test.h"

PAIR_FIXTURE(library, .channel = true, .cap.max_inline = 128);

static size_t mapped_bytes(void)
{
	FILE *maps = MADE(fopen("/proc/self/maps", "r"));
	size_t total = 0, start, end;
	char line[512];

	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "[rnicpi-rings]") && sscanf(line, "%zx-%zx", &start, &end) == 2)
			total += end - start;
	fclose(maps);
	return total;
}

static int open_files(void)
{
	DIR *directory = MADE(opendir("/proc/self/fd"));
	int count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static struct rnicpi_cq *make_cq(struct rnicpi_context *context, uint32_t entries)
{
	return rnicpi_create_cq(context, &(struct rnicpi_cq_init){ .entries = entries });
}

TEST(no_name_opens_the_first_device)
{
	struct rnicpi_context *context = MADE(rnicpi_open(NULL));
	struct rnicpi_device_attr first;

	CHECK_OK(rnicpi_next_device(0, &first));
	EXPECT_STREQ(first.name, context->attr.name);
	rnicpi_close(context);
}

TEST(a_failed_open_names_the_device_and_keeps_nothing)
{
	static const char * const names[] = { "nowhere", "a-name-that-is-too-long-for-any-device" };
	int files = open_files();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CHECK_REFUSED(ENOENT, rnicpi_open(names[i]));
		CHECK(strstr(rnicpi_last_refusal(), names[i]));
	}
	CHECK_EQ(files, open_files());
}

TEST(constants_have_names)
{
	EXPECT_STREQ("REM_ACCESS_ERR", rnicpi_wc_status_str(RNICPI_WC_REM_ACCESS_ERR));
	EXPECT_STREQ("SQ_DRAINED", rnicpi_event_str(RNICPI_EVENT_SQ_DRAINED));
	EXPECT_STREQ("RTS", rnicpi_qp_state_str(RNICPI_QPS_RTS));
	EXPECT_STREQ("ACTIVE", rnicpi_port_state_str(RNICPI_PORT_ACTIVE));
	EXPECT_STREQ("unknown", rnicpi_port_state_str(0));
	EXPECT_STREQ("unknown", rnicpi_wc_status_str(UINT32_MAX));
}

static void *fail_elsewhere(void *unused)
{
	CHECK(!*rnicpi_last_refusal());
	CHECK_REFUSED(ENOENT, rnicpi_open("elsewhere"));
	return unused;
}

TEST(a_reason_outlasts_successes_and_other_threads)
{
	CHECK_REFUSED(ENOENT, rnicpi_open("nowhere"));
	rnicpi_close(MADE(rnicpi_open("sim0")));
	join_thread(start_thread(fail_elsewhere, NULL));
	CHECK(strstr(rnicpi_last_refusal(), "nowhere"));
}

TEST(close_frees_every_mapping_and_file)
{
	int files = open_files();
	struct endpoint ep;

	endpoint_open(&ep, &(struct endpoint_opts){ .channel = true, .srq_wr = 8 });
	CHECK_OK(rnicpi_resize_cq(ep.send_cq, 1 << 18));
	CHECK(mapped_bytes() > 0);
	CHECK_EQ(files + 2, open_files());
	endpoint_close(&ep);
	CHECK_EQ(0, mapped_bytes());
	CHECK_EQ(files, open_files());
}

TEST(a_mapping_goes_with_its_last_ring)
{
	struct rnicpi_context *context = MADE(rnicpi_open("sim0"));
	size_t before = mapped_bytes();
	struct rnicpi_cq *cqs[32];

	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++)
		cqs[i] = MADE(make_cq(context, 1 << 14));
	CHECK(mapped_bytes() > 32 * MIB);
	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++)
		CHECK_OK(rnicpi_destroy_cq(cqs[i]));
	CHECK_EQ(before, mapped_bytes());
	rnicpi_close(context);
}

static bool stop_polling;

static void *poll_idle_cq(void *cq)
{
	struct rnicpi_wc wc;

	while (!__atomic_load_n(&stop_polling, __ATOMIC_RELAXED))
		CHECK_EQ(0, rnicpi_poll_cq(cq, 1, &wc));
	return NULL;
}

/* Each of these rings is big enough for a mapping of its own. */
TEST(resizing_under_a_poll_keeps_one_page_of_each_old_ring)
{
	struct rnicpi_context *context = MADE(rnicpi_open("sim0"));
	struct rnicpi_cq *cq = MADE(make_cq(context, 1 << 18));
	pthread_t thread = start_thread(poll_idle_cq, cq);
	size_t before = mapped_bytes();

	for (int i = 0; i < 8; i++)
		CHECK_OK(rnicpi_resize_cq(cq, 1 << (17 + i % 2)));
	__atomic_store_n(&stop_polling, true, __ATOMIC_RELAXED);
	join_thread(thread);
	CHECK_EQ(before + 8 * PAGE, mapped_bytes());
	rnicpi_close(context);
}

TEST_PAIR(library, bad_arguments_are_refused_in_words)
{
	struct rnicpi_qp_init init = { .type = RNICPI_QP_RC, .send_cq = a->send_cq };
	struct rnicpi_cq_init dirty = { .entries = 1, .reserved[3] = 1 };
	struct rnicpi_send_wr no_window = { .opcode = RNICPI_WR_BIND_MW, .bind.mw = NULL };
	struct rnicpi_send_wr no_region = { .opcode = RNICPI_WR_REG_MR, .reg.mr = NULL };
	struct rnicpi_wc wc;

	CHECK_REFUSED(EINVAL, rnicpi_create_qp(a->pd, &init));
	init.recv_cq = b->recv_cq;
	CHECK_REFUSED(ENOENT, rnicpi_create_qp(a->pd, &init));
	CHECK(strstr(rnicpi_last_refusal(), "another context"));
	CHECK_REFUSED(EINVAL, rnicpi_create_cq(a->context, &dirty));
	CHECK(strstr(rnicpi_last_refusal(), "reserved"));
	CHECK_ERR(EINVAL, rnicpi_rereg_mr(a->mr, RNICPI_REREG_PD, NULL, NULL, 0, 0, 0));
	CHECK_ERR(EINVAL, rnicpi_arm_cq(a->send_cq, 2, NULL));
	CHECK_ERR(EINVAL, -rnicpi_poll_cq(a->send_cq, -1, &wc));
	CHECK(strstr(rnicpi_last_refusal(), "negative"));
	CHECK_ERR(EINVAL, rnicpi_post_send(a->qp, &no_window, NULL));
	CHECK_ERR(EINVAL, rnicpi_post_send(a->qp, &no_region, NULL));
	expect_working(a, b);
}

TEST_PAIR(library, inline_data_of_every_length_and_alignment_arrives)
{
	for (uint32_t length = 1; length <= 128; length++) {
		note("length %u", length);
		refill(b);
		transfer(a, b, RNICPI_WR_WRITE, .flags = RNICPI_SEND_INLINE, .length = length,
			 .offset = length % 7);
		expect_copied(b, 0, length % 7, length);
	}
}

TEST_PAIR(library, without_a_poller_only_sends_kick)
{
	set_poll_us(0);
	for (int i = 1; i <= 20; i++) {
		transfer(a, b, RNICPI_WR_SEND, .length = 8);
		CHECK_OK(rnicpi_post_send(a->qp, NULL, NULL));
		CHECK_EQ(i, rnicpi_kick_count(a->context));
	}
	CHECK_EQ(0, rnicpi_kick_count(b->context));
}

static void ignore(MAYBE_UNUSED int signal)
{
}

TEST_PAIR(library, a_signal_ends_a_wait_for_an_event)
{
	struct itimerval often = { .it_interval.tv_usec = 20000, .it_value.tv_usec = 20000 };
	struct rnicpi_async_event event;
	struct rnicpi_cq *cq;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	CHECK_ERR(EINTR, rnicpi_get_cq_event(a->channel, &cq));
	CHECK_ERR(EINTR, rnicpi_get_async_event(a->context, &event));
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

TEST_HARNESS_MAIN
