// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric.h"
#include "lib/buffer.h"
#include "lib/check.h"
#include "lib/debug/recount.h"
#include "lib/process.h"
#include "lib/sim.h"
#include "lib/verbs/expect.h"
#include "lib/verbs/pair.h"
#include "lib/verbs/post.h"
#include "ops.h"

#define NONE (-1)
/* Longer than a cable holds a reordered packet. */
#define SETTLE_MS 30
/* Longer than time-wait, and than one retry of a DREQ under the longest time-out. */
#define LINGER_MS 400000ULL

static struct pair bystanders;
static struct census at_rest;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* all below */
/* One at a time, so that each adapter gets its old name back. */
static int detached = NONE;
static bool was_detached, has_faults, polling;

static void open_bystanders(void)
{
	pair_open(&bystanders, &(struct endpoint_opts){ .size = PAGE });
	at_rest = recount(&bystanders);
}

void fabric_init(void)
{
	set_poll_us(0);
	open_bystanders();
}

const char *device_name(unsigned int device)
{
	return device ? "sim1" : "sim0";
}

const struct address *device_address(unsigned int device)
{
	return device ? &bystanders.b.self : &bystanders.a.self;
}

bool is_bystander(uint32_t qpn)
{
	return qpn == bystanders.a.self.qpn || qpn == bystanders.b.self.qpn;
}

bool poller_is_allowed(void)
{
	return __atomic_load_n(&polling, __ATOMIC_RELAXED);
}

void op_poller(struct step *step)
{
	pthread_mutex_lock(&lock);
	set_poll_us(CHOOSE(step, 5000, 1000, 1));
	polling = true;
	pthread_mutex_unlock(&lock);
}

void op_link_fault(struct step *step)
{
	int device = take(step) % 2;
	uint32_t direction = CHOOSE(step, RNICPI_SIM_TX | RNICPI_SIM_RX, RNICPI_SIM_TX,
				    RNICPI_SIM_RX);
	int fault = CHOOSE(step, RNICPI_SIM_ATTR_DROP_NTH, RNICPI_SIM_ATTR_DUPLICATE_NTH,
			   RNICPI_SIM_ATTR_REORDER_NTH);

	pthread_mutex_lock(&lock);
	if (device != detached) {
		set_fault(device_name(device), direction, fault,
			  CHOOSE(step, 1, 2, 3, 4, 5, 9, 17, 64, 0));
		has_faults = true;
	}
	pthread_mutex_unlock(&lock);
}

static void attach_again(void)
{
	CHECK_OK(attach_node(detached ? "hca1" : "hca0"));
	detached = NONE;
}

/* Detaches a device, or attaches the one that is detached. */
void op_plug(struct step *step)
{
	pthread_mutex_lock(&lock);
	if (detached == NONE) {
		detached = take(step) % 2;
		was_detached = true;
		CHECK_OK(detach_device(device_name(detached)));
	} else {
		attach_again();
	}
	pthread_mutex_unlock(&lock);
}

static void check_bystander(struct endpoint *from, struct endpoint *to)
{
	note("the bystanders");
	expect_untouched(to);
	expect_no_event(to->context);
	expect_working(from, to);
	refill(to);
}

void fabric_check(void)
{
	if (detached != NONE)
		attach_again();
	if (has_faults || polling) {
		restore_simulator();
		set_poll_us(0);
	}
	if (was_detached) {
		/* An old packet could have the number of a new bystander. */
		sleep_ms(SETTLE_MS);
		endpoint_close(&bystanders.a);
		endpoint_close(&bystanders.b);
		expect_census(&bystanders.before);
		open_bystanders();
	}
	was_detached = false;
	has_faults = false;
	polling = false;

	expect_recount(&bystanders, &at_rest);
	check_bystander(&bystanders.a, &bystanders.b);
	check_bystander(&bystanders.b, &bystanders.a);
}

void fabric_check_connections(void)
{
	uint64_t deadline = now_ns() + LINGER_MS * NS_PER_MS;

	while (device_usage("sim0").connections || device_usage("sim1").connections) {
		if (now_ns() > deadline)
			fail("a connection is left");
		sleep_ms(500);
	}
}
