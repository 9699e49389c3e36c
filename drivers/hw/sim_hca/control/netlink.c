// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The family: its policy and its commands.
 */
#include <linux/module.h>

#include "control.h"
#include "mgmt/routing/routing.h"

#define RANGE(name, low, high) \
	static struct netlink_range_validation name##_range = { .min = (low), .max = (high) }
RANGE(rate, 0, RNICPI_SIM_ALWAYS);
RANGE(delay, 0, RNICPI_SIM_MAX_DELAY_NS);
RANGE(length, 0, RNICPI_SIM_MAX_LENGTH_CM);
RANGE(scale, 1, RNICPI_SIM_MAX_TIME_SCALE);
RANGE(guid, 1, U64_MAX);
RANGE(prefix, 1, 0xfeffffffffffffffULL);
RANGE(bits16, 0, U16_MAX);
RANGE(bits20, 0, GENMASK(19, 0));
RANGE(bits24, 0, GENMASK(23, 0));

/* The policy's own checks by function leave the type unchecked. */
static int check_width(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	u32 width = nla_len(attr) == sizeof(u32) ? nla_get_u32(attr) : 0;

	if (width < BITS_PER_LONG && BIT(width) & SIM_WIDTHS)
		return 0;
	return sim_refuse(extack, attr, -EINVAL, "a width is 1, 2, 4, 8 or 12");
}

static int check_mtu(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	u32 mtu = nla_len(attr) == sizeof(u32) ? nla_get_u32(attr) : 0;

	if (is_power_of_2(mtu) && mtu >= SZ_256 && mtu <= BIT(SIM_MTU_SHIFT))
		return 0;
	return sim_refuse(extack, attr, -EINVAL, "an MTU is 256, 512, 1024, 2048 or 4096");
}

static int check_sl_to_vl(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	const u8 *vls = nla_data(attr);
	bool valid = nla_len(attr) == SIM_SLS;

	for (int sl = 0; valid && sl < SIM_SLS; sl++)
		valid = vls[sl] < RNICPI_SIM_DATA_VLS || vls[sl] == SIM_MANAGEMENT_VL;
	return valid ? 0 : sim_refuse(extack, attr, -EINVAL, "16 VLs are needed: 0 to 7, or 15");
}

static int check_arbitration(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	const struct ib_vl_weight_elem *entries = nla_data(attr);
	size_t count = nla_len(attr) / sizeof(*entries);
	bool valid = !(nla_len(attr) % sizeof(*entries)) && count <= RNICPI_SIM_ARBITRATION_ENTRIES;

	for (size_t i = 0; valid && i < count; i++)
		valid = entries[i].vl < RNICPI_SIM_DATA_VLS;
	return valid ? 0 :
		       sim_refuse(extack, attr, -EINVAL,
				  "a table has up to 8 entries, for VLs 0 to 7");
}

static int check_class_to_sl(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	const u8 *sls = nla_data(attr);
	bool valid = nla_len(attr) == RNICPI_SIM_CLASSES;

	for (int i = 0; valid && i < RNICPI_SIM_CLASSES; i++)
		valid = sls[i] < SIM_SLS || sls[i] == RNICPI_SIM_DROP_CLASS;
	return valid ? 0 : sim_refuse(extack, attr, -EINVAL, "8 SLs are needed: 0 to 15, or 255");
}

#define ATTR(name)	RNICPI_SIM_ATTR_##name
#define TEXT(size)	{ .type = NLA_NUL_STRING, .len = (size) }
#define UP_TO(high)	NLA_POLICY_MAX(NLA_U32, high)

/* What is left out is only for replies, and is refused in a request. */
static const struct nla_policy sim_policy[SIM_ATTRS] = {
	[ATTR(DEVICE)] = TEXT(RNICPI_NAME_SIZE - 1),
	[ATTR(NODE)] = TEXT(RNICPI_SIM_MAX_TEXT),
	[ATTR(PORT)] = { .type = NLA_U32 },
	[ATTR(DIRECTION)] = NLA_POLICY_RANGE(NLA_U32, RNICPI_SIM_TX, RNICPI_SIM_TX | RNICPI_SIM_RX),
	[ATTR(CLEAR)] = { .type = NLA_FLAG },
	[ATTR(DROP_NTH)] = { .type = NLA_U32 },
	[ATTR(DUPLICATE_NTH)] = { .type = NLA_U32 },
	[ATTR(REORDER_NTH)] = { .type = NLA_U32 },
	[ATTR(CORRUPT_NTH)] = { .type = NLA_U32 },
	[ATTR(OPCODE)] = UP_TO(U8_MAX),
	[ATTR(DROP_RATE)] = NLA_POLICY_FULL_RANGE(NLA_U32, &rate_range),
	[ATTR(DUPLICATE_RATE)] = NLA_POLICY_FULL_RANGE(NLA_U32, &rate_range),
	[ATTR(REORDER_RATE)] = NLA_POLICY_FULL_RANGE(NLA_U32, &rate_range),
	[ATTR(CORRUPT_RATE)] = NLA_POLICY_FULL_RANGE(NLA_U32, &rate_range),
	[ATTR(SEED)] = { .type = NLA_U64 },
	[ATTR(DELAY_NS)] = NLA_POLICY_FULL_RANGE(NLA_U64, &delay_range),
	[ATTR(STALLED_VLS)] = UP_TO(BIT(RNICPI_SIM_DATA_VLS) - 1),
	[ATTR(UP)] = UP_TO(1),
	[ATTR(WIDTH)] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_width),
	[ATTR(SPEED)] = NLA_POLICY_RANGE(NLA_U32, RNICPI_SIM_SDR, RNICPI_SIM_XDR),
	[ATTR(MTU)] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_mtu),
	[ATTR(LENGTH_CM)] = NLA_POLICY_FULL_RANGE(NLA_U32, &length_range),
	[ATTR(FAILURE)] = UP_TO(RNICPI_SIM_FAIL_SRQ),
	[ATTR(QPN)] = NLA_POLICY_FULL_RANGE(NLA_U32, &bits24_range),
	[ATTR(NODE_RECORD)] = NLA_POLICY_NESTED(sim_policy),
	[ATTR(PORT_RECORD)] = NLA_POLICY_NESTED(sim_policy),
	[ATTR(TYPE)] = NLA_POLICY_RANGE(NLA_U32, RNICPI_NODE_IB_CA, RNICPI_NODE_IB_ROUTER),
	[ATTR(NUM_PORTS)] = NLA_POLICY_RANGE(NLA_U32, 1, RNICPI_SIM_MAX_NODE_PORTS),
	[ATTR(GUID)] = NLA_POLICY_FULL_RANGE(NLA_U64, &guid_range),
	[ATTR(DESCRIPTION)] = TEXT(RNICPI_SIM_MAX_TEXT),
	[ATTR(SYSTEM_GUID)] = { .type = NLA_U64 },
	[ATTR(VENDOR_ID)] = NLA_POLICY_FULL_RANGE(NLA_U32, &bits24_range),
	[ATTR(DEVICE_ID)] = NLA_POLICY_FULL_RANGE(NLA_U32, &bits16_range),
	[ATTR(ENHANCED_PORT0)] = { .type = NLA_FLAG },
	[ATTR(LID)] = NLA_POLICY_FULL_RANGE(NLA_U32, &bits16_range),
	[ATTR(LMC)] = UP_TO(7),
	[ATTR(PEER_INDEX)] = { .type = NLA_U32 },
	[ATTR(PEER_NODE)] = TEXT(RNICPI_SIM_MAX_TEXT),
	[ATTR(PEER_PORT)] = { .type = NLA_U32 },
	[ATTR(TIMING)] = UP_TO(1),
	[ATTR(TIME_SCALE)] = NLA_POLICY_FULL_RANGE(NLA_U32, &scale_range),
	[ATTR(SL_TO_VL)] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_sl_to_vl),
	[ATTR(ARBITRATION_HIGH)] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_arbitration),
	[ATTR(ARBITRATION_LOW)] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_arbitration),
	[ATTR(HIGH_LIMIT)] = UP_TO(U8_MAX),
	[ATTR(HOQ_LIFE)] = UP_TO(31),
	[ATTR(PARTITION)] = NLA_POLICY_NESTED(sim_policy),
	[ATTR(PKEY)] = NLA_POLICY_RANGE(NLA_U32, 1, IB_DEFAULT_PKEY_PARTIAL),
	[ATTR(MEMBER)] = NLA_POLICY_NESTED(sim_policy),
	[ATTR(LIMITED)] = { .type = NLA_FLAG },
	[ATTR(SL)] = UP_TO(SIM_SLS - 1),
	[ATTR(PREFIX)] = NLA_POLICY_FULL_RANGE(NLA_U64, &prefix_range),
	[ATTR(DISJOINT_PATHS)] = UP_TO(1),
	[ATTR(OPTIONS)] = NLA_POLICY_BITFIELD32(RNICPI_SIM_LOSSY * 2 - 1),
	[ATTR(CLASS_TO_SL)] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_class_to_sl),
	[ATTR(LOCAL_ADDRESS)] = { .type = NLA_BINARY, .len = sizeof(union rnicpi_sockaddr) },
	[ATTR(PEER_ADDRESS)] = { .type = NLA_BINARY, .len = sizeof(union rnicpi_sockaddr) },
	[ATTR(GID)] = NLA_POLICY_EXACT_LEN(sizeof(struct rnicpi_gid)),
	[ATTR(SOURCE_GID)] = NLA_POLICY_EXACT_LEN(sizeof(struct rnicpi_gid)),
	[ATTR(FLOW_LABEL)] = NLA_POLICY_FULL_RANGE(NLA_U32, &bits20_range),
	[ATTR(TRAFFIC_CLASS)] = UP_TO(U8_MAX),
	[ATTR(HOST)] = TEXT(RNICPI_SIM_MAX_TEXT),
	[ATTR(NETNS_FD)] = { .type = NLA_U32 },
	[ATTR(WORKING_LANES)] = UP_TO(12),
	[ATTR(SYMBOL_ERRORS)] = { .type = NLA_U32 },
	[ATTR(RECOVERIES)] = { .type = NLA_U32 },
	[ATTR(INTEGRITY_ERRORS)] = { .type = NLA_U32 },
};

/* Send the one reply to a command. @fill returns nonzero if it runs out of room. */
int sim_reply(struct genl_info *info, int (*fill)(struct sk_buff *skb, void *data), void *data)
{
	struct sk_buff *reply = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &sim_family, 0, info->genlhdr->cmd);
	if (!header || fill(reply, data)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int sim_doit(struct sk_buff *skb, struct genl_info *info)
{
	static int (*const handlers[])(struct genl_info *info) = {
		[RNICPI_SIM_CMD_LINK_SET] = sim_cmd_link_set,
		[RNICPI_SIM_CMD_DEV_ATTACH] = sim_cmd_dev_attach,
		[RNICPI_SIM_CMD_DEV_DETACH] = sim_cmd_dev_detach,
		[RNICPI_SIM_CMD_DEV_MOVE] = sim_cmd_dev_move,
		[RNICPI_SIM_CMD_DEV_FAIL] = sim_cmd_dev_fail,
		[RNICPI_SIM_CMD_FABRIC_LOAD] = sim_cmd_fabric_load,
		[RNICPI_SIM_CMD_FABRIC_SET] = sim_cmd_fabric_set,
		[RNICPI_SIM_CMD_FABRIC_GET] = sim_cmd_fabric_get,
		[RNICPI_SIM_CMD_ROUTE_GET] = sim_cmd_route_get,
		[RNICPI_SIM_CMD_CAPTURE_START] = sim_cmd_capture_start,
		[RNICPI_SIM_CMD_CAPTURE_STOP] = sim_cmd_capture_stop,
		[RNICPI_SIM_CMD_NODE_SET] = sim_cmd_node_set,
		[RNICPI_SIM_CMD_STATIC_ROUTE_SET] = sim_cmd_static_route,
		[RNICPI_SIM_CMD_STATIC_ROUTE_DELETE] = sim_cmd_static_route,
		[RNICPI_SIM_CMD_LONG_HAUL_SET] = sim_cmd_long_haul_set,
	};
	int err = mutex_lock_killable(&sim_lock);

	if (err)
		return err;
	err = handlers[info->genlhdr->cmd](info);
	sim_routing_settle(sim_active_fabric);
	mutex_unlock(&sim_lock);
	return err;
}

#define CHANGES(name) { .cmd = RNICPI_SIM_CMD_##name, .doit = sim_doit, .flags = GENL_ADMIN_PERM }

static const struct genl_small_ops sim_genl_ops[] = {
	CHANGES(LINK_SET),
	CHANGES(DEV_ATTACH),
	CHANGES(DEV_DETACH),
	CHANGES(DEV_MOVE),
	CHANGES(DEV_FAIL),
	CHANGES(FABRIC_LOAD),
	CHANGES(FABRIC_SET),
	CHANGES(CAPTURE_START),
	CHANGES(CAPTURE_STOP),
	CHANGES(NODE_SET),
	CHANGES(STATIC_ROUTE_SET),
	CHANGES(STATIC_ROUTE_DELETE),
	CHANGES(LONG_HAUL_SET),
	{ .cmd = RNICPI_SIM_CMD_FABRIC_GET, .doit = sim_doit },
	{ .cmd = RNICPI_SIM_CMD_ROUTE_GET, .doit = sim_doit },
	{ .cmd = RNICPI_SIM_CMD_FABRIC_DUMP, .dumpit = sim_cmd_fabric_dump },
	{ .cmd = RNICPI_SIM_CMD_ROUTER_DUMP, .dumpit = sim_cmd_router_dump },
};

struct genl_family sim_family __ro_after_init = {
	.name = RNICPI_SIM_FAMILY,
	.version = RNICPI_SIM_VERSION,
	.maxattr = RNICPI_SIM_ATTR_MAX,
	.policy = sim_policy,
	.netnsok = true,
	/* A detach waits for clients, and must not hold up other families meanwhile. */
	.parallel_ops = true,
	.module = THIS_MODULE,
	.small_ops = sim_genl_ops,
	.n_small_ops = ARRAY_SIZE(sim_genl_ops),
};

int sim_netlink_init(void)
{
	int err = netlink_register_notifier(&sim_capture_notifier);

	if (err)
		return err;
	err = genl_register_family(&sim_family);
	if (err)
		netlink_unregister_notifier(&sim_capture_notifier);
	return err;
}

void sim_netlink_exit(void)
{
	genl_unregister_family(&sim_family);
	/* A capture needs the notifier, which says when its socket goes. */
	sim_captures_end(sim_active_fabric);
	netlink_unregister_notifier(&sim_capture_notifier);
}
