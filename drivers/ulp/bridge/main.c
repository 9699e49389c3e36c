// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/module.h>

#include "bridge.h"

static int __init bridge_init(void)
{
	int err = bridge_ipoib_init();

	if (err)
		return err;
	err = bridge_register_init();
	if (err)
		goto no_client;
	err = bridge_ports_init();
	if (err)
		goto no_ports;
	bridge_links_init();
	return 0;

no_ports:
	bridge_register_exit();
no_client:
	bridge_ipoib_exit();
	return err;
}

static void __exit bridge_exit(void)
{
	bridge_links_exit();
	bridge_ports_exit();
	bridge_register_exit();
	bridge_ipoib_exit();
}

module_init(bridge_init);
module_exit(bridge_exit);

MODULE_DESCRIPTION("rnicpi devices for Linux's RDMA stack");
MODULE_LICENSE("Dual BSD/GPL");
