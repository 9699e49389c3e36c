/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The operations that programs are made of. */
#ifndef FUZZ_OPS_H
#define FUZZ_OPS_H

#include "world.h"

#define FUZZ_QKEY 0x1234

struct op_kind {
	const char *name;
	void (*run)(struct step *step);
	int weight; /* how often it is invented */
};

/* Ends with one that has no name. */
extern const struct op_kind op_kinds[];

uint8_t op_kind_named(const char *name);

/* Counts that show how deep the programs get. */
extern struct depth {
	uint64_t successes; /* completions without an error */
	uint64_t failures;
	uint64_t rxe_successes; /* those of the successes that were in the rxe provider's rings */
	uint64_t connections; /* ends that the connection manager established */
	uint64_t polled_posts; /* posts that were left to the poller */
} depth;

/* fabric.c */
void op_link_fault(struct step *step);
void op_plug(struct step *step);
void op_poller(struct step *step);

/* world.c; chooses which contexts will go through the bridge. */
void op_rxe(struct step *step);

/* ops_object.c; the make functions return no_object() if the kernel refuses. */
struct object *fuzz_make_object(struct step *step, struct context *context, uint32_t type);
void op_create(struct step *step);
void op_destroy(struct step *step);
void op_query(struct step *step);

/* ops_file.c */
void op_close(struct step *step);
void op_events(struct step *step);
void op_mmap(struct step *step);
void op_open(struct step *step);
void op_wait(struct step *step);

/* ops_memory.c */
uint32_t pick_access(struct step *step);
struct object *make_pd(struct step *step, struct context *context);
struct object *make_mr(struct step *step, struct context *context);
struct object *make_mw(struct step *step, struct context *context);
struct object *pick_fast_mr(struct step *step, struct context *context);
void op_map_mr(struct step *step);
void op_rereg_mr(struct step *step);

/* ops_queue.c */
struct object *make_channel(struct step *step, struct context *context);
struct object *make_cq(struct step *step, struct context *context);
struct object *make_srq(struct step *step, struct context *context);
void drain_cq(const struct object *cq);
void op_arm_cq(struct step *step);
void op_arm_srq(struct step *step);
void op_poll_cq(struct step *step);
void op_resize(struct step *step);

/* ops_qp.c */
struct rnicpi_ah_attr pick_path(struct step *step, unsigned int device);
void pick_group(struct step *step, struct rnicpi_gid *gid, uint32_t *lid);
struct object *make_ah(struct step *step, struct context *context);
struct object *make_qp(struct step *step, struct context *context);
struct object *pick_qp(struct step *step);
struct object *peer_of(struct object *qp);
uint32_t state_of(const struct object *qp);
void connect_qps(struct step *step, struct object *a, struct object *b);
void op_connect(struct step *step);
void op_mcast(struct step *step);
void op_modify_qp(struct step *step);
void op_pair(struct step *step);

/* ops_cm.c; cm_end() closes the channels, and checks that their IDs have gone. */
void cm_end(void);
void op_cm_close(struct step *step);
void op_cm_command(struct step *step);
void op_cm_connect(struct step *step);

/* ops_post.c */
void notify(const struct object *qp);
void op_recv(struct step *step);
void op_send(struct step *step);

/* ops_corrupt.c */
void op_doorbell(struct step *step);
void op_index(struct step *step);
void op_rewrite(struct step *step);

#endif /* FUZZ_OPS_H */
