// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Our connection manager beside librdmacm and against it. two_cms_test.sh picks the cases. */
#include <infiniband/ib.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <rnicpi/cm.h>

#include "lib/stock/host.h"
#include "lib/test.h"

#define PORT		7000
#define ALSO_FAR	"192.0.2.3"
#define PATIENCE_MS	(PATIENCE_NS / NS_PER_MS)

#define errno_of(call) ((call) ? errno : 0)

/* Linux's side. As an address, NULL is every one of both families. */

static struct rdma_cm_id *their_id(enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	CHECK_OK(errno_of(rdma_create_id(MADE(rdma_create_event_channel()), &id, NULL, space)));
	return id;
}

static void end_theirs(struct rdma_cm_id *id)
{
	struct rdma_event_channel *channel = id->channel;

	CHECK_OK(errno_of(rdma_destroy_id(id)));
	rdma_destroy_event_channel(channel);
}

static struct sockaddr *socket_address(const char *text, uint16_t port)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	struct addrinfo *found;

	CHECK_EQ(0, getaddrinfo(text ?: "::", NULL, &hints, &found));
	((struct sockaddr_in *)found->ai_addr)->sin_port = htons(port);
	return found->ai_addr;
}

static int bind_theirs(struct rdma_cm_id *id, const char *text, uint16_t port)
{
	int one_family = !!text;

	CHECK_OK(errno_of(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &one_family,
					  sizeof(one_family))));
	return errno_of(rdma_bind_addr(id, socket_address(text, port)));
}

static int try_theirs(enum rdma_port_space space, const char *text, uint16_t port)
{
	struct rdma_cm_id *id = their_id(space);
	int error = bind_theirs(id, text, port);

	end_theirs(id);
	return error;
}

static struct rdma_cm_id *they_hold(enum rdma_port_space space, const char *text, uint16_t port)
{
	struct rdma_cm_id *id = their_id(space);

	CHECK_OK(bind_theirs(id, text, port));
	if (space == RDMA_PS_TCP)
		CHECK_OK(errno_of(rdma_listen(id, 4)));
	return id;
}

static struct rdma_cm_id *they_see(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	CHECK(readable_within(id->channel->fd, PATIENCE_NS));
	CHECK_OK(errno_of(rdma_get_cm_event(id->channel, &event)));
	if (event->event != type)
		fail("librdmacm has %s with status %d, not %s", rdma_event_str(event->event),
		     event->status, rdma_event_str(type));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static struct rdma_cm_id *with_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 } };

	CHECK_OK(errno_of(rdma_create_qp(id, NULL, &init)));
	return id;
}

static struct rdma_cm_id *they_resolve(void)
{
	struct rdma_cm_id *id = their_id(RDMA_PS_TCP);

	CHECK_OK(errno_of(rdma_resolve_addr(id, NULL, socket_address(FAR, PORT), PATIENCE_MS)));
	they_see(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	CHECK_OK(errno_of(rdma_resolve_route(id, PATIENCE_MS)));
	return they_see(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static struct rdma_cm_id *they_call(void)
{
	struct rdma_cm_id *id;

	enter("near");
	id = with_qp(they_resolve());
	CHECK_OK(errno_of(rdma_connect(id, NULL)));
	return id;
}

static struct rdma_cm_id *they_accept(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id = with_qp(they_see(listener, RDMA_CM_EVENT_CONNECT_REQUEST));

	CHECK_OK(errno_of(rdma_accept(id, NULL)));
	return id;
}

static uint8_t their_timeout(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_OK(ibv_query_qp(id->qp, &attr, IBV_QP_TIMEOUT, &init));
	return attr.timeout;
}

/* Our side. */

struct ours {
	struct rnicpi_cm *cm;
	uint32_t id;
	struct endpoint ep;
};

static void open_ours(struct ours *ours, enum rdma_port_space space)
{
	ours->cm = MADE(rnicpi_cm_open());
	CHECK_OK(rnicpi_cm_create(ours->cm, (uint64_t)space << 16, 0, 0, &ours->id));
}

static int bind_ours(struct ours *ours, const char *text, uint16_t port)
{
	struct rnicpi_cm_addr addr;

	CHECK_OK(rnicpi_cm_parse_addr(text, port, &addr));
	return rnicpi_cm_bind(ours->cm, ours->id, &addr);
}

static int try_ours(enum rdma_port_space space, const char *text, uint16_t port)
{
	struct ours ours;
	int error;

	open_ours(&ours, space);
	error = bind_ours(&ours, text, port);
	CHECK_OK(rnicpi_cm_destroy(ours.cm, ours.id));
	rnicpi_cm_close(ours.cm);
	return error;
}

/* It has a backlog of one. */
static void we_hold(struct ours *ours, enum rdma_port_space space, const char *text, uint16_t port)
{
	open_ours(ours, space);
	CHECK_OK(bind_ours(ours, text, port));
	if (space == RDMA_PS_TCP)
		CHECK_OK(rnicpi_cm_listen(ours->cm, ours->id, 1));
}

static uint32_t we_see(struct ours *ours, uint32_t type)
{
	struct rnicpi_cm_event event;

	CHECK_OK(rnicpi_cm_get_event(ours->cm, PATIENCE_MS, &event));
	if (event.type != type)
		fail("we have %s (%s), not %s", rnicpi_cm_event_str(event.type), event.why,
		     rnicpi_cm_event_str(type));
	return event.id;
}

static struct rnicpi_cm_info our_info(struct ours *ours)
{
	struct rnicpi_cm_info info;

	CHECK_OK(rnicpi_cm_query(ours->cm, ours->id, &info));
	return info;
}

static void give_qp(struct ours *ours)
{
	const struct rnicpi_cm_info info = our_info(ours);

	endpoint_open(&ours->ep, &(struct endpoint_opts){ .device = info.device });
	CHECK_OK(rnicpi_cm_attach_qp(ours->cm, ours->id, ours->ep.qp));
}

static void we_call(struct ours *ours, const struct rnicpi_cm_params *params)
{
	struct rnicpi_cm_addr addr;

	enter("near");
	open_ours(ours, RDMA_PS_TCP);
	CHECK_OK(rnicpi_cm_parse_addr(FAR, PORT, &addr));
	CHECK_OK(rnicpi_cm_resolve(ours->cm, ours->id, &addr, PATIENCE_MS));
	we_see(ours, RNICPI_CM_EVENT_RESOLVED);
	give_qp(ours);
	CHECK_OK(rnicpi_cm_connect(ours->cm, ours->id, params));
}

/* The request gets a channel of its own. */
static void we_accept(struct ours *ours, struct ours *listener)
{
	ours->cm = MADE(rnicpi_cm_open());
	ours->id = we_see(listener, RNICPI_CM_EVENT_REQUEST);
	CHECK_OK(rnicpi_cm_assign(listener->cm, ours->id, ours->cm, 0));
	give_qp(ours);
	CHECK_OK(rnicpi_cm_accept(ours->cm, ours->id, NULL));
}

/* Two of Linux's IDs show what must clash. Where one is a wildcard, it says EADDRNOTAVAIL. */
static int compare_binds(enum rdma_port_space space, const char *first, const char *second)
{
	struct rdma_cm_id *theirs = they_hold(space, first, PORT);
	int verdict = try_theirs(space, second, PORT);
	struct ours ours;

	note("space %#x, %s and then %s", space, first ?: "all", second ?: "all");
	CHECK_ERR(verdict ? EADDRINUSE : 0, try_ours(space, second, PORT));
	end_theirs(theirs);
	we_hold(&ours, space, first, PORT);
	CHECK_ERR(verdict, try_theirs(space, second, PORT));
	rnicpi_cm_close(ours.cm);
	return verdict;
}

TEST(a_port_has_one_owner)
{
	static const char *const addresses[] = { FAR, ALSO_FAR, FAR6, "0.0.0.0", NULL };

	enter("far");
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		for (size_t j = 0; j < ARRAY_SIZE(addresses); j++)
			compare_binds(RDMA_PS_TCP, addresses[i], addresses[j]);
	CHECK_ERR(EADDRINUSE, compare_binds(RDMA_PS_TCP, FAR, FAR));
	CHECK_ERR(EADDRINUSE, compare_binds(RDMA_PS_UDP, FAR, FAR));
	CHECK_ERR(EADDRINUSE, compare_binds(RDMA_PS_IB, FAR, FAR));

	they_hold(RDMA_PS_TCP, NULL, PORT);
	CHECK_OK(try_ours(RDMA_PS_UDP, NULL, PORT));
	enter("near");
	CHECK_OK(try_ours(RDMA_PS_TCP, NULL, PORT));
}

TEST(a_port_on_a_gid_has_one_owner)
{
	struct sockaddr_ib gid = {
		.sib_family = AF_IB,
		.sib_pkey = 0xffff,
		.sib_sid = htobe64(RNICPI_CM_SPACE_TCP + PORT),
		.sib_sid_mask = UINT64_MAX,
	};
	struct rdma_cm_id *theirs = their_id(RDMA_PS_TCP);
	struct rnicpi_cm_addr addr;
	struct ours ours;

	CHECK_OK(rnicpi_cm_parse_addr("sim1", PORT, &addr));
	memcpy(&gid.sib_addr, addr.raw, sizeof(addr.raw));
	we_hold(&ours, RDMA_PS_TCP, "sim1", PORT);
	CHECK_ERR(EADDRINUSE, errno_of(rdma_bind_addr(theirs, (struct sockaddr *)&gid)));
	rnicpi_cm_close(ours.cm);
	CHECK_OK(errno_of(rdma_bind_addr(theirs, (struct sockaddr *)&gid)));
	CHECK_ERR(EADDRINUSE, try_ours(RDMA_PS_TCP, "sim1", PORT));
	CHECK_OK(try_ours(RDMA_PS_TCP, "sim0", PORT));

	/* A bare ID takes its port only when it listens. */
	ours.cm = MADE(rnicpi_cm_open());
	CHECK_OK(rnicpi_cm_create(ours.cm, RNICPI_CM_SPACE_TCP, RNICPI_CM_BARE, 0, &ours.id));
	CHECK_OK(bind_ours(&ours, "sim1", PORT));
	CHECK_ERR(EADDRINUSE, rnicpi_cm_listen(ours.cm, ours.id, 0));
	end_theirs(theirs);
	CHECK_OK(rnicpi_cm_listen(ours.cm, ours.id, 0));
	theirs = their_id(RDMA_PS_TCP);
	CHECK_ERR(EADDRINUSE, errno_of(rdma_bind_addr(theirs, (struct sockaddr *)&gid)));
}

/* To Linux a loopback address is a wildcard, and to us it is not. */
TEST(our_ports_outlast_each_other)
{
	struct ours loopback, other;

	enter("far");
	we_hold(&loopback, RDMA_PS_UDP, "127.0.0.1", PORT);
	we_hold(&other, RDMA_PS_UDP, FAR, PORT);
	rnicpi_cm_close(loopback.cm);
	CHECK_ERR(EADDRINUSE, try_theirs(RDMA_PS_UDP, FAR, PORT));
	they_hold(RDMA_PS_UDP, ALSO_FAR, PORT);
	CHECK_ERR(EADDRINUSE, try_ours(RDMA_PS_UDP, ALSO_FAR, PORT));
}

TEST(a_picked_port_is_free_in_both)
{
	CHECK_EQ(0, unshare(CLONE_NEWNET));
	CHECK_EQ(0, system("echo 7000 7001 >/proc/sys/net/ipv4/ip_local_port_range"));
	they_hold(RDMA_PS_UDP, NULL, PORT);
	for (int i = 0; i < 20; i++) {
		struct ours ours;

		we_hold(&ours, RDMA_PS_UDP, NULL, 0);
		CHECK_EQ(PORT + 1, our_info(&ours).local.port);
		rnicpi_cm_close(ours.cm);
	}
	they_hold(RDMA_PS_UDP, NULL, PORT + 1);
	CHECK_ERR(EADDRNOTAVAIL, try_ours(RDMA_PS_UDP, NULL, 0));
}

/* Linux's own rule would refuse this user the port. */
TEST(a_low_port_that_a_namespace_allows_is_kept)
{
	struct ours ours;

	CHECK_EQ(0, unshare(CLONE_NEWNET));
	write_number("/proc/sys/net/ipv4/ip_unprivileged_port_start", 0);
	CHECK_EQ(0, seteuid(ORDINARY_UID));
	we_hold(&ours, RDMA_PS_UDP, NULL, 80);
	CHECK_EQ(0, seteuid(0));
	CHECK_ERR(EADDRNOTAVAIL, try_theirs(RDMA_PS_UDP, NULL, 80));
}

TEST(a_qp_connects_after_setuid)
{
	struct ours listener, server;
	struct rdma_cm_id *client;

	enter("far");
	we_hold(&listener, RDMA_PS_TCP, FAR, PORT);
	MADE(rdma_get_devices(NULL));
	enter("near");
	become_user(ORDINARY_UID);
	client = with_qp(they_resolve());
	CHECK_OK(errno_of(rdma_connect(client, NULL)));
	we_accept(&server, &listener);
	they_see(client, RDMA_CM_EVENT_ESTABLISHED);
}

TEST(another_process_of_the_user_cannot_take_a_qp)
{
	uint64_t *qpn = shared_alloc(sizeof(*qpn));
	pid_t other = fork_child();
	struct ours listener, server;
	struct rdma_cm_id *client;

	if (!other) {
		struct rdma_conn_param stolen = {};

		enter("near");
		client = they_resolve();
		WAIT_FOR(word_at(qpn));
		stolen.qp_num = *qpn;
		CHECK_ERR(ENOENT, errno_of(rdma_connect(client, &stolen)));
		_exit(0);
	}
	enter("far");
	we_hold(&listener, RDMA_PS_TCP, FAR, PORT);
	enter("near");
	client = with_qp(they_resolve());
	set_word(qpn, client->qp->qp_num);
	expect_exit(other);
	CHECK_OK(errno_of(rdma_connect(client, NULL)));
	we_accept(&server, &listener);
	they_see(client, RDMA_CM_EVENT_ESTABLISHED);
}

TEST(we_wait_for_a_slow_server)
{
	struct rdma_cm_id *listener;
	struct ours client;

	enter("far");
	listener = they_hold(RDMA_PS_TCP, FAR, PORT);
	we_call(&client, &(struct rnicpi_cm_params){ .timeout_ms = 3000 });
	CHECK(!readable_within(client.cm->fd, 3500 * NS_PER_MS));
	they_accept(listener);
	we_see(&client, RNICPI_CM_EVENT_ESTABLISHED);
}

TEST(their_client_outlasts_our_full_backlog)
{
	struct ours listener, first, second;
	struct rdma_cm_id *late;
	struct endpoint port;

	enter("far");
	we_hold(&listener, RDMA_PS_TCP, FAR, PORT);
	endpoint_open(&port, &(struct endpoint_opts){ .device = our_info(&listener).device });
	they_call();
	WAIT_FOR(our_info(&listener).waiting);
	late = they_call();
	WAIT_FOR(counted(&port, "cm_backlog_overflows"));
	enter("far");
	we_accept(&first, &listener);
	CHECK(!readable_within(late->channel->fd, 100 * NS_PER_MS));
	we_accept(&second, &listener);
	they_see(late, RDMA_CM_EVENT_ESTABLISHED);
}

/* librdmacm lets a server answer with more than it was offered. */
TEST(their_reply_sets_our_read_depths)
{
	const struct rnicpi_cm_params offer = {
		.mask = RNICPI_QP_MAX_RD_ATOMIC | RNICPI_QP_MAX_DEST_RD_ATOMIC,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 1,
	};
	struct rdma_conn_param answer = { .initiator_depth = 8, .responder_resources = 2 };
	struct rdma_cm_id *server;
	struct ours client;

	enter("far");
	server = they_hold(RDMA_PS_TCP, FAR, PORT);
	we_call(&client, &offer);
	server = with_qp(they_see(server, RDMA_CM_EVENT_CONNECT_REQUEST));
	CHECK_OK(errno_of(rdma_accept(server, &answer)));
	we_see(&client, RNICPI_CM_EVENT_ESTABLISHED);
	CHECK_EQ(8, qp_info(client.ep.qp).attr.max_dest_rd_atomic);
	CHECK_EQ(2, qp_info(client.ep.qp).attr.max_rd_atomic);
}

/* The subnet's packets must live for less than the adapters' ACK delay. */
TEST(ack_time_outs_are_those_of_linux)
{
	struct rdma_cm_id *listener, *active, *passive;
	struct ours our_listener, client, server;
	uint8_t timeout;

	enter("far");
	listener = they_hold(RDMA_PS_TCP, FAR, PORT);
	active = they_call();
	passive = they_accept(listener);
	they_see(active, RDMA_CM_EVENT_ESTABLISHED);
	they_see(passive, RDMA_CM_EVENT_ESTABLISHED);
	timeout = their_timeout(active);
	CHECK(timeout > active->route.path_rec->packet_life_time + 1);
	CHECK_EQ(timeout, their_timeout(passive));

	we_call(&client, NULL);
	passive = they_accept(listener);
	we_see(&client, RNICPI_CM_EVENT_ESTABLISHED);
	CHECK_EQ(timeout, qp_info(client.ep.qp).attr.timeout);
	CHECK_EQ(timeout, their_timeout(passive));
	CHECK_OK(errno_of(rdma_destroy_id(listener)));

	enter("far");
	we_hold(&our_listener, RDMA_PS_TCP, FAR, PORT);
	active = they_call();
	enter("far");
	we_accept(&server, &our_listener);
	they_see(active, RDMA_CM_EVENT_ESTABLISHED);
	CHECK_EQ(timeout, their_timeout(active));
	CHECK_EQ(timeout, qp_info(server.ep.qp).attr.timeout);
}

TEST_HARNESS_MAIN
