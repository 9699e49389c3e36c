// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a client is told. devices.c covers simulated adapters that come and go. */
#include "../lib/mock.h"
#include "cases.h"

/* The callbacks since the last look, such as "+sim0 -sim0 ". */
static char told[128];
static const char *declined;

static void record(char sign, const char *name)
{
	size_t used = strlen(told);

	snprintf(told + used, sizeof(told) - used, "%c%s ", sign, name);
}

static void *add_device(struct rnicpi_device *device)
{
	record('+', device->attr.name);
	return strcmp(device->attr.name, declined) ? device->attr.name : ERR_PTR(-ENODEV);
}

static void remove_device(struct rnicpi_device *device, void *data)
{
	record(data == device->attr.name ? '-' : '?', device->attr.name);
}

static struct rnicpi_client client = { .add = add_device, .remove = remove_device };

static void unregister_at_end(void *data)
{
	rnicpi_unregister_client(data);
}

static void start_client(const char *device_to_decline)
{
	told[0] = '\0';
	declined = device_to_decline;
	CHECK_OK(rnicpi_register_client(&client));
	test_defer(unregister_at_end, &client);
}

static void stop_client(void)
{
	test_cancel(&client);
	rnicpi_unregister_client(&client);
}

/* The client has been told these two things, in either order, and no more. */
static void expect_told(const char *one, const char *other)
{
	test_check(HERE,
		   strstr(told, one) && strstr(told, other) &&
			   strlen(told) == strlen(one) + strlen(other),
		   "the client was told \"%s\", not \"%s%s\"", told, one, other);
	told[0] = '\0';
}

static void a_client_is_told_of_present_devices_and_of_its_end(void)
{
	start_client("");
	expect_told("+sim0 ", "+sim1 ");
	stop_client();
	expect_told("-sim0 ", "-sim1 ");
	CHECK_OK(register_mock(new_mock()));
	expect_told("", "");
}

static void a_client_is_told_of_devices_that_come_and_go(void)
{
	struct mock *mock = new_mock(), *twin = new_mock();

	start_client("");
	expect_told("+sim0 ", "+sim1 ");
	CHECK_OK(register_mock(mock));
	CHECK_EQ(-EEXIST, register_mock(twin));
	expect_told("+mock0 ", "");
	unregister_mock(mock);
	expect_told("-mock0 ", "");
	CHECK_REFUSED(-ENODEV, rnicpi_open_context(mock->device, &(struct rnicpi_context_init){}));
	stop_client();
	expect_told("-sim0 ", "-sim1 ");
}

static void a_client_hears_no_more_of_a_device_that_it_declined(void)
{
	start_client("sim0");
	expect_told("+sim0 ", "+sim1 ");
	stop_client();
	expect_told("-sim1 ", "");
}

static void a_client_needs_both_callbacks(void)
{
	static struct rnicpi_client halves[] = {
		{ .add = add_device },
		{ .remove = remove_device },
	};

	CHECK_EQ(-EINVAL, rnicpi_register_client(&halves[0]));
	CHECK_EQ(-EINVAL, rnicpi_register_client(&halves[1]));
}

static void a_port_event_reaches_each_context_on_the_device(void)
{
	struct endpoint *a = open_pair(), *neighbour = open_endpoint();

	rnicpi_raise_port_event(sim_device(0), 1, RNICPI_EVENT_PKEY_CHANGE);
	rnicpi_raise_port_event(sim_device(1), 1, RNICPI_EVENT_GID_CHANGE);
	expect_event(a, RNICPI_EVENT_PKEY_CHANGE, 0);
	expect_event(neighbour, RNICPI_EVENT_PKEY_CHANGE, 0);
	expect_event(a->peer, RNICPI_EVENT_GID_CHANGE, 0);
	CHECK_EQ(1, a->events[0].port);
}

const struct test_case client_cases[] = {
	CASE(a_client_is_told_of_present_devices_and_of_its_end),
	CASE(a_client_is_told_of_devices_that_come_and_go),
	CASE(a_client_hears_no_more_of_a_device_that_it_declined),
	CASE(a_client_needs_both_callbacks),
	CASE(a_port_event_reaches_each_context_on_the_device),
	{}
};
