// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The PortInfo attribute.
 */
#include <linux/bitfield.h>

#include "sma.h"

#define HIGH_NIBBLE		GENMASK(7, 4)
#define LOW_NIBBLE		GENMASK(3, 0)
#define M_KEY_PROTECTION	GENMASK(7, 6)
#define LMC			GENMASK(2, 0)
#define VL_STALL_COUNT		GENMASK(7, 5)
#define FIVE_BITS		GENMASK(4, 0)
#define ENFORCE_INBOUND		BIT(3)
#define ENFORCE_OUTBOUND	BIT(2)
#define CLIENT_REREGISTER	BIT(7)
#define PORT_NUMBER		GENMASK(30, 0)

#define ALL_WIDTHS		0xff
#define ALL_BASIC_SPEEDS	0xf
#define NO_EXTENDED_SPEEDS	0x1e
/* VLs are counted by their logarithm, plus one. */
#define VL_CAP			(ilog2(RNICPI_SIM_DATA_VLS) + 1)
/* 4.096 us * 2^16, since an agent may wait for a sweep. */
#define RESPONSE_TIME		16

/* In a port's speeds_enabled. FDR10 is a vendor's, and to PortInfo it is QDR. */
#define BASIC_SPEEDS		GENMASK(RNICPI_SIM_QDR - 1, 0)
#define FDR10_SPEED		BIT(RNICPI_SIM_FDR10 - 1)
#define EXTENDED_SPEEDS		GENMASK(RNICPI_SIM_NDR - 1, RNICPI_SIM_FDR - 1)
#define XDR_SPEED		BIT(RNICPI_SIM_XDR - 1)

/* The second set of extended speeds, of which XDR is the first. */
#define SPEEDS2_OFFSET		56
#define XDR_ACTIVE		BIT(5)
#define XDR_SUPPORTED		BIT(3)
#define XDR_ENABLED		BIT(0)
#define SPEEDS2_ENABLED		GENMASK(2, 0)

#define CAPS                                                                                \
	(IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP | IB_PORT_LED_INFO_SUP |                     \
	 IB_PORT_SYS_IMAGE_GUID_SUP | IB_PORT_EXTENDED_SPEEDS_SUP | IB_PORT_CAP_MASK2_SUP | \
	 IB_PORT_CAP_MASK_NOTICE_SUP)
#define CAPS2                                                                                  \
	(IB_PORT_LINK_WIDTH_2X_SUP | IB_PORT_LINK_SPEED_HDR_SUP | IB_PORT_LINK_SPEED_NDR_SUP | \
	 IB_PORT_EXTENDED_SPEEDS2_SUP | IB_PORT_LINK_SPEED_XDR_SUP)

/* The kernel's own definition stops short of the extended speeds. */
struct port_info_tail {
	__be16 cap_mask2;
	u8 extended_active_supported;
	u8 extended_enabled;
} __packed;

#define TAIL_OFFSET (IB_SMP_DATA_SIZE - sizeof(struct port_info_tail))

/* Lanes, by PortInfo's bit for them. */
static const u8 width_bits[] = { 1, 4, 8, 12, 2 };

static u8 encode_widths(u16 lanes)
{
	u8 mask = 0;

	for (int i = 0; i < ARRAY_SIZE(width_bits); i++)
		mask |= lanes & BIT(width_bits[i]) ? BIT(i) : 0;
	return mask;
}

static u16 decode_widths(u8 mask)
{
	u16 lanes = 0;

	for (int i = 0; i < ARRAY_SIZE(width_bits); i++)
		lanes |= mask & BIT(i) ? BIT(width_bits[i]) : 0;
	return lanes;
}

u32 sim_port_cap_mask(const struct sim_port *port)
{
	const struct sim_sm *sm = port->subnet->sm;

	return CAPS | READ_ONCE(port->mgmt->cap_mask) |
	       (sim_is_adapter(port->node) ? IB_PORT_CLIENT_REG_SUP | IB_PORT_CM_SUP : 0) |
	       (port == sm->home && !READ_ONCE(sm->external_sms) ? IB_PORT_SM : 0);
}

u8 sim_port_phys_state(const struct sim_port *port)
{
	if (port->state != RNICPI_PORT_DOWN)
		return RNICPI_PHYS_LINK_UP;
	return port->phy.disabled ? RNICPI_PHYS_DISABLED : RNICPI_PHYS_POLLING;
}

static void get_address(const struct sim_port *port, struct ib_port_info *info, bool hides_m_key)
{
	struct port_info_tail *tail = (void *)info + TAIL_OFFSET;
	const struct sim_port_mgmt *mgmt = port->mgmt;

	info->mkey = cpu_to_be64(hides_m_key ? 0 : mgmt->m_key);
	memcpy(&info->gid_prefix, port->ib.gids[0].raw, sizeof(info->gid_prefix));
	info->lid = cpu_to_be16(port->link.lid);
	info->sm_lid = cpu_to_be16(port->ib.sm_lid);
	info->cap_mask = cpu_to_be32(sim_port_cap_mask(port));
	info->mkey_lease_period = cpu_to_be16(mgmt->lease_seconds);
	info->mkeyprot_resv_lmc = FIELD_PREP(M_KEY_PROTECTION, mgmt->m_key_protection) |
				  port->link.lmc;
	info->neighbormtu_mastersmsl |= port->ib.sm_sl;
	info->mkey_violations = cpu_to_be16(mgmt->m_key_violations);
	info->pkey_violations = cpu_to_be16(READ_ONCE(mgmt->pkey_violations));
	info->qkey_violations = cpu_to_be16(READ_ONCE(mgmt->qkey_violations));
	info->guid_cap = SIM_GID_TABLE_LEN;
	info->clientrereg_resv_subnetto = mgmt->subnet_timeout;
	info->resv_resptimevalue = RESPONSE_TIME;
	tail->cap_mask2 = cpu_to_be16(CAPS2);
}

static void get_link(const struct sim_port *port, struct ib_port_info *info)
{
	struct port_info_tail *tail = (void *)info + TAIL_OFFSET;
	u16 supported = sim_speeds_supported(port), enabled = supported & port->phy.speeds_enabled;
	/* To a tool that knows no XDR, it is NDR. */
	u16 active = BIT(min_t(u8, port->phy.active.speed, RNICPI_SIM_NDR) - 1);

	info->link_width_supported = encode_widths(sim_widths_supported(port));
	info->link_width_enabled =
		encode_widths(sim_widths_supported(port) & port->phy.widths_enabled);
	info->link_width_active = encode_widths(BIT(port->phy.active.width));
	info->linkspeed_portstate = FIELD_PREP(HIGH_NIBBLE, supported & BASIC_SPEEDS) | port->state;
	info->portphysstate_linkdown = FIELD_PREP(HIGH_NIBBLE, sim_port_phys_state(port)) |
				       port->mgmt->link_down_default;
	info->linkspeedactive_enabled =
		FIELD_PREP(HIGH_NIBBLE, active & BASIC_SPEEDS ?: BIT(RNICPI_SIM_QDR - 1)) |
		(enabled & BASIC_SPEEDS);
	tail->extended_active_supported =
		FIELD_PREP(HIGH_NIBBLE, FIELD_GET(EXTENDED_SPEEDS, active)) |
		FIELD_GET(EXTENDED_SPEEDS, supported);
	tail->extended_enabled = FIELD_GET(EXTENDED_SPEEDS, enabled);
	((u8 *)info)[SPEEDS2_OFFSET] = (port->phy.active.speed == RNICPI_SIM_XDR ? XDR_ACTIVE : 0) |
				       (supported & XDR_SPEED ? XDR_SUPPORTED : 0) |
				       (enabled & XDR_SPEED ? XDR_ENABLED : 0);

	info->neighbormtu_mastersmsl =
		FIELD_PREP(HIGH_NIBBLE, port->link.mtu_shift - SIM_MTU_CODE_BIAS);
	info->inittypereply_mtucap = port->phy.cable.mtu_shift - SIM_MTU_CODE_BIAS;
	info->vlcap_inittype = FIELD_PREP(HIGH_NIBBLE, VL_CAP);
	info->vl_high_limit = port->ib.qos.arbitration.high_limit;
	info->vl_arb_high_cap = RNICPI_SIM_ARBITRATION_ENTRIES;
	info->vl_arb_low_cap = RNICPI_SIM_ARBITRATION_ENTRIES;
	info->vlstallcnt_hoqlife = FIELD_PREP(VL_STALL_COUNT, port->ib.vl_stall_count) |
				   port->ib.qos.hoq_life;
	info->operationalvl_pei_peo_fpi_fpo = FIELD_PREP(HIGH_NIBBLE, fls(port->ib.data_vls)) |
					      (port->ib.enforces_inbound ? ENFORCE_INBOUND : 0) |
					      (port->ib.enforces_outbound ? ENFORCE_OUTBOUND : 0);
	info->localphyerrors_overrunerrors = port->mgmt->error_thresholds;
}

static bool is_base_port0(const struct sim_port *port)
{
	return !port->number && !port->node->enhanced_port0;
}

/* In most fields, 0 means "leave it". A port goes up one state at a time. */
static bool state_is_valid(const struct sim_port *port, const struct ib_port_info *new)
{
	u8 state = new->linkspeed_portstate & LOW_NIBBLE;

	if (FIELD_GET(HIGH_NIBBLE, new->portphysstate_linkdown) > RNICPI_PHYS_DISABLED ||
	    (new->portphysstate_linkdown & LOW_NIBBLE) > RNICPI_PHYS_POLLING)
		return false;
	if (state == RNICPI_PORT_ARMED || state == RNICPI_PORT_ACTIVE)
		return port->state == state || port->state == state - 1 || is_base_port0(port);
	return state <= RNICPI_PORT_DOWN;
}

static bool link_is_valid(const struct sim_port *port, const struct ib_port_info *new)
{
	const struct port_info_tail *tail = (const void *)new + TAIL_OFFSET;
	u8 mtu = FIELD_GET(HIGH_NIBBLE, new->neighbormtu_mastersmsl);
	u8 basic = new->linkspeedactive_enabled & LOW_NIBBLE;
	u8 extended = tail->extended_enabled & FIVE_BITS;
	u16 speeds = sim_speeds_supported(port);

	return (new->link_width_enabled == ALL_WIDTHS ||
		!(new->link_width_enabled & ~encode_widths(sim_widths_supported(port)))) &&
	       (basic == ALL_BASIC_SPEEDS || !(basic & ~(speeds & BASIC_SPEEDS))) &&
	       (extended >= NO_EXTENDED_SPEEDS ||
		!(extended & ~FIELD_GET(EXTENDED_SPEEDS, speeds))) &&
	       mtu && mtu + SIM_MTU_CODE_BIAS <= port->phy.cable.mtu_shift &&
	       FIELD_GET(HIGH_NIBBLE, new->operationalvl_pei_peo_fpi_fpo) <= VL_CAP;
}

static bool is_valid(struct sim_port *port, const struct ib_port_info *new)
{
	if (port == sim_end_port(port) && (sim_lid_is_multicast(be16_to_cpu(new->lid)) ||
					   sim_lid_is_multicast(be16_to_cpu(new->sm_lid))))
		return false;
	return state_is_valid(port, new) && (!port->number || link_is_valid(port, new));
}

static void set_address(struct sim_port *port, const struct ib_port_info *new)
{
	struct sim_port_mgmt *mgmt = port->mgmt;

	mgmt->m_key = be64_to_cpu(new->mkey);
	mgmt->lease_seconds = be16_to_cpu(new->mkey_lease_period);
	mgmt->m_key_protection = FIELD_GET(M_KEY_PROTECTION, new->mkeyprot_resv_lmc);
	port->ib.sm_sl = new->neighbormtu_mastersmsl & LOW_NIBBLE;
	mgmt->subnet_timeout = new->clientrereg_resv_subnetto & FIVE_BITS;
	/* These can only be cleared. */
	if (!new->mkey_violations)
		mgmt->m_key_violations = 0;
	if (!new->pkey_violations)
		WRITE_ONCE(mgmt->pkey_violations, 0);
	if (!new->qkey_violations)
		WRITE_ONCE(mgmt->qkey_violations, 0);
	sim_port_set_prefix(port, be64_to_cpu(new->gid_prefix));
	port->link.lid = be16_to_cpu(new->lid);
	port->link.lmc = is_base_port0(port) ? 0 : new->mkeyprot_resv_lmc & LMC;
	port->ib.sm_lid = be16_to_cpu(new->sm_lid);
}

/* They take effect when the link is next trained. FDR10 goes with QDR. */
static void set_rates(struct sim_port *port, const struct ib_port_info *new)
{
	const struct port_info_tail *tail = (const void *)new + TAIL_OFFSET;
	u8 basic = new->linkspeedactive_enabled & BASIC_SPEEDS;
	u8 extended = tail->extended_enabled & FIVE_BITS;
	u8 second = ((const u8 *)new)[SPEEDS2_OFFSET] & SPEEDS2_ENABLED;
	u16 speeds = port->phy.speeds_enabled, supported = sim_speeds_supported(port);
	u16 widths = decode_widths(new->link_width_enabled);

	/* To enable all that this cable supports leaves a better cable free to do more. */
	if (widths)
		port->phy.widths_enabled = sim_widths_supported(port) & ~widths ? widths : U16_MAX;
	if (basic)
		speeds = (speeds & (EXTENDED_SPEEDS | XDR_SPEED)) | basic |
			 (basic & BIT(RNICPI_SIM_QDR - 1) ? FDR10_SPEED : 0);
	if (extended)
		speeds = (speeds & ~EXTENDED_SPEEDS) |
			 FIELD_PREP(EXTENDED_SPEEDS,
				    extended == NO_EXTENDED_SPEEDS ? 0 : extended & LOW_NIBBLE);
	/* A manager that knows no XDR holds a link to a slower speed by disabling NDR. */
	if (!(speeds & BIT(RNICPI_SIM_NDR - 1)) || (second && !(second & XDR_ENABLED)))
		speeds &= ~XDR_SPEED;
	else if (second || !(port->phy.speeds_enabled & BIT(RNICPI_SIM_NDR - 1)))
		speeds |= XDR_SPEED;
	port->phy.speeds_enabled = supported & ~speeds ? speeds : U16_MAX;
}

static void set_link(struct sim_port *port, const struct ib_port_info *new)
{
	u8 vls = FIELD_GET(HIGH_NIBBLE, new->operationalvl_pei_peo_fpi_fpo);
	u8 phys = FIELD_GET(HIGH_NIBBLE, new->portphysstate_linkdown);
	u8 enforce = sim_is_switch(port->node) ? new->operationalvl_pei_peo_fpi_fpo : 0;

	set_rates(port, new);
	port->link.mtu_shift =
		FIELD_GET(HIGH_NIBBLE, new->neighbormtu_mastersmsl) + SIM_MTU_CODE_BIAS;
	port->ib.data_vls = vls ? BIT(vls - 1) : port->ib.data_vls;
	port->phy.disabled = phys ? phys == RNICPI_PHYS_DISABLED : port->phy.disabled;
	port->ib.enforces_inbound = enforce & ENFORCE_INBOUND;
	port->ib.enforces_outbound = enforce & ENFORCE_OUTBOUND;
	port->ib.vl_stall_count = FIELD_GET(VL_STALL_COUNT, new->vlstallcnt_hoqlife);
	port->ib.qos.hoq_life = new->vlstallcnt_hoqlife & FIVE_BITS;
	port->ib.qos.arbitration.high_limit = new->vl_high_limit;
	port->mgmt->error_thresholds = new->localphyerrors_overrunerrors;
	port->mgmt->link_down_default = new->portphysstate_linkdown & LOW_NIBBLE ?:
				       port->mgmt->link_down_default;
}

static void set(struct sim_port *port, const struct ib_port_info *new)
{
	u8 state = new->linkspeed_portstate & LOW_NIBBLE;
	struct sim_port_snapshot before;

	sim_port_begin_change(port, &before);
	if (port == sim_end_port(port))
		set_address(port, new);
	if (port->number)
		set_link(port, new);
	if (is_base_port0(port))
		port->state = RNICPI_PORT_ACTIVE;
	else if (state >= RNICPI_PORT_ARMED)
		WRITE_ONCE(port->state, state);
	sim_port_end_change(port, &before);

	if (new->clientrereg_resv_subnetto & CLIENT_REREGISTER)
		sim_port_event(port, RNICPI_EVENT_CLIENT_REREGISTER);
	if (state == RNICPI_PORT_DOWN || FIELD_GET(HIGH_NIBBLE, new->portphysstate_linkdown))
		sim_link_train(port);
}

/* An adapter may be asked about any of its ports, and 0 is the one that was asked. */
static struct sim_port *named_port(const struct sma_call *call)
{
	u32 number = call->modifier & PORT_NUMBER;
	struct sim_node *node = call->port->node;

	if (number > node->num_ports)
		return NULL;
	return number || sim_is_switch(node) ? &node->ports[number] : call->port;
}

/* A manager may look at a node's ports in other subnets, and at long-haul ones, but no more. */
static bool is_in_reach(const struct sim_port *port, const struct sim_port *asked)
{
	return port->peer ? port->subnet == asked->subnet : !sim_is_router(port->node);
}

u16 sma_port_info(const struct sma_call *call)
{
	struct sim_port *port = named_port(call);
	struct ib_port_info *info = call->get;
	bool valid;

	if (!port)
		return SMA_BAD_VALUE;
	/* The M_Key that was checked is that of the port that was asked. */
	valid = !call->set ||
		(is_valid(port, call->set) && is_in_reach(port, call->port) &&
		 (!port->mgmt->m_key || sim_end_port(port) == sim_end_port(call->port)));
	if (call->set && valid)
		set(port, call->set);

	info->local_port_num = call->port->number;
	get_link(port, info);
	if (port == sim_end_port(port))
		get_address(port, info, call->hides_m_key || port != sim_end_port(call->port));
	return valid ? 0 : SMA_BAD_VALUE;
}

struct vendor_port_info {
	__be32 change_enabled;
	__be32 supported;
	__be32 enabled;
	__be32 active;
} __packed;

/* Mellanox's extension, which is how tools tell FDR10 from QDR. It cannot be changed. */
u16 sma_vendor_port_info(const struct sma_call *call)
{
	const struct sim_port *port = named_port(call);
	struct vendor_port_info *fdr10 = call->get;

	if (!port)
		return SMA_BAD_VALUE;
	fdr10->supported = cpu_to_be32(port->phy.cable.rate.speed == RNICPI_SIM_FDR10);
	fdr10->enabled = fdr10->supported;
	fdr10->active = cpu_to_be32(port->phy.active.speed == RNICPI_SIM_FDR10);
	return 0;
}
