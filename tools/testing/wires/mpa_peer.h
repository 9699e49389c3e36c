/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A mock peer on near, which needs no device, writes its own MPA stream for the
 * device far. It has its own CRC, and checks that of each frame that it gets.
 */
#ifndef WIRES_MPA_PEER_H
#define WIRES_MPA_PEER_H

#include "side.h"

#define STOCK_PORT	7174
#define GRANTED		PAGE
#define CRC_FLAG	0x40
#define REJECTED_FLAG	0x20
#define ENHANCED_FLAG	0x10

enum opcode { WRITE, READ_REQUEST, READ_RESPONSE, SEND, SEND_INV, TERMINATE = 7, IMMEDIATE,
	      ATOMIC_REQUEST = 10, ATOMIC_RESPONSE };

struct bytes {
	size_t size;
	uint8_t at[2 * PAGE];
};

extern struct side far;
extern struct rnicpi_mr *granted; /* the second page of the buffer, and all that we may touch */
extern uint16_t port;
extern int peer;
extern int peer_rcvbuf; /* for new sockets, or 0 */

/* Opens far, and has it listen. */
void mpa_peer_start(void);

void put(struct bytes *bytes, uint64_t value, size_t size);
uint64_t get(const uint8_t *at, size_t size);
struct bytes tagged(uint8_t opcode, uint32_t stag, uint64_t offset);
struct bytes untagged(uint8_t opcode, uint32_t queue, uint32_t msn, uint32_t offset);
struct bytes with_data(struct bytes segment, size_t size);
struct bytes changed(struct bytes segment, size_t index, uint8_t value);
struct bytes read_request(uint32_t msn, uint32_t stag, long offset, uint32_t size);
void add_frame(struct bytes *stream, struct bytes segment);
void say(const void *data, size_t size);
void say_frame(struct bytes segment);
void hear(void *data, size_t size);
/* Returns the next segment, which must have this opcode. */
struct bytes hear_frame(uint8_t opcode);
void expect_closed(int fd);
int dial(void);
void redial(void);
struct bytes greeting(uint8_t flags, uint8_t revision, uint16_t private_size);
struct bytes reply_with(uint8_t flags, uint32_t depths);
/* The QP is as strict as an adapter's, and has @receives for the granted page. */
void accept_request(int receives);
void renew(int receives);
void expect_terminate(uint16_t cause);

/* The device calls us, on these parameters or on the defaults. */
void be_called(const struct rnicpi_cm_params *params);
/* Hangs up, and waits for the next call. */
void take_call(void);

#endif /* WIRES_MPA_PEER_H */
