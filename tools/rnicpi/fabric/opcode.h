/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef OPCODE_H
#define OPCODE_H

#include <stdint.h>

uint8_t parse_opcode(const char *text);

#endif /* OPCODE_H */
