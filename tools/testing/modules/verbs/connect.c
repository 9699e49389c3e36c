// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The connection manager for kernel consumers, and for a provider that connects by itself. */
#include <net/net_namespace.h>
#include <rnicpi/cm_provider.h>

#include "../lib/mock.h"
#include "cases.h"

#define OWN_SPACE	0x10000
#define PORT		4000
#define SOURCE_AT	32
#define TARGET_AT	48
#define PORT_AT		28

/* An ID's cookie. Nothing is checked in the handler. */
struct watcher {
	struct rnicpi_cm_id *id;
	struct rnicpi_cm_id *child;
	struct rnicpi_cm_event last[RNICPI_CM_EVENT_DEVICE_REMOVED + 1];
	unsigned long seen;
	bool destroys_requests;
};

static void handle(struct rnicpi_cm_id *id, const struct rnicpi_cm_event *event)
{
	struct watcher *watcher = (void *)(uintptr_t)id->cookie;

	if (event->type == RNICPI_CM_EVENT_REQUEST && watcher->destroys_requests)
		rnicpi_cm_destroy(id);
	else if (event->type == RNICPI_CM_EVENT_REQUEST)
		watcher->child = id;
	watcher->last[event->type] = *event;
	smp_mb__before_atomic(); /* pairs with await() */
	set_bit(event->type, &watcher->seen);
}

static const struct rnicpi_cm_event *await(struct watcher *watcher, enum rnicpi_cm_event_type type)
{
	test_note("waiting for event %d", type);
	WAIT_FOR(test_and_clear_bit(type, &watcher->seen));
	return &watcher->last[type];
}

static void stop_watching(void *data)
{
	struct watcher *watcher = data;

	rnicpi_cm_destroy(watcher->id);
	if (watcher->child)
		rnicpi_cm_destroy(watcher->child);
}

static struct watcher *watch(const struct rnicpi_cm_space *space)
{
	struct watcher *watcher = test_kmalloc(sizeof(*watcher));
	const struct rnicpi_cm_init init = { handle, (uintptr_t)watcher, &init_net, *space };

	watcher->id = MADE(rnicpi_cm_create(&init));
	test_defer(stop_watching, watcher);
	return watcher;
}

static struct rnicpi_cm_addr *gid_of(struct endpoint *ep, u16 port)
{
	struct rnicpi_cm_addr *addr = test_kmalloc(sizeof(*addr));

	*addr = (struct rnicpi_cm_addr){ .family = RNICPI_CM_GID, .port = port };
	CHECK_OK(rnicpi_query_gid(ep->context, 1, 0, (struct rnicpi_gid *)addr->raw));
	return addr;
}

/* The addresses lie inside the consumer's own message, as in SDP's Hello. */
static void write_header(void *request, const struct rnicpi_cm_addr *source,
			 const struct rnicpi_cm_addr *destination)
{
	memcpy(request + PORT_AT, &source->port, sizeof(source->port));
	memcpy(request + SOURCE_AT, source->raw, sizeof(source->raw));
	memcpy(request + TARGET_AT, destination->raw, sizeof(destination->raw));
}

static bool read_header(const void *request, struct rnicpi_cm_addr *source,
			struct rnicpi_cm_addr *destination)
{
	source->family = RNICPI_CM_IPV6;
	destination->family = RNICPI_CM_IPV6;
	memcpy(&source->port, request + PORT_AT, sizeof(source->port));
	memcpy(source->raw, request + SOURCE_AT, sizeof(source->raw));
	memcpy(destination->raw, request + TARGET_AT, sizeof(destination->raw));
	return true;
}

static const struct rnicpi_cm_space own_space = {
	.service_base = OWN_SPACE,
	.write_header = write_header,
	.read_header = read_header,
};

static struct watcher *listen_on(struct endpoint *ep)
{
	struct watcher *server = watch(&own_space);

	CHECK_OK(rnicpi_cm_bind(server->id, gid_of(ep, PORT)));
	CHECK_OK(rnicpi_cm_listen(server->id, 0));
	return server;
}

static struct watcher *dial(struct endpoint *ep, const struct rnicpi_cm_params *params)
{
	struct watcher *client = watch(&own_space);

	CHECK_OK(rnicpi_cm_bind(client->id, gid_of(ep, 0)));
	CHECK_OK(rnicpi_cm_resolve(client->id, gid_of(ep->peer, PORT), 0));
	await(client, RNICPI_CM_EVENT_RESOLVED);
	CHECK_OK(rnicpi_cm_attach_qp(client->id, ep->qp));
	CHECK_OK(rnicpi_cm_connect(client->id, params));
	return client;
}

static struct endpoint *unconnected_pair(void)
{
	struct endpoint *a = open_pair();

	move_to(a->qp, RNICPI_QPS_RESET);
	move_to(a->peer->qp, RNICPI_QPS_RESET);
	return a;
}

static void a_consumer_has_its_own_port_space_and_header(void)
{
	struct rnicpi_cm_params *hello = test_kmalloc(sizeof(*hello));
	struct endpoint *a = unconnected_pair();
	struct watcher *server = listen_on(a->peer), *client;
	const struct rnicpi_cm_params *heard;

	hello->private_size = RNICPI_CM_REQUEST_SIZE;
	random_bytes(hello->private_data, RNICPI_CM_REQUEST_SIZE);
	client = dial(a, hello);
	heard = &await(server, RNICPI_CM_EVENT_REQUEST)->peer;
	CHECK_EQ(RNICPI_CM_REQUEST_SIZE, heard->private_size);
	write_header(hello->private_data, &client->id->local, &client->id->peer);
	CHECK(!memcmp(heard->private_data, hello->private_data, RNICPI_CM_REQUEST_SIZE));
	CHECK_EQ(client->id->local.port, server->child->peer.port);

	CHECK_OK(rnicpi_cm_attach_qp(server->child, a->peer->qp));
	CHECK_OK(rnicpi_cm_accept(server->child, NULL));
	await(client, RNICPI_CM_EVENT_ESTABLISHED);
	await(server, RNICPI_CM_EVENT_ESTABLISHED);
	expect_working(a);
	CHECK_OK(rnicpi_cm_disconnect(server->child));
	CHECK_OK(await(client, RNICPI_CM_EVENT_DISCONNECTED)->error);
}

static void a_handler_may_destroy_a_request(void)
{
	struct endpoint *a = unconnected_pair();

	listen_on(a->peer)->destroys_requests = true;
	CHECK_EQ(RNICPI_CM_REJECT_CONSUMER,
		 await(dial(a, NULL), RNICPI_CM_EVENT_FAILED)->reject_reason);
}

/* What the mock's transport has been asked, under the CM's mutex. */
static struct transport {
	struct rnicpi_cm_end *listener;
	unsigned int accepts;
	unsigned int releases;
} transport;

static bool has_netdev(struct rnicpi_device *device, u32 port, const struct net_device *netdev)
{
	return false;
}

static int listen(struct rnicpi_device *device, struct rnicpi_cm_end *listener)
{
	transport.listener = listener;
	return 0;
}

static void unlisten(struct rnicpi_device *device, struct rnicpi_cm_end *listener)
{
	transport.listener = NULL;
}

static int refuse(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *terms)
{
	return rnicpi_cm_refuse(end, -EPROTO, "the mock will not");
}

static int accept(struct rnicpi_cm_end *end, const struct rnicpi_cm_params *terms)
{
	transport.accepts += end->qp && terms->timeout_ms;
	rnicpi_cm_report_established(end);
	return 0;
}

static void disconnect(struct rnicpi_cm_end *end)
{
	rnicpi_cm_report_end(end, 0, "the mock has hung up");
}

static void release(struct rnicpi_cm_end *end)
{
	transport.releases++;
}

static void a_provider_brings_its_own_transport(void)
{
	static const struct rnicpi_cm_ops ops = {
		.has_netdev = has_netdev, .listen = listen, .unlisten = unlisten, .connect = refuse,
		.accept = accept, .reject = refuse, .disconnect = disconnect, .release = release,
	};
	const struct rnicpi_cm_addr any = { .port = PORT };
	struct watcher *server = watch(&own_space);
	struct rnicpi_qp_init init = { .type = RNICPI_QP_UC };
	char *reason = test_kmalloc(RNICPI_REASON_SIZE);
	struct mock *mock = new_mock();
	struct rnicpi_context *context;
	struct rnicpi_cm_end *request;

	transport = (struct transport){};
	CHECK_OK(rnicpi_cm_bind(server->id, &any));
	CHECK_OK(rnicpi_cm_listen(server->id, 1));
	give_mock_a_qp(mock);
	mock->ports[0].caps |= RNICPI_PORT_CAP_OWN_CM;
	CHECK_EQ(-EINVAL, register_mock(mock));
	mock->ops.cm = &ops;
	CHECK_OK(register_mock(mock));
	CHECK(transport.listener && &transport.listener->id == server->id);

	rnicpi_cm_lock();
	request = rnicpi_cm_report_request(transport.listener, mock->device, 1);
	if (request)
		request->id.qp_type = RNICPI_QP_UC;
	request = rnicpi_cm_report_request(transport.listener, mock->device, 1);
	rnicpi_cm_unlock();
	CHECK(!request);
	await(server, RNICPI_CM_EVENT_REQUEST);
	CHECK_EQ(-EPROTO, rnicpi_cm_reject(server->child, NULL));
	rnicpi_cm_last_refusal(server->child, reason);
	CHECK(!strcmp(reason, "the mock will not"));

	context = rnicpi_open_context(mock->device, &(struct rnicpi_context_init){ OWNER_NAME });
	own_context(MADE(context));
	init.send_cq = OWNED(rnicpi_create_cq(context, &(struct rnicpi_cq_init){ .entries = 1 }));
	init.recv_cq = init.send_cq;
	CHECK_OK(rnicpi_cm_attach_qp(server->child,
				     OWNED(rnicpi_create_qp(OWNED(rnicpi_alloc_pd(context)),
							    &init))));
	CHECK_OK(rnicpi_cm_accept(server->child, NULL));
	await(server, RNICPI_CM_EVENT_ESTABLISHED);
	CHECK_OK(rnicpi_cm_disconnect(server->child));
	await(server, RNICPI_CM_EVENT_DISCONNECTED);
	test_cancel(server);
	stop_watching(server);
	CHECK(transport.accepts == 1 && transport.releases == 1 && !transport.listener);
}

const struct test_case connect_cases[] = {
	CASE(a_consumer_has_its_own_port_space_and_header),
	CASE(a_handler_may_destroy_a_request),
	CASE(a_provider_brings_its_own_transport),
	{}
};
