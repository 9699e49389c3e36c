// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each allocation and user copy fails in turn, in making a connection or an IPoIB interface. */
/* Stages: debug */
/* Needs: guest debug-kernel */
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <rnicpi/cm.h>
#include <rnicpi/ipoib.h>

#include "lib/debug/inject.h"
#include "lib/netlink.h"
#include "lib/test.h"
#include "lib/verbs/scenario.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 400

static struct rnicpi_listener *listener;
static bool stop;

/* The faults strike the other thread, which may give up at any step. */
static void *serve(MAYBE_UNUSED void *unused)
{
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED))
		rnicpi_hang_up(rnicpi_accept(listener, NULL, 100));
	return NULL;
}

TEST(connecting_unwinds)
{
	struct rnicpi_conn_init init = { .source = "sim0" };
	const struct census before = take_census();
	unsigned int nth = 0, refusals = 0, left;
	struct rnicpi_cm_info info;
	struct endpoint ep;
	pthread_t thread;

	allow_injection();
	endpoint_open(&ep, NULL);
	init.pd = ep.pd;
	init.send_cq = ep.send_cq;
	listener = MADE(rnicpi_listen("sim1", 0));
	thread = start_thread(serve, NULL);
	do {
		struct rnicpi_conn *conn;

		note("fault %u", ++nth);
		start_injection(nth);
		conn = rnicpi_connect("sim1", listener->addr.port, &init);
		left = stop_injection();
		CHECK(conn || (!left && *rnicpi_last_refusal()));
		refusals += !conn;
		rnicpi_hang_up(conn);
	} while (!left);
	printf("# %u of %u faults made connecting fail\n", refusals, nth - 1);
	CHECK(refusals);

	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	join_thread(thread);
	CHECK_ERR(ENOENT, rnicpi_cm_next(listener->cm, listener->id + 1, &info));
	rnicpi_stop_listening(listener);
	endpoint_close(&ep);
	expect_census(&before);
	WAIT_FOR(!device_usage("sim0").connections && !device_usage("sim1").connections);
}

/* No answer is asked for, since a fault could strike that too. */
static void ask_for_link(int socket, uint16_t type)
{
	struct message message = {
		.header = { NLMSG_LENGTH(sizeof(struct ifinfomsg)), type,
			    NLM_F_REQUEST | (type == RTM_NEWLINK ? NLM_F_CREATE : 0), 0, 0 },
	};
	struct nlattr *info, *data;

	put_string(&message, IFLA_IFNAME, "ib0");
	info = start_nest(&message, IFLA_LINKINFO);
	put_string(&message, IFLA_INFO_KIND, RNICPI_IPOIB_KIND);
	data = start_nest(&message, IFLA_INFO_DATA);
	put_string(&message, RNICPI_IPOIB_ATTR_DEVICE, "sim0");
	end_nest(&message, data);
	end_nest(&message, info);
	send(socket, &message, message.header.nlmsg_len, 0);
}

static bool set_up(int socket, bool up)
{
	return !ioctl(socket, SIOCSIFFLAGS,
		      &(struct ifreq){ .ifr_name = "ib0", .ifr_flags = up ? IFF_UP : 0 });
}

static bool has_carrier(int socket)
{
	struct ifreq request = { .ifr_name = "ib0" };

	return !ioctl(socket, SIOCGIFFLAGS, &request) && request.ifr_flags & IFF_RUNNING;
}

TEST(making_an_interface_unwinds)
{
	const struct census before = take_census();
	unsigned int nth = 0, refusals = 0, left;
	int route;

	CHECK_EQ(0, system("/sbin/modprobe rnicpi_ipoib"));
	CHECK_EQ(0, unshare(CLONE_NEWNET));
	route = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	allow_injection();
	/* Ours come first. Once there is a run of successes, the rest are the stack's own. */
	for (unsigned int successes = 0; successes < 3 || !refusals;) {
		note("fault %u", ++nth);
		start_injection(nth);
		ask_for_link(route, RTM_NEWLINK);
		CHECK_EQ(0, stop_injection());
		successes = if_nametoindex("ib0") ? successes + 1 : 0;
		refusals += !successes;
		ask_for_link(route, RTM_DELLINK);
		expect_census(&before);
	}

	ask_for_link(route, RTM_NEWLINK);
	for (nth = 1, left = 0; !left; nth += 1 + nth / 2) {
		note("fault %u in going up", nth);
		start_injection(nth);
		refusals += !set_up(route, true);
		left = stop_injection();
		CHECK(set_up(route, false));
	}
	printf("# %u faults made an interface fail\n", refusals);
	CHECK(set_up(route, true));
	WAIT_FOR(has_carrier(route));
	CHECK_OK(unload_module("rnicpi_ipoib"));
	expect_census(&before);
}

TEST_HARNESS_MAIN
