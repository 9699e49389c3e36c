// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The connection manager. As in world.c, no descriptor goes until the program's end. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/command.h"
#include "fuzz/fabric.h"
#include "fuzz/ops.h"
#include "lib/check.h"
#include "lib/raw.h"

#define CHANNELS 2
#define MAX_IDS 32
#define FIRST_PORT 7000
#define PATIENCE_MS 100

struct id {
	const struct context *channel;
	uint32_t handle;
	unsigned int device;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* all below */
static struct context channels[CHANNELS];
static struct id ids[MAX_IDS];
static unsigned int id_count;
static uint16_t next_port;

static int open_channel(void)
{
	struct context file = { .fd = raw_open() };
	struct rnicpi_cmd_open_cm cmd = { 0 };

	CHECK(COMMAND(PLAIN, &file, OPEN_CM, &cmd));
	close(file.fd);
	return cmd.fd;
}

static const struct context *channel_at(unsigned int index)
{
	struct context *channel = &channels[index % CHANNELS];

	pthread_mutex_lock(&lock);
	if (!channel->fd)
		channel->fd = open_channel();
	pthread_mutex_unlock(&lock);
	return channel;
}

/* The oldest is forgotten, and lives on in the kernel. */
static struct id keep_id(struct id id)
{
	pthread_mutex_lock(&lock);
	ids[id_count++ % MAX_IDS] = id;
	pthread_mutex_unlock(&lock);
	return id;
}

static struct id make_id(struct step *step, unsigned int device, uint32_t flags)
{
	const struct context *channel = channel_at(device);
	struct rnicpi_cmd_cm_create cmd = { .cmd.flags = flags };

	cmd.space = flags & RNICPI_CM_DATAGRAM ? RNICPI_CM_SPACE_UDP : RNICPI_CM_SPACE_TCP;
	CM_COMMAND(step, channel, CREATE, &cmd);
	return keep_id((struct id){ channel, cmd.id, device });
}

static struct id pick_id(struct step *step)
{
	unsigned int age = CHOOSE(step, 0, 1, 0, 1, 2, 3, 5, 9, MAX_IDS - 1);
	struct id id = { 0 };

	pthread_mutex_lock(&lock);
	if (id_count)
		id = ids[(id_count - 1 - age % id_count) % MAX_IDS];
	pthread_mutex_unlock(&lock);
	return id.channel ? id : make_id(PLAIN, 0, 0);
}

static struct rnicpi_cmd_cm_address pick_address(struct step *step, struct id id,
						 unsigned int device, uint16_t port)
{
	struct rnicpi_cmd_cm_address cmd = { .id = id.handle, .addr.port = port };

	cmd.addr.family = RNICPI_CM_GID;
	memcpy(cmd.addr.raw, device_address(device)->gid.raw, sizeof(cmd.addr.raw));
	if (rarely(step)) {
		cmd.addr = (struct rnicpi_cm_addr){ .port = port };
		cmd.addr.family = CHOOSE(step, RNICPI_CM_ANY, RNICPI_CM_IPV4, RNICPI_CM_IPV6,
					 RNICPI_CM_GID);
	}
	return cmd;
}

static void bind_id(struct step *step, struct id id, uint16_t port)
{
	struct rnicpi_cmd_cm_address cmd = pick_address(step, id, id.device, port);

	CM_COMMAND(step, id.channel, BIND, &cmd);
}

static void resolve(struct step *step, struct id id, uint16_t port)
{
	struct rnicpi_cmd_cm_address cmd = pick_address(step, id, !id.device, port);

	cmd.timeout_ms = CHOOSE(step, 0, 0, 0, 1);
	CM_COMMAND(step, id.channel, RESOLVE, &cmd);
}

static void listen_on(struct step *step, struct id id)
{
	struct rnicpi_cmd_cm_listen cmd = { .id = id.handle, .backlog = CHOOSE(step, 0, 1) };

	CM_COMMAND(step, id.channel, LISTEN, &cmd);
}

static void attach(struct step *step, struct id id, const struct object *qp)
{
	struct rnicpi_cmd_cm_attach_qp cmd = { .id = id.handle, .qp = qp->handle };

	cmd.context_fd = qp->context->fd;
	CM_COMMAND(step, id.channel, ATTACH_QP, &cmd);
}

static void send_terms(struct step *step, struct id id, unsigned long request)
{
	struct rnicpi_cmd_cm_terms cmd = { .id = id.handle };

	cmd.params.private_size = CHOOSE(step, 0, 1, 56, 0, 0, 57, 148, 196, 197);
	cmd.params.timeout_ms = CHOOSE(step, 0, 0, 0, 1, 50);
	cmd.params.mask = CHOOSE(step, RNICPI_QP_TIMEOUT, 0, RNICPI_QP_MAX_RD_ATOMIC,
				 RNICPI_QP_RETRY_CNT | RNICPI_QP_RNR_RETRY);
	cmd.params.timeout = 10;
	send_command(step, id.channel, request, &cmd, sizeof(cmd));
}

/* Returns the ID that the event is about, whose handle is 0 if there is none. */
static struct id take_event(struct step *step, unsigned int device, int ms, uint32_t *type)
{
	struct rnicpi_cmd_cm_event cmd = { .timeout_ms = ms };
	struct id id = { channel_at(device), .device = device };

	if (!CM_COMMAND(step, id.channel, GET_EVENT, &cmd))
		return id;
	id.handle = cmd.event.id;
	*type = cmd.event.type;
	if (*type == RNICPI_CM_EVENT_ESTABLISHED)
		__atomic_add_fetch(&depth.connections, 1, __ATOMIC_RELAXED);
	return *type == RNICPI_CM_EVENT_REQUEST ? keep_id(id) : id;
}

static struct id await_event(unsigned int device, uint32_t wanted)
{
	uint32_t type;
	struct id id;

	do
		id = take_event(PLAIN, device, PATIENCE_MS, &type);
	while (id.handle && type != wanted);
	return id;
}

/* Takes a new pair of IDs some way towards a connection. Only the last step can be spoiled. */
void op_cm_connect(struct step *step)
{
	uint16_t port = FIRST_PORT + __atomic_fetch_add(&next_port, 1, __ATOMIC_RELAXED) % 64;
	unsigned int near = take(step) % 2, stages = CHOOSE(step, 4, 4, 4, 3, 2, 1);
	uint32_t flags = CHOOSE(step, 0, 0, 0, RNICPI_CM_DATAGRAM);
	struct step qp_choices = { .op.args = { flags ? 2 : take(step) % 2 } }, same = qp_choices;
	struct object *a = fuzz_make_object(&qp_choices, context_at(near), RNICPI_OBJECT_QP);
	struct object *b = fuzz_make_object(&same, context_at(!near), RNICPI_OBJECT_QP);
	struct id listener, active, passive;

	if (!a->handle || !b->handle)
		return;
	a->peer = b;
	b->peer = a;
	listener = make_id(PLAIN, !near, flags);
	bind_id(PLAIN, listener, port);
	listen_on(PLAIN, listener);
	active = make_id(PLAIN, near, flags);
	bind_id(PLAIN, active, 0);
	resolve(stages == 1 ? step : PLAIN, active, port);
	if (stages == 1 || !await_event(near, RNICPI_CM_EVENT_RESOLVED).handle)
		return;
	attach(PLAIN, active, a);
	send_terms(stages == 2 ? step : PLAIN, active, RNICPI_CM_IOC_CONNECT);
	if (stages == 2)
		return;
	passive = await_event(!near, RNICPI_CM_EVENT_REQUEST);
	attach(stages == 3 ? step : PLAIN, passive, b);
	if (stages == 3)
		return;
	send_terms(step, passive, rarely(step) ? RNICPI_CM_IOC_REJECT : RNICPI_CM_IOC_ACCEPT);
	await_event(near, RNICPI_CM_EVENT_ESTABLISHED);
}

static void assign(struct step *step, struct id id)
{
	const struct context *channel = channel_at(take(step));
	struct rnicpi_cmd_cm_assign cmd = { .id = id.handle, .channel_fd = channel->fd };

	if (CM_COMMAND(step, id.channel, ASSIGN, &cmd))
		keep_id((struct id){ channel, id.handle, id.device });
}

/* Any one command, on an ID in any state. */
void op_cm_command(struct step *step)
{
	unsigned long request = RNICPI_CM_IOC(take(step) % 15);
	struct id id = pick_id(step);
	uint16_t port = CHOOSE(step, FIRST_PORT, FIRST_PORT + 1, 0, 80);
	struct rnicpi_cmd_cm_alt_path path = { .id = id.handle };
	struct rnicpi_cmd_cm_query query = { .id = id.handle };
	struct rnicpi_cmd_cm_id plain = { .id = id.handle };
	uint32_t type;

	switch (request) {
	case RNICPI_CM_IOC_CREATE:
		make_id(step, !id.device, CHOOSE(step, 0, RNICPI_CM_DATAGRAM, 0, RNICPI_CM_BARE));
		break;
	case RNICPI_CM_IOC_DESTROY:
	case RNICPI_CM_IOC_DISCONNECT:
		send_command(step, id.channel, request, &plain, sizeof(plain));
		break;
	case RNICPI_CM_IOC_BIND:
		bind_id(step, id, port);
		break;
	case RNICPI_CM_IOC_RESOLVE:
		resolve(step, id, port);
		break;
	case RNICPI_CM_IOC_LISTEN:
		listen_on(step, id);
		break;
	case RNICPI_CM_IOC_ATTACH_QP:
		attach(step, id, pick_qp(step));
		break;
	case RNICPI_CM_IOC_CONNECT:
	case RNICPI_CM_IOC_ACCEPT:
	case RNICPI_CM_IOC_REJECT:
		send_terms(step, id, request);
		break;
	case RNICPI_CM_IOC_LOAD_ALT_PATH:
		path.route = sometimes(step) ? pick_id(step).handle : 0;
		CM_COMMAND(step, id.channel, LOAD_ALT_PATH, &path);
		break;
	case RNICPI_CM_IOC_GET_EVENT:
		take_event(step, id.device, CHOOSE(step, 0, 1), &type);
		break;
	case RNICPI_CM_IOC_ASSIGN:
		assign(step, id);
		break;
	default:
		send_command(step, id.channel, request, &query, sizeof(query));
	}
}

/* The channel's IDs go, in whatever state they are. */
void op_cm_close(struct step *step)
{
	int fd = channel_at(take(step))->fd, fresh = open_channel();

	CHECK_EQ(fd, dup2(fresh, fd));
	close(fresh);
}

void cm_end(void)
{
	struct rnicpi_cmd_cm_query next = { 0 };
	struct context searcher;

	for (unsigned int i = 0; i < CHANNELS; i++) {
		if (channels[i].fd)
			CHECK_EQ(0, close(channels[i].fd));
		channels[i].fd = 0;
	}
	id_count = 0;
	next_port = 0;

	searcher.fd = open_channel();
	while (CM_COMMAND(PLAIN, &searcher, NEXT, &next)) {
		if ((pid_t)next.info.pid == getpid())
			fail("ID %u outlived its channel", next.info.id);
		next = (struct rnicpi_cmd_cm_query){ .id = next.info.id + 1 };
	}
	close(searcher.fd);
}
