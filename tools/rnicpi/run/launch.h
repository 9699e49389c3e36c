/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Running a user's command with one of our libraries. */
#ifndef LAUNCH_H
#define LAUNCH_H

#include <stdbool.h>

char *installed_path(const char *name);
void preload(const char *library);
void preload_instead(const char *library, const char *rival);
void allow_valgrind(void);
_Noreturn void become(char **command);

/* Returns whether the program succeeded. If not, it has said why. */
#define run(...) run_program((const char *[]){ __VA_ARGS__, NULL })
bool run_program(const char **command);

#endif /* LAUNCH_H */
