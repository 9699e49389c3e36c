// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each thread's reason for its last refusal. */
#include <stdarg.h>
#include <stdio.h>

#include "internal.h"
#include "refusals.h"

static _Thread_local char formatted[RNICPI_REASON_SIZE];
static _Thread_local const char *reason = "";

/**
 * rnicpi_last_refusal() - why this thread's last failed call failed
 *
 * Return: the words, valid until this thread's next failure; "" before the first.
 */
const char *rnicpi_last_refusal(void)
{
	return reason;
}

void rn_set_reason(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(formatted, sizeof(formatted), format, arguments);
	va_end(arguments);
	reason = formatted;
}

int rnicpi_slow_refuse(enum rnicpi_refusal refusal)
{
	reason = data_path_refusals[refusal].reason;
	return data_path_refusals[refusal].error;
}

int rn_check_reserved(const uint64_t reserved[4])
{
	if (reserved[0] | reserved[1] | reserved[2] | reserved[3])
		return rn_refuse(EINVAL, "a reserved field is not zero");
	return 0;
}
