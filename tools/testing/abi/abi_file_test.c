// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* /dev/rnicpi and its channels as files: who may use them, and read, poll and write. */
/* Stages: core core-32 arm64 debug debug-32 debug-core */
/* Needs: guest */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "lib/test.h"

PAIR_FIXTURE(file, .channel = true);

static void set_nonblocking(int fd)
{
	CHECK_EQ(0, fcntl(fd, F_SETFL, O_NONBLOCK));
}

static int read_error(int fd, void *buffer, size_t size)
{
	return read(fd, buffer, size) < 0 ? errno : 0;
}

/* Raises QP_ACCESS_ERR at @b. */
static void raise_async_event(struct endpoint *a, struct endpoint *b)
{
	connect_endpoints(a, b);
	post(a, RNICPI_WR_WRITE, .length = 1, .rkey = stale_key(b));
	expect_send(a, 0, RNICPI_WC_REM_ACCESS_ERR);
	expect_state(b->qp, RNICPI_QPS_ERR);
}

static void raise_completion_event(struct endpoint *a, struct endpoint *b)
{
	bool missed;

	CHECK_OK(rnicpi_arm_cq(a->send_cq, RNICPI_ARM_ALL, &missed));
	transfer(a, b, RNICPI_WR_WRITE);
	CHECK(readable_within(a->channel->fd, PATIENCE_NS));
}

TEST_PAIR(file, commands_do_not_come_through_write)
{
	struct rnicpi_cmd_alloc_pd command = { .cmd.size = sizeof(command) };

	CHECK_EQ(-1, write(a->context->fd, &command, sizeof(command)));
	CHECK_EQ(-1, write(a->channel->fd, &command, sizeof(command)));
	CHECK_ERR(ENOTTY, RAW(a->channel->fd, ALLOC_PD, &command));
}

TEST(a_file_without_a_context_has_no_events)
{
	struct rnicpi_event event;
	int fd = raw_open();

	CHECK(!readable_within(fd, 0));
	CHECK_ERR(EBADFD, read_error(fd, &event, sizeof(event)));
}

TEST_PAIR(file, with_no_event_a_non_blocking_read_says_try_again)
{
	const int fds[] = { a->context->fd, a->channel->fd };
	struct rnicpi_event event;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		set_nonblocking(fds[i]);
		CHECK(!readable_within(fds[i], 0));
		CHECK_ERR(EAGAIN, read_error(fds[i], &event, sizeof(event)));
	}
}

static void ignore_signal(MAYBE_UNUSED int signal)
{
}

TEST_PAIR(file, a_signal_interrupts_a_blocked_read)
{
	const struct itimerval often = { .it_interval.tv_usec = 20000, .it_value.tv_usec = 20000 };
	const struct sigaction action = { .sa_handler = ignore_signal };
	struct rnicpi_event event;

	CHECK_EQ(0, sigaction(SIGALRM, &action, NULL));
	CHECK_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
	CHECK_ERR(EINTR, read_error(a->context->fd, &event, sizeof(event)));
	CHECK_ERR(EINTR, read_error(a->channel->fd, &event, sizeof(event)));
	alarm(0);
}

TEST_PAIR(file, a_read_gives_as_many_whole_events_as_fit)
{
	struct rnicpi_event events[4];
	int fd = b->context->fd;

	for (int i = 0; i < 3; i++)
		raise_async_event(a, b);
	CHECK(readable_within(fd, PATIENCE_NS));
	CHECK_ERR(EINVAL, read_error(fd, events, sizeof(*events) - 1));
	CHECK_EQ(sizeof(*events), read(fd, events, 2 * sizeof(*events) - 1));
	CHECK_EQ(2 * sizeof(*events), read(fd, events + 1, 3 * sizeof(*events)));
	for (int i = 0; i < 3; i++)
		CHECK_EQ(RNICPI_EVENT_QP_ACCESS_ERR, events[i].type);
	CHECK(!readable_within(fd, 0));
}

TEST_PAIR(file, a_read_into_a_bad_buffer_loses_no_event)
{
	struct rnicpi_event event;

	raise_completion_event(a, b);
	CHECK_EQ(0, mprotect(a->buf, PAGE, PROT_READ));
	CHECK_ERR(EFAULT, read_error(a->channel->fd, a->buf, sizeof(event)));
	set_nonblocking(a->channel->fd);
	CHECK_EQ(sizeof(event), read(a->channel->fd, &event, sizeof(event)));
	CHECK_EQ(RNICPI_EVENT_COMPLETION, event.type);
}

TEST_PAIR(file, destroy_reports_the_events_read_and_drops_the_rest)
{
	struct rnicpi_cmd_destroy destroy = { .handle = b->qp->handle, .type = RNICPI_OBJECT_QP };

	raise_async_event(a, b);
	raise_async_event(a, b);
	expect_event(b->context, RNICPI_EVENT_QP_ACCESS_ERR, b->qp);
	CHECK_OK(RAW(b->context->fd, DESTROY, &destroy));
	CHECK_EQ(1, destroy.async_events);
	CHECK_EQ(0, destroy.completion_events);
	expect_no_event(b->context);
}

TEST_PAIR(file, a_channel_closes_on_exec)
{
	CHECK_EQ(FD_CLOEXEC, fcntl(a->channel->fd, F_GETFD));
}

TEST_PAIR(file, a_channel_that_outlives_its_context_names_no_cq)
{
	int fd = dup(a->channel->fd);
	struct rnicpi_event event;

	raise_completion_event(a, b);
	endpoint_close(a);
	set_nonblocking(fd);
	ASSERT_LE(read(fd, &event, sizeof(event)), 0);
	close(fd);
}

TEST(an_ordinary_user_moves_data)
{
	struct pair pair;

	become_user(ORDINARY_UID);
	pair_open(&pair, NULL);
	expect_working(&pair.a, &pair.b);
	pair_close(&pair);
}

static bool is_listed(struct rnicpi_context *context, uint32_t qpn)
{
	struct rnicpi_qp_info info;

	return !rnicpi_next_qp(context, qpn, &info) && info.qpn == qpn;
}

TEST_PAIR(file, the_listing_describes_qps_of_other_contexts)
{
	struct rnicpi_context *context = MADE(rnicpi_open("sim1"));
	struct rnicpi_qp_info info;
	char name[16];

	post_recv(b, .length = 1);
	CHECK_EQ(0, prctl(PR_GET_NAME, name));
	CHECK_OK(rnicpi_next_qp(context, b->self.qpn, &info));
	CHECK_EQ(b->self.qpn, info.qpn);
	CHECK_EQ(a->self.qpn, info.attr.dest_qpn);
	CHECK_EQ(RNICPI_QPS_RTS, info.attr.state);
	CHECK_EQ(getpid(), info.pid);
	CHECK_EQ(1, info.recvs_posted);
	ASSERT_STREQ(name, info.owner);
	ASSERT_STREQ("", info.why);
	CHECK_ERR(ENOENT, rnicpi_next_qp(context, 1 << 24, &info));
	CHECK_ERR(ENOENT, rnicpi_next_qp(context, UINT32_MAX, &info));
	rnicpi_close(context);
}

TEST_PAIR(file, a_user_lists_only_its_own_qps_and_root_lists_all)
{
	uint64_t *users_qpn = shared_alloc(sizeof(*users_qpn));
	pid_t child = fork_child();

	if (!child) {
		struct endpoint own;

		become_user(ORDINARY_UID);
		endpoint_open(&own, NULL);
		CHECK(is_listed(own.context, own.self.qpn));
		CHECK(!is_listed(own.context, a->self.qpn));
		set_word(users_qpn, own.self.qpn);
		pause();
	}
	WAIT_FOR(word_at(users_qpn));
	CHECK(is_listed(a->context, *users_qpn));
	kill_child(child);
}

TEST_HARNESS_MAIN
