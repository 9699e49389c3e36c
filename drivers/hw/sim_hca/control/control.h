/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Control of the simulator, over generic netlink. The handlers run under
 * sim_lock, and the policy has checked every attribute at every depth.
 */
#ifndef _SIM_CONTROL_H
#define _SIM_CONTROL_H

#include <net/genetlink.h>

#include "adapter/adapter.h"
#include "fabric/ib/state.h"

#define SIM_ATTRS (RNICPI_SIM_ATTR_MAX + 1)

/* The text must be a literal. */
#define sim_refuse(extack, attr, err, text)              \
	({                                               \
		NL_SET_ERR_MSG_ATTR(extack, attr, text); \
		(err);                                   \
	})

extern struct genl_family sim_family;

static inline u32 sim_get_u32(const struct nlattr *attr, u32 absent)
{
	return attr ? nla_get_u32(attr) : absent;
}

/* With no padding, as the interface says. */
static inline int sim_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put(skb, type, sizeof(value), &value);
}

static inline void sim_parse_nest(struct nlattr **attrs, const struct nlattr *nest)
{
	nla_parse_nested(attrs, RNICPI_SIM_ATTR_MAX, nest, NULL, NULL);
}

/* active_fabric.c; the fabric that is in use changes under sim_lock */
extern struct sim_fabric *sim_active_fabric;
extern u32 sim_generation;
int sim_active_fabric_init(void);
void sim_active_fabric_exit(void);
int sim_fabric_replace(struct sim_fabric *fabric);

/* netlink.c */
int sim_netlink_init(void);
void sim_netlink_exit(void);
int sim_reply(struct genl_info *info, int (*fill)(struct sk_buff *skb, void *data), void *data);

/* lookup.c; each returns an ERR_PTR() that it has explained */
struct sim_adapter *sim_named_device(const struct nlattr *name, struct netlink_ext_ack *extack);
struct sim_node *sim_named_node(const struct nlattr *device, const struct nlattr *name,
				struct netlink_ext_ack *extack);
struct sim_port *sim_named_port(struct nlattr **attrs, struct netlink_ext_ack *extack);
struct sim_port *sim_named_cable(struct genl_info *info);

/* load.c */
int sim_cmd_fabric_load(struct genl_info *info);

/* dump.c */
int sim_put_port(struct sk_buff *skb, struct sim_port *port, bool with_counters);
int sim_cmd_fabric_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* link.c */
void sim_read_cable(struct nlattr **attrs, struct sim_cable *cable);
int sim_cmd_link_set(struct genl_info *info);

/* settings.c */
int sim_cmd_fabric_set(struct genl_info *info);
int sim_cmd_fabric_get(struct genl_info *info);

/* partition.c */
int sim_partition_prepare(const struct nlattr *nest, struct netlink_ext_ack *extack);
void sim_partition_commit(const struct nlattr *nest, int slot);

/* trace.c */
int sim_cmd_route_get(struct genl_info *info);

/* router.c */
struct sim_node *sim_named_router(const struct nlattr *name, struct netlink_ext_ack *extack);
int sim_cmd_node_set(struct genl_info *info);
int sim_cmd_static_route(struct genl_info *info);
int sim_cmd_long_haul_set(struct genl_info *info);

/* router_dump.c */
int sim_cmd_router_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* dev.c */
int sim_cmd_dev_attach(struct genl_info *info);
int sim_cmd_dev_detach(struct genl_info *info);
int sim_cmd_dev_move(struct genl_info *info);
int sim_cmd_dev_fail(struct genl_info *info);

/* capture.c */
extern struct notifier_block sim_capture_notifier;
int sim_cmd_capture_start(struct genl_info *info);
int sim_cmd_capture_stop(struct genl_info *info);
void sim_captures_end(struct sim_fabric *fabric);

#endif /* _SIM_CONTROL_H */
