// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Commits the named fault on loading, to show that tools/vm/run notices. */
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>

static char *fault = "";
module_param(fault, charp, 0);

/* Stored to, so that the compiler cannot remove the allocations. */
static char *block;

static unsigned long shared;

static void count_for_a_while(struct work_struct *work)
{
	unsigned long end = jiffies + 3 * HZ;

	while (time_before(jiffies, end)) {
		shared++;
		barrier(); /* or the sum is stored just once */
		cond_resched();
	}
}

static void race(void)
{
	static struct work_struct works[2];

	for (int cpu = 0; cpu < ARRAY_SIZE(works); cpu++) {
		INIT_WORK(&works[cpu], count_for_a_while);
		schedule_work_on(cpu, &works[cpu]);
	}
	for (int cpu = 0; cpu < ARRAY_SIZE(works); cpu++)
		flush_work(&works[cpu]);
	pr_info("counted to %lu\n", shared);
}

static int __init faulty_init(void)
{
	int i;

	WARN_ON(!strcmp(fault, "warn"));
	if (!strcmp(fault, "int3"))
		asm volatile("int3");
	if (!strcmp(fault, "race"))
		race();
	if (!strcmp(fault, "leak")) {
		/* Several, as a stale copy of a pointer can hide one. */
		for (i = 0; i < 16; i++)
			WRITE_ONCE(block, kzalloc(100, GFP_KERNEL));
	}
	if (!strcmp(fault, "use-after-free")) {
		WRITE_ONCE(block, kzalloc(100, GFP_KERNEL));
		kfree(block);
		return READ_ONCE(*READ_ONCE(block)) == 1 ? -EINVAL : 0;
	}
	return 0;
}
module_init(faulty_init);

MODULE_DESCRIPTION("Faults for testing the test guest");
MODULE_LICENSE("Dual BSD/GPL");
