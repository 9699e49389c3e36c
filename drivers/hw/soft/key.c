// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The key table. The one check of a key is in soft_memory.h.
 *
 * A copy counts itself and then looks at valid. A revocation clears valid and
 * then looks at the count. Each has a full barrier between the two, so either
 * the copy is refused or the revocation knows to wait for it.
 */
#include <linux/random.h>
#include <linux/wait_bit.h>

#include "internal.h"

static struct rnicpi_soft_device *key_device(const struct rnicpi_pd *pd)
{
	return soft_device(pd->object.context->device);
}

/* Give the key a value and enter it in the table. It is not valid yet. */
int soft_key_add(struct rnicpi_soft_key *key, struct rnicpi_pd *pd, enum rnicpi_soft_key_kind kind)
{
	spin_lock_init(&key->lock);
	key->kind = kind;
	key->pd = pd;
	key->tag = get_random_u8();
	if (rnicpi_table_add(&key_device(pd)->keys, &key->index))
		return rnicpi_refuse(pd->object.context, -ENOMEM, "no memory for a key");
	return 0;
}

static bool copies_have_ended(struct rnicpi_soft_key *key)
{
	return !atomic_read_acquire(&key->copies[false].count) &&
	       !atomic_read_acquire(&key->copies[true].count);
}

/* Stop new copies. Returns whether the old ones have ended too. Under the key's lock. */
bool soft_key_revoke(struct rnicpi_soft_key *key)
{
	WRITE_ONCE(key->valid, false);
	smp_mb(); /* see the top of the file */
	return copies_have_ended(key);
}

/* Sleep until the copies from before a revocation end. To be valid again, they must have. */
void soft_key_wait(struct rnicpi_soft_key *key)
{
	WRITE_ONCE(key->awaited, true);
	smp_mb(); /* pairs with the decrement in rnicpi_soft_end_copy() */
	wait_var_event(key, copies_have_ended(key) || READ_ONCE(key->valid));
	WRITE_ONCE(key->awaited, false);
}

void soft_key_publish(struct rnicpi_soft_key *key)
{
	smp_store_release(&key->valid, true); /* pairs with rnicpi_soft_check_key() */
}

/* On return nothing uses the key's memory, and nothing can make the key valid again. */
void soft_key_remove(struct rnicpi_soft_key *key)
{
	spin_lock_bh(&key->lock);
	key->dead = true;
	soft_key_revoke(key);
	spin_unlock_bh(&key->lock);
	rnicpi_table_remove(&key_device(key->pd)->keys, &key->index);
	soft_key_wait(key);
}

void soft_key_query(struct rnicpi_soft_key *key, struct rnicpi_key_attr *attr)
{
	spin_lock_bh(&key->lock);
	attr->key = soft_key_value(key);
	attr->valid = key->valid;
	if (key->valid) {
		attr->iova = key->iova;
		attr->length = key->length;
		attr->access = key->access;
	}
	spin_unlock_bh(&key->lock);
}

static const struct {
	const char *text;
	enum rnicpi_soft_fault_kind kind;
} refusals[] = {
	[RNICPI_SOFT_UNKNOWN] = { "is not registered", RNICPI_SOFT_KEY_INVALID },
	[RNICPI_SOFT_NOT_VALID] = { "is invalidated, or not valid yet", RNICPI_SOFT_KEY_INVALID },
	[RNICPI_SOFT_NOT_LOCAL] = { "is a window's, and so not a local key",
				    RNICPI_SOFT_KEY_INVALID },
	[RNICPI_SOFT_OTHER_PD] = { "belongs to another PD", RNICPI_SOFT_KEY_FOREIGN },
	[RNICPI_SOFT_OTHER_QP] = { "is bound through another QP", RNICPI_SOFT_KEY_FOREIGN },
	[RNICPI_SOFT_NO_REMOTE_WRITE] = { "lacks remote write", RNICPI_SOFT_KEY_RIGHTS },
	[RNICPI_SOFT_NO_REMOTE_READ] = { "lacks remote read", RNICPI_SOFT_KEY_RIGHTS },
	[RNICPI_SOFT_NO_REMOTE_ATOMIC] = { "lacks remote atomic", RNICPI_SOFT_KEY_RIGHTS },
	[RNICPI_SOFT_NO_BIND] = { "lacks the right to bind windows", RNICPI_SOFT_KEY_RIGHTS },
	[RNICPI_SOFT_NO_LOCAL_WRITE] = { "lacks local write", RNICPI_SOFT_KEY_RIGHTS },
	[RNICPI_SOFT_OUT_OF_RANGE] = { "does not cover the range", RNICPI_SOFT_KEY_RANGE },
};

/**
 * rnicpi_soft_classify() - tell what is wrong with a key, for a wire that has codes for that
 * @fault: from rnicpi_soft_borrow_remote()
 *
 * Return: the kind of fault.
 */
enum rnicpi_soft_fault_kind rnicpi_soft_classify(struct rnicpi_soft_fault fault)
{
	for (int i = 0; i < ARRAY_SIZE(refusals); i++)
		if (refusals[i].text == fault.text)
			return refusals[i].kind;
	return RNICPI_SOFT_KEY_INVALID;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_classify);

/**
 * rnicpi_soft_refusal_text() - put the refusal of a key into words
 * @refusal: not RNICPI_SOFT_GRANTED
 *
 * Return: words to follow the key.
 */
const char *rnicpi_soft_refusal_text(enum rnicpi_soft_refusal refusal)
{
	return refusals[refusal].text;
}
EXPORT_SYMBOL_GPL(rnicpi_soft_refusal_text);
