// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/module.h>
#include <rnicpi/net.h>

#include "control/control.h"
#include "link/frame.h"
#include "mgmt/mgmt.h"
#include "roce/roce.h"

static int __init sim_init(void)
{
	int err;

	sim_frames_init();
	err = sim_deliveries_init();
	if (err)
		return err;
	err = sim_multicast_init();
	if (err)
		goto no_multicast;
	err = sim_mgmt_init();
	if (err)
		goto no_mgmt;
	err = sim_active_fabric_init();
	if (err)
		goto no_fabric;
	err = rnicpi_register_kind(&sim_roce_kind);
	if (err)
		goto no_roce;
	err = sim_netlink_init();
	if (!err)
		return 0;

	rnicpi_unregister_kind(&sim_roce_kind);
no_roce:
	sim_active_fabric_exit();
no_fabric:
	sim_mgmt_exit();
no_mgmt:
	sim_multicast_exit();
no_multicast:
	sim_deliveries_exit();
	return err;
}

static void __exit sim_exit(void)
{
	sim_netlink_exit();
	rnicpi_unregister_kind(&sim_roce_kind);
	sim_active_fabric_exit();
	sim_mgmt_exit();
	sim_multicast_exit();
	sim_deliveries_exit();
}

module_init(sim_init);
module_exit(sim_exit);

MODULE_DESCRIPTION("rnicpi simulated InfiniBand adapters and fabric, and RoCE");
MODULE_LICENSE("Dual BSD/GPL");
