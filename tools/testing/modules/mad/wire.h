/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A mock adapter with MADs. The case plays the rest of the subnet. */
#ifndef TEST_WIRE_H
#define TEST_WIRE_H

#include <rnicpi/mad.h>

#include "../lib/harness.h"
#include "../lib/mock.h"

/* The first port has no MADs, so that a mix-up of ports shows. */
#define PORT		2
#define OWN_LID		0x10 /* with an LMC of 2 */
#define PEER_LID	0x21
#define SM_LID		0x33
#define SM_SL		5
#define SA_PKEY_INDEX	2
#define PKEYS		4
#define GIDS		2
#define OWN_CAPS	IB_PORT_TRAP_SUP

#define PLAIN_CLASS	0x09 /* has neither RMPP nor an OUI */
#define VENDOR_CLASS	0x31
#define TEST_OUI	0x123456
#define LINUX_TID	0x00ffffff00000001ULL /* has the highest high word that is not ours */
#define FOR_EVER_MS	600000
#define FRAMES_KEPT	256

struct frame {
	struct rnicpi_mad_addr to;
	struct ib_mad mad;
};

struct wire {
	struct mock *mock;
	struct rnicpi_device *device;
	struct rnicpi_port_attr *attr; /* change it only while the port is idle */
	u16 pkeys[PKEYS];
	u32 cap_mask;
	enum rnicpi_mad_result local_result; /* a reply has the attribute modifier plus one */
	atomic_t local_calls;
	bool removed; /* an op then warns */
	/* private: */
	struct rnicpi_mad_agent *fence;
	atomic_t fences;
	atomic_t sent;
	unsigned int checked;
	struct frame *frames;
};

/* One at a time. It goes when the case ends. */
extern struct wire *wire;
extern const struct rnicpi_mad_addr peer, smp_peer, sa_peer;

void make_wire(void);
void register_wire(void);
void open_wire(void);
void remove_wire(void);

/* The core's own time-outs are 10 s, and after this 50 ms. */
void shorten_round_trip(void);
struct rnicpi_gid own_gid(u32 index);

/* Waits until the port has dealt with all that it was given. */
void settle(void);

struct frame *next_frame(void);
void no_frame(void);
void skip_frames(void);
#define expect_frame() TRACED(next_frame())
#define expect_silence() TRACED(no_frame())

struct ib_mad *new_mad(u8 mgmt_class, u8 method, u64 tid);
struct ib_mad *response_to(const struct ib_mad *request);
void inject(const struct rnicpi_mad_addr *from, const struct ib_mad *mad);

/* Settles first. */
struct rnicpi_mad_counters counters(void);

static inline struct ib_rmpp_hdr *rmpp_of(const struct ib_mad *mad)
{
	return (struct ib_rmpp_hdr *)mad->data;
}

static inline void *sa_data(const struct ib_mad *mad)
{
	return (void *)mad + IB_MGMT_SA_HDR;
}

static inline u64 sa_components(const struct ib_mad *mad)
{
	return be64_to_cpu((__force __be64)((const struct ib_sa_mad *)mad)->sa_hdr.comp_mask);
}

/* Gives @mad an active RMPP header, and returns it. */
struct ib_mad *with_rmpp(struct ib_mad *mad, u8 type, u8 flags, u32 number, u32 length);
struct ib_mad *next_rmpp(u8 type, u8 status, u32 number, u32 length);
#define expect_rmpp(...) TRACED(next_rmpp(__VA_ARGS__))
#define expect_ack(number, window) expect_rmpp(IB_MGMT_RMPP_TYPE_ACK, 0, number, window)
#define expect_abort(status) expect_rmpp(IB_MGMT_RMPP_TYPE_ABORT, status, 0, 0)
#define expect_stop() expect_rmpp(IB_MGMT_RMPP_TYPE_STOP, IB_MGMT_RMPP_STATUS_RESX, 0, 0)

#endif /* TEST_WIRE_H */
