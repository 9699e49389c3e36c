// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * When the adapter gets the requests that are held: once the program has polled in
 * vain a few times, or goes to wait for an event, or else when a thread's timer expires.
 * The QPs that were posted to last mostly go first.
 */
#include <signal.h>
#include <sys/prctl.h>

#include "sanitizer.h"

#define MAX_EMPTY_POLLS	8
/* One choice in this many takes the QPs in the order of their posts. */
#define IN_ORDER_ODDS	32
#define DELAY_NS	1000000ULL
#define MAX_WAIT_NS	(20 * DELAY_NS)
/*
 * A program that does not poll would crawl. So a QP has a debt, which each release by the
 * timer adds to, and each by a poll takes one off. The delay halves as that grows. At the
 * limit, each wait for the timer is followed by a rest of half its length, in which nothing is
 * held. With enough credit the delay is long, to spare the thread.
 */
#define TIMER_DEBT	512
#define HALVING_DEBT	(24 * TIMER_DEBT)
#define MAX_DEBT	(128 * TIMER_DEBT)
/* What the kick and the switch back to the program may take of a rest. */
#define SWITCH_NS	50000
#define MAX_CREDIT	2048
#define LONG_DELAY_NS	(10 * DELAY_NS)
/* For a QP's first holds, another thread's polls do not show that the poster is waiting. */
#define FIRST_HOLDS	128
#define BYSTANDER_NS	(DELAY_NS / 4)
/* Code that runs for the first time is slow, under an emulator by milliseconds. */
#define COLD_HOLDS	8
/* A young QP that has been overtaken lags this much longer, or a busy machine would hide that. */
#define LAG_FACTOR	8
/* A thread that ticks needs no call to wake it. It must end, or its process never could. */
#define IDLE_TICKS	20

static TAILQ_HEAD(held_list, qp) held = TAILQ_HEAD_INITIALIZER(held);
static uint32_t held_count;
static uint32_t polls_left;
static uint64_t all_holds;
static uint64_t due_ns;
static uint64_t tick_ns = DELAY_NS;

static pthread_cond_t wake_up = PTHREAD_COND_INITIALIZER;
static uint64_t wake_ns; /* of the thread */
static bool thread_runs;

void unhold(struct qp *qp)
{
	if (!qp->first_held)
		return;
	qp->first_held = NULL;
	TAILQ_REMOVE(&held, qp, held_link);
	__atomic_store_n(&held_count, held_count - 1, __ATOMIC_RELAXED);
}

/* Returns the errno of the kick. */
__attribute__((flatten, noinline)) int release(struct qp *qp)
{
	struct rnicpi_qp *native = qp->native;

	if (!qp->first_held)
		return 0;
	for (struct request *request = qp->first_held; request; request = TAILQ_NEXT(request, link))
		note_release(request);
	unhold(qp);
	__atomic_store_n(&native->sq.ring->tail, native->sq.tail, __ATOMIC_RELEASE); /* (A) */
	return rnicpi_slow_kick(native);
}

static uint64_t delay_for(const struct qp *qp)
{
	if (all_holds <= COLD_HOLDS)
		return MAX_WAIT_NS;
	if (qp->debt <= 0)
		return qp->debt == -MAX_CREDIT ? LONG_DELAY_NS : DELAY_NS;
	return DELAY_NS >> qp->debt / HALVING_DEBT;
}

static uint64_t lag_for(const struct qp *qp)
{
	return all_holds > COLD_HOLDS && qp->holds <= FIRST_HOLDS && qp->debt < HALVING_DEBT ?
	       LAG_FACTOR * DELAY_NS : delay_for(qp);
}

static void release_by(struct qp *qp, bool timer)
{
	if (!timer)
		qp->debt -= qp->debt > -MAX_CREDIT;
	else if (qp->debt < MAX_DEBT)
		qp->debt = (qp->debt > 0 ? qp->debt : 0) + TIMER_DEBT;
	if (timer && qp->debt >= MAX_DEBT)
		qp->rest_until_ns = now_ns() + (now_ns() - qp->held_ns) / 2 + SWITCH_NS;
	release(qp);
}

/* Half of the QPs go, so that the program can see the others lag. */
static void release_some(bool timer, uint64_t now)
{
	bool in_order = !choose(IN_ORDER_ODDS);

	for (uint32_t count = (held_count + 1) / 2; count; count--)
		release_by(in_order ? TAILQ_FIRST(&held) : TAILQ_LAST(&held, held_list), timer);
	while (held_count && now - TAILQ_FIRST(&held)->held_ns >= MAX_WAIT_NS)
		release_by(TAILQ_FIRST(&held), timer);
	if (held_count)
		due_ns = now + lag_for(TAILQ_FIRST(&held));
	polls_left = 1 + choose(MAX_EMPTY_POLLS);
}

/* It must be able to interrupt a real-time thread that spins, whose policy it has. */
static void outrank(pthread_t thread)
{
	struct sched_param param;
	int policy;

	if (!pthread_getschedparam(pthread_self(), &policy, &param) && param.sched_priority)
		pthread_setschedprio(thread, param.sched_priority + 1);
}

static void *keep_time(void *data)
{
	prctl(PR_SET_NAME, "rnicpi-sanitize");
	prctl(PR_SET_TIMERSLACK, 1UL);
	enter();
	for (unsigned int idle_ticks = 0; idle_ticks < IDLE_TICKS;) {
		uint64_t now = now_ns();

		if (held_count && now >= due_ns)
			release_some(true, now);
		wake_ns = held_count ? due_ns : now + tick_ns;
		sleep_until(&wake_up, wake_ns);
		idle_ticks = held_count || now_ns() < due_ns ? 0 : idle_ticks + 1;
	}
	thread_runs = false;
	leave();
	return data;
}

/* Before a post reads the clock, since this can take longer than its delay. */
void start_timer(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	sigset_t all;

	if (thread_runs)
		return;
	sigfillset(&all);
	if (pthread_attr_init(&attr) || pthread_attr_setsigmask_np(&attr, &all) ||
	    pthread_create(&thread, &attr, keep_time, NULL))
		give_up("cannot start a thread");
	pthread_attr_destroy(&attr);
	outrank(thread);
	pthread_detach(thread);
	thread_runs = true;
}

/* Holds the QP's requests from @first on. Returns the errno of a kick, if one was due. */
int hold(struct qp *qp, struct request *first)
{
	uint64_t now = now_ns(), latest;

	if (!qp->first_held) {
		qp->first_held = first;
		qp->held_ns = now;
		qp->holds++;
		all_holds++;
		TAILQ_INSERT_TAIL(&held, qp, held_link);
		__atomic_store_n(&held_count, held_count + 1, __ATOMIC_RELAXED);
	}
	/* Only a kick tells that the device has gone, and its QPs are then in ERR. */
	if (qp_state(qp) == RNICPI_QPS_ERR ||
	    (qp->first_held == first && now < qp->rest_until_ns))
		return release(qp);

	qp->poster = pthread_self();
	polls_left = 1 + choose(MAX_EMPTY_POLLS);
	latest = TAILQ_FIRST(&held)->held_ns + MAX_WAIT_NS;
	tick_ns = delay_for(qp) > DELAY_NS ? LONG_DELAY_NS : DELAY_NS;
	due_ns = now + delay_for(qp) < latest ? now + delay_for(qp) : latest;
	if (due_ns < wake_ns) {
		wake_ns = due_ns;
		pthread_cond_signal(&wake_up);
	}
	return 0;
}

static bool is_bystander(const struct qp *qp, uint64_t now)
{
	return qp->holds <= FIRST_HOLDS && !pthread_equal(qp->poster, pthread_self()) &&
	       now - qp->held_ns < BYSTANDER_NS;
}

/* Without the lock. The poll that leads to a release has still found nothing. */
void note_empty_poll(void)
{
	if (!__atomic_load_n(&held_count, __ATOMIC_RELAXED))
		return;
	enter();
	if (held_count && polls_left > 1) {
		polls_left--;
	} else if (held_count) {
		uint64_t now = now_ns();

		if (!is_bystander(TAILQ_LAST(&held, held_list), now))
			release_some(false, now);
	}
	leave();
}

/* Without the lock. */
void release_all(void)
{
	enter();
	while (held_count)
		release_some(false, now_ns());
	leave();
}

/* In the child, which has no thread. Its parent releases what is held. */
void pace_after_fork(void)
{
	while (held_count)
		unhold(TAILQ_FIRST(&held));
	pthread_cond_init(&wake_up, NULL);
	thread_runs = false;
}
