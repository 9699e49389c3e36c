/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The simulator's controls: link faults, devices coming and going, and the poller. */
#ifndef TEST_SIM_H
#define TEST_SIM_H

#include <rnicpi/sim.h>
#include <stdint.h>

/*
 * @fault is RNICPI_SIM_ATTR_DROP_NTH, _DUPLICATE_NTH or _REORDER_NTH, and
 * @direction is RNICPI_SIM_TX, RNICPI_SIM_RX or both, as seen from port 1.
 */
void set_fault(const char *device, uint32_t direction, int fault, uint32_t nth);

/* These two return the errno. */
int detach_device(const char *device);
int attach_node(const char *node);

/* 0 turns the poller off. */
void set_poll_us(unsigned int us);

/* Undoes this process's set_fault() and set_poll_us(). A failed check does so too. */
void restore_simulator(void);

#endif /* TEST_SIM_H */
