// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* --fail: the verbs that the preload lets fail, each with the errno that an adapter would give. */
#include <errno.h>
#include <string.h>

#include "lib/command.h"
#include "fault.h"

#define PREFIX "ibv_"

static const struct session_fault verbs[] = {
	{ .verb = "open_device", .error = ENOMEM },
	{ .verb = "query_device", .error = EIO },
	{ .verb = "query_port", .error = EIO },
	{ .verb = "query_gid", .error = EIO },
	{ .verb = "query_pkey", .error = EIO },
	{ .verb = "get_async_event", .error = EIO },
	{ .verb = "alloc_pd", .error = ENOMEM },
	{ .verb = "dealloc_pd", .error = EBUSY },
	{ .verb = "reg_mr", .error = ENOMEM },
	{ .verb = "rereg_mr", .error = ENOMEM },
	{ .verb = "dereg_mr", .error = EBUSY },
	{ .verb = "alloc_mw", .error = ENOMEM },
	{ .verb = "dealloc_mw", .error = EIO },
	{ .verb = "create_ah", .error = ENOMEM },
	{ .verb = "destroy_ah", .error = EIO },
	{ .verb = "create_comp_channel", .error = EMFILE },
	{ .verb = "destroy_comp_channel", .error = EBUSY },
	{ .verb = "get_cq_event", .error = EIO },
	{ .verb = "create_cq", .error = ENOMEM },
	{ .verb = "resize_cq", .error = ENOMEM },
	{ .verb = "destroy_cq", .error = EBUSY },
	{ .verb = "req_notify_cq", .error = EIO },
	{ .verb = "poll_cq", .error = EIO },
	{ .verb = "create_srq", .error = ENOMEM },
	{ .verb = "modify_srq", .error = EINVAL },
	{ .verb = "query_srq", .error = EIO },
	{ .verb = "destroy_srq", .error = EBUSY },
	{ .verb = "post_srq_recv", .error = ENOMEM },
	{ .verb = "create_qp", .error = ENOMEM },
	{ .verb = "modify_qp", .error = EINVAL },
	{ .verb = "query_qp", .error = EIO },
	{ .verb = "destroy_qp", .error = EBUSY },
	{ .verb = "attach_mcast", .error = ENOMEM },
	{ .verb = "detach_mcast", .error = EINVAL },
	{ .verb = "post_send", .error = ENOMEM },
	{ .verb = "post_recv", .error = ENOMEM },
};

struct session_fault parse_fault(char *text)
{
	const char *name = strncmp(text, PREFIX, strlen(PREFIX)) ? text : text + strlen(PREFIX);
	char *colon = strrchr(text, ':');

	if (!colon)
		usage_error("--fail takes VERB:N, such as ibv_reg_mr:2, and not '%s'", text);
	*colon = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		struct session_fault fault = verbs[i];

		if (strcmp(name, fault.verb) != 0)
			continue;
		fault.call = parse_number("the call's number", colon + 1, 1, UINT64_MAX);
		return fault;
	}
	usage_error("'%s' is not a verb that can be made to fail; \"man rnicpi\" lists them", text);
}
