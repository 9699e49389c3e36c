/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The part of a port that only management reads.
 */
#ifndef _SIM_MGMT_PORT_H
#define _SIM_MGMT_PORT_H

#include <linux/types.h>

struct sim_port_mgmt {
	u64 m_key;
	unsigned long lease_end; /* jiffies, or 0 if the lease is not running */
	unsigned long traps; /* bits of those that wait to be repressed */
	u64 *zeros; /* the counters, as when a manager last cleared each; or NULL */
	u64 partitions; /* bits of the built-in manager's that it is in */
	u64 limited; /* and of those in which it is a limited member */
	u32 cap_mask; /* the bits that software sets */
	u16 lease_seconds;
	u16 m_key_violations;
	u16 pkey_violations;
	u16 qkey_violations;
	u16 planned_lid;
	u8 m_key_protection;
	u8 subnet_timeout;
	u8 error_thresholds;
	u8 link_down_default;
};

#endif /* _SIM_MGMT_PORT_H */
