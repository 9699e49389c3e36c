// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The connection manager, as a program sees it. */
/* Stages: core debug */
/* Needs: guest subnet */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rnicpi/cm_abi.h>

#include "lib/subnet/dial.h"
#include "lib/subnet/subnet.h"
#include "lib/test.h"
#include "lib/verbs/datagram.h"

/* What each message has room for. */
enum { IN_REQ = 56, IN_REP = 196, IN_REJ = 148, IN_SIDR_REQ = 180, IN_SIDR_REP = 136 };

/* The cycles take minutes on the debug kernel. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

#define CYCLES 3000

static void check_life(uint32_t qp_type)
{
	struct rnicpi_cm_params asked = with_data(IN_REQ, 1), given = with_data(IN_REP, 2);
	struct rnicpi_cm_event event;
	struct rnicpi_cm_info info;

	open_parties(qp_type);
	resolve_client(SERVER_PORT);
	CHECK_EQ(RNICPI_QPS_INIT, qp_info(client.ep.qp).attr.state);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, &asked));
	event = take_request();
	expect_data(&event.peer, IN_REQ, 1);
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, &given));
	event = EXPECT(&client, ESTABLISHED, 0);
	expect_data(&event.peer, IN_REP, 2);
	EXPECT(&server, ESTABLISHED, 0);
	expect_connected();

	info = id_info(&server, server.id);
	CHECK(!strcmp(info.device, "sim1"));
	CHECK_EQ(qp_type, info.qp_type);
	CHECK_EQ(client.ep.qp->qpn, info.peer_qpn);
	CHECK_EQ(id_info(&client, client.id).local.port, info.peer.port);
	CHECK(!memcmp(info.peer.raw, &client.ep.self.gid, sizeof(info.peer.raw)));

	post_recv(&server.ep, .id = 7);
	CHECK_OK(rnicpi_cm_disconnect(client.cm, client.id));
	expect_disconnected();
	expect_recv(&server.ep, 7, RNICPI_WC_WR_FLUSH_ERR);
	CHECK_OK(rnicpi_cm_disconnect(server.cm, server.id));
	CHECK_ERR(EAGAIN, rnicpi_cm_get_event(server.cm, 0, &event));
}

TEST(a_reliable_connection_lives_and_ends)
{
	check_life(RNICPI_QP_RC);
	EXPECT(&client, TIME_WAIT_OVER, 0);
	EXPECT(&server, TIME_WAIT_OVER, 0);
}

TEST(an_unreliable_connection_lives_and_ends)
{
	check_life(RNICPI_QP_UC);
}

TEST(the_terms_reach_both_qps)
{
	const uint32_t both = RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC |
			      RNICPI_QP_RNR_RETRY | RNICPI_QP_MIN_RNR_TIMER;
	const struct rnicpi_cm_params asked = {
		.mask = both | RNICPI_QP_RETRY_CNT | RNICPI_QP_TIMEOUT,
		.max_rd_atomic = 8, .max_dest_rd_atomic = 2, .retry_cnt = 5, .rnr_retry = 4,
		.timeout = 15, .min_rnr_timer = 9,
	}, given = {
		.mask = both,
		.max_rd_atomic = 6, .max_dest_rd_atomic = 3, .rnr_retry = 1, .min_rnr_timer = 10,
	};
	struct rnicpi_qp_attr near, far;

	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, &asked));
	CHECK_EQ(8, take_request().peer.max_rd_atomic);
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, &given));
	EXPECT(&client, ESTABLISHED, 0);
	near = qp_info(client.ep.qp).attr;
	far = qp_info(server.ep.qp).attr;
	CHECK(near.max_rd_atomic == 3 && far.max_dest_rd_atomic == 3);
	CHECK(far.max_rd_atomic == 2 && near.max_dest_rd_atomic == 2);
	CHECK(near.retry_cnt == 5 && far.retry_cnt == 5 && near.timeout == 15 && far.timeout == 15);
	CHECK(near.rnr_retry == 1 && far.rnr_retry == 4);
	CHECK(near.min_rnr_timer == 9 && far.min_rnr_timer == 10);
}

TEST(the_reply_sets_both_read_depths)
{
	const struct rnicpi_cm_params given = {
		.mask = RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 5,
	};

	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	take_request();
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, &given));
	EXPECT(&client, ESTABLISHED, 0);
	CHECK_EQ(1, qp_info(client.ep.qp).attr.max_dest_rd_atomic);
	CHECK_EQ(5, qp_info(client.ep.qp).attr.max_rd_atomic);
}

TEST(a_datagram_service_names_its_qp)
{
	struct rnicpi_cm_params asked = with_data(IN_SIDR_REQ, 3),
	given = with_data(IN_SIDR_REP, 4);
	struct rnicpi_cm_event event;
	struct rnicpi_cm_info info;

	open_parties(RNICPI_QP_UD);
	resolve_client(SERVER_PORT + 1);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	CHECK_EQ(RNICPI_CM_REJECT_NO_LISTENER, EXPECT(&client, FAILED, ECONNREFUSED).reject_reason);

	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, &asked));
	event = take_request();
	expect_data(&event.peer, IN_SIDR_REQ, 3);
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, &given));
	event = EXPECT(&client, ESTABLISHED, 0);
	expect_data(&event.peer, IN_SIDR_REP, 4);
	info = id_info(&client, client.id);
	post_recv(&server.ep, .id = 1, .length = 100);
	SEND_DATAGRAM(&client.ep, .length = 20,
		      .ah = MADE(rnicpi_create_ah(client.ep.pd, &info.av)),
		      .qpn = info.peer_qpn, .qkey = info.peer_qkey);
	CHECK_EQ(RNICPI_GRH_SIZE + 20, expect_recv(&server.ep, 1, RNICPI_WC_SUCCESS).byte_len);
}

TEST(refusals_say_why)
{
	struct rnicpi_cm_params patient = with_data(0, 0), no = with_data(IN_REJ, 5);
	struct rnicpi_cm_event event;

	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT + 1);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, &patient));
	CHECK_EQ(RNICPI_CM_REJECT_NO_LISTENER, EXPECT(&client, FAILED, ECONNREFUSED).reject_reason);
	CHECK_EQ(0, counted(&client.ep, "cm_retries"));
	CHECK_ERR(ECONNREFUSED, rnicpi_cm_connect(client.cm, client.id, NULL));

	move_to(&client.ep, RNICPI_QPS_RESET);
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	take_request();
	CHECK_OK(rnicpi_cm_reject(server.cm, server.id, &no));
	event = EXPECT(&client, FAILED, ECONNREFUSED);
	CHECK_EQ(RNICPI_CM_REJECT_CONSUMER, event.reject_reason);
	expect_data(&event.peer, IN_REJ, 5);
}

TEST(the_backlog_is_bounded_and_goes_with_its_listener)
{
	open_parties(RNICPI_QP_UD);
	for (int i = 0; i < 5; i++) {
		resolve_client(SERVER_PORT);
		CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	}
	CHECK_EQ(RNICPI_CM_REJECT_NO_RESOURCES,
		 EXPECT(&client, FAILED, ECONNREFUSED).reject_reason);
	CHECK_EQ(4, id_info(&server, server.listener).waiting);
	CHECK_EQ(1, counted(&server.ep, "cm_backlog_overflows"));
	CHECK_OK(rnicpi_cm_destroy(server.cm, server.listener));
	for (int i = 0; i < 4; i++)
		EXPECT(&client, FAILED, ECONNREFUSED);
	CHECK(!readable_within(server.cm->fd, 0));
}

TEST(a_full_backlog_lets_the_client_try_again)
{
	open_parties(RNICPI_QP_RC);
	for (int i = 0; i < 5; i++) {
		endpoint_open(&client.ep, NULL);
		resolve_client(SERVER_PORT);
		CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	}
	WAIT_FOR(counted(&server.ep, "cm_backlog_overflows"));
	for (int i = 0; i < 4; i++)
		EXPECT(&server, REQUEST, 0);
	CHECK(!readable_within(client.cm->fd, 100 * NS_PER_MS));
	take_request();
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, NULL));
	CHECK_EQ(client.id, EXPECT(&client, ESTABLISHED, 0).id);
}

TEST(a_server_that_asks_for_time_is_waited_for)
{
	const struct rnicpi_conn_init bounded = { .source = "sim0", .params.timeout_ms = 1000 };

	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id,
				   &(struct rnicpi_cm_params){ .timeout_ms = 2000 }));
	take_request();
	/* A blocking call keeps to the time that it was given. */
	for (uint64_t start = now_ns(); now_ns() < start + 2500 * NS_PER_MS;) {
		CHECK_REFUSED(ETIMEDOUT, rnicpi_connect("sim1", SERVER_PORT, &bounded));
		CHECK(now_ns() < start + PATIENCE_NS);
	}
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, NULL));
	EXPECT(&client, ESTABLISHED, 0);
}

TEST(giving_up_tells_the_peer)
{
	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	take_request();
	CHECK_OK(rnicpi_cm_disconnect(client.cm, client.id));
	EXPECT(&client, FAILED, ECANCELED);
	CHECK_EQ(RNICPI_CM_REJECT_TIMEOUT, EXPECT(&server, FAILED, ECONNREFUSED).reject_reason);
	CHECK_ERR(ECONNREFUSED, rnicpi_cm_accept(server.cm, server.id, NULL));
}

TEST(destroying_a_qp_disconnects)
{
	open_parties(RNICPI_QP_RC);
	establish();
	CHECK_OK(rnicpi_destroy_qp(client.ep.qp));
	EXPECT(&server, DISCONNECTED, 0);
	EXPECT(&client, DISCONNECTED, 0);
}

TEST(a_death_disconnects)
{
	struct rnicpi_listener *listener = MADE(rnicpi_listen("sim1", 0));
	struct rnicpi_cm_event event;
	struct rnicpi_conn *conn;
	pid_t child = fork_child();

	if (!child) {
		MADE(rnicpi_connect("sim1", listener->addr.port, NULL));
		pause();
	}
	conn = MADE(rnicpi_accept(listener, NULL, PATIENT_MS));
	kill_child(child);
	CHECK_OK(rnicpi_cm_get_event(conn->cm, PATIENT_MS, &event));
	CHECK_EQ(RNICPI_CM_EVENT_DISCONNECTED, event.type);
	expect_state(conn->qp, RNICPI_QPS_ERR);
	CHECK_REFUSED(EAGAIN, rnicpi_accept(listener, NULL, 0));
}

TEST(accepting_outlasts_a_stop_and_a_bad_peer_but_not_its_device)
{
	struct rnicpi_listener *listener;
	pid_t child;

	load_shape("star 2");
	listener = MADE(rnicpi_listen("sim1", SERVER_PORT + 1));
	child = fork_child();
	if (!child) {
		CHECK_REFUSED(ECONNABORTED, rnicpi_accept(listener, NULL, -1));
		CHECK_REFUSED(ENODEV, rnicpi_accept(listener, NULL, -1));
		CHECK_REFUSED(ENODEV, rnicpi_accept(listener, NULL, -1));
		_exit(0);
	}
	open_parties(RNICPI_QP_UC);
	resolve_client(SERVER_PORT + 1);
	for (int i = 0; i < 10; i++) {
		sleep_ms(5);
		kill(child, SIGSTOP);
		CHECK_EQ(child, waitpid(child, NULL, WUNTRACED));
		kill(child, SIGCONT);
	}
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	EXPECT(&client, FAILED, ECONNREFUSED);
	CHECK_OK(detach_device("sim1"));
	expect_exit(child);
	CHECK_OK(attach_node("hca1"));
}

TEST(a_removal_closes_ids_and_tells_peers)
{
	load_shape("star 2");
	open_parties(RNICPI_QP_RC);
	establish();
	CHECK_OK(detach_device("sim1"));
	CHECK_EQ(server.listener, EXPECT(&server, DEVICE_REMOVED, ENODEV).id);
	CHECK_EQ(server.id, EXPECT(&server, DEVICE_REMOVED, ENODEV).id);
	EXPECT(&client, DISCONNECTED, 0);
	CHECK_ERR(ENODEV, rnicpi_cm_accept(server.cm, server.id, NULL));
	CHECK_OK(attach_node("hca1"));
}

TEST(what_cannot_be_reached_fails_in_time)
{
	struct rnicpi_conn_init init = { .source = "sim0", .params.timeout_ms = PATIENT_MS };
	const struct rnicpi_cm_params hasty = { .timeout_ms = 160 };

	load_shape("star 2");
	CHECK_REFUSED(EHOSTUNREACH, rnicpi_connect("gid:fe80::1234", 1, &init));
	CHECK_REFUSED(ENXIO, rnicpi_connect("gid:nonsense", 1, &init));
	CHECK_REFUSED(EINVAL, rnicpi_connect("sim1:2", 1, &init));
	CHECK_REFUSED(EAFNOSUPPORT, rnicpi_connect("192.0.2.1", 1, &init));

	open_parties(RNICPI_QP_RC);
	resolve_client(SERVER_PORT);
	rnicpi("link set sim1 loss 100%%");
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, &hasty));
	EXPECT(&client, FAILED, ETIMEDOUT);
	CHECK_EQ(1, counted(&client.ep, "cm_timeouts"));

	init.params.timeout_ms = 160;
	rnicpi("link set sim0 loss 100%%");
	CHECK_REFUSED(ETIMEDOUT, rnicpi_connect("sim1", SERVER_PORT, &init));
	rnicpi("link set sim0 down");
	CHECK_REFUSED(ENETDOWN, rnicpi_connect("sim1", SERVER_PORT, &init));
	load_shape("star 2");
}

static int try_bind(const char *text, uint16_t port)
{
	const struct rnicpi_cm_addr addr = address(text, port);

	return rnicpi_cm_bind(server.cm, new_id(&server), &addr);
}

TEST(a_port_has_one_owner)
{
	uint32_t id;

	open_parties(RNICPI_QP_RC);
	CHECK_ERR(EADDRINUSE, try_bind("sim1", SERVER_PORT));
	CHECK_ERR(EADDRINUSE, try_bind(NULL, SERVER_PORT));
	CHECK_OK(try_bind("sim0", SERVER_PORT));
	CHECK_OK(try_bind("0.0.0.0", SERVER_PORT));
	CHECK_ERR(EADDRINUSE, try_bind("127.0.0.1", SERVER_PORT));
	CHECK_OK(try_bind("::", SERVER_PORT));
	CHECK_ERR(EADDRNOTAVAIL, try_bind("192.0.2.1", 0));
	CHECK_ERR(EADDRNOTAVAIL, try_bind("gid:fe80::1234", 0));
	CHECK_ERR(EINVAL, try_bind("224.0.0.1", 0));
	CHECK_OK(try_bind(NULL, SERVER_PORT + 1));

	/* An IP address is a namespace's, and a GID is the machine's. */
	CHECK_EQ(0, unshare(CLONE_NEWNET));
	CHECK_OK(try_bind("0.0.0.0", SERVER_PORT));
	CHECK_ERR(EADDRINUSE, try_bind("sim1", SERVER_PORT));
	CHECK_ERR(EADDRINUSE, try_bind("sim1", SERVER_PORT + 1));
	CHECK_REFUSED(ENETUNREACH, rnicpi_connect("192.0.2.1", 1, NULL));

	become_user(ORDINARY_UID);
	CHECK_ERR(ENOENT, rnicpi_cm_next(client.cm, 0, &(struct rnicpi_cm_info){}));
	CHECK_ERR(EACCES, try_bind("sim1", 80));
	CHECK_ERR(EPERM, rnicpi_cm_create(server.cm, 0x10000, 0, 0, &id));
	CHECK_ERR(EPERM, rnicpi_cm_create(server.cm, RNICPI_CM_SPACE_IB, RNICPI_CM_BARE, 0, &id));
}

/* The owner of a namespace may have its low ports, but not the machine's. */
TEST(a_user_namespace_gives_no_low_port_on_a_gid)
{
	const struct rnicpi_cm_addr any = address(NULL, 80), gid = address("sim1", 80);
	struct rnicpi_cm *inside = MADE(rnicpi_cm_open());
	uint32_t id, *made = shared_alloc(sizeof(*made));
	pid_t child;

	open_parties(RNICPI_QP_RC);
	child = fork_child();
	if (!child) {
		CHECK_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
		CHECK_ERR(EACCES, try_bind("sim1", 80));
		CHECK_OK(rnicpi_cm_create(inside, RNICPI_CM_SPACE_TCP, 0, 0, made));
		CHECK_OK(rnicpi_cm_bind(inside, *made, &any));
		_exit(0);
	}
	expect_exit(child);
	CHECK_ERR(EACCES, rnicpi_cm_resolve(inside, *made, &gid, 0));
	id = new_id(&server);
	CHECK_OK(rnicpi_cm_bind(server.cm, id, &gid));
	CHECK_OK(rnicpi_cm_destroy(server.cm, id));
	CHECK_OK(try_bind(NULL, 80));
}

/* Makes an ID in a namespace that a user owns and that has an interface on sim1, and listens. */
static uint16_t listen_in_user_namespace(struct rnicpi_cm *cm, uint16_t port, const char *range)
{
	const struct rnicpi_cm_addr any = address(NULL, port);
	uint64_t *step = shared_alloc(sizeof(*step));
	struct rnicpi_cm_info *info = shared_alloc(sizeof(*info));
	pid_t child = fork_child();
	char command[128];
	uint32_t id;

	if (!child) {
		CHECK_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
		set_word(step, 1);
		WAIT_FOR(word_at(step) == 2);
		CHECK_OK(rnicpi_cm_create(cm, RNICPI_CM_SPACE_TCP, 0, 0, &id));
		CHECK_OK(rnicpi_cm_bind(cm, id, &any));
		CHECK_OK(rnicpi_cm_listen(cm, id, 0));
		CHECK_OK(rnicpi_cm_query(cm, id, info));
		_exit(0);
	}
	WAIT_FOR(word_at(step) == 1);
	rnicpi("ipoib add inside sim1");
	snprintf(command, sizeof(command), "ip link set inside netns %d", child);
	CHECK_EQ(0, system(command));
	snprintf(command, sizeof(command), "nsenter -t %d -n sysctl -q %s", child, range);
	CHECK_EQ(0, system(command));
	set_word(step, 2);
	expect_exit(child);
	return info->local.port;
}

#define PORTS_FROM(first, last) \
	"net.ipv4.ip_unprivileged_port_start=0 'net.ipv4.ip_local_port_range=" #first " " #last "'"

static void expect_gid_request(uint16_t port, const char *range, bool is_served)
{
	struct rnicpi_cm *inside = MADE(rnicpi_cm_open());

	port = listen_in_user_namespace(inside, port, range);
	note("port %u", port);
	endpoint_open(&client.ep, NULL);
	resolve_client(port);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	WAIT_FOR(readable_within(inside->fd, 0) || readable_within(client.cm->fd, 0));
	CHECK_EQ(is_served, readable_within(inside->fd, 0));
	rnicpi_cm_close(inside);
	CHECK_EQ(is_served ? RNICPI_CM_REJECT_CONSUMER : RNICPI_CM_REJECT_NO_LISTENER,
		 EXPECT(&client, FAILED, ECONNREFUSED).reject_reason);
	CHECK_EQ(0, system("/sbin/rmmod rnicpi_ipoib"));
}

TEST(a_user_namespace_gets_no_request_for_a_gid_on_a_low_port)
{
	open_parties(RNICPI_QP_RC);
	expect_gid_request(8080, PORTS_FROM(9000, 9001), true);
	expect_gid_request(80, PORTS_FROM(9000, 9001), false);
}

TEST(a_user_namespace_picks_no_low_port_for_a_gid)
{
	open_parties(RNICPI_QP_RC);
	expect_gid_request(0, PORTS_FROM(9000, 9001), true);
	expect_gid_request(0, PORTS_FROM(80, 81), false);
}

TEST(a_gid_gets_its_port_from_the_range_of_the_machine)
{
	open_parties(RNICPI_QP_RC);
	CHECK_EQ(0, unshare(CLONE_NEWNET));
	CHECK_EQ(0, system("sysctl -q " PORTS_FROM(80, 81)));
	resolve_client(SERVER_PORT);
	CHECK(id_info(&client, client.id).local.port >= 1024);
}

TEST(a_file_lists_its_own_after_setuid)
{
	struct rnicpi_cm_info id;
	struct rnicpi_qp_info qp;

	open_parties(RNICPI_QP_RC);
	become_user(ORDINARY_UID);
	CHECK_OK(rnicpi_cm_next(server.cm, 0, &id));
	CHECK_EQ(server.listener, id.id);
	CHECK_OK(rnicpi_next_qp(server.ep.context, 0, &qp));
	CHECK_EQ(server.ep.qp->qpn, qp.qpn);
	CHECK_ERR(ENOENT, rnicpi_cm_next(client.cm, 0, &id));
	CHECK_ERR(ENOENT, rnicpi_next_qp(MADE(rnicpi_open("sim1")), 0, &qp));
}

TEST(a_failed_datagram_qp_is_not_attached)
{
	const struct rnicpi_cm_addr own = address("sim0", 0), peer = address("sim1", SERVER_PORT);
	uint32_t id;

	open_parties(RNICPI_QP_UD);
	resolve_client(SERVER_PORT);
	move_to(&client.ep, RNICPI_QPS_ERR);
	id = new_id(&client);
	CHECK_OK(rnicpi_cm_bind(client.cm, id, &own));
	CHECK_OK(rnicpi_cm_resolve(client.cm, id, &peer, PATIENT_MS));
	EXPECT(&client, RESOLVED, 0);
	CHECK_ERR(EINVAL, rnicpi_cm_attach_qp(client.cm, id, client.ep.qp));
	move_to(&client.ep, RNICPI_QPS_RESET);
	CHECK_OK(rnicpi_cm_attach_qp(client.cm, id, client.ep.qp));
	CHECK_EQ(RNICPI_QPS_RTS, qp_info(client.ep.qp).attr.state);
}

TEST(bad_calls_change_nothing)
{
	struct rnicpi_cm_params params = with_data(IN_REQ + 1, 0);
	struct rnicpi_cmd_cm_attach_qp attach = { .context_fd = STDIN_FILENO };
	struct rnicpi_cmd_cm_id destroy = { .reserved = 1 };
	uint32_t id;

	open_parties(RNICPI_QP_RC);
	CHECK_ERR(EINVAL, rnicpi_cm_create(client.cm, RNICPI_CM_SPACE_TCP + 1, 0, 0, &id));
	CHECK_ERR(EOPNOTSUPP, rnicpi_cm_create(client.cm, RNICPI_CM_SPACE_TCP, 0x80, 0, &id));
	CHECK_ERR(ENOENT, rnicpi_cm_destroy(client.cm, server.listener));
	id = new_id(&client);
	CHECK_ERR(EINVAL, rnicpi_cm_listen(client.cm, id, 0));
	CHECK_ERR(EINVAL, rnicpi_cm_connect(client.cm, id, NULL));
	CHECK_ERR(EINVAL, rnicpi_cm_attach_qp(client.cm, id, client.ep.qp));
	CHECK_ERR(EINVAL, rnicpi_cm_resolve(client.cm, id, &(struct rnicpi_cm_addr){}, 0));
	CHECK_ERR(EINVAL, rnicpi_cm_bind(client.cm, id, &(struct rnicpi_cm_addr){ .family = 9 }));
	CHECK_ERR(EBADF, rnicpi_cm_assign(client.cm, id, &(struct rnicpi_cm){ STDIN_FILENO }, 0));
	attach.id = id;
	destroy.id = id;
	CHECK_ERR(EBADF, raw_ioctl(client.cm->fd, RNICPI_CM_IOC_ATTACH_QP, &attach.cmd,
				   sizeof(attach)));
	CHECK_ERR(EINVAL, raw_ioctl(client.cm->fd, RNICPI_CM_IOC_DESTROY, &destroy.cmd,
				    sizeof(destroy)));
	CHECK_ERR(ENOTTY, raw_ioctl(client.cm->fd, RNICPI_CM_IOC_NEXT + 1, &destroy.cmd,
				    sizeof(destroy)));

	resolve_client(SERVER_PORT);
	CHECK_ERR(EBUSY, rnicpi_cm_attach_qp(client.cm, client.id, client.ep.qp));
	CHECK_ERR(EMSGSIZE, rnicpi_cm_connect(client.cm, client.id, &params));
	params = (struct rnicpi_cm_params){ .mask = RNICPI_QP_RETRY_CNT, .retry_cnt = 8 };
	CHECK_ERR(EINVAL, rnicpi_cm_connect(client.cm, client.id, &params));
	params.mask = RNICPI_QP_QKEY;
	CHECK_ERR(EOPNOTSUPP, rnicpi_cm_connect(client.cm, client.id, &params));
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));

	server.id = EXPECT(&server, REQUEST, 0).id;
	CHECK_ERR(EINVAL, rnicpi_cm_accept(server.cm, server.id, NULL));
	CHECK_ERR(EINVAL, rnicpi_cm_attach_qp(server.cm, server.id, client.ep.qp));
	CHECK_OK(rnicpi_cm_attach_qp(server.cm, server.id, server.ep.qp));
	params = with_data(IN_REP + 1, 0);
	CHECK_ERR(EMSGSIZE, rnicpi_cm_accept(server.cm, server.id, &params));
	CHECK_ERR(EMSGSIZE, rnicpi_cm_reject(server.cm, server.id, &params));
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, NULL));
	EXPECT(&client, ESTABLISHED, 0);
	expect_connected();
}

#define SLOTS 8

static uint32_t ids[SLOTS];
static unsigned int established;

static void call_at_random(struct party *party, unsigned int *seed)
{
	uint32_t *slot = &ids[rand_r(seed) % SLOTS], id = __atomic_load_n(slot, __ATOMIC_RELAXED);
	struct rnicpi_cm_addr addr = { .family = RNICPI_CM_GID, .port = SERVER_PORT + id % 2 };
	struct rnicpi_cm *cm = party->cm;
	struct rnicpi_cm_event event;

	memcpy(addr.raw, &server.ep.self.gid, sizeof(addr.raw));
	switch (rand_r(seed) % 12) {
	case 0:
		rnicpi_cm_destroy(client.cm, id);
		rnicpi_cm_destroy(server.cm, id);
		__atomic_store_n(slot, new_id(party), __ATOMIC_RELAXED);
		break;
	case 1:
		(void)(rnicpi_cm_bind(cm, id, &addr) ?: rnicpi_cm_listen(cm, id, 1));
		break;
	case 2 ... 4:
		rnicpi_cm_resolve(cm, id, &addr, 1 + rand_r(seed) % 2000);
		break;
	case 5:
		rnicpi_cm_disconnect(cm, id);
		break;
	case 6:
		rnicpi_cm_assign(cm, id, party == &client ? server.cm : client.cm, 0);
		break;
	case 7:
		rnicpi_cm_load_alt_path(cm, id, __atomic_load_n(ids, __ATOMIC_RELAXED));
		break;
	default:
		if (rnicpi_cm_get_event(cm, 1, &event))
			break;
		__atomic_add_fetch(&established, event.type == RNICPI_CM_EVENT_ESTABLISHED,
				   __ATOMIC_RELAXED);
		if (event.type != RNICPI_CM_EVENT_REQUEST && event.type != RNICPI_CM_EVENT_RESOLVED)
			break;
		party = event.type == RNICPI_CM_EVENT_REQUEST ? &server : &client;
		try_modify(&party->ep, RNICPI_QPS_RESET, 0);
		if (rnicpi_cm_attach_qp(cm, event.id, party->ep.qp) ||
		    (party == &server ? rnicpi_cm_accept : rnicpi_cm_connect)(cm, event.id, NULL))
			rnicpi_cm_destroy(cm, event.id);
		else if (event.id != id)
			rnicpi_cm_destroy(cm,
					  __atomic_exchange_n(slot, event.id, __ATOMIC_RELAXED));
	}
}

static void *call_for_a_while(void *party)
{
	unsigned int seed = party == &client;

	for (int i = 0; i < 4000; i++)
		call_at_random(party, &seed);
	return NULL;
}

TEST(calls_in_any_order_from_two_threads_do_no_harm)
{
	pthread_t thread;

	open_parties(RNICPI_QP_RC);
	thread = start_thread(call_for_a_while, &client);
	call_for_a_while(&server);
	join_thread(thread);
	printf("# %u ends were established\n", established);
	CHECK(counted(&server.ep, "cm_received"));
	rnicpi_cm_close(client.cm);
	rnicpi_cm_close(server.cm);
	open_parties(RNICPI_QP_RC);
	establish();
	expect_connected();
}

/* The QPs are used again at once, so each peer still has the last connection in time-wait. */
TEST(thousands_of_cycles_leave_nothing)
{
	open_parties(RNICPI_QP_RC);
	for (int i = 0; i < CYCLES; i++) {
		struct party *closer = i % 2 ? &client : &server;

		note("cycle %d", i);
		establish();
		if (i % 100 == 0)
			expect_connected();
		CHECK_OK(rnicpi_cm_disconnect(closer->cm, closer->id));
		expect_disconnected();
		CHECK_OK(rnicpi_cm_destroy(client.cm, client.id));
		CHECK_OK(rnicpi_cm_destroy(server.cm, server.id));
		move_to(&client.ep, RNICPI_QPS_RESET);
		move_to(&server.ep, RNICPI_QPS_RESET);
	}
	CHECK_EQ(0,
		 counted(&client.ep, "cm_rejects_sent") + counted(&server.ep, "cm_rejects_sent"));
	WAIT_FOR(!device_usage("sim0").connections && !device_usage("sim1").connections);
	CHECK_ERR(ENOENT,
		  rnicpi_cm_next(server.cm, server.listener + 1, &(struct rnicpi_cm_info){}));
}

TEST_HARNESS_MAIN
