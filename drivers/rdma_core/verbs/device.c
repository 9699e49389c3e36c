// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Devices, and the clients that are told when they come and go.
 */
#include <linux/pci.h>
#include <linux/rwsem.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "core.h"

#define RNICPI_MAX_PORTS 254

/* Held for writing across the clients' callbacks, so each pair is told once. */
static DECLARE_RWSEM(devices_lock);
static DEFINE_XARRAY_ALLOC(devices);
static DEFINE_XARRAY_ALLOC(clients);
static u32 next_device_index;

static void client_add(struct rnicpi_client *client, struct rnicpi_device *device)
{
	void **slot = kmalloc(sizeof(*slot), GFP_KERNEL);

	/* The slot comes first: once the client has the device, nothing may fail. */
	if (!slot || xa_insert(&device->client_data, client->id, slot, GFP_KERNEL)) {
		pr_err("rnicpi: %s: no memory to tell %ps\n", device->attr.name, client->add);
		kfree(slot);
		return;
	}
	*slot = client->add(device);
}

static void client_remove(struct rnicpi_client *client, struct rnicpi_device *device)
{
	void **slot = xa_erase(&device->client_data, client->id);

	if (slot && !IS_ERR(*slot))
		client->remove(device, *slot);
	kfree(slot);
}

/**
 * rnicpi_register_client() - start telling a consumer about devices
 * @client: its callbacks, which must not register or unregister anything here
 *
 * The client's add is called for each present device before this returns.
 *
 * Return: 0, -EINVAL if a callback is missing, or -ENOMEM.
 */
int rnicpi_register_client(struct rnicpi_client *client)
{
	struct rnicpi_device *device;
	unsigned long index;
	int err;

	if (!client->add || !client->remove)
		return -EINVAL;

	down_write(&devices_lock);
	err = xa_alloc(&clients, &client->id, client, xa_limit_31b, GFP_KERNEL);
	if (!err)
		xa_for_each(&devices, index, device)
			client_add(client, device);
	up_write(&devices_lock);
	return err;
}
EXPORT_SYMBOL_GPL(rnicpi_register_client);

/**
 * rnicpi_unregister_client() - call a client's remove for each device, and forget it
 * @client: a registered client
 */
void rnicpi_unregister_client(struct rnicpi_client *client)
{
	struct rnicpi_device *device;
	unsigned long index;

	down_write(&devices_lock);
	xa_for_each(&devices, index, device)
		client_remove(client, device);
	xa_erase(&clients, client->id);
	up_write(&devices_lock);
}
EXPORT_SYMBOL_GPL(rnicpi_unregister_client);

/**
 * rnicpi_alloc_device() - make a device for its provider to fill in
 * @size: of the provider's struct, which starts with &struct rnicpi_device
 * @ops: the provider's ops table
 *
 * Return: the zeroed device, to be freed by rnicpi_put_device(), or NULL.
 */
struct rnicpi_device *rnicpi_alloc_device(size_t size, const struct rnicpi_provider_ops *ops)
{
	struct rnicpi_device *device = kzalloc(max(size, sizeof(*device)), GFP_KERNEL);

	if (!device)
		return NULL;
	device->ops = ops;
	device->ring_format = ops->ring_format;
	kref_init(&device->kref);
	mutex_init(&device->lock);
	INIT_LIST_HEAD(&device->home_node);
	INIT_LIST_HEAD(&device->users);
	xa_init_flags(&device->qps, XA_FLAGS_ACCOUNT);
	xa_init(&device->client_data);
	spin_lock_init(&device->contexts_lock);
	INIT_LIST_HEAD(&device->contexts);
	mutex_init(&device->cgroup_lock);
	for (int i = 0; i < ARRAY_SIZE(device->cgroup_charges); i++)
		INIT_LIST_HEAD(&device->cgroup_charges[i]);
	init_waitqueue_head(&device->contexts_closed);
	return device;
}
EXPORT_SYMBOL_GPL(rnicpi_alloc_device);

static void device_free(struct kref *kref)
{
	struct rnicpi_device *device = container_of(kref, struct rnicpi_device, kref);

	rnicpi_set_home(device, &init_net);
	xa_destroy(&device->qps);
	xa_destroy(&device->client_data);
	mutex_destroy(&device->lock);
	kvfree(device->cm_ports);
	kvfree(device->mad_ports);
	kfree(device->net_port);
	kfree(device->ports);
	kfree(device);
}

/**
 * rnicpi_put_device() - drop a reference to a device
 * @device: a device that is not registered, if the reference is the provider's
 *
 * Programs may keep the memory for longer, but the core calls no op for it.
 */
void rnicpi_put_device(struct rnicpi_device *device)
{
	kref_put(&device->kref, device_free);
}
EXPORT_SYMBOL_GPL(rnicpi_put_device);

bool rnicpi_any_port_can(const struct rnicpi_device *device, enum rnicpi_port_cap cap)
{
	for (u32 port = 1; port <= device->attr.num_ports; port++)
		if (rnicpi_port_can(device, port, cap))
			return true;
	return false;
}

/*
 * Look-ups take the array's lock and not devices_lock, so that a slow client
 * keeps no program waiting. Both return a counted reference, or NULL.
 */
struct rnicpi_device *rnicpi_device_by_name(const char *name)
{
	struct rnicpi_device *device;
	unsigned long index;

	xa_lock(&devices);
	xa_for_each(&devices, index, device) {
		if (!strcmp(device->attr.name, name)) {
			kref_get(&device->kref);
			break;
		}
	}
	xa_unlock(&devices);
	return device;
}

/* The first from there on that the calling process may see. */
struct rnicpi_device *rnicpi_device_from_index(unsigned long index)
{
	struct rnicpi_device *device;

	xa_lock(&devices);
	device = xa_find(&devices, &index, ULONG_MAX, XA_PRESENT);
	while (device && !rnicpi_device_is_visible(device))
		device = xa_find_after(&devices, &index, ULONG_MAX, XA_PRESENT);
	if (device)
		kref_get(&device->kref);
	xa_unlock(&devices);
	return device;
}

static int refuse_device(const struct rnicpi_device *device, const char *missing)
{
	pr_err("rnicpi: %.*s: refused: the provider gives no %s\n", RNICPI_NAME_SIZE,
	       device->attr.name, missing);
	return -EINVAL;
}

static int device_examine(struct rnicpi_device *device)
{
	const struct rnicpi_device_attr *attr = &device->attr;
	const char *missing = rnicpi_missing_base_op(device->ops);

	if (missing)
		return refuse_device(device, missing);
	if (!attr->name[0] || strnlen(attr->name, RNICPI_NAME_SIZE) == RNICPI_NAME_SIZE)
		return refuse_device(device, "valid name");
	if (!attr->num_ports || attr->num_ports > RNICPI_MAX_PORTS)
		return refuse_device(device, "valid number of ports");

	kfree(device->ports);
	device->ports = kcalloc(attr->num_ports, sizeof(*device->ports), GFP_KERNEL);
	if (!device->ports)
		return -ENOMEM;
	for (u32 i = 0; i < attr->num_ports; i++)
		device->ops->query_port(device, i + 1, &device->ports[i]);

	missing = rnicpi_missing_advertised_op(device);
	return missing ? refuse_device(device, missing) : 0;
}

/**
 * rnicpi_register_device() - offer a device to programs and clients
 * @device: from rnicpi_alloc_device(), with its attributes but the index filled in
 *
 * Return: 0; -EINVAL if it lacks an op or an attribute, which the kernel log
 * then names; -EEXIST if the name is taken; or -ENOMEM.
 */
int rnicpi_register_device(struct rnicpi_device *device)
{
	struct rnicpi_mad_port *mad_ports;
	struct rnicpi_cm_port *cm_ports;
	struct rnicpi_client *client;
	struct rnicpi_device *twin;
	unsigned long id;
	int err;

	err = device_examine(device);
	if (err)
		return err;
	device->attr.max_sge_rd = device->attr.max_sge_rd ?: device->attr.max_sge;
	device->attr.vendor_id = device->attr.vendor_id ?: RNICPI_VENDOR_ID;
	if (device->parent && dev_is_pci(device->parent))
		device->attr.pci_domain = pci_domain_nr(to_pci_dev(device->parent)->bus);
	mad_ports = rnicpi_mad_prepare(device);
	if (IS_ERR(mad_ports))
		return PTR_ERR(mad_ports);
	cm_ports = rnicpi_cm_prepare(device, mad_ports);
	if (!cm_ports) {
		kvfree(mad_ports);
		return -ENOMEM;
	}

	down_write(&devices_lock);
	twin = rnicpi_device_by_name(device->attr.name);
	if (twin) {
		rnicpi_put_device(twin);
		err = -EEXIST;
	} else {
		err = xa_alloc_cyclic(&devices, &device->attr.index, device, xa_limit_31b,
				      &next_device_index, GFP_KERNEL);
	}
	if (err >= 0) {
		rnicpi_mad_start(device, mad_ports);
		rnicpi_cm_start(device, cm_ports);
		xa_for_each(&clients, id, client)
			client_add(client, device);
	} else {
		kvfree(cm_ports);
		kvfree(mad_ports);
	}
	up_write(&devices_lock);
	return min(err, 0);
}
EXPORT_SYMBOL_GPL(rnicpi_register_device);

/**
 * rnicpi_move_device() - make a device belong to a network namespace, until that ends
 * @device: a device, which need not be registered yet. At first it is the first namespace's.
 * @net: the namespace, which the caller holds
 */
void rnicpi_move_device(struct rnicpi_device *device, struct net *net)
{
	struct rnicpi_client *client;
	unsigned long id;

	down_write(&devices_lock);
	rnicpi_set_home(device, net);
	xa_for_each(&clients, id, client) {
		void **slot = xa_load(&device->client_data, client->id);

		if (client->moved && slot && !IS_ERR(*slot))
			client->moved(device, *slot);
	}
	up_write(&devices_lock);
}
EXPORT_SYMBOL_GPL(rnicpi_move_device);

/**
 * rnicpi_describe_device() - set the node description that a device's agent gives
 * @device: the device
 * @text: up to 64 bytes, and then a NUL
 */
void rnicpi_describe_device(struct rnicpi_device *device, const char *text)
{
	if (device->ops->set_description)
		device->ops->set_description(device, text);
}
EXPORT_SYMBOL_GPL(rnicpi_describe_device);

static bool device_has_contexts(struct rnicpi_device *device)
{
	bool has;

	spin_lock_irq(&device->contexts_lock);
	has = !list_empty(&device->contexts);
	spin_unlock_irq(&device->contexts_lock);
	return has;
}

/**
 * rnicpi_unregister_device() - take a device away from all that use it
 * @device: a registered device
 *
 * This does not wait for programs: their objects are destroyed for them, and
 * they get RNICPI_EVENT_DEVICE_FATAL and then errors. No op is called after
 * this returns. Until then the MAD ops and the port queries may be, so the
 * caller must hold no lock that they take.
 */
void rnicpi_unregister_device(struct rnicpi_device *device)
{
	struct rnicpi_client *client;
	unsigned long id;

	down_write(&devices_lock);
	xa_erase(&devices, device->attr.index);
	xa_for_each(&clients, id, client)
		client_remove(client, device);
	up_write(&devices_lock);
	rnicpi_cm_stop(device);
	rnicpi_mad_stop(device);

	mutex_lock(&device->lock);
	/* The event comes first, so that a program that sees an error finds it. */
	rnicpi_raise_port_event(device, 0, RNICPI_EVENT_DEVICE_FATAL);
	WRITE_ONCE(device->removed, true);
	mutex_unlock(&device->lock);

	rnicpi_user_revoke_all(device);
	wait_event(device->contexts_closed, !device_has_contexts(device));
}
EXPORT_SYMBOL_GPL(rnicpi_unregister_device);
