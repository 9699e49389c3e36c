/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of rnicpi sdp --static. */
#ifndef SDP_H
#define SDP_H

#include <sdp/config.h>

/* sdp_static.c */
_Noreturn void run_supervised(char **command);

/* sdp_trap.c */
int trap_socket_calls(void);
void serve_trapped_call(int trap, struct sdp_config *config);

#endif /* SDP_H */
