/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Our addresses, as the network stack has them.
 */
#ifndef _RNICPI_CM_ADDRESS_H
#define _RNICPI_CM_ADDRESS_H

#include <linux/if_arp.h>
#include <linux/netdevice.h>
#include <rnicpi/cm_addr.h>

#include "cm.h"

static inline bool cm_same_address(const struct rnicpi_cm_addr *a, const struct rnicpi_cm_addr *b)
{
	return !memcmp(a->raw, b->raw, sizeof(a->raw));
}

/* The partition of an IPoIB interface is in its broadcast group's GID. */
static inline u16 cm_netdev_pkey(const struct net_device *netdev)
{
	if (netdev->type != ARPHRD_INFINIBAND)
		return IB_DEFAULT_PKEY_FULL;
	return get_unaligned_be16(netdev->broadcast + CM_GID_OFFSET + 4);
}

static inline bool cm_same_partition(u16 a, u16 b)
{
	return !((a ^ b) & ~RNICPI_PKEY_FULL_MEMBER);
}

#endif /* _RNICPI_CM_ADDRESS_H */
