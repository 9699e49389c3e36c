/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sending a command, corrupted or starved as its operation asks. */
#ifndef FUZZ_COMMAND_H
#define FUZZ_COMMAND_H

#include <rnicpi/cm_abi.h>

#include "world.h"

/* Returns whether it succeeded. Then @cmd holds what was sent, and the reply. */
bool send_command(const struct step *step, const struct context *context, unsigned long request,
		  void *cmd, size_t size);

#define COMMAND(step, context, name, cmd) \
	send_command(step, context, RNICPI_IOC_##name, cmd, sizeof((cmd)[0]))
#define CM_COMMAND(step, channel, name, cmd) \
	send_command(step, channel, RNICPI_CM_IOC_##name, cmd, sizeof((cmd)[0]))

#endif /* FUZZ_COMMAND_H */
