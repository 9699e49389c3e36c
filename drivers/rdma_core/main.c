// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/module.h>

#include "core.h"

static int __init rnicpi_init(void)
{
	int err;

	/* Providers reach pages through page_address(), and atomics are 64 bits wide. */
	BUILD_BUG_ON_MSG(!IS_ENABLED(CONFIG_64BIT), "rnicpi needs a 64-bit kernel");
	/* Kicks and pollers take spinlocks with preemption off. */
	BUILD_BUG_ON_MSG(IS_ENABLED(CONFIG_PREEMPT_RT), "rnicpi cannot run on a PREEMPT_RT kernel");
	err = rnicpi_homes_init();
	if (err)
		return err;
	err = rnicpi_functions_init();
	if (err)
		goto no_functions;
	err = rnicpi_mad_init();
	if (err)
		goto no_mad;
	err = rnicpi_cm_init();
	if (err)
		goto no_cm;
	err = rnicpi_net_init();
	if (err)
		goto no_net;
	err = rnicpi_user_init();
	if (!err)
		return 0;

	rnicpi_net_exit();
no_net:
	rnicpi_cm_exit();
no_cm:
	rnicpi_mad_exit();
no_mad:
	rnicpi_functions_exit();
no_functions:
	rnicpi_homes_exit();
	return err;
}

static void __exit rnicpi_exit(void)
{
	rnicpi_user_exit();
	rnicpi_net_exit();
	rnicpi_cm_exit();
	rnicpi_mad_exit();
	rnicpi_functions_exit();
	rnicpi_homes_exit();
}

module_init(rnicpi_init);
module_exit(rnicpi_exit);

MODULE_DESCRIPTION("rnicpi verbs core");
MODULE_LICENSE("Dual BSD/GPL");
