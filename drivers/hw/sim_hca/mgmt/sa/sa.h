/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The built-in subnet administrator's records.
 */
#ifndef _SIM_SA_H
#define _SIM_SA_H

#include "mgmt/mgmt.h"

/**
 * struct sa_call - one request
 * @sm: the manager whose SA is asked
 * @asker: the port that sent it
 * @method: its method
 * @modifier: its attribute's
 * @components: which fields of @query it sets
 * @query: its record
 * @reply: the headers and the records so far
 * @size: bytes of @reply in use
 * @room: bytes that @reply has
 */
struct sa_call {
	struct sim_sm *sm;
	struct sim_port *asker;
	u8 method;
	u32 modifier;
	u64 components;
	const void *query;
	struct ib_sa_mad *reply;
	size_t size;
	size_t room;
};

/* sa.c */
u16 sa_add_record(struct sa_call *call, const void *record, size_t size);

/* value.c */
u8 sa_rate_code(u32 mbps);
bool sa_fit(u8 wanted, bool has_selector, bool is_rate, u8 *code);
bool sa_allows(u8 wanted, bool has_selector, bool is_rate, u8 code);

static inline u8 sa_exactly(u8 code)
{
	return RNICPI_SA_EXACTLY << RNICPI_SA_SELECTOR_SHIFT | code;
}

/* disjoint.c */
u8 sa_reverse_path_bits(const struct sim_port *from, const struct sim_port *to, u8 dlid_bits);
u8 sa_furthest_bits(const struct sim_port *from, const struct sim_port *to);

/* Each returns the MAD's status. */
u16 sa_node_records(struct sa_call *call);
u16 sa_port_records(struct sa_call *call);
u16 sa_path_records(struct sa_call *call);
u16 sa_member_records(struct sa_call *call);

#endif /* _SIM_SA_H */
