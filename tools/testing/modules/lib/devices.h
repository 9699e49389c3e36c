/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The module's own client, through which cases find sim0 and sim1. */
#ifndef TEST_DEVICES_H
#define TEST_DEVICES_H

#include <rnicpi/verbs.h>

#define SIM_DEVICES 2

struct seq_file;

int devices_init(void);
void devices_exit(void);
void devices_print_log(struct seq_file *file);

struct rnicpi_device *sim_device(unsigned int number);
struct rnicpi_usage sim_usage(unsigned int number);

#endif /* TEST_DEVICES_H */
