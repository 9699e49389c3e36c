// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The ends of a context and of the process, and fork(). */
#include <stdlib.h>
#include <unistd.h>

#include "sanitizer.h"

#define for_each_record(record, list)                                                     \
	for (typeof((list)->lh_first) (record) = LIST_FIRST(list), record##_next;           \
	     (record) && (record##_next = LIST_NEXT(record, link), true); (record) = record##_next)

struct qp_list all_qps;
struct cq_list all_cqs;
struct srq_list all_srqs;

/* A signal's handler may fork, or exit, while its thread has the lock. */
static __thread bool locked_for_fork;

static void before_fork(void)
{
	locked_for_fork = !inside;
	if (locked_for_fork)
		enter();
}

static void after_fork(void)
{
	if (locked_for_fork)
		leave();
}

static void in_child(void)
{
	if (!locked_for_fork)
		return;
	pace_after_fork();
	for_each_record(qp, &all_qps) {
		disown_requests(&qp->sends);
		disown_requests(&qp->receives);
	}
	for_each_record(srq, &all_srqs)
		disown_requests(&srq->receives);
	disown_regions();
	leave();
}

static void watch_process(void)
{
	if (pthread_atfork(before_fork, after_fork, in_child))
		give_up("out of memory");
	watch_address_sanitizer();
}

struct rnicpi_context *checked_open(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct rnicpi_context *context = rnicpi_open(name);

	if (context) {
		pthread_once(&once, watch_process);
		join_session();
	}
	return context;
}

/* Returns the object, if this process made it in @context. That may be NULL, for any. */
static struct object *if_ending(uint64_t cookie, const struct rnicpi_context *its,
				const struct rnicpi_context *context)
{
	struct object *object = object_of(cookie);

	return (!context || its == context) && object->pid == getpid() ? object : NULL;
}

static void check_leftovers(const struct rnicpi_context *context, const char *end)
{
	struct object *object;

	for_each_record(qp, &all_qps) {
		object = qp->ending ? NULL :
				      if_ending(qp->native->cookie, qp->native->context, context);
		if (!object)
			continue;
		check_events_at_end(object);
		confirm_requests(&qp->sends);
		confirm_requests(&qp->receives);
		for (struct request *held = qp->first_held; held; held = TAILQ_NEXT(held, link))
			for_each_piece(piece, held)
				check_piece(piece);
	}
	for_each_record(cq, &all_cqs) {
		object = if_ending(cq->native->cookie, cq->native->context, context);
		if (object) {
			check_events_at_end(object);
			check_unpolled(cq, NULL, end);
		}
	}
	for_each_record(srq, &all_srqs) {
		object = if_ending(srq->native->cookie, srq->native->pd->context, context);
		if (object)
			check_events_at_end(object);
	}
}

/* The records go first, since the close frees what they point to. */
void checked_close(struct rnicpi_context *context)
{
	struct place *place = here();

	enter();
	check_leftovers(context, "its device was closed");
	for_each_record(qp, &all_qps) {
		if (qp->device != &context->attr)
			continue;
		/* Or the adapter could write where the poison is being taken out. */
		if (if_ending(qp->native->cookie, context, context))
			rnicpi_modify_qp(qp->native, &(struct rnicpi_qp_attr){}, RNICPI_QP_STATE);
		forget_qp(qp);
	}
	for_each_record(srq, &all_srqs) {
		if (srq->native->pd->context == context) {
			LIST_REMOVE(srq, link);
			forget_srq(srq);
		}
	}
	for_each_record(cq, &all_cqs) {
		if (cq->native->context == context) {
			LIST_REMOVE(cq, link);
			free(cq);
		}
	}
	forget_regions(context, place);
	rnicpi_close(context);
	leave();
}

static __attribute__((destructor)) void check_at_exit(void)
{
	if (inside || LIST_EMPTY(&all_cqs))
		return;
	enter();
	check_leftovers(NULL, "its process ended");
	leave();
}
