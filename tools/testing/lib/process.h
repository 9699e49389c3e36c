/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Child processes, threads, users, CPUs, and the kernel's small text files. */
#ifndef TEST_PROCESS_H
#define TEST_PROCESS_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define ORDINARY_UID 65534

/* Like fork(), but the child dies with its parent. It ends with _exit(0). */
pid_t fork_child(void);

/* Waits for a child, which must exit with 0, or die of @signal. */
void expect_exit(pid_t child);
void expect_death(pid_t child, int signal);

/* Fails if the child outlasts a wait's patience. */
void kill_child(pid_t child);

pthread_t start_thread(void *(*function)(void *), void *argument);
void join_thread(pthread_t thread);

/* Zeroed memory that children share. */
void *shared_alloc(size_t size);

/* Gives up root and all capabilities, for good. */
void become_user(uid_t uid);

/* Of the calling thread, and of those that it starts later. */
void pin_to_cpu(int cpu);

/* The number after the first @label in a file. */
uint64_t read_number(const char *path, const char *label);
void write_number(const char *path, uint64_t value);

uint64_t available_memory(void);
/* Leaves at most @size bytes available. Returns the value for restore_machine(). */
uint64_t shrink_machine(uint64_t size);
void restore_machine(uint64_t min_free);

#endif /* TEST_PROCESS_H */
