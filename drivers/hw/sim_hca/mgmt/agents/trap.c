// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Traps. A port has one of each kind outstanding, and repeats it until it is
 * repressed. The built-in manager needs none, so they go only to another.
 */
#include <linux/slab.h>

#include "mgmt/mgmt.h"

#define TRIES		5
#define RESEND_JIFFIES	HZ
/* In trap 144. */
#define OTHER_CHANGES		BIT(0)
#define DESCRIPTION_CHANGED	BIT(0)

enum trap_kind {
	TRAP_LINK,
	TRAP_CAPABILITY,
	TRAP_DESCRIPTION,
	TRAP_M_KEY,
	TRAP_PKEY,
	TRAP_QKEY,
};

static const struct {
	u16 number;
	u8 type;
} kinds[] = {
	[TRAP_LINK] = { 128, IB_NOTICE_TYPE_URGENT },
	[TRAP_CAPABILITY] = { 144, IB_NOTICE_TYPE_INFO },
	[TRAP_DESCRIPTION] = { 144, IB_NOTICE_TYPE_INFO },
	[TRAP_M_KEY] = { 256, IB_NOTICE_TYPE_SECURITY },
	[TRAP_PKEY] = { 257, IB_NOTICE_TYPE_SECURITY },
	[TRAP_QKEY] = { 258, IB_NOTICE_TYPE_SECURITY },
};

struct notice {
	u8 type;
	u8 producer[3];
	__be16 number;
	__be16 issuer_lid;
	__be16 toggle_count;
	union {
		__be16 switch_lid;
		struct {
			__be16 reserved;
			__be16 lid;
			__be16 other_changes;
			__be32 cap_mask;
			__be16 changes;
		} __packed capability;
		struct {
			__be16 reserved;
			__be16 slid;
			__be16 dr_slid;
			u8 method;
			u8 reserved2;
			__be16 attribute;
			__be32 modifier;
			__be64 m_key;
		} __packed m_key;
		struct {
			__be16 reserved;
			__be16 slid;
			__be16 dlid;
			__be32 key;
			__be32 sl_src_qpn;
			__be32 dest_qpn;
			struct rnicpi_gid sgid;
			struct rnicpi_gid dgid;
		} __packed key;
	} __packed;
} __packed;

struct trap {
	struct list_head node;
	struct sim_port *port;
	enum trap_kind kind;
	unsigned int tries;
	unsigned long due;
	__be64 tid;
	struct notice notice;
};

/* A port names the built-in manager until the other one has set it. */
static bool is_heard(const struct sim_port *port, const struct sim_sm *sm)
{
	const struct sim_port *home = READ_ONCE(sm->home);

	return READ_ONCE(sm->external_sms) && port->ib.sm_lid &&
	       (port->ib.sm_lid != home->link.lid || READ_ONCE(home->mgmt->cap_mask) & IB_PORT_SM);
}

/* In any context but with interrupts off. */
static void raise(struct sim_port *port, enum trap_kind kind, const struct notice *notice)
{
	struct sim_mgmt *mgmt = port->node->fabric->mgmt;
	struct trap *trap;

	if (!is_heard(port, port->subnet->sm) || test_and_set_bit(kind, &port->mgmt->traps))
		return;
	trap = kmalloc(sizeof(*trap), GFP_ATOMIC | __GFP_NOWARN);
	if (!trap) {
		clear_bit(kind, &port->mgmt->traps);
		return;
	}
	*trap = (struct trap){ .port = port, .kind = kind, .due = jiffies, .notice = *notice };
	spin_lock_bh(&mgmt->lock);
	list_add_tail(&trap->node, &mgmt->new_traps);
	if (!mgmt->stopped)
		mod_delayed_work(sim_mgmt_queue, &mgmt->trap_work, 0);
	spin_unlock_bh(&mgmt->lock);
}

void sim_trap_link_change(struct sim_port *port)
{
	raise(port, TRAP_LINK, &(struct notice){ .switch_lid = cpu_to_be16(port->link.lid) });
}

void sim_trap_capability_change(struct sim_port *port)
{
	raise(port, TRAP_CAPABILITY,
	      &(struct notice){ .capability.lid = cpu_to_be16(port->link.lid) });
}

void sim_trap_description_change(struct sim_port *port)
{
	const struct notice notice = {
		.capability.lid = cpu_to_be16(port->link.lid),
		.capability.other_changes = cpu_to_be16(OTHER_CHANGES),
		.capability.changes = cpu_to_be16(DESCRIPTION_CHANGED),
	};

	raise(port, TRAP_DESCRIPTION, &notice);
}

/* It stops at its largest value. Packets may race on it, and then count once. */
static void count_violation(u16 *count)
{
	WRITE_ONCE(*count, min(READ_ONCE(*count) + 1, U16_MAX));
}

void sim_m_key_violation(struct sim_port *port, u16 slid, const struct ib_smp *smp)
{
	const struct notice notice = {
		.m_key.slid = cpu_to_be16(slid),
		.m_key.dr_slid = smp->dr_slid,
		.m_key.method = smp->method,
		.m_key.attribute = smp->attr_id,
		.m_key.modifier = smp->attr_mod,
		.m_key.m_key = smp->mkey,
	};

	count_violation(&port->mgmt->m_key_violations);
	raise(port, TRAP_M_KEY, &notice);
}

void sim_key_violation(struct sim_port *port, const struct sim_packet *packet, bool is_qkey)
{
	u32 src_qpn = sim_packet_is_datagram(packet) ? packet->src_qpn : 0;
	struct notice notice = {
		.key.slid = cpu_to_be16(packet->slid),
		.key.dlid = cpu_to_be16(packet->dlid),
		.key.key = cpu_to_be32(is_qkey ? packet->qkey : packet->pkey),
		.key.sl_src_qpn = cpu_to_be32((u32)packet->sl << 28 | src_qpn),
		.key.dest_qpn = cpu_to_be32(packet->dest_qpn),
	};

	if (packet->has_grh) {
		notice.key.sgid = packet->sgid;
		notice.key.dgid = packet->dgid;
	}
	count_violation(is_qkey ? &port->mgmt->qkey_violations : &port->mgmt->pkey_violations);
	raise(port, is_qkey ? TRAP_QKEY : TRAP_PKEY, &notice);
}

static void trap_end(struct trap *trap)
{
	clear_bit(trap->kind, &trap->port->mgmt->traps);
	list_del(&trap->node);
	kfree(trap);
}

void sim_trap_repress(struct sim_port *port, __be64 tid)
{
	struct trap *trap;

	list_for_each_entry(trap, &port->node->fabric->mgmt->traps, node) {
		if (trap->port == port && trap->tid == tid) {
			trap_end(trap);
			return;
		}
	}
}

static void trap_send(struct trap *trap)
{
	struct sim_port *port = trap->port;
	const struct rnicpi_mad_addr to = {
		.av = { .dlid = port->ib.sm_lid, .port = port->number, .sl = port->ib.sm_sl },
	};
	struct notice *notice = &trap->notice;
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_TRAP,
		.tid = trap->tid,
		.attr_id = IB_SMP_ATTR_NOTICE,
	};

	notice->type = kinds[trap->kind].type;
	put_unaligned_be24(port->node->type, notice->producer);
	notice->number = cpu_to_be16(kinds[trap->kind].number);
	notice->issuer_lid = cpu_to_be16(port->link.lid);
	if (trap->kind == TRAP_CAPABILITY || trap->kind == TRAP_DESCRIPTION)
		notice->capability.cap_mask = cpu_to_be32(sim_port_cap_mask(port));
	memcpy(smp.data, notice, sizeof(*notice));
	sim_mad_send(port->node, &to, (const struct ib_mad *)&smp);
}

void sim_trap_work(struct work_struct *work)
{
	struct sim_mgmt *mgmt = container_of(work, struct sim_mgmt, trap_work.work);
	struct trap *trap, *next;

	mutex_lock(&mgmt->fabric->lock);
	spin_lock_bh(&mgmt->lock);
	list_splice_tail_init(&mgmt->new_traps, &mgmt->traps);
	spin_unlock_bh(&mgmt->lock);

	list_for_each_entry_safe(trap, next, &mgmt->traps, node) {
		if (time_before(jiffies, trap->due))
			continue;
		if (trap->tries++ == TRIES || !trap->port->subnet->sm->external_sms ||
		    mgmt->stopped) {
			trap_end(trap);
			continue;
		}
		trap->tid = trap->tid ?: cpu_to_be64(++mgmt->last_trap_tid);
		trap->due = jiffies + RESEND_JIFFIES;
		trap_send(trap);
		cond_resched();
	}
	if (!list_empty(&mgmt->traps) && !mgmt->stopped)
		queue_delayed_work(sim_mgmt_queue, &mgmt->trap_work, RESEND_JIFFIES / 2);
	mutex_unlock(&mgmt->fabric->lock);
}

void sim_traps_free(struct sim_mgmt *mgmt)
{
	struct trap *trap, *next;

	list_splice_init(&mgmt->new_traps, &mgmt->traps);
	list_for_each_entry_safe(trap, next, &mgmt->traps, node)
		trap_end(trap);
}
