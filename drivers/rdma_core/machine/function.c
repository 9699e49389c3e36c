// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A PCI function for each adapter, since hwloc, monitors and MPI look for one. It has a header
 * and nothing else, and is alone on a root bus in a domain of its own.
 */
#include <linux/idr.h>
#include <linux/netdevice.h>
#include <linux/pci-ecam.h>
#include <linux/pci.h>
#include <linux/unaligned.h>

#include "core.h"

/* Whatever a topology file says, so that no vendor's driver or library takes it for its own. */
#define VENDOR			(RNICPI_VENDOR_ID & U16_MAX)
#define CLASS_INFINIBAND	0x0207
/* hwloc passes over a domain that has more than 16 bits. */
#define FIRST_DOMAIN		0x7000
#define LAST_DOMAIN		0xffff

/* It is its host bridge's private part. */
struct function {
	/* What each architecture expects to find behind a root bus. */
#ifdef CONFIG_X86
	struct pci_sysdata sysdata;
#else
	struct pci_config_window sysdata;
#endif
	struct resource bus_numbers;
	u8 header[PCI_STD_HEADER_SIZEOF];
	int domain;
	struct work_struct work;
	struct pci_dev *pci; /* or an ERR_PTR() */
	struct kobject *net; /* under the RTNL, with @interface */
	char interface[IFNAMSIZ];
};

static struct device *root;
static DEFINE_IDA(domains);
/*
 * All comings and goings, in order. The removal of a real card holds the PCI core's lock
 * while it waits for the network's, so whoever holds those must not wait for this queue.
 */
static struct workqueue_struct *hotplug_queue;

static struct function *function_of(const struct pci_bus *bus)
{
	return container_of(bus->sysdata, struct function, sysdata);
}

static int read_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 *value)
{
	const struct function *function = function_of(bus);
	__le32 bytes = 0;

	if (devfn)
		return PCIBIOS_DEVICE_NOT_FOUND;
	if (where + size <= sizeof(function->header))
		memcpy(&bytes, function->header + where, min_t(size_t, size, sizeof(bytes)));
	*value = le32_to_cpu(bytes);
	return PCIBIOS_SUCCESSFUL;
}

static int write_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 value)
{
	return devfn ? PCIBIOS_DEVICE_NOT_FOUND : PCIBIOS_SUCCESSFUL;
}

static struct pci_ops config_ops = { .read = read_config, .write = write_config };

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	return pci->bus->ops == &config_ops ? 0 : -ENODEV;
}

static const struct pci_device_id ids[] = { { PCI_DEVICE(VENDOR, PCI_ANY_ID) }, {} };

/* It only holds the functions, and cannot be made to let go, so no other driver can bind one. */
static struct pci_driver driver = {
	.name = KBUILD_MODNAME,
	.id_table = ids,
	.probe = probe,
	.driver.suppress_bind_attrs = true,
};

/* One that another bus has stays allocated, so that it is not tried again. */
static int allocate_domain(void)
{
	int domain;

	do
		domain = ida_alloc_range(&domains, FIRST_DOMAIN, LAST_DOMAIN, GFP_KERNEL);
	while (domain >= 0 && pci_find_bus(domain, 0));
	return domain;
}

static void set_domain(struct pci_host_bridge *bridge, struct function *function)
{
#ifdef CONFIG_X86
	function->sysdata.domain = function->domain;
	function->sysdata.node = dev_to_node(root);
#else
	bridge->domain_nr = function->domain;
#endif
}

static void remove_bus(struct pci_bus *bus)
{
	pci_stop_root_bus(bus);
	pci_remove_root_bus(bus);
}

static struct pci_dev *scan_bus(struct pci_host_bridge *bridge)
{
	int err = pci_scan_root_bus_bridge(bridge);
	struct pci_dev *pci;

	if (err)
		return ERR_PTR(err);
	pci = list_first_entry_or_null(&bridge->bus->devices, struct pci_dev, bus_list);
	if (!pci) {
		remove_bus(bridge->bus);
		return ERR_PTR(-ENOMEM);
	}
	/* It goes only with its adapter. */
	sysfs_remove_file(&pci->dev.kobj, &(struct attribute){ .name = "remove" });
	/* By this link udev would rename the adapter and its interfaces after their bus. */
	sysfs_remove_link(&pci->dev.kobj, "subsystem");
	pci_bus_add_devices(bridge->bus);
	return pci;
}

static void plug_in(struct work_struct *work)
{
	struct function *function = container_of(work, struct function, work);
	struct pci_host_bridge *bridge = pci_host_bridge_from_priv(function);

	pci_lock_rescan_remove();
	function->domain = allocate_domain();
	set_domain(bridge, function);
	function->pci = function->domain < 0 ? ERR_PTR(function->domain) : scan_bus(bridge);
	pci_unlock_rescan_remove();
	if (IS_ERR(function->pci) && function->domain >= 0)
		ida_free(&domains, function->domain);
}

static void pull_out(struct work_struct *work)
{
	struct function *function = container_of(work, struct function, work);

	kobject_put(function->net);
	pci_lock_rescan_remove();
	remove_bus(function->pci->bus);
	pci_unlock_rescan_remove();
	ida_free(&domains, function->domain);
	pci_free_host_bridge(pci_host_bridge_from_priv(function));
}

static void write_header(u8 *header, u16 device_id, u16 class)
{
	put_unaligned_le16(VENDOR, header + PCI_VENDOR_ID);
	put_unaligned_le16(device_id, header + PCI_DEVICE_ID);
	put_unaligned_le16(class, header + PCI_CLASS_DEVICE);
	put_unaligned_le16(VENDOR, header + PCI_SUBSYSTEM_VENDOR_ID);
	put_unaligned_le16(device_id, header + PCI_SUBSYSTEM_ID);
}

/**
 * rnicpi_add_function() - make a PCI function, to be a device's parent
 * @device_id: its device ID
 * @link_layer: which decides its class
 *
 * Context: process, and without the RTNL or any lock that the end of a namespace waits for.
 * Return: the function, an ERR_PTR(), or NULL if the kernel has no PCI.
 */
struct device *rnicpi_add_function(u16 device_id, enum rnicpi_link_layer link_layer)
{
	struct pci_host_bridge *bridge = pci_alloc_host_bridge(sizeof(struct function));
	struct function *function;
	struct pci_dev *pci;

	if (!bridge)
		return ERR_PTR(-ENOMEM);
	function = pci_host_bridge_priv(bridge);
	write_header(function->header, device_id,
		     link_layer == RNICPI_LINK_ETHERNET ? PCI_CLASS_NETWORK_ETHERNET :
							  CLASS_INFINIBAND);
	function->bus_numbers.flags = IORESOURCE_BUS;
	pci_add_resource(&bridge->windows, &function->bus_numbers);
	bridge->dev.parent = root;
	bridge->sysdata = &function->sysdata;
	bridge->ops = &config_ops;

	INIT_WORK(&function->work, plug_in);
	queue_work(hotplug_queue, &function->work);
	flush_work(&function->work);
	pci = function->pci;
	if (!IS_ERR(pci))
		return &pci->dev;
	pci_free_host_bridge(bridge);
	return ERR_CAST(pci);
}
EXPORT_SYMBOL_GPL(rnicpi_add_function);

/* In any context. */
void rnicpi_remove_function_soon(struct device *dev)
{
	struct function *function = function_of(to_pci_dev(dev)->bus);

	INIT_WORK(&function->work, pull_out);
	queue_work(hotplug_queue, &function->work);
}

void rnicpi_await_functions(void)
{
	flush_workqueue(hotplug_queue);
}

/**
 * rnicpi_remove_function() - undo rnicpi_add_function()
 * @dev: a function that is no registered device's parent
 *
 * Context: as for rnicpi_add_function().
 */
void rnicpi_remove_function(struct device *dev)
{
	rnicpi_remove_function_soon(dev);
	rnicpi_await_functions();
}
EXPORT_SYMBOL_GPL(rnicpi_remove_function);

/* Under the RTNL. Shows another driver's interface as net/NAME, as if it were the function's. */
void rnicpi_function_show_netdev(struct device *dev, struct net_device *netdev)
{
	struct function *function = function_of(to_pci_dev(dev)->bus);

	if (netdev && !strcmp(function->interface, netdev->name))
		return;
	if (*function->interface)
		sysfs_remove_link(function->net, function->interface);
	*function->interface = '\0';
	if (!netdev)
		return;
	function->net = function->net ?: kobject_create_and_add("net", &dev->kobj);
	if (function->net && !sysfs_create_link(function->net, &netdev->dev.kobj, netdev->name))
		strscpy(function->interface, netdev->name, sizeof(function->interface));
}

int rnicpi_functions_init(void)
{
	int err;

	hotplug_queue = alloc_ordered_workqueue("rnicpi_hotplug", 0);
	if (!hotplug_queue)
		return -ENOMEM;
	root = root_device_register(KBUILD_MODNAME);
	err = PTR_ERR_OR_ZERO(root);
	if (err)
		goto no_root;
	set_dev_node(root, first_online_node);
	err = pci_register_driver(&driver);
	if (!err)
		return 0;

	root_device_unregister(root);
no_root:
	destroy_workqueue(hotplug_queue);
	return err;
}

void rnicpi_functions_exit(void)
{
	destroy_workqueue(hotplug_queue);
	pci_unregister_driver(&driver);
	root_device_unregister(root);
	ida_destroy(&domains);
}
