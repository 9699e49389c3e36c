// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Adverts on the wire, and what each listener keeps of them. They are SMPs, so that
 * they need no credit and no partition, and no program without privilege can make one.
 */
#include <linux/slab.h>

#include "fabric/router/router.h"
#include "mgmt/mgmt.h"

#define ADVERT_ATTRIBUTE	cpu_to_be16(0xff52)
#define ENTRIES_PER_PART	6
/* Beats after which a speaker counts as dead. */
#define MAX_SILENCE		4
#define MIN_MTU_SHIFT		8

struct part {
	struct ib_mad_hdr header;
	__be64 router;
	__be32 generation;
	__be16 num_offers;
	__be16 num_interests;
	__be16 first; /* the index of this part's first entry */
	u8 from_sa;
	u8 to_sa;
	u8 reserved[20];
	union sim_entry entries[ENTRIES_PER_PART];
};

static_assert(sizeof(struct part) == sizeof(struct ib_mad));

/* For the SA, @port is NULL. */
struct sim_hearing *sim_hearing_create(struct sim_subnet *subnet, struct sim_port *port)
{
	bool is_long_haul = port && !port->peer;
	u32 count = is_long_haul ? 2 : subnet->num_gateways;
	struct sim_hearing *hearing =
		kzalloc(struct_size(hearing, speakers, count + 1), GFP_KERNEL);

	if (!hearing)
		return NULL;
	hearing->fabric = subnet->fabric;
	hearing->num_routers = count;
	for (u32 i = 0; i < count; i++)
		hearing->speakers[i].port = !is_long_haul ? subnet->gateways[i] : i ? NULL : port;
	return hearing;
}

/* No packet moves any more. */
void sim_hearing_free(struct sim_hearing *hearing)
{
	for (u32 i = 0; hearing && i <= hearing->num_routers; i++) {
		kvfree(rcu_access_pointer(hearing->speakers[i].advert));
		kvfree(hearing->speakers[i].partial);
	}
	kfree(hearing);
}

static u32 num_entries(const struct sim_advert *advert)
{
	return advert->num_offers + advert->num_interests;
}

static bool say_the_same(const struct sim_advert *one, const struct sim_advert *other)
{
	if (!one || !other)
		return one == other;
	return one->router == other->router && one->num_offers == other->num_offers &&
	       one->num_interests == other->num_interests &&
	       !memcmp(one->entries, other->entries,
		       flex_array_size(one, entries, num_entries(one)));
}

/* Takes over the advert, which may be NULL. Returns whether it is news. */
bool sim_hearing_publish(struct sim_hearing *hearing, struct sim_speaker *speaker,
			 struct sim_advert *advert)
{
	struct sim_advert *old = sim_heard(hearing, speaker);

	speaker->silence = 0;
	if (say_the_same(old, advert)) {
		kvfree(advert);
		return false;
	}
	rcu_assign_pointer(speaker->advert, advert);
	if (old)
		kvfree_rcu(old, rcu);
	return true;
}

/* Forget those that are silent, or whose port is down. Returns whether there were any. */
bool sim_hearing_age(struct sim_hearing *hearing, const struct sim_speaker *own, bool beat)
{
	bool any = false;

	for (u32 i = 0; i <= hearing->num_routers; i++) {
		struct sim_speaker *speaker = &hearing->speakers[i];

		speaker->silence += beat;
		if (speaker != own && (speaker->silence > MAX_SILENCE ||
				       (speaker->port &&
					speaker->port->state != RNICPI_PORT_ACTIVE)))
			any |= sim_hearing_publish(hearing, speaker, NULL);
	}
	return any;
}

void sim_hearing_clear(struct sim_hearing *hearing)
{
	for (u32 i = 0; i <= hearing->num_routers; i++)
		sim_hearing_publish(hearing, &hearing->speakers[i], NULL);
}

bool sim_mad_is_advert(const struct ib_mad *mad)
{
	return mad->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED &&
	       mad->mad_hdr.method == IB_MGMT_METHOD_SEND &&
	       mad->mad_hdr.attr_id == ADVERT_ATTRIBUTE;
}

static void send_part(struct sim_port *from, u16 dlid, bool to_sa, struct part *part)
{
	const struct rnicpi_mad_addr to = { .av = { .dlid = dlid, .port = from->number } };

	part->to_sa = to_sa;
	if (dlid)
		sim_mad_send(from->node, &to, (const struct ib_mad *)part);
}

static void send_to_all(struct sim_port *from, struct part *part)
{
	const struct sim_subnet *subnet = from->subnet;

	if (!part->from_sa && !from->peer) {
		send_part(from, RNICPI_PERMISSIVE_LID, false, part);
		return;
	}
	for (u32 i = 0; i < subnet->num_gateways; i++)
		if ((part->from_sa || subnet->gateways[i] != from) &&
		    subnet->gateways[i]->state == RNICPI_PORT_ACTIVE)
			send_part(from, subnet->gateways[i]->lid, false, part);
	if (!part->from_sa && !subnet->sm->rivals)
		send_part(from, subnet->sm->home->lid, true, part);
}

void sim_advert_send(struct sim_port *from, bool from_sa, const struct sim_advert *advert)
{
	struct part part = {
		.header = {
			.base_version = IB_MGMT_BASE_VERSION,
			.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
			.class_version = 1,
			.method = IB_MGMT_METHOD_SEND,
			.attr_id = ADVERT_ATTRIBUTE,
		},
		.router = cpu_to_be64(advert->router),
		.generation = cpu_to_be32(++from->node->fabric->mgmt->routing.generation),
		.num_offers = cpu_to_be16(advert->num_offers),
		.num_interests = cpu_to_be16(advert->num_interests),
		.from_sa = from_sa,
	};
	u32 first = 0;

	do {
		u32 count = min_t(u32, num_entries(advert) - first, ENTRIES_PER_PART);

		part.first = cpu_to_be16(first);
		memcpy_and_pad(part.entries, sizeof(part.entries), advert->entries + first,
			       count * sizeof(*part.entries), 0);
		send_to_all(from, &part);
		first += count;
		cond_resched();
	} while (first < num_entries(advert));
}

static struct sim_hearing *find_listener(struct sim_port *port, const struct part *part)
{
	const struct sim_sm *sm = port->subnet->sm;

	if (part->to_sa)
		return sim_end_port(port) == sm->home && !sm->rivals ? sm->hearing : NULL;
	return sim_is_router(port->node) && sim_gateway_works(port) ? sim_gateway(port)->hearing :
								      NULL;
}

static struct sim_speaker *find_speaker(struct sim_port *port, struct sim_hearing *hearing,
					u16 slid, const struct part *part)
{
	struct sim_speaker *speaker;

	if (port->number && !port->peer)
		return part->from_sa || part->to_sa ? NULL : &hearing->speakers[1];
	if (part->from_sa)
		return !part->to_sa && slid == port->subnet->sm->home->lid ?
		       sim_sa_speaker(hearing) : NULL;
	sim_for_each_router_heard(speaker, hearing)
		if (speaker->port->lid == slid && (part->to_sa || speaker->port != port))
			return speaker;
	return NULL;
}

/* Searches need the order, and the SA makes groups of what it is told. */
static bool is_sound(const struct sim_advert *advert)
{
	for (u32 i = 0; i < num_entries(advert); i++) {
		const union sim_entry *entry = &advert->entries[i];
		bool is_offer = i < advert->num_offers;

		if (i && i != advert->num_offers &&
		    memcmp(entry - 1, entry,
			   is_offer ? SIM_OFFER_ORDER_SIZE : sizeof(struct rnicpi_gid)) >= 0)
			return false;
		if (is_offer && (!entry->offer.prefix || !entry->offer.metric ||
				 entry->offer.mtu_shift < MIN_MTU_SHIFT ||
				 entry->offer.mtu_shift > SIM_MTU_SHIFT))
			return false;
		if (!is_offer && (!sim_gid_is_group(&entry->interest.mgid) ||
				  !sim_group_is_wide(&entry->interest.mgid)))
			return false;
	}
	return true;
}

/* Parts come in order. After a lost one, the whole advert comes again with the next beat. */
static bool take_part(struct sim_speaker *speaker, const struct part *part)
{
	u32 offers = be16_to_cpu(part->num_offers), interests = be16_to_cpu(part->num_interests);
	struct sim_advert *advert = speaker->partial;
	u32 count;

	if (!part->first) {
		if (offers > SIM_MAX_OFFERS || interests > SIM_MAX_INTERESTS)
			return false;
		kvfree(advert);
		advert = sim_advert_alloc(be64_to_cpu(part->router), offers, interests);
		speaker->partial = advert;
		if (!advert)
			return false;
		advert->num_offers = offers;
		advert->num_interests = interests;
		speaker->generation = be32_to_cpu(part->generation);
		speaker->arrived = 0;
	}
	if (!advert || speaker->generation != be32_to_cpu(part->generation) ||
	    speaker->arrived != be16_to_cpu(part->first))
		return false;
	count = min_t(u32, num_entries(advert) - speaker->arrived, ENTRIES_PER_PART);
	memcpy(advert->entries + speaker->arrived, part->entries, count * sizeof(*part->entries));
	speaker->arrived += count;
	return true;
}

/* Returns false if the MAD is of no use. */
bool sim_advert_receive(struct sim_port *port, u16 slid, const struct ib_mad *mad)
{
	const struct part *part = (const struct part *)mad;
	struct sim_hearing *hearing = find_listener(port, part);
	struct sim_speaker *speaker = hearing ? find_speaker(port, hearing, slid, part) : NULL;
	struct sim_advert *advert;
	bool is_new;

	if (!speaker || !take_part(speaker, part))
		return false;
	advert = speaker->partial;
	if (speaker->arrived < num_entries(advert))
		return true;
	speaker->partial = NULL;
	if (!is_sound(advert)) {
		kvfree(advert);
		return false;
	}
	/* A newcomer has heard nothing yet, and should not have to wait for a beat. */
	is_new = !sim_heard(hearing, speaker);
	if (sim_hearing_publish(hearing, speaker, advert))
		sim_routing_changed(hearing->fabric, is_new);
	return true;
}
