/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Only root can enter a node, so an agent does that for other users, as sshd would.
 *
 * A caller sends a struct call with four descriptors: its standard streams, and a file of
 * strings that each end with a NUL. Those are its folder, the command's words and its
 * environment. Each later message is a signal for the command, and the reply is a wait status.
 */
#ifndef AGENT_H
#define AGENT_H

#include <sys/socket.h>
#include <sys/un.h>

#include "cluster.h"

#define CALL_FDS 4

struct call {
	char node[NAME_MAX + 1];
	uint32_t umask;
	uint32_t words;
};

union call_control {
	struct cmsghdr header;
	char room[CMSG_SPACE(CALL_FDS * sizeof(int))];
};

static const struct sockaddr_un agent_address = { .sun_family = AF_UNIX, .sun_path = AGENT };

/* call.c; returns -1 if there is none */
int connect_to_agent(void);

#endif /* AGENT_H */
