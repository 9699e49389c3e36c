// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The kernel memory that each user's programs hold: rings, objects and page lists.
 *
 * It is in no process's RSS, so if it ran the machine out of memory the OOM killer
 * would pick others. RLIMIT_MEMLOCK is too small a bound, for rxe charges no ring to
 * it. So a user may hold as much as then stays available to everyone else.
 */
#include <linux/cred.h>
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <rnicpi/account.h>

#include "core.h"

/* Never refused, so that a small program runs on a machine that is nearly full. */
#define ALLOWANCE SZ_8M

struct rnicpi_account {
	struct list_head node;
	refcount_t users;
	kuid_t uid;
	atomic_long_t bytes;
};

static DEFINE_MUTEX(accounts_lock);
static LIST_HEAD(accounts);

/* The owner of a user namespace pays for all its users, or it could multiply its share. */
static kuid_t current_payer(void)
{
	kuid_t uid = current_uid();

	for (struct user_namespace *ns = current_user_ns(); ns->parent; ns = ns->parent)
		uid = ns->owner;
	return uid;
}

static struct rnicpi_account *find_or_add(kuid_t uid)
{
	struct rnicpi_account *account;

	list_for_each_entry(account, &accounts, node)
		if (uid_eq(account->uid, uid))
			return rnicpi_account_get(account);

	account = kzalloc(sizeof(*account), GFP_KERNEL_ACCOUNT);
	if (!account)
		return NULL;
	refcount_set(&account->users, 1);
	account->uid = uid;
	list_add(&account->node, &accounts);
	return account;
}

/* Returns a reference to the calling process's account, or NULL. */
struct rnicpi_account *rnicpi_current_account(void)
{
	struct rnicpi_account *account;

	mutex_lock(&accounts_lock);
	account = find_or_add(current_payer());
	mutex_unlock(&accounts_lock);
	return account;
}

struct rnicpi_account *rnicpi_account_get(struct rnicpi_account *account)
{
	refcount_inc(&account->users);
	return account;
}

void rnicpi_account_put(struct rnicpi_account *account)
{
	if (!account || !refcount_dec_and_mutex_lock(&account->users, &accounts_lock))
		return;
	list_del(&account->node);
	mutex_unlock(&accounts_lock);
	WARN_ON_ONCE(atomic_long_read(&account->bytes));
	kfree(account);
}

/* si_mem_available() walks the zones, so this tick's answer serves while it is ample. */
static bool is_available(unsigned long pages)
{
	static unsigned long last_pages, last_tick;
	unsigned long now = jiffies, available;

	if (READ_ONCE(last_tick) == now && pages <= READ_ONCE(last_pages) / 2)
		return true;
	available = si_mem_available();
	WRITE_ONCE(last_pages, available);
	WRITE_ONCE(last_tick, now);
	return pages <= available;
}

/* Returns whether the user may have so much more. Without @account, the kernel asks. */
bool rnicpi_account_charge(struct rnicpi_account *account, size_t bytes)
{
	unsigned long held;

	if (!account)
		return true;
	held = atomic_long_add_return(bytes, &account->bytes);
	if (held <= ALLOWANCE || is_available((held + bytes) >> PAGE_SHIFT))
		return true;
	atomic_long_sub(bytes, &account->bytes);
	return false;
}

void rnicpi_account_uncharge(struct rnicpi_account *account, size_t bytes)
{
	if (account)
		atomic_long_sub(bytes, &account->bytes);
}

/**
 * rnicpi_charge() - count kernel memory that is about to be allocated for a context
 * @context: the context; one that acts for the kernel is never refused
 * @bytes: how much
 *
 * This is for all memory whose size or number a program picks, besides __GFP_ACCOUNT.
 * The core does it for objects and rings.
 *
 * Context: any.
 * Return: 0, or -ENOMEM after rnicpi_refuse().
 */
int rnicpi_charge(struct rnicpi_context *context, size_t bytes)
{
	if (rnicpi_account_charge(context->account, bytes))
		return 0;
	return rnicpi_refuse(context, -ENOMEM,
			     "this user's queues take %ld MiB, half of the memory that is available",
			     atomic_long_read(&context->account->bytes) / SZ_1M);
}
EXPORT_SYMBOL_GPL(rnicpi_charge);

/**
 * rnicpi_uncharge() - undo rnicpi_charge()
 * @context: the same context
 * @bytes: how much
 *
 * Context: any.
 */
void rnicpi_uncharge(struct rnicpi_context *context, size_t bytes)
{
	rnicpi_account_uncharge(context->account, bytes);
}
EXPORT_SYMBOL_GPL(rnicpi_uncharge);

/**
 * rnicpi_charge_owner() - as rnicpi_charge(), for memory that may outlive the context
 * @context: the context
 * @bytes: how much
 *
 * Return: who pays, for rnicpi_uncharge_owner(); NULL for the kernel; or an ERR_PTR().
 */
struct rnicpi_account *rnicpi_charge_owner(struct rnicpi_context *context, size_t bytes)
{
	int err = rnicpi_charge(context, bytes);

	if (err)
		return ERR_PTR(err);
	return context->account ? rnicpi_account_get(context->account) : NULL;
}
EXPORT_SYMBOL_GPL(rnicpi_charge_owner);

/**
 * rnicpi_uncharge_owner() - undo rnicpi_charge_owner()
 * @account: what that returned
 * @bytes: how much
 */
void rnicpi_uncharge_owner(struct rnicpi_account *account, size_t bytes)
{
	rnicpi_account_uncharge(account, bytes);
	rnicpi_account_put(account);
}
EXPORT_SYMBOL_GPL(rnicpi_uncharge_owner);
