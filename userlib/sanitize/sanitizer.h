/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * librnicpi-sanitize.so: the preload, with a record of all that is in flight.
 *
 * A send request is written into its ring as usual, but the ring's tail is moved only
 * later. So whatever happens to its buffer before then is certain to be too soon.
 *
 * One lock guards every record. It comes after a send queue's lock, and before the others'.
 */
#ifndef SANITIZER_H
#define SANITIZER_H

#include <inttypes.h>
#include <pthread.h>
#include <sys/queue.h>

#include "checked.h"
#include "span.h"

#define EXPORT __attribute__((visibility("default")))

#define WRS_ATOMIC	(1U << RNICPI_WR_COMPARE_SWAP | 1U << RNICPI_WR_FETCH_ADD)
#define WRS_RD_ATOMIC	(1U << RNICPI_WR_READ | WRS_ATOMIC)
#define WRS_WRITE \
	(1U << RNICPI_WR_WRITE | 1U << RNICPI_WR_WRITE_IMM | 1U << RNICPI_WR_ATOMIC_WRITE)
/* In place of a request's opcode. */
#define WR_RECEIVE	31

/* A stack of calls in the program. It lasts for ever. */
struct place {
	uint32_t depth;
	struct frame {
		uintptr_t pc;
		const uintptr_t *slot; /* where the stack has that; or NULL */
		uintptr_t base; /* of its file */
		const char *path;
	} frames[MAX_FRAMES];
	uintptr_t stack_pointer;
	bool is_in_ucx;
	struct place *next;
	/* Under the lock. */
	int64_t guarded_bytes; /* beyond what its requests have earned */
	struct session_finding *findings[KINDS][SEVERITIES];
};

/* What is kept for any object that a program sees. */
struct object {
	struct object *context;
	void *record; /* a struct qp, cq or srq */
	struct place *destroyed_at;
	struct place *event_at;
	int32_t unacknowledged[2]; /* asynchronous events, and completion events */
	pid_t pid;

	TAILQ_ENTRY(object) link;
	max_align_t public[];
};

LIST_HEAD(piece_list, piece);

struct region {
	uint32_t device;
	uint32_t key;
	struct rnicpi_mr *native; /* NULL once it is deregistered */
	bool writable;
	bool open_to_peers; /* for writing */
	bool inherited; /* by fork() */
	struct place *registered_at;
	struct place *deregistered_at;
	uint64_t checks; /* of its pages */
	uint64_t checked_ns;
	uint64_t checked_epoch;
	struct piece_list pieces;

	TAILQ_ENTRY(region) link;
};

enum guard {
	UNGUARDED,
	COPIED,
	POISONED,
	TORN, /* its poison was lifted after a message had come, and one word may have some */
};

/* Memory that a request reads or writes: one of its SGEs, or its target. */
struct piece {
	struct span span;
	struct span_tree *tree; /* NULL unless it is tracked */
	struct request *request;
	struct region *region; /* NULL for a target */

	LIST_ENTRY(piece) link;
	uint32_t offset; /* in the message */
	bool writes;
	enum guard guard;
	uint32_t edge; /* how much is guarded at each end; 0 for all */
	char *saved;
	char room[64]; /* for that, if it is small */
};

struct request {
	TAILQ_ENTRY(request) link;
	TAILQ_ENTRY(request) unproven_link;
	struct place *place;
	struct qp *qp; /* NULL in an SRQ */
	struct srq *srq;
	struct qp *taken_by; /* which is ending, with the completion unpolled */
	struct session_finding *withdrawn; /* the report that its memory or region has gone */
	uint64_t wr_id;
	uint32_t index; /* in the send queue */
	uint8_t opcode;
	bool signalled;
	bool held;
	bool reached; /* by a message, if it is a receive */
	bool overlaps; /* and has been reported for that */
	bool unproven; /* released, and nothing shows yet that the adapter has read it */
	uint32_t count;
	struct piece pieces[];
};

TAILQ_HEAD(request_list, request);

struct cq {
	struct rnicpi_cq *native;
	uint32_t sends; /* signalled ones whose completions have not been polled */
	uint32_t receives;
	uint32_t qps;

	LIST_ENTRY(cq) link;
};

struct srq {
	struct rnicpi_srq *native;
	struct request_list receives;
	uint32_t posted;
	uint32_t qps;
	struct cq *smallest_cq; /* of its QPs; or NULL */

	LIST_ENTRY(srq) link;
};

struct qp {
	struct rnicpi_qp *native; /* may be gone while it is @ending */
	const struct rnicpi_device_attr *device;
	struct cq *send_cq;
	struct cq *recv_cq;
	struct srq *srq;
	uint32_t qpn;
	uint32_t type;
	struct request_list sends;
	struct request_list receives;
	uint32_t posted; /* receives */
	uint32_t signalled; /* of @sends */
	uint32_t responses_due; /* likewise */
	uint32_t reads_since_fence;
	uint32_t fence; /* the index of the last request with one, or of the oldest in flight */
	bool signals_all;
	bool ending; /* by a reset, or for good */
	bool has_taken; /* a receive of its SRQ says so */

	LIST_ENTRY(qp) link;

	struct request *first_held;

	TAILQ_ENTRY(qp) held_link;
	pthread_t poster;
	uint64_t held_ns;
	uint64_t holds;
	uint64_t rest_until_ns;
	int32_t debt;

	const struct peer *peer; /* or NULL */
	uint32_t first_psn; /* that it expects */
	bool depths_known;
	bool depths_differ;
	uint8_t peer_depth;
};

/* One of this machine's devices, as a QP addresses it. */
struct peer {
	struct rnicpi_gid gid;
	uint32_t lid;
	bool found;
	struct rnicpi_device_attr device;
	struct peer *next;
};

struct finding {
	enum kind kind;
	enum severity severity;
	const struct request *request; /* which gives the QP, and the first stack if none is here */
	const struct qp *qp;
	struct place *place;
	const char *label;
	struct place *other_place;
	const char *other_label;
};

#define FINDING(its_kind, its_severity, ...) \
	(&(const struct finding){ .kind = (its_kind), .severity = (its_severity), __VA_ARGS__ })

static inline struct object *object_of(uint64_t cookie)
{
	return (struct object *)(uintptr_t)cookie - 1;
}

#define RECORD(type, native) ((struct type *)object_of((native)->cookie)->record)

static inline uint32_t qp_state(const struct qp *qp)
{
	return __atomic_load_n(&qp->native->sq.ring->state, __ATOMIC_RELAXED);
}

static inline bool request_is(const struct request *request, uint32_t opcodes)
{
	return rnicpi_fast_has_opcode(opcodes, request->opcode);
}

/* For a call that maps or unmaps rings. It frees memory under locks that come after ours. */
#define UNWATCHED(call)                  \
	({                               \
		typeof(call) result;     \
		inside = true;           \
		result = (call);         \
		inside = false;          \
		result;                  \
	})

#define for_each_piece(piece, request)                                       \
	for (struct piece *(piece) = (request)->pieces;                      \
	     (piece) < (request)->pieces + (request)->count; (piece)++)

/* From the linker: this library's first byte, and the end of its code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

/* session.c */
extern __thread bool inside;
void enter(void);
void leave(void);
bool sleep_until(pthread_cond_t *condition, uint64_t deadline_ns);
uint64_t now_ns(void);
uint32_t choose(uint32_t bound);
void *must_have(void *memory) __attribute__((returns_nonnull));
_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));
void join_session(void);
struct session_finding *report(const struct finding *finding, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));
void demote(struct place *place, struct session_finding *error);

/* place.c */
struct place *here(void);

/* event.c */
void settle_events(uint64_t cookie, struct rnicpi_async_event *event, struct place *place);
void check_events_at_end(struct object *object);

/* region.c */
extern uint64_t unmap_epoch;
struct region *find_region(uint32_t device, uint32_t key);
char *region_address(const struct region *region, uint64_t iova, uint32_t length);
bool region_is_stale(struct region *region, const char *addr, uint32_t length, bool surely);
void disown_regions(void);
void forget_regions(const struct rnicpi_context *context, struct place *place);

/* guard.c */
void guard_piece(struct piece *piece);
void check_piece(struct piece *piece);
bool starts_written(const struct piece *piece);
void lift_guard(struct piece *piece);
void end_guard(struct piece *piece, uint32_t start, uint32_t end);
void abandon_guard(struct piece *piece);

/* piece.c */
void track_buffer(struct request *request, struct piece *piece, const struct rnicpi_sge *sge,
		  uint32_t device);
void track_target(struct request *request, struct piece *piece, uint32_t rkey, uint64_t addr,
		  uint32_t length);
void untrack(struct piece *piece);
bool any_is_tracked(void);
struct piece *find_buffer(const void *addr, size_t length);
void confirm_memory(struct piece *piece, bool surely);
void withdraw(struct piece *piece, enum kind kind, const char *deed, struct place *place);

/* request.c */
const char *request_name(const struct request *request);
struct request *new_request(struct place *place, uint32_t pieces);
struct piece *add_piece(struct request *request);
uint32_t track_buffers(struct request *request, const struct rnicpi_sge *list, uint32_t count,
		       const struct rnicpi_context *context);
void end_request(struct request *request, uint32_t start, uint32_t end);
void confirm_requests(struct request_list *list);
void disown_requests(struct request_list *list);

/* send.c */
void note_release(struct request *request);
void note_reply(void);
struct request *find_send(struct qp *qp, const struct rnicpi_wc *wc);
void complete_sends(struct qp *qp, const struct rnicpi_wc *wc);
void drop_sends(struct qp *qp);

/* pace.c */
void start_timer(void);
int hold(struct qp *qp, struct request *first);
int release(struct qp *qp);
void unhold(struct qp *qp);
void note_empty_poll(void);
void release_all(void);
void pace_after_fork(void);

/* receive.c */
void complete_receive(struct rnicpi_wc *wc);
void drop_receives(struct request_list *list, const struct qp *taken_by);

/* cq.c */
void check_cq_room(const struct cq *cq, const struct request *request, uint32_t shared);
void check_unpolled(struct cq *cq, const struct qp *only, const char *end);

/* peer.c */
const struct peer *find_peer(const struct rnicpi_ah_attr *av);
bool has_heard_from_peer(const struct qp *qp);
void compare_depths(struct qp *qp, struct place *place);
void check_depth(struct qp *qp, const struct request *request);

/* context.c */
extern LIST_HEAD(qp_list, qp) all_qps;
extern LIST_HEAD(cq_list, cq) all_cqs;
extern LIST_HEAD(srq_list, srq) all_srqs;

/* qp.c and srq.c */
void forget_qp(struct qp *qp);
void forget_srq(struct srq *srq);

/* heap.c */
void watch_address_sanitizer(void);

#endif /* SANITIZER_H */
