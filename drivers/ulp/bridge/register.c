// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Registering devices with ib_core.
 *
 * They have rxe's driver ID, so that libibverbs' rxe provider drives them. Two things follow.
 * rdma_rxe takes any device with that ID on an interface for its own, so ib_core is never
 * told of the interface, and must ask. And unloading rdma_rxe unregisters every device with
 * that ID, so ours are registered again afterwards.
 */
#include <linux/module.h>

#include "bridge.h"

#define RXE_MODULE "rdma_rxe"

/* One of our devices, which outlasts its registrations. */
struct member {
	struct list_head node;
	struct rnicpi_device *native;
	struct bridge_device *device; /* the last, even if ib_core has let go; or an ERR_PTR() */
};

/* The list, and each member's device. It is taken before ib_core's locks. */
static DEFINE_MUTEX(lock);
static LIST_HEAD(members);

static bool rxe_is_being_unloaded(void)
{
	struct kobject *kobj = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, RXE_MODULE);
	struct module *rxe = kobj ? container_of(kobj, struct module_kobject, kobj)->mod : NULL;
	bool going = rxe && READ_ONCE(rxe->state) == MODULE_STATE_GOING;

	kobject_put(kobj);
	return going;
}

/* ib_core's last call for a device, whoever has unregistered it. */
static void dealloc_driver(struct ib_device *ib)
{
	struct bridge_device *device = bridge_of(device, ib);

	bridge_device_close(device);
	if (!READ_ONCE(device->wanted))
		return;
	if (rxe_is_being_unloaded())
		WRITE_ONCE(device->evicted, true);
	else
		rnicpi_delete_device_soon(device->native); /* this is "rdma link delete" */
}

static const struct ib_device_ops register_ops = {
	.driver_id = RDMA_DRIVER_RXE,
	.dealloc_driver = dealloc_driver,
};

/* Only in ib_core's exclusive mode does a device have to be in a namespace to be seen there. */
static int register_at_home(struct bridge_device *device, const char *name)
{
	struct net *home = rnicpi_get_home(device->native);
	int err;

	if (!rdma_dev_access_netns(&device->ib, home))
		write_pnet(&device->ib.coredev.rdma_net, home);
	/* With no DMA device, a DMA address is a kernel address. */
	err = ib_register_device(&device->ib, name, NULL);
	put_net(home);
	return err;
}

/* Returns a reference, which unregister_and_put() drops. */
static struct bridge_device *register_device(struct rnicpi_device *native, const char *name)
{
	struct bridge_device *device = ib_alloc_device(bridge_device, ib);
	int err;

	if (!device)
		return ERR_PTR(-ENOMEM);
	get_device(&device->ib.dev);
	ib_set_device_ops(&device->ib, &register_ops);
	device->wanted = true;
	err = bridge_device_open(device, native) ?: register_at_home(device, name);
	if (!err)
		return device;

	pr_err("rnicpi_bridge: cannot register %s: %pe\n", name, ERR_PTR(err));
	device->wanted = false;
	ib_dealloc_device(&device->ib);
	put_device(&device->ib.dev);
	return ERR_PTR(err);
}

static void leave(struct ib_device *ib, void *data)
{
	bridge_set_registered(bridge_of(device, ib), false);
	bridge_iwarp_leave(bridge_of(device, ib));
	rnicpi_set_cgroup_limits(bridge_of(device, ib)->native, NULL);
}

/* If another thread is unregistering it, or has done so, this only waits for that. */
static void unregister_and_put(struct bridge_device *device)
{
	WRITE_ONCE(device->wanted, false);
	/* uverbs may hear of the removal before we do, and destroys programs' QPs then. */
	bridge_set_registered(device, false);
	ib_unregister_device(&device->ib);
	put_device(&device->ib.dev);
}

static int arrive(struct ib_device *ib)
{
	if (ib->ops.owner != THIS_MODULE)
		return -EOPNOTSUPP;
	bridge_iwarp_arrive(bridge_of(device, ib));
	bridge_set_registered(bridge_of(device, ib), true);
	rnicpi_set_cgroup_limits(bridge_of(device, ib)->native, compat_cgroup_limits(ib));
	return 0;
}

/* Only a client hears that a removal begins. This one is newer than the CMs, so hears first. */
static struct ib_client removal_client = {
	.name = KBUILD_MODNAME "_removal",
	.add = arrive,
	.remove = leave,
};

/* It keeps the name that a user may have given it. */
static void register_again(struct member *member)
{
	struct bridge_device *old = member->device;

	get_device(&old->ib.dev);
	unregister_and_put(old);
	member->device = register_device(member->native, dev_name(&old->ib.dev));
	put_device(&old->ib.dev);
}

static void follow_home(struct member *member, const struct net *home)
{
	struct bridge_device *device = member->device;

	if (!rdma_dev_access_netns(&device->ib, home)) {
		register_again(member);
	} else if (ib_device_try_get(&device->ib)) {
		bridge_mad_read_description(device);
		ib_device_put(&device->ib);
	}
}

/* This comes after the module's exit function, which would unregister them again. */
static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;
	struct member *member;

	if (state != MODULE_STATE_GOING || strcmp(module->name, RXE_MODULE))
		return NOTIFY_DONE;
	mutex_lock(&lock);
	list_for_each_entry(member, &members, node)
		if (!IS_ERR(member->device) && READ_ONCE(member->device->evicted))
			register_again(member);
	mutex_unlock(&lock);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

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

static void *add_member(struct rnicpi_device *native)
{
	struct member *member;

	for (u32 port = 1; port <= native->attr.num_ports; port++)
		if (!is_known_to_linux(native, port))
			return ERR_PTR(-EOPNOTSUPP);
	member = kzalloc(sizeof(*member), GFP_KERNEL);
	if (!member)
		return ERR_PTR(-ENOMEM);

	mutex_lock(&lock);
	member->native = native;
	member->device = register_device(native, native->attr.name);
	list_add_tail(&member->node, &members);
	mutex_unlock(&lock);
	return member;
}

static void remove_member(struct rnicpi_device *native, void *data)
{
	struct member *member = data;

	mutex_lock(&lock);
	list_del(&member->node);
	mutex_unlock(&lock);
	if (!IS_ERR(member->device))
		unregister_and_put(member->device);
	kfree(member);
}

/* ib_core exports no call that moves a device. Its own move is a removal to users too. */
static void move_member(struct rnicpi_device *native, void *data)
{
	struct net *home = rnicpi_get_home(native);
	struct member *member = data;

	mutex_lock(&lock);
	if (!IS_ERR(member->device))
		follow_home(member, home);
	mutex_unlock(&lock);
	put_net(home);
}

static struct rnicpi_client client = {
	.add = add_member,
	.remove = remove_member,
	.moved = move_member,
};

/* Delete the device that has just been added under @name, unless ib_core has taken it too. */
int bridge_keep_if_registered(const char *name)
{
	struct member *member;
	int err = 0;

	mutex_lock(&lock);
	list_for_each_entry(member, &members, node) {
		if (IS_ERR(member->device) && !strcmp(member->native->attr.name, name)) {
			rnicpi_delete_device_soon(member->native);
			err = PTR_ERR(member->device);
		}
	}
	mutex_unlock(&lock);
	return err;
}

int bridge_register_init(void)
{
	int err = ib_register_client(&removal_client);

	if (err)
		return err;
	/* This fails only for a block that is registered already. */
	register_module_notifier(&module_notifier);
	err = rnicpi_register_client(&client);
	if (err) {
		unregister_module_notifier(&module_notifier);
		ib_unregister_client(&removal_client);
	}
	return err;
}

void bridge_register_exit(void)
{
	rnicpi_unregister_client(&client);
	unregister_module_notifier(&module_notifier);
	ib_unregister_client(&removal_client);
}
