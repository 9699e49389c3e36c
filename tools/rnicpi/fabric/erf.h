/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A pcap file of InfiniBand frames. Errors are left in the stream. */
#ifndef ERF_H
#define ERF_H

#include <stdint.h>
#include <stdio.h>

void erf_write_header(FILE *out);
void erf_write_frame(FILE *out, uint64_t time_ns, uint8_t interface, const void *frame,
		     size_t size);

#endif /* ERF_H */
