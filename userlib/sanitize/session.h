/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One run of "rnicpi sanitize": a file that the command and every process under it map.
 * It holds the settings, and the findings, which so outlast a crash.
 */
#ifndef SANITIZE_SESSION_H
#define SANITIZE_SESSION_H

#include <errno.h>
#include <stdint.h>

#define SESSION_VARIABLE	"RNICPI_SANITIZE_SESSION"
#define FOUND_STATUS		3
#define MAX_FINDINGS		4096
#define MAX_FRAMES		24
#define MAX_FAULTS		64

/* The verbs that can be made to fail, each with the errno that an adapter would give. */
#define FOR_EACH_VERB(X)                                                                          \
	X(open_device, ENOMEM) X(query_device, EIO) X(query_port, EIO) X(query_gid, EIO)          \
	X(query_pkey, EIO) X(get_async_event, EIO) X(alloc_pd, ENOMEM) X(dealloc_pd, EBUSY)       \
	X(reg_mr, ENOMEM) X(rereg_mr, ENOMEM) X(dereg_mr, EBUSY) X(alloc_mw, ENOMEM)              \
	X(dealloc_mw, EIO) X(create_ah, ENOMEM) X(destroy_ah, EIO) X(create_comp_channel, EMFILE) \
	X(destroy_comp_channel, EBUSY) X(get_cq_event, EIO) X(create_cq, ENOMEM)                  \
	X(resize_cq, ENOMEM) X(destroy_cq, EBUSY) X(req_notify_cq, EIO) X(poll_cq, EIO)           \
	X(create_srq, ENOMEM) X(modify_srq, EINVAL) X(query_srq, EIO) X(destroy_srq, EBUSY)       \
	X(post_srq_recv, ENOMEM) X(create_qp, ENOMEM) X(modify_qp, EINVAL) X(query_qp, EIO)       \
	X(destroy_qp, EBUSY) X(attach_mcast, ENOMEM) X(detach_mcast, EINVAL)                      \
	X(post_send, ENOMEM) X(post_recv, ENOMEM)

#define VERB_ENUMERATOR(name, error) VERB_##name,

enum verb {
	FOR_EACH_VERB(VERB_ENUMERATOR)
	VERBS
};

enum kind {
	BUFFER_CHANGED,
	EARLY_ACCESS,
	OVERLAP,
	DEREGISTERED,
	FREED,
	STALE_REGION,
	CQ_OVERRUN,
	NOTHING_SIGNALLED,
	READ_DEPTH,
	DESTROYED_OBJECT,
	UNACKNOWLEDGED_EVENT,
	UNPOLLED_FAILURE,
	KINDS
};

enum severity {
	WARNING,
	ERROR,
	SEVERITIES
};

struct session_frame {
	uint64_t address; /* within the call, as its file has it */
	char path[504];
};

struct session_stack {
	char label[28]; /* such as "posted"; empty if there is no such stack */
	uint32_t depth;
	struct session_frame frames[MAX_FRAMES];
};

/* The first stack is the place. All but @count describe its first time. */
struct session_finding {
	uint64_t count; /* 0 until the rest is written */
	uint64_t wr_id;
	uint32_t kind;
	uint32_t severity;
	uint32_t pid;
	uint32_t qpn;
	uint32_t has_wr_id;
	char device[68]; /* empty if it concerns no QP */
	char text[256];
	struct session_stack stacks[2];
};

struct session_fault {
	uint64_t call; /* counted from 1, in each process */
	uint32_t verb;
	uint32_t struck;
};

struct session {
	uint64_t seed;
	uint32_t opened; /* how often one of our devices was */
	uint32_t fault_count;
	uint32_t finding_count;
	uint32_t unrecorded[SEVERITIES]; /* for want of room */
	struct session_fault faults[MAX_FAULTS];
	struct session_finding findings[MAX_FINDINGS];
};

#endif /* SANITIZE_SESSION_H */
