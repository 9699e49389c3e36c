// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "command.h"
#include "setting.h"

static const struct setting *find_setting(const struct setting *settings, const char *name)
{
	for (; settings->name; settings++)
		if (!strcmp(name, settings->name))
			return settings;
	usage_error("unknown setting '%s'", name);
}

char **put_settings(struct request *request, const struct setting *settings, char **words,
		    const char *last)
{
	const struct setting *seen[RNICPI_SIM_ATTR_MAX + 1] = {};

	if (!*words)
		usage_error("nothing to set");
	while (*words && (!last || strcmp(*words, last) != 0)) {
		const struct setting *setting = find_setting(settings, *words++);

		if (seen[setting->attr] == setting)
			usage_error("%s is given twice", setting->name);
		if (seen[setting->attr])
			usage_error("give %s or %s, not both", seen[setting->attr]->name,
				    setting->name);
		if (!setting->alone && !*words)
			usage_error("%s needs a value", setting->name);
		seen[setting->attr] = setting;
		setting->put(request, setting, setting->alone ? NULL : *words++);
	}
	return words;
}

void put_number_setting(struct request *request, const struct setting *setting, char *value)
{
	sim_put_u32(request, setting->attr,
		    parse_number(setting->name, value, setting->min, setting->max));
}
