// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Searching what has been heard. Routers, SAs and adapters all choose with this,
 * and so each can tell what the others will choose.
 */
#include <linux/bsearch.h>

#include "router.h"

static int compare_gids(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct rnicpi_gid));
}

static int compare_to_wish(const struct sim_offer *offer, const struct sim_wish *wish)
{
	u64 prefix = be64_to_cpu(offer->prefix);

	if (prefix != wish->prefix)
		return prefix < wish->prefix ? -1 : 1;
	return be16_to_cpu(offer->partition) - (wish->pkey & ~SIM_PKEY_FULL);
}

/* These two take a NULL advert too. */
static const struct sim_offer *find_offer(const struct sim_advert *advert,
					  const struct sim_wish *wish)
{
	u32 count = advert ? advert->num_offers : 0, first = 0;

	for (u32 end = count; first < end;) {
		u32 middle = (first + end) / 2;

		if (compare_to_wish(&advert->entries[middle].offer, wish) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (; first < count && !compare_to_wish(&advert->entries[first].offer, wish); first++)
		if (advert->entries[first].offer.classes & wish->classes)
			return &advert->entries[first].offer;
	return NULL;
}

const struct sim_interest *sim_find_interest(const struct sim_advert *advert,
					     const struct rnicpi_gid *mgid)
{
	return advert ? bsearch(mgid, advert->entries + advert->num_offers, advert->num_interests,
				sizeof(*advert->entries), compare_gids) : NULL;
}

static bool comes_before(const struct sim_way *one, const struct sim_way *other)
{
	if (one->offer->lowest != other->offer->lowest)
		return be64_to_cpu(one->offer->lowest) < be64_to_cpu(other->offer->lowest);
	return one->router < other->router;
}

static void consider(struct sim_ways *ways, const struct sim_way *way)
{
	u32 at;

	if (ways->count && way->offer->metric > ways->ways[0].offer->metric)
		return;
	if (ways->count && way->offer->metric < ways->ways[0].offer->metric)
		ways->count = 0;
	for (at = ways->count; at && comes_before(way, &ways->ways[at - 1]); at--)
		if (at < SIM_MAX_WAYS)
			ways->ways[at] = ways->ways[at - 1];
	if (at < SIM_MAX_WAYS)
		ways->ways[at] = *way;
	ways->count += ways->count < SIM_MAX_WAYS;
}

/* A router gives the port that has the hearing as @out, and then passes over its own offers. */
void sim_ways_add(struct sim_ways *ways, const struct sim_hearing *hearing, struct sim_port *out,
		  const struct sim_wish *wish)
{
	const struct sim_speaker *speaker;

	sim_for_each_router_heard(speaker, hearing) {
		const struct sim_advert *advert = sim_heard(hearing, speaker);
		const struct sim_offer *offer;

		if (out && speaker->port && speaker->port->node == out->node)
			continue;
		offer = find_offer(advert, wish);
		if (offer)
			consider(ways,
				 &(struct sim_way){ out, speaker->port, offer, advert->router });
	}
}

/* Returns whether a group has members in the subnet of a router's port, or further that way. */
bool sim_members_lie_beyond(struct sim_port *port, const struct rnicpi_gid *mgid)
{
	struct sim_hearing *hearing = sim_gateway(port)->hearing;

	for (u32 i = 0; i <= hearing->num_routers; i++) {
		const struct sim_speaker *speaker = &hearing->speakers[i];
		const struct sim_interest *interest =
			sim_find_interest(sim_heard(hearing, speaker), mgid);

		if (speaker->port != port && interest && interest->has_members)
			return true;
	}
	return false;
}
