/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Endpoints that connect through the connection manager, by their devices' GIDs. */
#ifndef TEST_DIAL_H
#define TEST_DIAL_H

#include <rnicpi/cm.h>

#include "lib/verbs/endpoint.h"

/* Long enough for a starved guest, and its sixteenth is the time between tries. */
#define PATIENT_MS 16000

struct party {
	struct endpoint ep;
	struct rnicpi_cm *cm;
	uint32_t id;
	uint32_t listener;
};

/* The client is on sim0. The server is on sim1, and listens on SERVER_PORT. */
extern struct party client, server;

#define SERVER_PORT 7000

void open_parties(uint32_t qp_type);
struct rnicpi_cm_addr address(const char *text, uint16_t port);
uint32_t new_id(const struct party *party);
struct rnicpi_cm_info id_info(const struct party *party, uint32_t id);

/* The channel's next event is this one. */
struct rnicpi_cm_event expect_cm_event(struct party *party, uint32_t type, int error);
#define EXPECT(party, type, error) \
	(test_line = HERE, expect_cm_event(party, RNICPI_CM_EVENT_##type, error))

/* Gives the client a new ID for this port of the server, with its QP. */
void resolve_client(uint16_t port);
/* Gives the server the next request's ID, with its QP. */
struct rnicpi_cm_event take_request(void);
void establish(void);
/* Tells each endpoint where the other's buffer is, and sends both ways. */
void expect_connected(void);
void expect_disconnected(void);

/* Terms with private data of this size, in a pattern. */
struct rnicpi_cm_params with_data(uint32_t size, uint32_t seed);
void expect_data(const struct rnicpi_cm_params *peer, uint32_t size, uint32_t seed);

#endif /* TEST_DIAL_H */
