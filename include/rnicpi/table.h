/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Numbered objects that the data path looks up: keys, QPs and doorbells.
 *
 * A message needs five look-ups. With an XArray, the rate of 64-byte WRITEs is 30%
 * lower in an emulated guest. Here a number's slot is its low bits, and only numbers
 * whose slots are free are given out. So a look-up is one probe, at any size. Numbers
 * go round, so that a stale one finds nothing for a long time.
 */
#ifndef _RNICPI_TABLE_H
#define _RNICPI_TABLE_H

#include <linux/mutex.h>
#include <linux/rcupdate.h>

/* Part of the object, which is freed no sooner than a grace period after it is removed. */
struct rnicpi_table_entry {
	u32 number;
};

struct rnicpi_table_slots {
	struct rcu_head rcu;
	u32 mask;
	struct rnicpi_table_entry __rcu *entries[];
};

struct rnicpi_table {
	struct rnicpi_table_slots __rcu *slots;
	struct mutex lock; /* changes */
	u32 count;
	u32 next;
	u32 first;
	u32 last;
};

void rnicpi_table_init(struct rnicpi_table *table, u32 first, u32 last);
void rnicpi_table_destroy(struct rnicpi_table *table);
int rnicpi_table_add(struct rnicpi_table *table, struct rnicpi_table_entry *entry);
void rnicpi_table_remove(struct rnicpi_table *table, struct rnicpi_table_entry *entry);

/**
 * rnicpi_table_lookup() - find an entry, under rcu_read_lock_bh()
 * @table: the table
 * @number: any number
 *
 * Return: the entry, or NULL.
 */
static inline struct rnicpi_table_entry *rnicpi_table_lookup(struct rnicpi_table *table,
							     unsigned long number)
{
	struct rnicpi_table_slots *slots = rcu_dereference_bh(table->slots);
	struct rnicpi_table_entry *entry;

	if (unlikely(!slots))
		return NULL;
	entry = rcu_dereference_bh(slots->entries[number & slots->mask]);
	return entry && entry->number == number ? entry : NULL;
}

/* The same, giving the object of which the entry is @member. */
#define rnicpi_table_find(table, number, type, member)                                  \
	({                                                                              \
		struct rnicpi_table_entry *found = rnicpi_table_lookup(table, number);  \
		found ? container_of(found, type, member) : NULL;                       \
	})

#endif /* _RNICPI_TABLE_H */
