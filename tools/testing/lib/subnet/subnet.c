// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/check.h"
#include "lib/netlink.h"
#include "lib/verbs/expect.h"
#include "lib/verbs/post.h"
#include "subnet.h"

static int first_fabric;
static pid_t first_process;

/* With no shell, which would double the time. Returns the exit status. */
static int run(char *words, int input, int output)
{
	char *argv[32] = { "rnicpi" };
	posix_spawn_file_actions_t actions;
	int status;
	pid_t pid;

	for (int i = 1; words; i++) {
		CHECK(i < 31);
		argv[i] = strsep(&words, " ");
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	CHECK_OK(posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ));
	posix_spawn_file_actions_destroy(&actions);
	CHECK_EQ(pid, waitpid(pid, &status, 0));
	CHECK(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static int new_file(void)
{
	int fd = memfd_create("text", MFD_CLOEXEC);

	CHECK(fd >= 0);
	return fd;
}

void expect_rnicpi(int status, const char *format, ...)
{
	int output = new_file();
	char words[256];
	va_list args;

	va_start(args, format);
	vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	CHECK_EQ(status, run(words, STDIN_FILENO, output));
	close(output);
}

static void load_file(int fd)
{
	int output = new_file();

	CHECK_EQ(0, lseek(fd, 0, SEEK_SET));
	CHECK_EQ(0, run((char[]){ "fabric load -" }, fd, output));
	close(output);
	close(fd);
}

void load_shape(const char *shape)
{
	int fd = new_file();
	char words[256];

	snprintf(words, sizeof(words), "fabric generate %s", shape);
	CHECK_EQ(0, run(words, STDIN_FILENO, fd));
	load_file(fd);
}

void load_text(const char *text)
{
	int fd = new_file();

	CHECK_EQ(strlen(text), write(fd, text, strlen(text)));
	load_file(fd);
}

static void restore_fabric(void)
{
	if (getpid() == first_process)
		load_file(first_fabric);
}

static __attribute__((constructor)) void keep_fabric(void)
{
	first_process = getpid();
	first_fabric = new_file();
	CHECK_EQ(0, run((char[]){ "fabric dump" }, STDIN_FILENO, first_fabric));
	atexit(restore_fabric);
}

struct port_query {
	uint32_t port;
	uint16_t type;
	size_t offset;
	size_t size;
	bool found;
	uint64_t value;
};

static void take_port(const struct message *reply, void *data)
{
	const void *record = find_attr(reply, RNICPI_SIM_ATTR_PORT_RECORD);
	struct port_query *query = data;
	const char *value;

	if (!record || memcmp(find_nested(record, RNICPI_SIM_ATTR_PORT), &query->port, 4))
		return;
	value = MADE((void *)find_nested(record, query->type));
	memcpy(&query->value, value + query->offset, query->size);
	query->found = true;
}

static uint64_t query_port(const char *node, struct port_query query)
{
	struct message message;

	start_message(&message, RNICPI_SIM_CMD_FABRIC_DUMP);
	message.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	put_string(&message, RNICPI_SIM_ATTR_NODE, node);
	CHECK_OK(exchange(&message, take_port, &query));
	CHECK(query.found);
	return query.value;
}

uint64_t port_count(const char *node, uint32_t port, int counter)
{
	return query_port(node, (struct port_query){ .port = port,
						     .type = RNICPI_SIM_ATTR_COUNTERS,
						     .offset = counter * sizeof(uint64_t),
						     .size = sizeof(uint64_t) });
}

uint32_t lid_of(const char *node, uint32_t port)
{
	return query_port(node, (struct port_query){ .port = port,
						     .type = RNICPI_SIM_ATTR_LID,
						     .size = sizeof(uint32_t) });
}

struct rnicpi_port_attr port_attr(const struct endpoint *ep)
{
	struct rnicpi_port_attr attr;

	CHECK_OK(rnicpi_query_port(ep->context, ep->attr.port, &attr));
	return attr;
}

void open_between(struct endpoint *a, const char *from, struct endpoint *b, const char *to,
		  struct endpoint_opts opts)
{
	opts.device = from;
	endpoint_open(a, &opts);
	opts.device = to;
	if (b != a)
		endpoint_open(b, &opts);
	connect_endpoints(a, b);
}

void connect_impatiently(struct endpoint *a, struct endpoint *b)
{
	struct rnicpi_qp_attr patient = a->attr;

	a->attr.timeout = 8;
	a->attr.retry_cnt = 0;
	connect_endpoints(a, b);
	a->attr.timeout = patient.timeout;
	a->attr.retry_cnt = patient.retry_cnt;
}

void expect_lost(struct endpoint *a, uint32_t length, const char *phrase)
{
	post(a, RNICPI_WR_WRITE, .length = length);
	expect_send(a, 0, RNICPI_WC_RETRY_EXC_ERR);
	expect_why(a->qp, phrase);
}
