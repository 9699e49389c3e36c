// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A real-time program that polls is served without ever leaving its CPU. Linux
 * throttles it once a second, so each case tries until one round was undisturbed.
 */
/* Stages: core debug debug-core */
/* Needs: guest subnet */
#include <sched.h>
#include <sys/resource.h>

#include "lib/subnet/dial.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"

/* More than one kick may copy. */
#define LONG_MESSAGE (4 * MIB)
#define MOST_MESSAGES 32

static struct endpoint a, b;
static __thread long switches_at_start;

static long context_switches(void)
{
	struct rusage usage;

	CHECK_EQ(0, getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void take_cpu(void)
{
	const struct sched_param highest = { sched_get_priority_max(SCHED_FIFO) };

	CHECK_EQ(0, sched_setscheduler(0, SCHED_FIFO, &highest));
	switches_at_start = context_switches();
}

/* Returns whether no other thread has had the CPU. */
static bool release_cpu(void)
{
	bool kept = context_switches() == switches_at_start;

	CHECK_EQ(0, sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
	return kept;
}

FIXTURE(real_time)
{
	int unused;
};

FIXTURE_SETUP(real_time)
{
	load_shape("star 2");
	set_poll_us(0);
	pin_to_cpu(0);
	OPEN_PAIR(&a, &b, .size = LONG_MESSAGE);
}

FIXTURE_TEARDOWN(real_time)
{
	restore_simulator();
}

static bool writes_alone(uint32_t length)
{
	take_cpu();
	post(&a, RNICPI_WR_WRITE, .length = length);
	spin_for_wc(a.send_cq);
	return release_cpu();
}

TEST_F(real_time, a_long_message_completes)
{
	WAIT_FOR(writes_alone(LONG_MESSAGE));
	expect_copied(&b, 0, 0, LONG_MESSAGE);
}

static bool resends_alone(void)
{
	set_fault("sim0", RNICPI_SIM_TX, RNICPI_SIM_ATTR_DROP_NTH, 1);
	return writes_alone(64);
}

TEST_F(real_time, a_lost_packet_is_sent_again)
{
	a.attr.timeout = 10;
	connect_endpoints(&a, &b);
	WAIT_FOR(resends_alone());
	CHECK(counted(&a, "retransmits"));
}

TEST_F(real_time, a_delayed_link_delivers)
{
	rnicpi("link set sim0 delay 1ms");
	WAIT_FOR(writes_alone(64));
}

static bool fails_its_qp_alone(void)
{
	struct endpoint bystander, sender;
	struct rnicpi_qp_init init = { .type = RNICPI_QP_RC, .cap = { 1, 1, 1, 1 } };
	bool alone;

	endpoint_open(&sender, &(struct endpoint_opts){ .share = &a, .cq_entries = 1 });
	connect_endpoints(&sender, &sender);
	init.send_cq = sender.send_cq;
	init.recv_cq = sender.send_cq;
	bystander = sender;
	bystander.qp = MADE(rnicpi_create_qp(a.pd, &init));
	move_to(&bystander, RNICPI_QPS_INIT);

	take_cpu();
	post(&sender, RNICPI_WR_WRITE);
	post(&sender, RNICPI_WR_WRITE);
	while (qp_info(bystander.qp).attr.state != RNICPI_QPS_ERR)
		;
	alone = release_cpu();
	CHECK_OK(rnicpi_destroy_qp(bystander.qp));
	return alone;
}

TEST_F(real_time, an_overrun_fails_the_cqs_other_qps)
{
	WAIT_FOR(fails_its_qp_alone());
}

/* The work must outlast the post, and on a slow kernel still end before the throttling. */
static bool finishes_alone(size_t *count)
{
	struct request requests[MOST_MESSAGES];
	struct rnicpi_wc wc;
	bool was_done, alone;

	for (size_t i = 0; i < *count; i++)
		requests[i] = *REQUEST(RNICPI_WR_WRITE, .length = LONG_MESSAGE,
				       .unsignaled = i + 1 < *count);
	post_list(&a, requests, *count);
	take_cpu();
	was_done = poll_one(a.send_cq, &wc);
	if (!was_done)
		spin_for_wc(a.send_cq);
	alone = release_cpu();
	if (was_done)
		*count += *count < MOST_MESSAGES;
	else if (!alone)
		*count = (*count + 1) / 2;
	return alone && !was_done;
}

TEST_F(real_time, work_that_was_waiting_for_the_cpu_completes)
{
	size_t count = MOST_MESSAGES;

	/* A late request's timer would find the real-time task by itself. */
	OPEN_PAIR(&a, &b, .size = LONG_MESSAGE, .qp_flags = RNICPI_QP_PROMPT);
	WAIT_FOR(finishes_alone(&count));
}

static bool resolves_alone(void)
{
	const struct rnicpi_cm_addr peer = address("sim1", SERVER_PORT);
	uint32_t id = new_id(&client);
	struct rnicpi_cm_event event;

	take_cpu();
	CHECK_OK(rnicpi_cm_resolve(client.cm, id, &peer, PATIENT_MS));
	while (rnicpi_cm_get_event(client.cm, 0, &event))
		;
	CHECK_EQ(RNICPI_CM_EVENT_RESOLVED, event.type);
	return release_cpu();
}

TEST_F(real_time, management_runs_on_another_cpu)
{
	open_parties(RNICPI_QP_RC);
	WAIT_FOR(resolves_alone());
}

static bool has_a_route(void)
{
	const struct rnicpi_cm_addr own = address("sim0", 0), peer = address("sim1", SERVER_PORT);
	uint32_t id = new_id(&client);
	struct rnicpi_cm_event event;

	CHECK_OK(rnicpi_cm_bind(client.cm, id, &own));
	CHECK_OK(rnicpi_cm_resolve(client.cm, id, &peer, PATIENT_MS));
	CHECK_OK(rnicpi_cm_get_event(client.cm, 2 * PATIENT_MS, &event));
	return event.type == RNICPI_CM_EVENT_RESOLVED;
}

enum hog { HOG_STARTING, HOG_SPINNING, HOG_STOPPING, HOG_DISTURBED };

static void *hog_other_cpu(void *data)
{
	_Atomic enum hog *state = data;

	pin_to_cpu(1);
	take_cpu();
	*state = HOG_SPINNING;
	while (*state == HOG_SPINNING)
		;
	if (!release_cpu())
		*state = HOG_DISTURBED;
	return NULL;
}

static bool writes_with_no_cpu_free(void)
{
	_Atomic enum hog state = HOG_STARTING;
	pthread_t hog = start_thread(hog_other_cpu, &state);
	bool alone;

	WAIT_FOR(state == HOG_SPINNING);
	alone = writes_alone(64);
	state = HOG_STOPPING;
	join_thread(hog);
	return alone && state != HOG_DISTURBED;
}

TEST_F(real_time, a_long_haul_link_delivers)
{
	load_text("Ca 1 \"h1\"\n[1] \"r1\"[1] # prefix=fec0:0:0:1::\nRt 2 \"r1\"\n"
		  "Ca 1 \"h2\"\n[1] \"r2\"[1] # prefix=fec0:0:0:2::\nRt 2 \"r2\"\n");
	rnicpi("route long-haul r1:2 local 127.0.0.1:7001 peer 127.0.0.1:7002");
	rnicpi("route long-haul r2:2 local 127.0.0.1:7002 peer 127.0.0.1:7001");
	open_parties(RNICPI_QP_RC);
	WAIT_FOR(has_a_route());
	establish();
	expect_connected();
	a = client.ep;
	WAIT_FOR(writes_with_no_cpu_free());
}

TEST_HARNESS_MAIN
