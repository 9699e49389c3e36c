// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Each CPU's delivery.
 */
#include "delivery.h"

struct sim_delivery __percpu *sim_deliveries __read_mostly;
unsigned int sim_chance_wires __read_mostly;
u32 sim_seed_epoch __read_mostly;

int sim_deliveries_init(void)
{
	int cpu;

	sim_deliveries = alloc_percpu(struct sim_delivery);
	if (!sim_deliveries)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		INIT_LIST_HEAD(&per_cpu_ptr(sim_deliveries, cpu)->copies);
	return 0;
}

void sim_deliveries_exit(void)
{
	free_percpu(sim_deliveries);
}

/* The first reason stands, since later packets of a run fail because of it. All are traced. */
void sim_set_reason(struct sim_delivery *delivery, const char *format, ...)
{
	bool stands = !delivery->reason[0] || delivery->reason_is_weak;
	char reason[RNICPI_REASON_SIZE];
	va_list args;

	if (!stands && !trace_rnicpi_drop_enabled())
		return;
	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	trace_rnicpi_drop(reason);
	if (stands) {
		strscpy(delivery->reason, reason, sizeof(reason));
		delivery->reason_is_weak = false;
	}
}

/* For a drop whose sender cannot be told. @place is a device's name, or a node's. */
void sim_trace_drop(const char *place, u32 port, const char *cause)
{
	char reason[RNICPI_REASON_SIZE];

	if (!trace_rnicpi_drop_enabled())
		return;
	snprintf(reason, sizeof(reason), "%s port %u dropped a packet: %s", place, port, cause);
	trace_rnicpi_drop(reason);
}
