// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Automatic path migration. A QP with an alternate path clears MigReq in its packets,
 * and is armed once its peer does too. The first to fail over sets the bit again.
 */
#include "qp.h"

/* For a QP that is armed. */
void sim_migrate(struct sim_qp *qp)
{
	struct rnicpi_qp_attr *attr = &qp->soft.base.attr;

	rnicpi_qp_attr_migrate(attr);
	sim_qp_take_path(qp, attr);
	qp->req.retries = 0;
	rnicpi_raise_qp_event(&qp->soft.base, RNICPI_EVENT_PATH_MIG);
}

/* Paths through routers may have all their LIDs in common, but not their flow labels. */
static bool came_by_alternate(const struct sim_link *link, const struct rnicpi_ah_attr *alternate,
			      const struct sim_packet *packet)
{
	if (link->number != alternate->port || !sim_is_from_peer(alternate, packet))
		return false;
	if (packet->source & SIM_SOURCE_GID)
		return packet->flow_label == alternate->flow_label;
	return sim_path_bits(link, packet->dlid) == sim_path_bits(link, alternate->src_path_bits);
}

/* For a QP that has an alternate path. Returns whether the packet may go on to its usual checks. */
bool sim_follow_peer(struct sim_delivery *delivery, struct sim_link *link, struct sim_qp *qp,
		     const struct sim_packet *packet)
{
	struct rnicpi_qp_attr *attr = &qp->soft.base.attr;

	if (attr->path_mig_state == RNICPI_MIG_REARM) {
		if (packet->has_alternate && link == qp->link &&
		    sim_is_from_peer(&attr->av, packet))
			attr->path_mig_state = RNICPI_MIG_ARMED;
		return true;
	}
	if (packet->has_alternate)
		return true;
	if (came_by_alternate(link, &attr->alt_av, packet) &&
	    sim_pkeys_match(packet->pkey, link->pkeys[attr->alt_pkey_index])) {
		sim_migrate(qp);
		return true;
	}
	if (!qp->migration_refused)
		rnicpi_raise_qp_event(&qp->soft.base, RNICPI_EVENT_PATH_MIG_ERR);
	qp->migration_refused = true;
	sim_drop(delivery, qp, SIM_OTHER_DROPS, "a request to migrate came by the wrong path");
	return false;
}

static bool differs(const struct rnicpi_qp_attr *now, const struct rnicpi_qp_attr *attr, u32 mask)
{
	return (!(mask & RNICPI_QP_AV) && memcmp(&now->av, &attr->av, sizeof(now->av))) ||
	       (!(mask & RNICPI_QP_PORT) && now->port != attr->port) ||
	       (!(mask & RNICPI_QP_PKEY_INDEX) && now->pkey_index != attr->pkey_index) ||
	       (!(mask & RNICPI_QP_TIMEOUT) && now->timeout != attr->timeout) ||
	       (!(mask & RNICPI_QP_ALT_PATH) &&
		memcmp(&now->alt_av, &attr->alt_av, sizeof(now->alt_av)));
}

/* Returns -EAGAIN if the QP has armed or migrated since the core read its attributes. */
int sim_modify_migration(struct sim_qp *qp, const struct rnicpi_qp_attr *attr, u32 mask)
{
	struct rnicpi_qp_attr now = *sim_attr(qp);
	bool forced = mask & RNICPI_QP_PATH_MIG_STATE &&
		      now.path_mig_state != RNICPI_MIG_MIGRATED &&
		      attr->path_mig_state == RNICPI_MIG_MIGRATED;

	if (forced && !(mask & RNICPI_QP_ALT_PATH))
		rnicpi_qp_attr_migrate(&now);
	if (forced && mask & RNICPI_QP_ALT_PATH)
		now = *attr;
	if (differs(&now, attr, mask) ||
	    (!(mask & RNICPI_QP_PATH_MIG_STATE) && now.path_mig_state != attr->path_mig_state))
		return -EAGAIN;
	if (mask & (RNICPI_QP_ALT_PATH | RNICPI_QP_PATH_MIG_STATE))
		qp->migration_refused = false;
	if (forced)
		rnicpi_raise_qp_event(&qp->soft.base, RNICPI_EVENT_PATH_MIG);
	return 0;
}
