/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef FAULT_H
#define FAULT_H

#include "sanitize/session.h"

struct session_fault parse_fault(char *text);

#endif /* FAULT_H */
