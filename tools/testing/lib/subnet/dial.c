// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "dial.h"
#include "lib/buffer.h"
#include "lib/check.h"
#include "lib/verbs/expect.h"
#include "lib/verbs/post.h"

struct party client, server;

struct rnicpi_cm_addr address(const char *text, uint16_t port)
{
	struct rnicpi_cm_addr addr;

	CHECK_OK(rnicpi_cm_parse_addr(text, port, &addr));
	return addr;
}

uint32_t new_id(const struct party *party)
{
	bool datagram = party->ep.qp->type == RNICPI_QP_UD;
	uint32_t id;

	CHECK_OK(rnicpi_cm_create(party->cm, datagram ? RNICPI_CM_SPACE_UDP : RNICPI_CM_SPACE_TCP,
				  datagram ? RNICPI_CM_DATAGRAM : 0, (uintptr_t)party, &id));
	return id;
}

struct rnicpi_cm_info id_info(const struct party *party, uint32_t id)
{
	struct rnicpi_cm_info info;

	CHECK_OK(rnicpi_cm_query(party->cm, id, &info));
	return info;
}

void open_parties(uint32_t qp_type)
{
	const struct rnicpi_cm_addr own = address("sim1", SERVER_PORT);

	endpoint_open(&client.ep, &(struct endpoint_opts){ .device = "sim0", .type = qp_type });
	endpoint_open(&server.ep, &(struct endpoint_opts){ .device = "sim1", .type = qp_type });
	client.cm = MADE(rnicpi_cm_open());
	server.cm = MADE(rnicpi_cm_open());
	server.listener = new_id(&server);
	CHECK_OK(rnicpi_cm_bind(server.cm, server.listener, &own));
	CHECK_OK(rnicpi_cm_listen(server.cm, server.listener, 4));
}

struct rnicpi_cm_event expect_cm_event(struct party *party, uint32_t type, int error)
{
	struct rnicpi_cm_event event;

	CHECK(readable_within(party->cm->fd, PATIENCE_NS));
	CHECK_OK(rnicpi_cm_get_event(party->cm, 0, &event));
	if (event.type != type || event.error != (uint32_t)error)
		fail("the event is %s with error %u (%s), not %s with %d",
		     rnicpi_cm_event_str(event.type), event.error, event.why,
		     rnicpi_cm_event_str(type), error);
	CHECK_EQ((uintptr_t)party, event.cookie);
	CHECK_EQ(!error, !*event.why);
	return event;
}

void resolve_client(uint16_t port)
{
	const struct rnicpi_cm_addr own = address("sim0", 0), peer = address("sim1", port);

	client.id = new_id(&client);
	CHECK_OK(rnicpi_cm_bind(client.cm, client.id, &own));
	CHECK_OK(rnicpi_cm_resolve(client.cm, client.id, &peer, PATIENT_MS));
	CHECK_EQ(client.id, expect_cm_event(&client, RNICPI_CM_EVENT_RESOLVED, 0).id);
	CHECK_OK(rnicpi_cm_attach_qp(client.cm, client.id, client.ep.qp));
}

struct rnicpi_cm_event take_request(void)
{
	struct rnicpi_cm_event event = expect_cm_event(&server, RNICPI_CM_EVENT_REQUEST, 0);

	CHECK_EQ(server.listener, event.listener);
	server.id = event.id;
	CHECK_OK(rnicpi_cm_attach_qp(server.cm, server.id, server.ep.qp));
	return event;
}

void establish(void)
{
	resolve_client(SERVER_PORT);
	CHECK_OK(rnicpi_cm_connect(client.cm, client.id, NULL));
	take_request();
	CHECK_OK(rnicpi_cm_accept(server.cm, server.id, NULL));
	expect_cm_event(&client, RNICPI_CM_EVENT_ESTABLISHED, 0);
	expect_cm_event(&server, RNICPI_CM_EVENT_ESTABLISHED, 0);
}

void expect_connected(void)
{
	client.ep.peer = server.ep.self;
	server.ep.peer = client.ep.self;
	expect_working(&client.ep, &server.ep);
	refill(&server.ep);
	expect_working(&server.ep, &client.ep);
	refill(&client.ep);
}

void expect_disconnected(void)
{
	expect_cm_event(&server, RNICPI_CM_EVENT_DISCONNECTED, 0);
	expect_cm_event(&client, RNICPI_CM_EVENT_DISCONNECTED, 0);
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(client.ep.qp).attr.state);
	CHECK_EQ(RNICPI_QPS_ERR, qp_info(server.ep.qp).attr.state);
}

struct rnicpi_cm_params with_data(uint32_t size, uint32_t seed)
{
	struct rnicpi_cm_params params = { .timeout_ms = PATIENT_MS, .private_size = size };

	for (uint32_t i = 0; i < size; i++)
		params.private_data[i] = seed + 3 * i;
	return params;
}

void expect_data(const struct rnicpi_cm_params *peer, uint32_t size, uint32_t seed)
{
	CHECK_EQ(size, peer->private_size);
	for (uint32_t i = 0; i < size; i++)
		CHECK_EQ((uint8_t)(seed + 3 * i), peer->private_data[i]);
}
