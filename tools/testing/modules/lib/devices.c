// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The client holds a context on each device from add to remove. Both callbacks
 * move data through the device, and log how that went.
 */
#include <linux/seq_file.h>

#include "devices.h"
#include "endpoint.h"
#include "harness.h"
#include "request.h"

static const char *const names[SIM_DEVICES] = { "sim0", "sim1" };
static struct rnicpi_context *contexts[SIM_DEVICES];

static DEFINE_MUTEX(log_lock);
static char log[PAGE_SIZE];

struct rnicpi_device *sim_device(unsigned int number)
{
	test_check(HERE, contexts[number], "there is no %s", names[number]);
	return contexts[number]->device;
}

struct rnicpi_usage sim_usage(unsigned int number)
{
	struct rnicpi_usage usage;

	rnicpi_query_usage(MADE(contexts[number]), &usage);
	/* These end by themselves, in their own time. */
	usage.connections = 0;
	return usage;
}

static void send_to_self(const void *number)
{
	struct endpoint *ep = open_endpoint(.device = *(const unsigned int *)number);

	connect_endpoints(ep, ep);
	expect_working(ep);
}

static void try_and_log(const char *callback, unsigned int number)
{
	char failure[TEST_FAILURE_SIZE];
	bool works = test_run(send_to_self, &number, failure);
	size_t used;

	mutex_lock(&log_lock);
	used = strlen(log);
	snprintf(log + used, sizeof(log) - used, "%s %s: %s\n", callback, names[number],
		 works ? "works" : failure);
	mutex_unlock(&log_lock);
}

void devices_print_log(struct seq_file *file)
{
	mutex_lock(&log_lock);
	seq_puts(file, log);
	mutex_unlock(&log_lock);
}

static void *add_device(struct rnicpi_device *device)
{
	int number = match_string(names, SIM_DEVICES, device->attr.name);
	struct rnicpi_context *context;

	if (number < 0)
		return ERR_PTR(-ENODEV);
	context = rnicpi_open_context(device, &(struct rnicpi_context_init){});
	if (IS_ERR(context))
		return context;
	contexts[number] = context;
	try_and_log("add", number);
	return &contexts[number];
}

static void remove_device(struct rnicpi_device *device, void *data)
{
	struct rnicpi_context **slot = data;

	try_and_log("remove", slot - contexts);
	rnicpi_close_context(*slot);
	*slot = NULL;
}

static struct rnicpi_client client = { .add = add_device, .remove = remove_device };

int devices_init(void)
{
	return rnicpi_register_client(&client);
}

void devices_exit(void)
{
	rnicpi_unregister_client(&client);
}
