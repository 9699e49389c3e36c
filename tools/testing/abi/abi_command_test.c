// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The rules that all ioctls share, tried on each of them. */
/* Stages: core core-32 arm64 debug debug-32 debug-core */
/* Needs: guest */
#include <sys/ioctl.h>

#include "lib/test.h"

#define GROUP_LID 0xc001

union any_command {
	struct rnicpi_cmd cmd;
	struct rnicpi_cmd_query_device query_device;
	struct rnicpi_cmd_open_context open_context;
	struct rnicpi_cmd_query_port query_port;
	struct rnicpi_cmd_query_gid query_gid;
	struct rnicpi_cmd_query_pkey query_pkey;
	struct rnicpi_cmd_query_counter query_counter;
	struct rnicpi_cmd_query_usage query_usage;
	struct rnicpi_cmd_next_qp next_qp;
	struct rnicpi_cmd_destroy destroy;
	struct rnicpi_cmd_alloc_pd alloc_pd;
	struct rnicpi_cmd_reg_mr reg_mr;
	struct rnicpi_cmd_rereg_mr rereg_mr;
	struct rnicpi_cmd_alloc_mr alloc_mr;
	struct rnicpi_cmd_map_mr map_mr;
	struct rnicpi_cmd_alloc_mw alloc_mw;
	struct rnicpi_cmd_query_key query_key;
	struct rnicpi_cmd_create_channel create_channel;
	struct rnicpi_cmd_create_cq create_cq;
	struct rnicpi_cmd_query_cq query_cq;
	struct rnicpi_cmd_resize resize;
	struct rnicpi_cmd_create_srq create_srq;
	struct rnicpi_cmd_arm_srq arm_srq;
	struct rnicpi_cmd_query_srq query_srq;
	struct rnicpi_cmd_create_qp create_qp;
	struct rnicpi_cmd_modify_qp modify_qp;
	struct rnicpi_cmd_query_qp query_qp;
	struct rnicpi_cmd_ah ah;
	struct rnicpi_cmd_mcast mcast;
	struct rnicpi_cmd_open_cm open_cm;
	struct rnicpi_cmd_resolve_av resolve_av;
	struct rnicpi_cmd_check_mr check_mr;
	uint8_t bytes[512];
};

/* The objects of a world, each after those that it needs. */
enum slot {
	NO_SLOT,
	PD,
	SPARE_PD,
	MR,
	FAST_MR,
	MW,
	CHANNEL,
	CQ,
	SRQ,
	QP,
	AH,
	SLOTS
};

struct handle_field {
	size_t offset;
	enum slot slot;
};

/* An offset of 0 is the header's, and so means that there is no such field. */
struct command {
	const char *name;
	unsigned long request;
	size_t size;
	union any_command valid;
	struct handle_field handles[5];
	size_t reserved[5];
	size_t address;
	size_t new_handle;
	uint32_t known_flags;
	bool needs_no_context;
	bool has_no_reply;
};

#define AT(field) offsetof(union any_command, field)
#define COMMAND(ioctl, member) \
	.name = #ioctl, .request = RNICPI_IOC_##ioctl, .size = sizeof(struct rnicpi_cmd_##member)
#define NUMBER(ioctl) (_IOC_NR(RNICPI_IOC_##ioctl) - RNICPI_IOC_BASE)

/* In the order of their numbers, from 1. */
static const struct command commands[] = {
	{ COMMAND(QUERY_DEVICE, query_device), .reserved = { AT(query_device.reserved) },
	  .needs_no_context = true },
	{ COMMAND(OPEN_CONTEXT, open_context), .valid.open_context.name = "sim0",
	  .reserved = { AT(open_context.reserved) }, .needs_no_context = true },
	{ COMMAND(QUERY_PORT, query_port), .valid.query_port.port = 1,
	  .reserved = { AT(query_port.reserved) } },
	{ COMMAND(QUERY_GID, query_gid), .valid.query_gid.port = 1 },
	{ COMMAND(QUERY_PKEY, query_pkey), .valid.query_pkey.port = 1,
	  .reserved = { AT(query_pkey.reserved) } },
	{ COMMAND(QUERY_COUNTER, query_counter), .valid.query_counter.port = 1 },
	{ COMMAND(QUERY_USAGE, query_usage) },
	{ COMMAND(NEXT_QP, next_qp), .reserved = { AT(next_qp.reserved) } },
	{ COMMAND(DESTROY, destroy), .valid.destroy.type = RNICPI_OBJECT_PD,
	  .handles = { { AT(destroy.handle), SPARE_PD } } },
	{ COMMAND(ALLOC_PD, alloc_pd), .reserved = { AT(alloc_pd.reserved) },
	  .new_handle = AT(alloc_pd.handle) },
	{ COMMAND(REG_MR, reg_mr), .valid.reg_mr.length = PAGE, .address = AT(reg_mr.addr),
	  .handles = { { AT(reg_mr.pd), PD } }, .reserved = { AT(reg_mr.reserved) },
	  .new_handle = AT(reg_mr.handle) },
	{ COMMAND(REREG_MR, rereg_mr),
	  .valid.rereg_mr = { .cmd.flags = RNICPI_REREG_RANGE | RNICPI_REREG_PD, .length = 1 },
	  .known_flags = RNICPI_REREG_RANGE | RNICPI_REREG_PD | RNICPI_REREG_ACCESS,
	  .address = AT(rereg_mr.addr),
	  .handles = { { AT(rereg_mr.mr), MR }, { AT(rereg_mr.pd), SPARE_PD } },
	  .reserved = { AT(rereg_mr.reserved) }, .has_no_reply = true },
	{ COMMAND(ALLOC_MR, alloc_mr), .valid.alloc_mr.max_pages = 4,
	  .handles = { { AT(alloc_mr.pd), PD } }, .new_handle = AT(alloc_mr.handle) },
	{ COMMAND(MAP_MR, map_mr), .valid.map_mr.length = PAGE, .address = AT(map_mr.addr),
	  .handles = { { AT(map_mr.mr), FAST_MR } }, .has_no_reply = true },
	{ COMMAND(ALLOC_MW, alloc_mw), .valid.alloc_mw.type = RNICPI_MW_TYPE_1,
	  .handles = { { AT(alloc_mw.pd), PD } }, .new_handle = AT(alloc_mw.handle) },
	{ COMMAND(QUERY_MR, query_key), .handles = { { AT(query_key.handle), MR } },
	  .reserved = { AT(query_key.reserved) } },
	{ COMMAND(QUERY_MW, query_key), .handles = { { AT(query_key.handle), MW } },
	  .reserved = { AT(query_key.reserved) } },
	{ COMMAND(CREATE_CHANNEL, create_channel), .new_handle = AT(create_channel.handle) },
	{ COMMAND(CREATE_CQ, create_cq), .valid.create_cq.entries = 4,
	  .known_flags = RNICPI_CQ_TIMESTAMP | RNICPI_CQ_EXACT,
	  .handles = { { AT(create_cq.channel), CHANNEL } },
	  .reserved = { AT(create_cq.reserved) }, .new_handle = AT(create_cq.handle) },
	{ COMMAND(QUERY_CQ, query_cq), .handles = { { AT(query_cq.cq), CQ } },
	  .reserved = { AT(query_cq.reserved) } },
	{ COMMAND(RESIZE_CQ, resize), .valid.resize.entries = 8,
	  .known_flags = RNICPI_RESIZE_COMMIT, .handles = { { AT(resize.handle), CQ } } },
	{ COMMAND(RESIZE_SRQ, resize), .valid.resize.entries = 8,
	  .known_flags = RNICPI_RESIZE_COMMIT, .handles = { { AT(resize.handle), SRQ } } },
	{ COMMAND(CREATE_SRQ, create_srq), .valid.create_srq = { .max_wr = 4, .max_sge = 1 },
	  .handles = { { AT(create_srq.pd), PD } }, .new_handle = AT(create_srq.handle) },
	{ COMMAND(ARM_SRQ, arm_srq), .valid.arm_srq.limit = 1,
	  .handles = { { AT(arm_srq.srq), SRQ } }, .has_no_reply = true },
	{ COMMAND(QUERY_SRQ, query_srq), .handles = { { AT(query_srq.srq), SRQ } },
	  .reserved = { AT(query_srq.reserved) } },
	{ COMMAND(CREATE_QP, create_qp),
	  .valid.create_qp = { .type = RNICPI_QP_UD, .cap = { 1, 1, 1, 1, 0 } },
	  .known_flags = RNICPI_QP_SIGNAL_ALL | RNICPI_QP_PROMPT,
	  .handles = { { AT(create_qp.pd), PD },
		       { AT(create_qp.send_cq), CQ },
		       { AT(create_qp.recv_cq), CQ },
		       { AT(create_qp.srq), SRQ } },
	  .new_handle = AT(create_qp.handle) },
	{ COMMAND(MODIFY_QP, modify_qp),
	  .valid.modify_qp = { .mask = RNICPI_QP_STATE | RNICPI_QP_PKEY_INDEX | RNICPI_QP_PORT |
				       RNICPI_QP_QKEY,
			       .attr = { .state = RNICPI_QPS_INIT, .port = 1 } },
	  .handles = { { AT(modify_qp.qp), QP } },
	  .reserved = { AT(modify_qp.attr.reserved[0]), AT(modify_qp.attr.reserved[30]) },
	  .has_no_reply = true },
	{ COMMAND(QUERY_QP, query_qp), .handles = { { AT(query_qp.qp), QP } },
	  .reserved = { AT(query_qp.reserved) } },
	{ COMMAND(CREATE_AH, ah), .valid.ah.attr = { .dlid = 1, .port = 1 },
	  .handles = { { AT(ah.pd), PD } },
	  .reserved = { AT(ah.reserved), AT(ah.attr.reserved[0]), AT(ah.attr.reserved[2]) },
	  .new_handle = AT(ah.handle) },
	{ COMMAND(QUERY_AH, ah), .handles = { { AT(ah.handle), AH } },
	  .reserved = { AT(ah.reserved) } },
	{ COMMAND(ATTACH_MCAST, mcast), .valid.mcast = { .lid = GROUP_LID, .gid.raw = { 0xff } },
	  .handles = { { AT(mcast.qp), QP } }, .has_no_reply = true },
	{ COMMAND(DETACH_MCAST, mcast), .valid.mcast = { .lid = GROUP_LID, .gid.raw = { 0xff } },
	  .handles = { { AT(mcast.qp), QP } }, .has_no_reply = true },
	{ COMMAND(OPEN_CM, open_cm), .reserved = { AT(open_cm.reserved) },
	  .needs_no_context = true },
	{ COMMAND(RESOLVE_AV, resolve_av), .valid.resolve_av.attr = { .dlid = 1, .port = 1 },
	  .reserved = { AT(resolve_av.reserved), AT(resolve_av.attr.reserved[0]) } },
	{ COMMAND(CHECK_MR, check_mr), .valid.check_mr.length = 1, .address = AT(check_mr.addr),
	  .handles = { { AT(check_mr.mr), MR } }, .has_no_reply = true },
};

static const struct {
	unsigned int maker;
	uint32_t type;
} slots[SLOTS] = {
	[PD] = { NUMBER(ALLOC_PD), RNICPI_OBJECT_PD },
	[SPARE_PD] = { NUMBER(ALLOC_PD), RNICPI_OBJECT_PD },
	[MR] = { NUMBER(REG_MR), RNICPI_OBJECT_MR },
	[FAST_MR] = { NUMBER(ALLOC_MR), RNICPI_OBJECT_MR },
	[MW] = { NUMBER(ALLOC_MW), RNICPI_OBJECT_MW },
	[CHANNEL] = { NUMBER(CREATE_CHANNEL), RNICPI_OBJECT_CHANNEL },
	[CQ] = { NUMBER(CREATE_CQ), RNICPI_OBJECT_CQ },
	[SRQ] = { NUMBER(CREATE_SRQ), RNICPI_OBJECT_SRQ },
	[QP] = { NUMBER(CREATE_QP), RNICPI_OBJECT_QP },
	[AH] = { NUMBER(CREATE_AH), RNICPI_OBJECT_AH },
};

/* A context with an object of each kind. */
struct world {
	int fd;
	uint32_t handles[SLOTS];
};

/* A command that would work, for a test to break in one way. */
struct trial {
	const struct command *command;
	struct world *world;
	int fd;
	union any_command args;
};

static uint8_t memory[PAGE] __attribute__((aligned(PAGE)));

static union any_command valid_args(const struct world *world, const struct command *command)
{
	union any_command args = command->valid;
	uint64_t address = (uintptr_t)memory;

	args.cmd.size = command->size;
	for (const struct handle_field *field = command->handles; field->slot; field++)
		memcpy(args.bytes + field->offset, &world->handles[field->slot], sizeof(uint32_t));
	if (command->address)
		memcpy(args.bytes + command->address, &address, sizeof(address));
	return args;
}

static int run_valid(const struct world *world, unsigned int number, union any_command *args)
{
	const struct command *command = &commands[number - 1];
	int error;

	*args = valid_args(world, command);
	error = raw_ioctl(world->fd, command->request, &args->cmd, command->size);
	if (!error && command->request == RNICPI_IOC_CREATE_CHANNEL)
		close(args->create_channel.fd);
	if (!error && command->request == RNICPI_IOC_OPEN_CM)
		close(args->open_cm.fd);
	return error;
}

static int try_make(const struct world *world, enum slot slot, uint32_t *handle)
{
	union any_command args;
	int error = run_valid(world, slots[slot].maker, &args);

	if (!error)
		memcpy(handle, args.bytes + commands[slots[slot].maker - 1].new_handle,
		       sizeof(*handle));
	return error;
}

static uint32_t make_object(const struct world *world, enum slot slot)
{
	uint32_t handle = 0;

	CHECK_OK(try_make(world, slot, &handle));
	CHECK(handle);
	return handle;
}

static struct world make_world(void)
{
	struct world world = { .fd = raw_open_context("sim0", NULL) };

	for (enum slot slot = PD; slot < SLOTS; slot++)
		world.handles[slot] = make_object(&world, slot);
	return world;
}

static int lowest_free_fd(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

static int run_at(const struct trial *trial, void *args)
{
	return ioctl(trial->fd, trial->command->request, args) ? errno : 0;
}

/* The refusal must come with words. */
static void expect_refusal(const struct trial *trial, union any_command args, int error)
{
	CHECK_ERR(error, raw_ioctl(trial->fd, trial->command->request, &args.cmd, args.cmd.size));
	CHECK(strnlen(raw_reason, sizeof(raw_reason)) < sizeof(raw_reason));
	CHECK(strchr(raw_reason, ' '));
}

static void succeed_plainly(struct trial *trial)
{
	CHECK_OK(run_at(trial, &trial->args));
}

static struct rnicpi_usage usage_seen_by(const struct world *world)
{
	struct rnicpi_cmd_query_usage query = { 0 };

	CHECK_OK(RAW(world->fd, QUERY_USAGE, &query));
	return query.usage;
}

static void expect_nothing_left(struct trial *trial, void (*refuse)(struct trial *))
{
	struct rnicpi_usage before = usage_seen_by(trial->world), after;
	uint64_t kib = pinned_kib();
	int free_fd = lowest_free_fd();

	refuse(trial);
	after = usage_seen_by(trial->world);
	CHECK(!memcmp(&before, &after, sizeof(before)));
	CHECK_EQ(kib, pinned_kib());
	CHECK_EQ(free_fd, lowest_free_fd());
}

/* @refuse must leave nothing behind. @succeed then shows that it broke only what it meant to. */
static void try_all(void (*refuse)(struct trial *), void (*succeed)(struct trial *))
{
	struct census before = take_census();
	struct world world = make_world();

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = &commands[i];
		struct trial trial = { command, &world, world.fd, valid_args(&world, command) };

		note("%s", command->name);
		if (command->request == RNICPI_IOC_OPEN_CONTEXT)
			trial.fd = raw_open();
		if (refuse)
			expect_nothing_left(&trial, refuse);
		succeed(&trial);
		if (trial.fd != world.fd)
			close(trial.fd);
		if (command->request == RNICPI_IOC_DESTROY)
			world.handles[SPARE_PD] = make_object(&world, SPARE_PD);
	}
	close(world.fd);
	expect_census(&before);
}

TEST(every_command_works_and_closing_frees_what_it_made)
{
	try_all(NULL, succeed_plainly);
}

TEST(no_other_command_exists)
{
	struct rnicpi_cmd_alloc_pd args = { 0 };
	int fd = raw_open_context("sim0", NULL);

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		CHECK_EQ(RNICPI_IOC(i + 1), commands[i].request);
	for (unsigned int nr = 0; nr <= _IOC_NRMASK; nr++)
		if (nr < RNICPI_IOC_BASE || nr > RNICPI_IOC_BASE + ARRAY_SIZE(commands))
			CHECK_ERR(ENOTTY,
				  raw_ioctl(fd, _IO(RNICPI_IOC_TYPE, nr), &args.cmd, sizeof(args)));
	for (unsigned int bit = _IOC_TYPESHIFT; bit < 32; bit++)
		CHECK_ERR(ENOTTY,
			  raw_ioctl(fd, RNICPI_IOC_ALLOC_PD ^ 1U << bit, &args.cmd, sizeof(args)));
}

static void cut_short(struct trial *trial)
{
	const uint32_t sizes[] = { 0, sizeof(struct rnicpi_cmd) - 1 };
	union any_command args = trial->args;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		args.cmd.size = sizes[i];
		CHECK_ERR(EINVAL, run_at(trial, &args));
	}
	args.cmd.size = sizeof(struct rnicpi_cmd);
	expect_refusal(trial, args, EINVAL);
	args.cmd.size = trial->command->size - 1;
	expect_refusal(trial, args, EINVAL);
}

TEST(a_short_struct_is_refused)
{
	try_all(cut_short, succeed_plainly);
}

static int run_long(struct trial *trial, uint32_t size, size_t dirty_byte)
{
	uint8_t bytes[RNICPI_CMD_MAX_SIZE + 1] = { 0 };

	memcpy(bytes, &trial->args, trial->command->size);
	memcpy(bytes, &size, sizeof(size));
	if (dirty_byte)
		bytes[dirty_byte] = 1;
	return run_at(trial, bytes);
}

static void dirty_the_tail(struct trial *trial)
{
	size_t size = trial->command->size;

	CHECK_ERR(E2BIG, run_long(trial, size + 1, size));
	CHECK_ERR(E2BIG, run_long(trial, RNICPI_CMD_MAX_SIZE, RNICPI_CMD_MAX_SIZE - 1));
	CHECK_ERR(E2BIG, run_long(trial, RNICPI_CMD_MAX_SIZE + 1, 0));
	CHECK_ERR(E2BIG, run_long(trial, UINT32_MAX, 0));
}

static void succeed_with_a_clean_tail(struct trial *trial)
{
	CHECK_OK(run_long(trial, RNICPI_CMD_MAX_SIZE, 0));
}

TEST(a_long_struct_needs_a_clean_tail_and_at_most_a_page)
{
	try_all(dirty_the_tail, succeed_with_a_clean_tail);
}

static void set_unknown_flags(struct trial *trial)
{
	for (uint32_t flag = 1; flag; flag <<= 1) {
		union any_command args = trial->args;

		args.cmd.flags |= flag;
		if (!(flag & trial->command->known_flags))
			expect_refusal(trial, args, EOPNOTSUPP);
	}
}

TEST(unknown_flags_are_refused)
{
	try_all(set_unknown_flags, succeed_plainly);
}

static void set_reserved_fields(struct trial *trial)
{
	for (const size_t *offset = trial->command->reserved; *offset; offset++) {
		union any_command args = trial->args;

		args.bytes[*offset] = 1;
		expect_refusal(trial, args, EINVAL);
	}
}

TEST(reserved_fields_must_be_zero)
{
	try_all(set_reserved_fields, succeed_plainly);
}

/* Runs the command with only its first @size bytes mapped, and with @protection. */
static int run_at_page_end(struct trial *trial, size_t size, int protection)
{
	uint8_t *page = shared_alloc(2 * PAGE);
	int error;

	memcpy(page + PAGE - size, &trial->args, size);
	CHECK_EQ(0, mprotect(page, PAGE, protection));
	CHECK_EQ(0, mprotect(page + PAGE, PAGE, PROT_NONE));
	error = run_at(trial, page + PAGE - size);
	munmap(page, 2 * PAGE);
	return error;
}

static void pass_bad_pointers(struct trial *trial)
{
	size_t size = trial->command->size;

	CHECK_ERR(EFAULT, run_at(trial, NULL));
	CHECK_ERR(EFAULT, run_at(trial, (void *)-PAGE));
	CHECK_ERR(EFAULT, run_at_page_end(trial, size - 1, PROT_READ | PROT_WRITE));
	trial->args.cmd.size++;
	CHECK_ERR(EFAULT, run_at_page_end(trial, size, PROT_READ | PROT_WRITE));
	trial->args.cmd.size--;
}

static void succeed_at_the_end_of_a_page(struct trial *trial)
{
	CHECK_OK(run_at_page_end(trial, trial->command->size, PROT_READ | PROT_WRITE));
}

TEST(a_command_is_read_to_its_end_and_no_further)
{
	try_all(pass_bad_pointers, succeed_at_the_end_of_a_page);
}

static void forbid_the_reply(struct trial *trial)
{
	if (!trial->command->has_no_reply)
		CHECK_ERR(EFAULT, run_at_page_end(trial, trial->command->size, PROT_READ));
}

TEST(an_unwritable_reply_leaves_nothing_behind)
{
	try_all(forbid_the_reply, succeed_plainly);
}

static void give_a_bad_place_for_the_reason(struct trial *trial)
{
	union any_command args;

	trial->args.cmd.reason = 1;
	args = trial->args;
	args.cmd.flags = 1U << 31;
	CHECK_ERR(EOPNOTSUPP, run_at(trial, &args));
}

TEST(a_bad_place_for_the_reason_changes_no_result)
{
	try_all(give_a_bad_place_for_the_reason, succeed_plainly);
}

static void use_a_file_without_a_context(struct trial *trial)
{
	struct trial bare = *trial;

	bare.fd = raw_open();
	if (!trial->command->needs_no_context)
		expect_refusal(&bare, bare.args, EBADFD);
	else
		succeed_plainly(&bare);
	close(bare.fd);
}

TEST(most_commands_need_a_context)
{
	try_all(use_a_file_without_a_context, succeed_plainly);
}

static void expect_unknown_handle(struct trial *trial, size_t offset, uint32_t handle)
{
	union any_command args = trial->args;

	memcpy(args.bytes + offset, &handle, sizeof(handle));
	expect_refusal(trial, args, ENOENT);
}

static void pass_stale_handles(struct trial *trial)
{
	for (const struct handle_field *field = trial->command->handles; field->slot; field++) {
		uint32_t type = slots[field->slot].type;
		uint32_t stale = make_object(trial->world, field->slot), successor;

		CHECK_OK(raw_destroy(trial->fd, type, stale));
		successor = make_object(trial->world, field->slot);
		expect_unknown_handle(trial, field->offset, stale);
		CHECK_OK(raw_destroy(trial->fd, type, successor));
	}
}

TEST(a_stale_handle_is_refused)
{
	try_all(pass_stale_handles, succeed_plainly);
}

static struct world other_world;

static void pass_foreign_handles(struct trial *trial)
{
	for (const struct handle_field *field = trial->command->handles; field->slot; field++)
		expect_unknown_handle(trial, field->offset, other_world.handles[field->slot]);
}

TEST(a_handle_of_another_file_is_refused)
{
	other_world = make_world();
	try_all(pass_foreign_handles, succeed_plainly);
}

static void pass_wrong_handles(struct trial *trial)
{
	const struct command *command = trial->command;
	bool makes_a_queue = command->request == RNICPI_IOC_CREATE_CQ ||
			     command->request == RNICPI_IOC_CREATE_QP;

	for (const struct handle_field *field = command->handles; field->slot; field++) {
		bool optional = makes_a_queue && (field->slot == CHANNEL || field->slot == SRQ);

		for (enum slot slot = PD; slot < SLOTS; slot++)
			if (slots[slot].type != slots[field->slot].type)
				expect_unknown_handle(trial, field->offset,
						      trial->world->handles[slot]);
		expect_unknown_handle(trial, field->offset, UINT32_MAX);
		if (!optional)
			expect_unknown_handle(trial, field->offset, 0);
	}
}

TEST(a_handle_of_another_type_or_of_nothing_is_refused)
{
	try_all(pass_wrong_handles, succeed_plainly);
}

TEST(each_object_is_destroyed_once_and_only_as_its_own_type)
{
	struct census before = take_census();
	struct world world = make_world();

	for (enum slot slot = SLOTS - 1; slot >= PD; slot--) {
		note("slot %d", slot);
		for (uint32_t type = 0; type <= RNICPI_OBJECT_AH; type++)
			if (type != slots[slot].type)
				CHECK_ERR(ENOENT, raw_destroy(world.fd, type, world.handles[slot]));
		CHECK_OK(raw_destroy(world.fd, slots[slot].type, world.handles[slot]));
		CHECK_ERR(ENOENT, raw_destroy(world.fd, slots[slot].type, world.handles[slot]));
	}
	before.devices[0].contexts++;
	expect_census(&before);
}

TEST(usage_counts_each_kind_of_object)
{
	struct census expected = take_census();

	make_world();
	for (enum slot slot = PD; slot < SLOTS; slot++)
		expected.devices[0].objects[slots[slot].type]++;
	expected.devices[0].contexts++;
	expected.devices[0].pinned_pages++;
	expected.pinned_kib += PAGE / KIB;
	expect_census(&expected);
}

/* Replaces the world's objects at random, under the other threads' feet. */
static void *churn(void *shared)
{
	struct world *world = shared;
	unsigned int seed = gettid();

	for (int round = 0; round < 500; round++) {
		const struct command *command = &commands[rand_r(&seed) % ARRAY_SIZE(commands)];
		enum slot slot = PD + rand_r(&seed) % (SLOTS - PD);
		union any_command args;
		int error = run_valid(world, command - commands + 1, &args);

		note("%s: %s", command->name, raw_reason);
		CHECK(!error || error == ENOENT || error == EBUSY || error == EBADFD);
		error = raw_destroy(world->fd, slots[slot].type, world->handles[slot]);
		CHECK(!error || error == ENOENT || error == EBUSY);
		if (error != EBUSY)
			try_make(world, slot, &world->handles[slot]);
	}
	return NULL;
}

TEST(commands_may_race_with_the_destruction_of_their_objects)
{
	struct census before = take_census();
	struct world world = make_world();
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start_thread(churn, &world);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join_thread(threads[i]);
	close(world.fd);
	expect_census(&before);
}

TEST_HARNESS_MAIN
