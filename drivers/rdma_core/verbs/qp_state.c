// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The QP state tables. They are pure logic, and need nothing else.
 */
#include <linux/kernel.h>

#include "qp_state.h"

/* The attributes that mean something for each type. */
#define ANY_TYPE                                                                     \
	(RNICPI_QP_CUR_STATE | RNICPI_QP_NOTIFY_DRAINED | RNICPI_QP_PKEY_INDEX |     \
	 RNICPI_QP_PORT | RNICPI_QP_SQ_PSN)
#define DATAGRAM (ANY_TYPE | RNICPI_QP_QKEY)
#define CONNECTED                                                                    \
	(ANY_TYPE | RNICPI_QP_ACCESS | RNICPI_QP_AV | RNICPI_QP_PATH_MTU |           \
	 RNICPI_QP_DEST_QPN | RNICPI_QP_RQ_PSN | RNICPI_QP_ALT_PATH | RNICPI_QP_PATH_MIG_STATE)
#define RELIABLE (CONNECTED | REQUESTER | RESPONDER)

/* Groups that transitions take together. */
#define LOCAL (RNICPI_QP_PKEY_INDEX | RNICPI_QP_QKEY | RNICPI_QP_ACCESS)
#define PEER (RNICPI_QP_AV | RNICPI_QP_PATH_MTU | RNICPI_QP_DEST_QPN | RNICPI_QP_RQ_PSN)
#define RESPONDER (RNICPI_QP_MAX_DEST_RD_ATOMIC | RNICPI_QP_MIN_RNR_TIMER)
#define REQUESTER \
	(RNICPI_QP_TIMEOUT | RNICPI_QP_RETRY_CNT | RNICPI_QP_RNR_RETRY | RNICPI_QP_MAX_RD_ATOMIC)
#define MIGRATION (RNICPI_QP_ALT_PATH | RNICPI_QP_PATH_MIG_STATE)
#define RESUME (RNICPI_QP_CUR_STATE | RNICPI_QP_QKEY | RNICPI_QP_ACCESS)
#define LIVE (RESUME | MIGRATION | RNICPI_QP_MIN_RNR_TIMER)
#define DRAINED (LOCAL | MIGRATION | REQUESTER | RESPONDER | RNICPI_QP_AV | RNICPI_QP_PORT)

static const struct {
	u8 from;
	u8 to;
	struct rnicpi_qp_rule rule;
} transitions[] = {
	{ RNICPI_QPS_RESET, RNICPI_QPS_INIT, { LOCAL | RNICPI_QP_PORT, 0 } },
	{ RNICPI_QPS_INIT, RNICPI_QPS_INIT, { 0, LOCAL | RNICPI_QP_PORT } },
	{ RNICPI_QPS_INIT, RNICPI_QPS_RTR, { PEER | RESPONDER, LOCAL | RNICPI_QP_ALT_PATH } },
	{ RNICPI_QPS_RTR, RNICPI_QPS_RTS, { RNICPI_QP_SQ_PSN | REQUESTER, LIVE } },
	{ RNICPI_QPS_RTS, RNICPI_QPS_RTS, { 0, LIVE } },
	{ RNICPI_QPS_RTS, RNICPI_QPS_SQD, { 0, RNICPI_QP_NOTIFY_DRAINED } },
	{ RNICPI_QPS_SQD, RNICPI_QPS_SQD, { 0, DRAINED } },
	{ RNICPI_QPS_SQD, RNICPI_QPS_RTS, { 0, LIVE } },
	{ RNICPI_QPS_SQE, RNICPI_QPS_RTS, { 0, RESUME } },
};

static u32 type_attributes(enum rnicpi_qp_type type)
{
	switch (type) {
	case RNICPI_QP_RC:
		return RELIABLE;
	case RNICPI_QP_UC:
		return CONNECTED;
	case RNICPI_QP_UD:
		return DATAGRAM;
	}
	return 0;
}

/* Returns whether a modify may make this move, and if so fills in what it takes. */
bool rnicpi_qp_transition(enum rnicpi_qp_type type, u32 from, u32 to, struct rnicpi_qp_rule *rule)
{
	u32 meaningful = type_attributes(type);

	*rule = (struct rnicpi_qp_rule){};
	if (to == RNICPI_QPS_RESET || (to == RNICPI_QPS_ERR && from != RNICPI_QPS_RESET))
		return true;

	/* Only a reliable QP can move to another port once it has left INIT. */
	if (from == RNICPI_QPS_SQD && type != RNICPI_QP_RC)
		meaningful &= ~RNICPI_QP_PORT;
	for (int i = 0; i < ARRAY_SIZE(transitions); i++) {
		if (transitions[i].from == from && transitions[i].to == to) {
			rule->required = transitions[i].rule.required & meaningful;
			rule->optional = transitions[i].rule.optional & meaningful;
			return true;
		}
	}
	return false;
}

/*
 * The same where the provider makes the connections, as on iWARP. There INIT and
 * RTR are both Idle, and SQD is Closing. A connection brings its own path, so no
 * attribute is required.
 */
bool rnicpi_stream_qp_transition(u32 from, u32 to, struct rnicpi_qp_rule *rule)
{
	*rule = (struct rnicpi_qp_rule){
		.optional = RNICPI_QP_CUR_STATE | RNICPI_QP_ACCESS | RNICPI_QP_PORT |
			    RNICPI_QP_PKEY_INDEX | REQUESTER | RESPONDER,
	};
	switch (to) {
	case RNICPI_QPS_RESET:
		return true;
	case RNICPI_QPS_INIT:
		return from <= RNICPI_QPS_RTR;
	case RNICPI_QPS_RTR:
		return from == RNICPI_QPS_INIT || from == RNICPI_QPS_RTR;
	case RNICPI_QPS_RTS:
		return from >= RNICPI_QPS_INIT && from <= RNICPI_QPS_RTS;
	case RNICPI_QPS_SQD:
	case RNICPI_QPS_ERR:
		return from != RNICPI_QPS_RESET;
	}
	return false;
}

/* Returns the capability of ports that carry this type, or 0 for an unknown type. */
enum rnicpi_port_cap rnicpi_qp_type_cap(enum rnicpi_qp_type type)
{
	switch (type) {
	case RNICPI_QP_RC:
		return RNICPI_PORT_CAP_RC;
	case RNICPI_QP_UC:
		return RNICPI_PORT_CAP_UC;
	case RNICPI_QP_UD:
		return RNICPI_PORT_CAP_UD;
	}
	return 0;
}
