/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Running a user's command with one of our libraries. */
#ifndef LAUNCH_H
#define LAUNCH_H

void add_default(const char *variable, const char *setting);
void preload(const char *library);
_Noreturn void become(char **command);

#endif /* LAUNCH_H */
