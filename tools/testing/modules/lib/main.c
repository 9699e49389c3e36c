// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What each module of cases starts with. Under the module's name in debugfs,
 * reading cases/NAME runs that case and gives "pass" or what went wrong, and
 * "devices" is the log of what the module's client has been told.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "devices.h"
#include "harness.h"

static struct dentry *directory;

static void expect_nothing_left(void *data)
{
	const struct rnicpi_usage *before = data;

	for (int i = 0; i < SIM_DEVICES; i++) {
		struct rnicpi_usage now = sim_usage(i);

		CHECK(!memcmp(&now, &before[i], sizeof(now)));
	}
}

static void run_case(const void *data)
{
	struct rnicpi_usage *before = test_kmalloc(SIM_DEVICES * sizeof(*before));
	const struct test_case *test = data;

	for (int i = 0; i < SIM_DEVICES; i++)
		before[i] = sim_usage(i);
	test_defer(expect_nothing_left, before);
	test->run();
}

static int case_show(struct seq_file *file, void *unused)
{
	char failure[TEST_FAILURE_SIZE];

	seq_printf(file, "%s\n", test_run(run_case, file->private, failure) ? "pass" : failure);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(case);

static int devices_show(struct seq_file *file, void *unused)
{
	devices_print_log(file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(devices);

static int __init test_module_init(void)
{
	struct dentry *cases;
	int err = devices_init();

	if (err)
		return err;
	directory = debugfs_create_dir(module_name(THIS_MODULE), NULL);
	debugfs_create_file("devices", 0400, directory, NULL, &devices_fops);
	cases = debugfs_create_dir("cases", directory);
	for (int i = 0; test_lists[i]; i++)
		for (const struct test_case *test = test_lists[i]; test->name; test++)
			debugfs_create_file(test->name, 0400, cases, (void *)test, &case_fops);
	return 0;
}
module_init(test_module_init);

static void __exit test_module_exit(void)
{
	debugfs_remove(directory);
	devices_exit();
}
module_exit(test_module_exit);

MODULE_LICENSE("Dual BSD/GPL");
