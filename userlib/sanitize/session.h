/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One run of "rnicpi sanitize": a file that the command and every process under it map.
 * It holds the settings, and the findings, which so outlast a crash.
 */
#ifndef SANITIZE_SESSION_H
#define SANITIZE_SESSION_H

#include <stdint.h>

#define SESSION_VARIABLE	"RNICPI_SANITIZE_SESSION"
#define FOUND_STATUS		3
#define MAX_FINDINGS		4096
#define MAX_FRAMES		24
#define MAX_FAULTS		64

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
	char verb[24];
	int32_t error;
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
