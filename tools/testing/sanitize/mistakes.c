// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: mistakes CASE faulty|mended
 *
 * For "rnicpi sanitize": each case has a mistake and its mended twin, or else checks what
 * the unkind adapter does. A comment "<- NAME" marks the line that a report must name.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/stock/end.h"

#define WR_ID		42
#define LENGTH		256
#define RIGHTS		(IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)
/* Long enough for the adapter to have finished, so that the run survives its mistake. */
#define AGES_US		100000

static struct end a, b;
static bool faulty;

static void connect_pair(void)
{
	end_add_qp(&a, IBV_QPT_RC, 0);
	end_add_qp(&b, IBV_QPT_RC, 0);
	ends_connect(&a, &b);
}

static int try_post(enum ibv_wr_opcode opcode, struct ibv_sge piece, unsigned int flags)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = WR_ID,
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = flags,
		.wr.rdma = { (uintptr_t)b.buffer, b.mr->rkey },
	};

	return ibv_post_send(a.qp, &wr, &bad);
}

#define post_flagged(opcode, piece, flags) MUST(!try_post(opcode, piece, flags))
#define post(opcode, piece) post_flagged(opcode, piece, IBV_SEND_SIGNALED)

static int try_receive(struct end *end, struct ibv_sge piece)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = WR_ID, .sg_list = &piece, .num_sge = 1 };

	return end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
			  ibv_post_recv(end->qp, &wr, &bad);
}

#define receive(end, piece) MUST(!try_receive(end, piece))

static struct ibv_sge piece_at(const struct end *end, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)end->buffer + offset, length, end->mr->lkey };
}

static struct ibv_sge whole(const struct ibv_mr *mr)
{
	MUST(mr);
	return (struct ibv_sge){ (uintptr_t)mr->addr, mr->length, mr->lkey };
}

static void finish(struct end *end)
{
	struct ibv_wc wc = end_completion(end);

	MUST(!wc.status && wc.wr_id == WR_ID);
}

/* Runs @first and then @second; but the other way round in the mended twin. */
#define TOO_SOON(first, second)         \
	do {                            \
		if (faulty)             \
			first;          \
		second;                 \
		if (!faulty)            \
			first;          \
	} while (0)

static void changed(void)
{
	post(IBV_WR_RDMA_WRITE, end_piece(&a, BUFFER_SIZE)); /* <- changed */
	TOO_SOON(a.buffer[5000]++, finish(&a));
}

static void changed_late(void)
{
	receive(&b, end_piece(&b, LENGTH));
	post(IBV_WR_SEND, end_piece(&a, LENGTH)); /* <- changed_late */
	usleep(AGES_US);
	TOO_SOON(a.buffer[0]++, finish(&a));
	finish(&b);
}

static void changed_unsignalled(void)
{
	receive(&b, end_piece(&b, LENGTH));
	post_flagged(IBV_WR_SEND, end_piece(&a, LENGTH), 0); /* <- changed_unsignalled */
	TOO_SOON(a.buffer[0]++, finish(&b));
	post(IBV_WR_RDMA_WRITE, end_piece(&a, 0));
	finish(&a);
}

static void changed_in_batch(void)
{
	struct ibv_qp_ex *qp;

	MUST(!ibv_destroy_qp(a.qp) && !ibv_destroy_qp(b.qp));
	end_add_qp(&a, IBV_QPT_RC, IBV_QP_EX_WITH_RDMA_WRITE);
	end_add_qp(&b, IBV_QPT_RC, 0);
	ends_connect(&a, &b);
	qp = ibv_qp_to_qp_ex(a.qp);
	ibv_wr_start(qp);
	qp->wr_id = WR_ID;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, b.mr->rkey, (uintptr_t)b.buffer);
	ibv_wr_set_sge(qp, a.mr->lkey, (uintptr_t)a.buffer, LENGTH);
	MUST(!ibv_wr_complete(qp)); /* <- changed_in_batch */
	TOO_SOON(a.buffer[0]++, finish(&a));
}

/* The adapter has had the request for so long that the program may have had a reply. */
static void changed_after_sending(void)
{
	post(IBV_WR_RDMA_WRITE, end_piece(&a, LENGTH)); /* <- changed_after_sending */
	usleep(AGES_US);
	TOO_SOON(a.buffer[0]++, finish(&a));
}

static void live_counter(void)
{
	unsigned int flags = IBV_SEND_SIGNALED | (faulty ? 0 : IBV_SEND_INLINE);

	post_flagged(IBV_WR_RDMA_WRITE, end_piece(&a, 8), flags); /* <- live_counter */
	a.buffer[0]++;
	finish(&a);
}

static void early_read(void)
{
	post(IBV_WR_RDMA_READ, end_piece(&a, LENGTH)); /* <- early_read */
	TOO_SOON(printf("%d\n", a.buffer[9]), finish(&a)); /* <- the reading line */
}

static void no_fence(void)
{
	unsigned int flags = IBV_SEND_SIGNALED | (faulty ? 0 : IBV_SEND_FENCE);

	post_flagged(IBV_WR_RDMA_READ, end_piece(&a, LENGTH), 0);
	post_flagged(IBV_WR_RDMA_WRITE, end_piece(&a, 8), flags); /* <- no_fence */
	finish(&a);
}

static void no_fence_before_atomic(void)
{
	struct ibv_sge piece = piece_at(&a, LENGTH, 8);
	struct ibv_send_wr *bad, wr = {
		.wr_id = WR_ID,
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		.send_flags = IBV_SEND_SIGNALED | (faulty ? 0 : IBV_SEND_FENCE),
		.wr.atomic = { .remote_addr = (uintptr_t)b.buffer, .rkey = b.mr->rkey },
	};

	post_flagged(IBV_WR_RDMA_READ, end_piece(&a, LENGTH), 0);
	MUST(!ibv_post_send(a.qp, &wr, &bad)); /* <- no_fence_before_atomic */
	finish(&a);
}

static void shared_receives(void)
{
	receive(&b, end_piece(&b, LENGTH));
	receive(&b, piece_at(&b, LENGTH - faulty, LENGTH)); /* <- shared_receives */
}

static void deregistered(void)
{
	struct ibv_mr *mr = ibv_reg_mr(a.pd, a.buffer, LENGTH, 0);

	post(IBV_WR_RDMA_WRITE, whole(mr)); /* <- deregistered */
	usleep(AGES_US);
	TOO_SOON(ibv_dereg_mr(mr), finish(&a));
}

static void stop(struct end *end)
{
	MUST(!ibv_modify_qp(end->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			    IBV_QP_STATE));
}

static void deregistered_receive(void)
{
	struct ibv_mr *mr = ibv_reg_mr(b.pd, b.buffer, LENGTH, RIGHTS);

	receive(&b, whole(mr)); /* <- deregistered_receive */
	TOO_SOON(ibv_dereg_mr(mr), stop(&b));
}

static void deregistered_for_good(void)
{
	struct ibv_mr *mr = ibv_reg_mr(b.pd, b.buffer, LENGTH, RIGHTS);

	receive(&b, whole(mr)); /* <- deregistered_for_good */
	if (faulty)
		ibv_dereg_mr(mr);
	exit(0);
}

static void freed(void)
{
	char *memory = calloc(1, LENGTH);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, memory, LENGTH, 0);

	post(IBV_WR_RDMA_WRITE, whole(mr)); /* <- freed */
	TOO_SOON(free(memory), finish(&a));
	MUST(!ibv_dereg_mr(mr));
}

static void freed_receive(void)
{
	char *memory = calloc(1, LENGTH);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, memory, LENGTH, RIGHTS);

	receive(&b, whole(mr)); /* <- freed_receive */
	TOO_SOON(free(memory), stop(&b));
	MUST(!ibv_dereg_mr(mr));
}

/* A later request's completion shows that the unsignalled ones are over. */
static void drain(void)
{
	post(IBV_WR_RDMA_WRITE, end_piece(&a, 0));
	finish(&a);
}

static void deregistered_unsignalled(void)
{
	struct ibv_mr *mr = ibv_reg_mr(a.pd, a.buffer, LENGTH, 0);

	post_flagged(IBV_WR_RDMA_WRITE, whole(mr), 0); /* <- deregistered_unsignalled */
	usleep(AGES_US);
	TOO_SOON(ibv_dereg_mr(mr), drain());
}

static void freed_unsignalled(void)
{
	char *memory = calloc(1, LENGTH);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, memory, LENGTH, 0);

	post_flagged(IBV_WR_RDMA_WRITE, whole(mr), 0); /* <- freed_unsignalled */
	usleep(AGES_US);
	TOO_SOON(free(memory), drain());
	MUST(!ibv_dereg_mr(mr));
}

static void *map_page(void *at)
{
	void *page = mmap(at, BUFFER_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);

	MUST(page != MAP_FAILED);
	return page;
}

static void unmapped(void)
{
	void *memory = map_page(NULL);
	struct ibv_mr *mr = ibv_reg_mr(b.pd, memory, BUFFER_SIZE, RIGHTS);

	receive(&b, whole(mr)); /* <- unmapped */
	post(IBV_WR_SEND, end_piece(&a, LENGTH));
	TOO_SOON(munmap(memory, BUFFER_SIZE), finish(&b));
	finish(&a);
	MUST(!ibv_dereg_mr(mr));
}

/* No library hears of this. */
static void unmapped_by_syscall(void)
{
	void *memory = map_page(NULL);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, memory, BUFFER_SIZE, RIGHTS);

	post(IBV_WR_RDMA_READ, whole(mr)); /* <- unmapped_by_syscall */
	TOO_SOON(syscall(SYS_munmap, memory, BUFFER_SIZE), finish(&a));
	MUST(!ibv_dereg_mr(mr));
}

static void stale(void)
{
	void *memory = map_page(NULL);
	struct ibv_mr *mr = ibv_reg_mr(a.pd, memory, BUFFER_SIZE, RIGHTS);

	memset(map_page(memory), 1, BUFFER_SIZE);
	if (!faulty) {
		MUST(!ibv_dereg_mr(mr));
		mr = ibv_reg_mr(a.pd, memory, BUFFER_SIZE, RIGHTS);
	}
	post(IBV_WR_RDMA_WRITE, whole(mr)); /* <- stale */
	finish(&a);
	MUST(b.buffer[0] == !faulty && !ibv_dereg_mr(mr));
}

static void small_cq(void)
{
	MUST(!ibv_resize_cq(a.cq, faulty ? 2 : 3));
	for (int i = 0; i < 3; i++)
		post(IBV_WR_RDMA_WRITE, end_piece(&a, LENGTH)); /* <- small_cq */
}

static void small_receive_cq(void)
{
	MUST(!ibv_resize_cq(b.cq, faulty ? 2 : 3));
	for (int i = 0; i < 3; i++)
		receive(&b, piece_at(&b, i * LENGTH, LENGTH)); /* <- small_receive_cq */
}

static void unsignalled(void)
{
	for (int i = 0; i < END_DEPTH; i++) {
		unsigned int flags = !faulty && i == END_DEPTH - 1 ? IBV_SEND_SIGNALED : 0;

		post_flagged(IBV_WR_RDMA_WRITE, end_piece(&a, LENGTH), flags); /* <- unsignalled */
	}
}

static void depths(void)
{
	MUST(!ibv_destroy_qp(a.qp) && !ibv_destroy_qp(b.qp));
	a.extra_reads = 1;
	b.extra_reads = !faulty;
	connect_pair();
	for (int i = 0; i < 2; i++)
		post(IBV_WR_RDMA_READ, piece_at(&a, i * LENGTH, LENGTH)); /* <- depths */
	MUST(!end_completion(&a).status && !!end_completion(&a).status == faulty);
}

static void unequal_depths(void)
{
	MUST(!ibv_destroy_qp(a.qp) && !ibv_destroy_qp(b.qp));
	a.extra_reads = 1;
	b.extra_reads = !faulty;
	connect_pair(); /* <- unequal_depths */
}

static void destroyed(void)
{
	struct ibv_cq *cq = ibv_create_cq(a.context, 1, NULL, NULL, 0);
	struct ibv_wc wc;

	TOO_SOON(ibv_destroy_cq(cq), ibv_poll_cq(cq, 1, &wc)); /* <- destroyed */
}

static void closed(void)
{
	struct end other;

	end_open(&other, "sim0");
	TOO_SOON(ibv_close_device(other.context), ibv_dereg_mr(other.mr)); /* <- closed */
}

static void dead_key(void)
{
	struct ibv_mr *mr = ibv_reg_mr(a.pd, a.buffer, LENGTH, 0);
	struct ibv_sge piece = faulty ? whole(mr) : end_piece(&a, LENGTH);

	MUST(!ibv_dereg_mr(mr));
	post(IBV_WR_RDMA_WRITE, piece); /* <- dead_key */
	end_completion(&a);
}

static void unacknowledged(void)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(a.context);
	struct ibv_cq *cq;
	void *cookie;

	MUST(!ibv_destroy_qp(a.qp) && !ibv_destroy_qp(b.qp) && !ibv_destroy_cq(a.cq));
	a.cq = ibv_create_cq(a.context, END_DEPTH, NULL, channel, 0);
	connect_pair();
	MUST(!ibv_req_notify_cq(a.cq, 0));
	post(IBV_WR_RDMA_WRITE, end_piece(&a, LENGTH));
	MUST(!ibv_get_cq_event(channel, &cq, &cookie)); /* <- unacknowledged */
	ibv_ack_cq_events(cq, !faulty);
	finish(&a);
}

static void unacknowledged_async(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct ibv_async_event event;

	MUST(!ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	MUST(!ibv_get_async_event(a.context, &event)); /* <- unacknowledged_async */
	if (!faulty)
		ibv_ack_async_event(&event);
	exit(0);
}

static void unpolled(void)
{
	post_flagged(IBV_WR_RDMA_WRITE, piece_at(&a, BUFFER_SIZE, LENGTH), 0); /* <- unpolled */
	while (!ibv_query_qp(a.qp, &(struct ibv_qp_attr){}, IBV_QP_STATE,
			     &(struct ibv_qp_init_attr){}) && a.qp->state != IBV_QPS_ERR)
		usleep(1000);
	MUST(faulty || end_completion(&a).status == IBV_WC_LOC_PROT_ERR);
}

/* The report of a crash must not be lost. */
static void crash(void)
{
	changed();
	abort();
}

static bool holds_only(const char *memory, char byte, size_t length)
{
	while (length && memory[length - 1] == byte)
		length--;
	return !length;
}

/* The rest check the adapter, and have no twin. */
static void poison(void)
{
	memset(a.buffer, 1, BUFFER_SIZE);
	memset(b.buffer, 2, BUFFER_SIZE);
	receive(&b, piece_at(&b, 3, 1001));
	MUST(!memchr(b.buffer + 8, 2, 992));
	post(IBV_WR_SEND, end_piece(&a, 102));
	finish(&a);
	finish(&b);
	MUST(holds_only(b.buffer, 2, 3) && holds_only(b.buffer + 3, 1, 102));
	MUST(holds_only(b.buffer + 105, 2, BUFFER_SIZE - 105));

	/* A request that shares it lifts the poison, even after the message has come. */
	memset(b.buffer, 2, BUFFER_SIZE);
	receive(&b, end_piece(&b, 1000));
	post(IBV_WR_SEND, end_piece(&a, 13));
	finish(&a);
	receive(&b, end_piece(&b, 1000));
	finish(&b);
	MUST(holds_only(b.buffer, 1, 13) && holds_only(b.buffer + 13, 2, BUFFER_SIZE - 13));

	/* A READ that fails, and a receive that is never used. */
	receive(&a, piece_at(&a, 2048, LENGTH));
	b.mr->rkey++;
	post(IBV_WR_RDMA_READ, end_piece(&a, LENGTH));
	b.mr->rkey--;
	MUST(!memchr(a.buffer, 1, LENGTH) && end_completion(&a).status);
	MUST(!ibv_destroy_qp(a.qp) && holds_only(a.buffer, 1, BUFFER_SIZE));
	a.qp = NULL;
}

/* The sanitizer cannot follow a window's key, so this is as if another process wrote. */
static void write_unseen(struct end *from, struct end *to, enum ibv_wr_opcode opcode,
			 size_t offset, uint32_t length)
{
	struct ibv_mw *mw = ibv_alloc_mw(to->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {
		.bind_info = { to->mr, (uintptr_t)to->buffer, BUFFER_SIZE, REMOTE_ACCESS },
	};
	struct ibv_sge piece = piece_at(from, BUFFER_SIZE / 2, length);
	struct ibv_send_wr wr = { .sg_list = &piece, .num_sge = 1, .opcode = opcode };

	MUST(mw && !ibv_bind_mw(to->qp, mw, &bind));
	usleep(AGES_US);
	wr.wr.rdma.remote_addr = (uintptr_t)to->buffer + offset;
	wr.wr.rdma.rkey = mw->rkey;
	MUST(!end_run(from, wr) && !ibv_dealloc_mw(mw));
}

static void peer_writes(void)
{
	memset(a.buffer, 1, BUFFER_SIZE);
	receive(&b, end_piece(&b, LENGTH));
	write_unseen(&a, &b, IBV_WR_RDMA_WRITE, 99, 11);
	write_unseen(&a, &b, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 7);
	finish(&b);
	MUST(holds_only(b.buffer, 1, 7) && holds_only(b.buffer + 7, 0, 92));
	MUST(holds_only(b.buffer + 99, 1, 11) && holds_only(b.buffer + 110, 0, LENGTH));

	/* A reply lands in the buffer of its request. */
	receive(&b, end_piece(&b, LENGTH));
	post(IBV_WR_SEND, end_piece(&a, LENGTH));
	finish(&b);
	write_unseen(&b, &a, IBV_WR_RDMA_WRITE, 0, 8);
	finish(&a);
}

static void outlives_main(void)
{
	changed();
	pthread_exit(NULL);
}

/* On an adapter a command takes longer than a request. */
static void last_post(void)
{
	receive(&b, end_piece(&b, LENGTH));
	post_flagged(IBV_WR_SEND, end_piece(&a, LENGTH), 0);
	MUST(!ibv_destroy_qp(a.qp));
	a.qp = NULL;
	finish(&b);
}

static void capacities(void)
{
	struct ibv_qp_init_attr init = {
		.send_cq = a.cq, .recv_cq = a.cq, .qp_type = IBV_QPT_RC, .cap = { 5, 3, 1, 1, 10 },
	};
	struct ibv_srq_init_attr srq = { .attr = { 3, 1, 0 } };
	const struct ibv_qp_cap asked = init.cap;
	struct ibv_qp_attr attr;

	MUST(!ibv_destroy_qp(a.qp) && !ibv_destroy_qp(b.qp));
	a.cap = asked;
	b.srq = ibv_create_srq(b.pd, &srq);
	connect_pair();
	MUST(!ibv_query_qp(a.qp, &attr, IBV_QP_CAP, &init));
	MUST(!memcmp(&attr.cap, &asked, sizeof(asked)) && srq.attr.max_wr == 3);
	MUST(!ibv_resize_cq(a.cq, 9) && a.cq->cqe == 9);
	MUST(try_post(IBV_WR_RDMA_WRITE, end_piece(&a, 11), IBV_SEND_INLINE) == EINVAL);
	for (int i = 0; i <= 5; i++)
		MUST(try_post(IBV_WR_RDMA_WRITE, end_piece(&a, 0), IBV_SEND_SIGNALED) ==
		     (i < 5 ? 0 : ENOMEM));
	for (int i = 0; i <= 3; i++) {
		MUST(try_receive(&a, end_piece(&a, 0)) == (i < 3 ? 0 : ENOMEM));
		MUST(try_receive(&b, end_piece(&b, 0)) == (i < 3 ? 0 : ENOMEM));
	}
}

/* The child's copy of the buffer is its own to free. */
static void forks(void)
{
	int status;

	receive(&b, end_piece(&b, LENGTH));
	post(IBV_WR_SEND, end_piece(&a, LENGTH));
	if (!fork()) {
		free(a.buffer);
		free(b.buffer);
		exit(0);
	}
	MUST(wait(&status) > 0 && !status);
	finish(&a);
	finish(&b);
}

/* Prints how many polls each request needed, which follows from the seed. */
static void choices(void)
{
	struct ibv_wc wc;

	for (int i = 0; i < 8; i++) {
		int polls = 1;

		post(IBV_WR_RDMA_WRITE, end_piece(&a, LENGTH));
		while (!ibv_poll_cq(a.cq, 1, &wc))
			polls++;
		printf("%d\n", polls);
	}
}

/* Prints each call's errno. */
static void faults(void)
{
	for (int i = 0; i < 3; i++) {
		struct ibv_mr *mr = ibv_reg_mr(a.pd, a.buffer, LENGTH, 0);
		int error = mr ? 0 : errno;

		printf("%d,%d ", error, try_post(IBV_WR_RDMA_WRITE, end_piece(&a, 0), 0));
		MUST(!mr || !ibv_dereg_mr(mr));
	}
}

#define CASE(function) { #function, function }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		CASE(changed), CASE(changed_late), CASE(changed_unsignalled),
		CASE(changed_in_batch), CASE(live_counter), CASE(early_read), CASE(no_fence),
		CASE(shared_receives), CASE(deregistered), CASE(deregistered_receive), CASE(freed),
		CASE(unmapped), CASE(stale), CASE(small_cq), CASE(small_receive_cq),
		CASE(unsignalled), CASE(depths), CASE(destroyed), CASE(closed), CASE(dead_key),
		CASE(unacknowledged), CASE(unacknowledged_async), CASE(unpolled), CASE(crash),
		CASE(deregistered_for_good), CASE(unmapped_by_syscall),
		CASE(no_fence_before_atomic), CASE(peer_writes), CASE(outlives_main),
		CASE(poison), CASE(capacities), CASE(forks), CASE(choices), CASE(faults),
		CASE(last_post), CASE(changed_after_sending), CASE(freed_receive),
		CASE(deregistered_unsignalled), CASE(freed_unsignalled), CASE(unequal_depths),
	};
	size_t i = 0;

	MUST(argc == 3);
	while (strcmp(cases[i].name, argv[1]))
		MUST(++i < sizeof(cases) / sizeof(*cases));
	faulty = !strcmp(argv[2], "faulty");
	end_open(&a, "sim0");
	end_open(&b, "sim1");
	connect_pair();
	cases[i].run();
	end_close(&a);
	end_close(&b);
	return 0;
}
