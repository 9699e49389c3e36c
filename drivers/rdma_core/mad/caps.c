// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Bits of a port's capability mask, which stay set while anyone holds them.
 */
#include "port.h"

static void apply(struct rnicpi_mad_port *port, u32 set, u32 clear)
{
	struct rnicpi_device *device = port->device;
	u32 providers = device->ports[port->number - 1].cap_mask;

	if ((set | clear) & ~providers)
		device->ops->modify_port(device, port->number, set & ~providers,
					 clear & ~providers);
}

static void count_holds(struct rnicpi_mad_port *port, u32 hold, u32 release)
{
	u32 set = 0, clear = 0;

	for (u32 bit = 0; bit < ARRAY_SIZE(port->cap_holds); bit++) {
		u32 *holds = &port->cap_holds[bit];

		if (hold & BIT(bit) && !(*holds)++)
			set |= BIT(bit);
		if (release & BIT(bit) && !WARN_ON_ONCE(!*holds) && !--(*holds))
			clear |= BIT(bit);
	}
	apply(port, set, clear);
}

/* A holder that does not count passes the bits that it has in @owned, and others NULL. */
int rnicpi_mad_change_caps(struct rnicpi_mad_port *port, u32 hold, u32 release, u32 *owned)
{
	int err = -ENODEV;

	mutex_lock(&port->ops_lock);
	if (owned) {
		u32 wanted = (*owned | hold) & ~release;

		hold = wanted & ~*owned;
		release = *owned & ~wanted;
		WRITE_ONCE(*owned, wanted);
	}
	if (!READ_ONCE(port->stopped)) {
		count_holds(port, hold, release);
		err = 0;
	}
	mutex_unlock(&port->ops_lock);
	return err;
}

/* The adapter may outlive its device, and must not go on claiming what nobody serves. */
void rnicpi_mad_drop_caps(struct rnicpi_mad_port *port)
{
	u32 held = 0;

	mutex_lock(&port->ops_lock);
	for (u32 bit = 0; bit < ARRAY_SIZE(port->cap_holds); bit++)
		if (port->cap_holds[bit])
			held |= BIT(bit);
	apply(port, 0, held);
	mutex_unlock(&port->ops_lock);
}

/**
 * rnicpi_hold_port_caps() - set bits of a port's capability mask, and count a hold on each
 * @device: the device
 * @port: counted from 1
 * @bits: such as IB_PORT_DEVICE_MGMT_SUP
 *
 * Return: 0, -EOPNOTSUPP if there is no such port with MADs, or -ENODEV.
 */
int rnicpi_hold_port_caps(struct rnicpi_device *device, u32 port, u32 bits)
{
	struct rnicpi_mad_port *service = rnicpi_mad_port(device, port);

	return service ? rnicpi_mad_change_caps(service, bits, 0, NULL) : -EOPNOTSUPP;
}
EXPORT_SYMBOL_GPL(rnicpi_hold_port_caps);

/**
 * rnicpi_release_port_caps() - undo rnicpi_hold_port_caps()
 * @device: the device
 * @port: counted from 1
 * @bits: each is cleared with its last hold, unless the port was registered with it
 */
void rnicpi_release_port_caps(struct rnicpi_device *device, u32 port, u32 bits)
{
	struct rnicpi_mad_port *service = rnicpi_mad_port(device, port);

	if (service)
		rnicpi_mad_change_caps(service, 0, bits, NULL);
}
EXPORT_SYMBOL_GPL(rnicpi_release_port_caps);
