// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/module.h>

#include "bridge.h"

/*
 * rdma-core has no provider for us, and none can be built outside its tree. At
 * ABI version 1 its hfi1verbs provider uses generic commands alone.
 */
static bool stock_verbs = true;
module_param(stock_verbs, bool, 0444);
MODULE_PARM_DESC(stock_verbs,
		 "Give hfi1's driver ID, so that libibverbs works with no preload (default: Y)");

/* As InfiniBand, RoCE or iWARP. */
static bool is_known_to_linux(struct rnicpi_device *native, u32 port)
{
	if (rnicpi_port_can(native, port, RNICPI_PORT_CAP_IP))
		return rnicpi_port_can(native, port,
				       RNICPI_PORT_CAP_IB_CM | RNICPI_PORT_CAP_OWN_CM);
	return rnicpi_port_can(native, port, RNICPI_PORT_CAP_LID) &&
	       rnicpi_port_can(native, port, RNICPI_PORT_CAP_SMI) &&
	       rnicpi_port_can(native, port, RNICPI_PORT_CAP_GSI);
}

static void *add_device(struct rnicpi_device *native)
{
	struct bridge_device *device;

	for (u32 port = 1; port <= native->attr.num_ports; port++)
		if (!is_known_to_linux(native, port))
			return ERR_PTR(-EOPNOTSUPP);
	device = bridge_device_create(native, stock_verbs ? RDMA_DRIVER_HFI1 : RDMA_DRIVER_UNKNOWN);
	if (IS_ERR(device))
		pr_err("rnicpi_bridge: cannot register %s: %pe\n", native->attr.name, device);
	return device;
}

static void remove_device(struct rnicpi_device *native, void *device)
{
	bridge_device_destroy(device);
}

static struct rnicpi_client client = { .add = add_device, .remove = remove_device };

static int __init bridge_init(void)
{
	int err = bridge_ipoib_init();

	if (err)
		return err;
	err = rnicpi_register_client(&client);
	if (err)
		goto no_client;
	err = bridge_ports_init();
	if (!err)
		return 0;

	rnicpi_unregister_client(&client);
no_client:
	bridge_ipoib_exit();
	return err;
}

static void __exit bridge_exit(void)
{
	bridge_ports_exit();
	rnicpi_unregister_client(&client);
	bridge_ipoib_exit();
}

module_init(bridge_init);
module_exit(bridge_exit);

MODULE_DESCRIPTION("rnicpi devices for Linux's RDMA stack");
MODULE_LICENSE("Dual BSD/GPL");
