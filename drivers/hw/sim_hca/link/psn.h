/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Packet sequence numbers, which have 24 bits and wrap.
 */
#ifndef _SIM_PSN_H
#define _SIM_PSN_H

#include <linux/bitops.h>
#include <uapi/rnicpi/defs.h>

/* The most that may be outstanding, if old and new packets are to be told apart. */
#define PSN_WINDOW	0x800000U

static inline u32 psn_add(u32 psn, u32 count)
{
	return (psn + count) & RNICPI_PSN_MASK;
}

/* Returns how far @psn is ahead of @base: from -PSN_WINDOW to PSN_WINDOW - 1. */
static inline s32 psn_diff(u32 psn, u32 base)
{
	return sign_extend32(psn - base, 23);
}

/* Returns the PSNs that a message takes. An empty one takes one. */
static inline u32 psn_count(u32 length, unsigned int mtu_shift)
{
	return length ? ((length - 1) >> mtu_shift) + 1 : 1;
}

#endif /* _SIM_PSN_H */
