// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Copy a file by RDMA, from this process to a child.
 *
 * Little memory may be pinned, so the file goes in batches. The sender WRITEs
 * a batch into the receiver's buffer, chunk by chunk, and the last WRITE has
 * immediate data to wake the receiver. That saves the batch and answers with
 * an empty SEND. The sender maps the file and spins on its CQ, so its only
 * system calls are kicks; the receiver sleeps, to leave a CPU for the poller.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <rnicpi/cm.h>

#define CHUNK_SIZE	((size_t)16 << 10)
#define BATCH_SIZE	((size_t)4 << 20)
#define QUEUE_DEPTH	64
#define WAIT_MS		20000

#define USAGE                                                                               \
	"Usage: rnicpi-copy SRC DST [FROM TO]\n"                                            \
	"Copies a file by RDMA between two devices or IP addresses: by default sim0 and sim1.\n"

/* The receiver's private data. */
struct target {
	uint64_t buffer;
	uint64_t rkey;
};

struct end {
	struct rnicpi_conn *conn;
	struct rnicpi_qp *qp;
	struct rnicpi_cq *cq;
	struct rnicpi_mr *mr;
	struct target target;
	const char *peer_name;
	uint64_t posted;
	uint64_t completed;
};

static const struct rnicpi_conn_init conn_init = {
	.cap = { .max_send_wr = QUEUE_DEPTH, .max_recv_wr = 1 },
	.qp_flags = RNICPI_QP_SIGNAL_ALL,
	/* Resend after 268 ms, more than a slow guest's round trip. The path allows seconds. */
	.params = { .mask = RNICPI_QP_TIMEOUT, .timeout = 16 },
};

static void need(bool done, const char *action)
{
	if (!done)
		errx(1, "cannot %s: %s", action, rnicpi_last_refusal());
}

static struct rnicpi_mr *make_buffer(struct rnicpi_pd *pd, size_t size, uint32_t access)
{
	void *buffer = aligned_alloc(CHUNK_SIZE, size);
	struct rnicpi_mr *mr;

	if (!buffer)
		err(1, "cannot allocate a buffer");
	mr = rnicpi_reg_mr(pd, buffer, size, access);
	need(mr, "register memory");
	return mr;
}

static void expect_message(struct end *end)
{
	need(!rnicpi_post_recv(end->qp, &(struct rnicpi_recv_wr){ 0 }, NULL), "post a receive");
}

static void start(struct end *end, struct rnicpi_conn *conn, const char *peer_name)
{
	need(conn, "connect");
	end->conn = conn;
	end->qp = conn->qp;
	end->cq = conn->qp->send_cq;
	end->peer_name = peer_name;
	expect_message(end);
}

/* Counts finished requests until the CQ is empty, or until a message, which it returns. */
static bool poll_for_message(struct end *end, struct rnicpi_wc *wc)
{
	int count;

	while ((count = rnicpi_poll_cq(end->cq, 1, wc))) {
		if (count < 0)
			errx(1, "cannot poll: %s", rnicpi_last_refusal());
		/* The end of a connection flushes the receive that is always posted. */
		if (wc->status == RNICPI_WC_WR_FLUSH_ERR)
			errx(1, "the %s ended early", end->peer_name);
		if (wc->status != RNICPI_WC_SUCCESS)
			errx(1, "the transfer failed with %s", rnicpi_wc_status_str(wc->status));
		if (wc->opcode & RNICPI_WC_RECV) {
			expect_message(end);
			return true;
		}
		end->completed++;
	}
	return false;
}

/* The receiver */

static void sleep_on_cq(struct end *end)
{
	struct rnicpi_cq *cq;
	bool missed;

	need(!rnicpi_arm_cq(end->cq, RNICPI_ARM_SOLICITED, &missed), "arm the CQ");
	if (missed)
		return;
	need(!rnicpi_get_cq_event(end->cq->channel, &cq), "read an event");
	rnicpi_ack_cq_events(cq, 1);
}

static void accept_sender(struct end *end, struct rnicpi_listener *listener)
{
	struct rnicpi_conn_init init = conn_init;
	struct rnicpi_context *context;
	struct rnicpi_cm_info info;

	need(!rnicpi_cm_query(listener->cm, listener->id, &info), "find the device");
	context = rnicpi_open(info.device);
	need(context, "open the device");
	init.pd = rnicpi_alloc_pd(context);
	need(init.pd, "make a protection domain");
	end->mr = make_buffer(init.pd, BATCH_SIZE,
			      RNICPI_ACCESS_LOCAL_WRITE | RNICPI_ACCESS_REMOTE_WRITE);
	end->target = (struct target){ end->mr->iova, end->mr->rkey };
	init.params.private_size = sizeof(end->target);
	memcpy(init.params.private_data, &end->target, sizeof(end->target));
	start(end, rnicpi_accept(listener, &init, WAIT_MS), "sender");
}

static FILE *create_file(const char *path, mode_t mode)
{
	int fd = creat(path, mode);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		err(1, "cannot create %s", path);
	return file;
}

static void receive_file(struct end *end, const char *path, mode_t mode)
{
	const struct rnicpi_send_wr answer = { .opcode = RNICPI_WR_SEND };
	size_t length = BATCH_SIZE;
	struct rnicpi_cm_event event;
	struct rnicpi_wc wc = { 0 };
	FILE *file = NULL;

	while (length == BATCH_SIZE) {
		while (!poll_for_message(end, &wc))
			sleep_on_cq(end);
		length = ntohl(wc.imm_data);
		if (length > BATCH_SIZE)
			errx(1, "the sender claims a batch of %zu bytes", length);
		/* Not before, so that a sender that cannot start destroys nothing. */
		file = file ?: create_file(path, mode);
		if (fwrite(end->mr->addr, 1, length, file) != length || fflush(file))
			err(1, "cannot write %s", path);
		need(!rnicpi_post_send(end->qp, &answer, NULL), "answer");
	}
	if (fclose(file))
		err(1, "cannot write %s", path);
	/* The QP must last until the sender has the answer, and hangs up. */
	need(!rnicpi_cm_get_event(end->conn->cm, -1, &event), "wait for the sender");
}

/* The sender */

static void on_mapping_fault(int signal)
{
	static const char message[] = "rnicpi-copy: the source shrank, or cannot be read\n";

	(void)signal;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(1);
}

static bool poll_for_answer(struct end *end)
{
	struct rnicpi_wc wc = { 0 };

	return poll_for_message(end, &wc);
}

/* A batch that is not full, and may be empty, ends the file. */
static void send_batch(struct end *end, const char *data, size_t length)
{
	struct rnicpi_sge sge = { .lkey = end->mr->lkey };
	struct rnicpi_send_wr wr = {
		.opcode = RNICPI_WR_WRITE,
		.sg_list = &sge,
		.num_sge = 1,
		.imm_data = htonl(length),
		.rdma.rkey = end->target.rkey,
	};

	for (size_t offset = 0; wr.opcode == RNICPI_WR_WRITE; offset += sge.length) {
		char *slot = (char *)end->mr->addr + end->posted % QUEUE_DEPTH * CHUNK_SIZE;

		while (end->posted - end->completed == QUEUE_DEPTH)
			poll_for_answer(end);
		sge.addr = (uintptr_t)slot;
		sge.length = MIN(length - offset, CHUNK_SIZE);
		memcpy(slot, data + offset, sge.length);
		wr.rdma.remote_addr = end->target.buffer + offset;
		if (offset + sge.length == length) {
			wr.opcode = RNICPI_WR_WRITE_IMM;
			wr.flags = RNICPI_SEND_SOLICITED;
		}
		need(!rnicpi_post_send(end->qp, &wr, NULL), "post a write");
		end->posted++;
	}
	while (!poll_for_answer(end))
		continue;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void connect_to_receiver(struct end *end, const char *from, const char *to, uint16_t port)
{
	struct rnicpi_conn_init init = conn_init;

	init.source = from;
	start(end, rnicpi_connect(to, port, &init), "receiver");
	memcpy(&end->target, end->conn->peer.private_data, sizeof(end->target));
	end->mr = make_buffer(end->qp->pd, QUEUE_DEPTH * CHUNK_SIZE, 0);
}

static void send_file(struct end *end, const char *data, size_t size, pid_t receiver)
{
	double seconds;
	uint64_t kicks;
	int status;

	seconds = now();
	for (size_t offset = 0; offset <= size; offset += BATCH_SIZE)
		send_batch(end, data + offset, MIN(size - offset, BATCH_SIZE));
	seconds = now() - seconds;
	kicks = rnicpi_kick_count(end->qp->context);
	rnicpi_hang_up(end->conn);

	if (waitpid(receiver, &status, 0) < 0 || status)
		errx(1, "the receiver failed");
	printf("%zu bytes in %.3f s, %.1f MB/s; RDMA writes: %" PRIu64 ", kicks: %" PRIu64 "\n",
	       size, seconds, size / seconds / 1e6, end->posted, kicks);
}

static const char *map_source(const char *path, struct stat *info)
{
	/* Without O_NONBLOCK, opening a FIFO would wait. */
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	const char *data = "";
	char byte;

	if (fd < 0 || fstat(fd, info))
		err(1, "cannot open %s", path);
	if (!S_ISREG(info->st_mode))
		errx(1, "%s is not a regular file", path);
	/* Read it in now: the poller would go to sleep while a page fault waited for the disk. */
	if (info->st_size)
		data = mmap(NULL, info->st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	else if (read(fd, &byte, 1))
		errx(1, "%s does not report its size", path);
	if (data == MAP_FAILED)
		err(1, "cannot map %s", path);
	close(fd);
	return data;
}

int main(int argc, char **argv)
{
	const char *from = argc == 5 ? argv[3] : "sim0", *to = argc == 5 ? argv[4] : "sim1";
	struct rnicpi_listener *listener;
	struct stat source, destination;
	struct end end = { 0 };
	const char *data;
	pid_t receiver;
	uint16_t port;

	if (argc == 2 && !strcmp(argv[1], "--help")) {
		fputs(USAGE, stdout);
		return 0;
	}
	if (argc != 3 && argc != 5) {
		fputs(USAGE, stderr);
		return 2;
	}
	data = map_source(argv[1], &source);
	if (!stat(argv[2], &destination) && destination.st_dev == source.st_dev &&
	    destination.st_ino == source.st_ino)
		errx(1, "%s and %s are the same file", argv[1], argv[2]);

	signal(SIGCHLD, SIG_DFL);
	signal(SIGBUS, on_mapping_fault);
	listener = rnicpi_listen(to, 0);
	need(listener, "listen");
	port = listener->addr.port;
	receiver = fork();
	if (receiver < 0)
		err(1, "cannot start the receiver");
	if (receiver) {
		/* So that the request is refused if the receiver has failed. */
		rnicpi_stop_listening(listener);
		connect_to_receiver(&end, from, to, port);
		send_file(&end, data, source.st_size, receiver);
	} else {
		accept_sender(&end, listener);
		receive_file(&end, argv[2], source.st_mode & 0777);
	}
	return 0;
}
