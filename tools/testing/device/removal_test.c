// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Removing sim1 while programs use it. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "lib/fault.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"
#include "lib/verbs/keys.h"
#include "lib/verbs/objects.h"
#include "lib/verbs/scenario.h"
#include "lib/verbs/stream.h"

FIXTURE(removal)
{
	struct pair pair;
};

static void bring_sim1_back(void)
{
	struct rnicpi_context *context = rnicpi_open("sim1");

	if (!context)
		CHECK_OK(attach_node("hca1"));
	rnicpi_close(context);
}

FIXTURE_SETUP(removal)
{
	pair_open(&self->pair, &(struct endpoint_opts){ .size = 256 * KIB, .channel = true });
	on_failure(bring_sim1_back);
}

FIXTURE_TEARDOWN(removal)
{
	bring_sim1_back();
	pair_close(&self->pair);
}

/* Beside an endpoint's own objects: every other kind, each of them in use. */
struct holdings {
	struct endpoint datagram;
	struct rnicpi_mw *windows[2];
	struct rnicpi_mr *fast;
};

static void hold_everything(struct holdings *held, struct endpoint *ep)
{
	const struct endpoint_opts opts = { .share = ep, .type = RNICPI_QP_UD, .srq_wr = 4 };
	const struct rnicpi_gid group = group_gid(1);

	endpoint_open(&held->datagram, &opts);
	connect_endpoints(&held->datagram, &held->datagram);
	CHECK_OK(rnicpi_attach_mcast(held->datagram.qp, &group, GROUP_LID));
	post_recv(&held->datagram, .length = 100);
	held->windows[0] = bound_window(ep, RNICPI_MW_TYPE_1);
	held->windows[1] = bound_window(ep, RNICPI_MW_TYPE_2);
	held->fast = fast_region(ep);
}

static void expect_last_events(struct rnicpi_context *context)
{
	struct rnicpi_async_event event;
	int error;

	expect_event(context, RNICPI_EVENT_DEVICE_FATAL, NULL);
	while (!(error = rnicpi_get_async_event(context, &event))) {
		CHECK_EQ(RNICPI_EVENT_QP_LAST_WQE_REACHED, event.type);
		rnicpi_ack_async_event(&event);
	}
	CHECK_ERR(ENODEV, error);
}

static void expect_data_path_refused(struct endpoint *ep)
{
	struct rnicpi_wc wc;

	CHECK_ERR(ENODEV, try_post(ep, RNICPI_WR_SEND));
	CHECK_ERR(ENODEV, try_post_recv(ep, .id = 0));
	CHECK_EQ(-ENODEV, rnicpi_poll_cq(ep->send_cq, 1, &wc));
	CHECK_ERR(ENODEV, rnicpi_arm_cq(ep->send_cq, RNICPI_ARM_ALL, NULL));
}

TEST_PAIR(removal, the_command_takes_a_device_away_and_brings_it_back_as_a_new_one)
{
	const uint32_t index = b->context->attr.index;
	struct endpoint fresh;

	CHECK_EQ(0, system("rnicpi dev detach sim1"));
	expect_last_events(b->context);
	CHECK_REFUSED(ENOENT, rnicpi_open("sim1"));
	expect_no_event(a->context);

	CHECK_EQ(0, system("test \"$(rnicpi dev attach hca1)\" = sim1"));
	endpoint_open(&fresh, &(struct endpoint_opts){ .device = "sim1" });
	CHECK(fresh.context->attr.index > index);
	connect_endpoints(a, &fresh);
	expect_working(a, &fresh);
	expect_data_path_refused(b);
	endpoint_close(&fresh);
}

TEST_PAIR(removal, outstanding_requests_are_flushed_before_the_cq_reports_the_loss)
{
	struct rnicpi_wc wc;

	post(b, RNICPI_WR_WRITE, .id = 1);
	post(b, RNICPI_WR_SEND, .id = 2, .unsignaled = true);
	post_recv(b, .id = 3);
	WAIT_FOR(qp_info(b->qp).sends_posted == 1);
	CHECK_OK(detach_device("sim1"));
	expect_send(b, 1, RNICPI_WC_SUCCESS);
	expect_wc(b->send_cq, 2, RNICPI_WC_WR_FLUSH_ERR);
	expect_wc(b->recv_cq, 3, RNICPI_WC_WR_FLUSH_ERR);
	CHECK_EQ(-ENODEV, rnicpi_poll_cq(b->recv_cq, 1, &wc));
	expect_data_path_refused(b);
}

TEST_PAIR(removal, a_flush_longer_than_one_turn_is_finished_too)
{
	const struct endpoint_opts deep = { .share = b, .cq_entries = 16384,
					    .cap = { 1, 16384, 1, 1, 0 } };
	struct endpoint ep;

	endpoint_open(&ep, &deep);
	move_to(&ep, RNICPI_QPS_INIT);
	for (uint32_t i = 0; i < deep.cq_entries; i++)
		post_recv(&ep, .id = i);
	CHECK_OK(detach_device("sim1"));
	for (uint32_t i = 0; i < deep.cq_entries; i++)
		expect_wc(ep.recv_cq, i, RNICPI_WC_WR_FLUSH_ERR);
}

TEST_PAIR(removal, every_verb_fails_but_those_that_destroy)
{
	const struct rnicpi_gid group = group_gid(2);
	struct rnicpi_port_attr port;
	struct rnicpi_key_attr key;
	struct rnicpi_qp_info info;
	struct holdings held;

	hold_everything(&held, b);
	CHECK_OK(detach_device("sim1"));
	expect_last_events(b->context);
	expect_data_path_refused(b);
	expect_data_path_refused(&held.datagram);
	for (int type = 0; type < OBJECT_TYPES; type++)
		CHECK_REFUSED(ENODEV, make_object(b, type));
	CHECK_ERR(ENODEV, rnicpi_query_port(b->context, 1, &port));
	CHECK_ERR(ENODEV, rnicpi_query_qp(b->qp, &info));
	CHECK_ERR(ENODEV, rnicpi_query_mw(held.windows[0], &key));
	CHECK_ERR(ENODEV, try_modify(b, RNICPI_QPS_RESET, 0));
	CHECK_ERR(ENODEV, rnicpi_resize_cq(b->send_cq, 1000));
	CHECK_ERR(ENODEV, rnicpi_arm_srq(held.datagram.srq, 1));
	CHECK_ERR(ENODEV, rnicpi_map_mr(held.fast, b->buf, 1, 0));
	CHECK_ERR(ENODEV, rnicpi_attach_mcast(held.datagram.qp, &group, GROUP_LID));

	CHECK_ERR(EBUSY, rnicpi_dealloc_pd(b->pd));
	endpoint_close(&held.datagram);
	CHECK_OK(rnicpi_destroy_qp(b->qp));
	CHECK_OK(rnicpi_dealloc_mw(held.windows[0]));
	CHECK_OK(rnicpi_dealloc_mw(held.windows[1]));
	CHECK_OK(rnicpi_dereg_mr(held.fast));
	CHECK_OK(rnicpi_dereg_mr(b->mr));
	CHECK_OK(rnicpi_destroy_cq(b->send_cq));
	CHECK_OK(rnicpi_destroy_cq(b->recv_cq));
	CHECK_OK(rnicpi_destroy_channel(b->channel));
	CHECK_OK(rnicpi_dealloc_pd(b->pd));
}

TEST_PAIR(removal, pages_are_unpinned_while_the_handles_remain)
{
	const uint64_t kib = pinned_kib(), pins = system_pins();
	struct holdings held;

	hold_everything(&held, b);
	CHECK_OK(detach_device("sim1"));
	CHECK_EQ(kib - b->size / KIB, pinned_kib());
	WAIT_FOR(system_pins() <= pins - b->size / PAGE);
}

TEST_PAIR(removal, traffic_both_ways_ends_in_errors_and_memory_is_then_left_alone)
{
	struct stream inward, outward;
	int result;

	a->attr.timeout = 16;
	a->attr.retry_cnt = 2;
	connect_endpoints(a, b);
	start_stream(&inward, a, REQUEST(RNICPI_WR_WRITE, .length = a->size));
	start_stream(&outward, b, REQUEST(RNICPI_WR_READ, .length = b->size));
	CHECK_OK(detach_device("sim1"));
	refill(b);
	CHECK_EQ(RNICPI_WC_RETRY_EXC_ERR, stream_failure(&inward));
	/* There is nothing to flush if the READs finished just as posts began to be refused. */
	result = stream_failure(&outward);
	CHECK(result == RNICPI_WC_WR_FLUSH_ERR || result == -ENODEV);
	expect_untouched(b);
}

TEST_PAIR(removal, a_context_that_the_poller_watches_learns_of_it)
{
	set_poll_us(1000000);
	on_failure(bring_sim1_back);
	wake_poller(b);
	CHECK_OK(detach_device("sim1"));
	expect_data_path_refused(b);
}

struct sleeper {
	uint64_t tid;
	struct endpoint *ep;
};

static void *sleep_on_device(void *argument)
{
	struct sleeper *sleeper = argument;
	struct rnicpi_async_event event;

	set_word(&sleeper->tid, gettid());
	CHECK_OK(rnicpi_get_async_event(sleeper->ep->context, &event));
	CHECK_EQ(RNICPI_EVENT_DEVICE_FATAL, event.type);
	CHECK_ERR(ENODEV, rnicpi_get_async_event(sleeper->ep->context, &event));
	return NULL;
}

static void *sleep_on_channel(void *argument)
{
	struct sleeper *sleeper = argument;
	struct rnicpi_cq *cq;

	set_word(&sleeper->tid, gettid());
	CHECK_ERR(ENODEV, rnicpi_get_cq_event(sleeper->ep->channel, &cq));
	return NULL;
}

static void *sleep_in_poll(void *argument)
{
	struct sleeper *sleeper = argument;
	struct pollfd watch = { .fd = sleeper->ep->channel->fd, .events = POLLIN };

	set_word(&sleeper->tid, gettid());
	CHECK_EQ(1, poll(&watch, 1, -1));
	CHECK(watch.revents & POLLHUP);
	return NULL;
}

static bool is_asleep(pid_t tid)
{
	char path[64], state;
	FILE *stat;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	stat = MADE(fopen(path, "r"));
	CHECK_EQ(1, fscanf(stat, "%*d %*s %c", &state));
	fclose(stat);
	return state == 'S';
}

TEST_PAIR(removal, blocked_readers_wake)
{
	void *(*const ways[])(void *) = { sleep_on_device, sleep_on_channel, sleep_in_poll };
	struct sleeper sleepers[ARRAY_SIZE(ways)];
	pthread_t threads[ARRAY_SIZE(ways)];

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		sleepers[i] = (struct sleeper){ .ep = b };
		threads[i] = start_thread(ways[i], &sleepers[i]);
		WAIT_FOR(word_at(&sleepers[i].tid) && is_asleep(sleepers[i].tid));
	}
	CHECK_OK(detach_device("sim1"));
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		join_thread(threads[i]);
}

static void stop_while_holding_everything(struct endpoint *ep)
{
	struct holdings held;

	hold_everything(&held, ep);
	raise(SIGSTOP);
	CHECK_EQ(0, pinned_kib());
	expect_last_events(ep->context);
	expect_data_path_refused(ep);
}

TEST_PAIR(removal, it_does_not_wait_for_a_stopped_program)
{
	pid_t child = fork_peer(a, NULL, stop_while_holding_everything);
	int status;

	CHECK_EQ(child, waitpid(child, &status, WUNTRACED));
	CHECK(WIFSTOPPED(status));
	CHECK_OK(detach_device("sim1"));
	CHECK_EQ(0, kill(child, SIGCONT));
	expect_exit(child);
}

/* A call, on a thread of its own, that touches a page whose faults nobody serves. */
struct stuck_call {
	uint64_t over;
	struct endpoint *ep;
	void *page;
	int error;
} __attribute__((aligned(8)));

static void *register_the_page(void *argument)
{
	struct stuck_call *call = argument;

	call->error = rnicpi_reg_mr(call->ep->pd, call->page, PAGE, ACCESS_ALL) ? 0 : errno;
	set_word(&call->over, 1);
	return NULL;
}

static void *reply_into_the_page(void *argument)
{
	struct stuck_call *call = argument;

	call->error = ioctl(call->ep->context->fd, RNICPI_IOC_CREATE_CQ, call->page) ? errno : 0;
	set_word(&call->over, 1);
	return NULL;
}

static void remove_under(void *(*make_call)(void *), struct stuck_call *call, uint64_t mode)
{
	int faults = hold_faults(call->page, mode);
	pthread_t thread = start_thread(make_call, call);

	WAIT_FOR(readable_within(faults, 0) || word_at(&call->over));
	CHECK_OK(detach_device("sim1"));
	expect_last_events(call->ep->context);
	close(faults);
	join_thread(thread);
}

TEST_PAIR(removal, it_does_not_wait_for_a_registration_that_is_stuck_in_a_page_fault)
{
	struct stuck_call call = { .ep = b, .page = untouched_pages(1) };
	const uint64_t kib = pinned_kib();

	remove_under(register_the_page, &call, UFFDIO_REGISTER_MODE_MISSING);
	/* Linux 6.1 does not let a long-term pin wait for user space. */
	CHECK_ERR(strcmp(getenv("RNICPI_KERNEL"), "6.1") ? ENODEV : EFAULT, call.error);
	CHECK_EQ(kib - b->size / KIB, pinned_kib());
}

TEST_PAIR(removal, it_does_not_wait_for_a_reply_that_is_stuck_in_a_page_fault)
{
	struct rnicpi_cmd_create_cq *cmd = untouched_pages(1);
	struct stuck_call call = { .ep = b, .page = cmd };

	*cmd = (struct rnicpi_cmd_create_cq){ .cmd.size = sizeof(*cmd), .entries = 1 };
	remove_under(reply_into_the_page, &call, UFFDIO_REGISTER_MODE_WP);
	CHECK_OK(call.error);
	CHECK_OK(raw_destroy(b->context->fd, RNICPI_OBJECT_CQ, cmd->handle));
}

TEST_PAIR(removal, it_may_race_with_programs_that_come_and_go)
{
	for (int round = 0; round < 4; round++) {
		pid_t child = fork_child();

		while (!child) {
			struct endpoint ep = { .context = rnicpi_open("sim1"), .buf = a->buf };

			ep.pd = ep.context ? make_object(&ep, RNICPI_OBJECT_PD) : NULL;
			ep.send_cq = ep.pd ? make_object(&ep, RNICPI_OBJECT_CQ) : NULL;
			ep.recv_cq = ep.send_cq;
			if (!ep.send_cq || !make_object(&ep, RNICPI_OBJECT_MR) ||
			    !make_object(&ep, RNICPI_OBJECT_QP))
				_exit(errno != ENODEV && errno != ENOENT);
			rnicpi_close(ep.context);
		}
		WAIT_FOR(device_usage("sim1").objects[RNICPI_OBJECT_PD] > !round);
		CHECK_OK(detach_device("sim1"));
		expect_exit(child);
		bring_sim1_back();
	}
}

static size_t ring_size(const struct rnicpi_queue *queue)
{
	return sizeof(*queue->ring) + (queue->mask + 1) * queue->stride;
}

TEST_PAIR(removal, old_rings_neither_disturb_nor_show_the_next_device)
{
	const struct rnicpi_queue *queues[] = { &b->qp->sq, &b->qp->rq, &b->recv_cq->queue };
	struct endpoint fresh;

	CHECK_OK(detach_device("sim1"));
	for (size_t i = 0; i < ARRAY_SIZE(queues); i++)
		fill_pattern(queues[i]->ring, ring_size(queues[i]), i, 0);
	memset(b->context->doorbell, 0xff, sizeof(*b->context->doorbell));
	CHECK_ERR(ENODEV, raw_kick(b->context->fd, b->qp->doorbell));

	bring_sim1_back();
	endpoint_open(&fresh, &(struct endpoint_opts){ .device = "sim1" });
	connect_endpoints(a, &fresh);
	expect_working(a, &fresh);
	expect_working(&fresh, a);
	endpoint_close(&fresh);
	for (size_t i = 0; i < ARRAY_SIZE(queues); i++)
		expect_pattern(queues[i]->ring, ring_size(queues[i]), i, 0);
}

static void load_provider(void)
{
	CHECK_EQ(0, system("/sbin/modprobe sim_hca"));
	bring_sim1_back();
}

TEST_PAIR(removal, the_provider_unloads_while_a_program_still_holds_its_objects)
{
	struct holdings held;

	hold_everything(&held, b);
	endpoint_close(a);
	CHECK_ERR(EWOULDBLOCK, unload_module("sim_hca"));
	on_failure(load_provider);
	CHECK_OK(detach_device("sim1"));
	CHECK_OK(unload_module("sim_hca"));
	CHECK_OK(unload_module("rnicpi_soft"));
	CHECK_ERR(EWOULDBLOCK, unload_module("rnicpi"));

	expect_last_events(b->context);
	expect_data_path_refused(b);
	endpoint_close(&held.datagram);
	endpoint_close(b);
	load_provider();
}

TEST_HARNESS_MAIN
