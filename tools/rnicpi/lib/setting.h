/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The words of "link set" and "fabric set", each of which becomes an attribute. */
#ifndef SETTING_H
#define SETTING_H

#include "netlink.h"

/* A table of these ends with a NULL name. */
struct setting {
	const char *name;
	enum rnicpi_sim_attr attr;
	/* No value follows the name. */
	bool alone;
	void (*put)(struct request *request, const struct setting *setting, char *value);
	/* For put_number_setting(). */
	uint64_t min;
	uint64_t max;
};

/* Returns the words from @last on, which are none if it is NULL or absent. */
char **put_settings(struct request *request, const struct setting *settings, char **words,
		    const char *last);
void put_number_setting(struct request *request, const struct setting *setting, char *value);

#endif /* SETTING_H */
