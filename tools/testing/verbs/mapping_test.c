// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Mapping rings, and mappings that outlive what they showed. */
/* Stages: core core-32 arm64 debug debug-core */
/* Needs: guest */
#include <signal.h>

#include "lib/test.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define SECRET 0x5ec2e75ec2e75ec2ULL

FIXTURE(mapping)
{
	struct census before;
	struct rnicpi_cmd_open_context context;
	struct rnicpi_cmd_create_cq cq;
	int fd;
};

static struct rnicpi_cmd_create_cq create_cq(int fd)
{
	struct rnicpi_cmd_create_cq cq = { .entries = 2 * PAGE / sizeof(struct rnicpi_wc) };

	CHECK_OK(RAW(fd, CREATE_CQ, &cq));
	return cq;
}

FIXTURE_SETUP(mapping)
{
	self->before = take_census();
	self->fd = raw_open_context("sim0", &self->context);
	self->cq = create_cq(self->fd);
}

/* Mappings are left in place on purpose: they must keep no object alive. */
FIXTURE_TEARDOWN(mapping)
{
	close(self->fd);
	expect_census(&self->before);
}

static int map_error(int fd, uint64_t offset, size_t size, int flags)
{
	return mmap(NULL, size, READ_WRITE, flags, fd, offset) == MAP_FAILED ? errno : 0;
}

TEST_F(mapping, a_descriptor_is_aligned_and_holds_its_entries)
{
	const struct rnicpi_ring_desc *ring = &self->cq.ring;

	CHECK_EQ(0, (ring->map_offset | ring->map_size | ring->offset | ring->size) % PAGE);
	CHECK_EQ(self->cq.entries, ring->entries);
	CHECK_EQ(sizeof(struct rnicpi_wc), ring->stride);
	ASSERT_GE(ring->size, sizeof(struct rnicpi_ring) + ring->entries * ring->stride);
	ASSERT_LE(ring->offset + ring->size, ring->map_size);
	ASSERT_GE(self->context.doorbell.size, sizeof(struct rnicpi_doorbell));
}

TEST_F(mapping, only_the_exact_shared_mapping_is_allowed)
{
	uint64_t offset = self->cq.ring.map_offset;
	size_t size = self->cq.ring.map_size;

	CHECK_ERR(EINVAL, map_error(self->fd, offset, size, MAP_PRIVATE));
	CHECK_ERR(EINVAL, map_error(self->fd, offset, size - PAGE, MAP_SHARED));
	CHECK_ERR(EINVAL, map_error(self->fd, offset, size + PAGE, MAP_SHARED));
	CHECK_ERR(EINVAL, map_error(self->fd, offset + PAGE, size, MAP_SHARED));
	CHECK_ERR(EINVAL, map_error(self->fd, offset + PAGE, size - PAGE, MAP_SHARED));
	CHECK_ERR(EINVAL, map_error(self->fd, offset + (1ULL << 40), size, MAP_SHARED));
	CHECK_OK(map_error(self->fd, offset, size, MAP_SHARED));
}

TEST_F(mapping, a_file_without_a_context_maps_nothing)
{
	const struct rnicpi_ring_desc *ring = &self->cq.ring;

	CHECK_ERR(EBADFD, map_error(raw_open(), ring->map_offset, ring->map_size, MAP_SHARED));
}

TEST_F(mapping, a_mapping_cannot_grow)
{
	const struct rnicpi_ring_desc *ring = &self->cq.ring;
	char *start = (char *)raw_map(self->fd, ring) - ring->offset;

	CHECK(mremap(start, ring->map_size, ring->map_size + PAGE, MREMAP_MAYMOVE) == MAP_FAILED);
}

static void fill_words(void *memory, size_t size, uint64_t value)
{
	for (size_t at = 0; at < size; at += sizeof(value))
		set_word((char *)memory + at, value);
}

static size_t count_words(const void *memory, size_t size, uint64_t value)
{
	size_t count = 0;

	for (size_t at = 0; at < size; at += sizeof(value))
		count += word_at((const char *)memory + at) == value;
	return count;
}

/* All but its two indices. */
static void expect_zeroed(const void *memory, size_t size)
{
	const struct rnicpi_ring *ring = memory;

	CHECK_EQ(RNICPI_RING_START, word_at(&ring->head));
	CHECK_EQ(RNICPI_RING_START, word_at(&ring->tail));
	CHECK_EQ(size / sizeof(uint64_t) - 2, count_words(memory, size, 0));
}

TEST_F(mapping, a_new_ring_is_zeroed_whatever_came_before)
{
	for (int round = 0; round < 20; round++) {
		struct rnicpi_cmd_create_cq cq = create_cq(self->fd);
		char *ring = raw_map(self->fd, &cq.ring);

		expect_zeroed(ring, cq.ring.size);
		fill_words(ring, cq.ring.size, SECRET);
		CHECK_OK(raw_destroy(self->fd, RNICPI_OBJECT_CQ, cq.handle));
		CHECK_EQ(0, munmap(ring - cq.ring.offset, cq.ring.map_size));
	}
}

TEST_F(mapping, a_part_that_no_ring_has_gives_a_bus_error)
{
	const struct rnicpi_ring_desc *ring = &self->cq.ring;
	char *end = (char *)raw_map(self->fd, ring) - ring->offset + ring->map_size;
	pid_t child = fork_child();

	if (!child) {
		word_at(end - PAGE);
		_exit(0);
	}
	expect_death(child, SIGBUS);
}

/* New rings, here and in another context, share no memory with the stale one. */
static void expect_harmless(void *stale, size_t size, int own_fd)
{
	int other_fd = raw_open_context("sim0", NULL);

	for (int i = 0; i < 8; i++) {
		int fd = i % 2 && own_fd >= 0 ? own_fd : other_fd;
		struct rnicpi_cmd_create_cq cq = create_cq(fd);
		void *fresh = raw_map(fd, &cq.ring);

		fill_words(stale, size, ~SECRET);
		expect_zeroed(fresh, cq.ring.size);
		fill_words(fresh, cq.ring.size, SECRET);
		CHECK_EQ(0, count_words(stale, size, SECRET));
	}
	close(other_fd);
}

TEST_F(mapping, a_ring_kept_through_destroy_is_harmless)
{
	void *ring = raw_map(self->fd, &self->cq.ring);

	expect_zeroed(ring, self->cq.ring.size);
	CHECK_OK(raw_destroy(self->fd, RNICPI_OBJECT_CQ, self->cq.handle));
	expect_harmless(ring, self->cq.ring.size, self->fd);
}

TEST_F(mapping, a_ring_first_touched_after_destroy_is_harmless)
{
	void *ring = raw_map(self->fd, &self->cq.ring);

	CHECK_OK(raw_destroy(self->fd, RNICPI_OBJECT_CQ, self->cq.handle));
	expect_harmless(ring, self->cq.ring.size, self->fd);
}

TEST_F(mapping, rings_kept_through_close_are_harmless)
{
	void *ring = raw_map(self->fd, &self->cq.ring);
	void *doorbell = raw_map(self->fd, &self->context.doorbell);

	expect_zeroed(ring, PAGE);
	close(self->fd);
	self->fd = -1;
	expect_census(&self->before);
	expect_harmless(ring, self->cq.ring.size, -1);
	expect_harmless(doorbell, self->context.doorbell.size, -1);
}

TEST_F(mapping, a_ring_kept_by_a_child_is_harmless)
{
	void *ring = raw_map(self->fd, &self->cq.ring);
	uint64_t *closed = shared_alloc(sizeof(*closed));
	pid_t child = fork_child();

	close(self->fd);
	self->fd = -1;
	if (!child) {
		WAIT_FOR(word_at(closed));
		expect_harmless(ring, self->cq.ring.size, -1);
		_exit(0);
	}
	CHECK_EQ(0, munmap((char *)ring - self->cq.ring.offset, self->cq.ring.map_size));
	expect_census(&self->before);
	set_word(closed, 1);
	expect_exit(child);
}

TEST_F(mapping, the_pieces_left_by_a_partial_unmap_show_the_same_ring)
{
	char *whole = raw_map(self->fd, &self->cq.ring), *cut = raw_map(self->fd, &self->cq.ring);

	ASSERT_EQ(3U * PAGE, self->cq.ring.size);
	CHECK_EQ(0, munmap(cut + PAGE, PAGE));
	set_word(whole + PAGE - 8, 1);
	set_word(whole + 2 * PAGE, 2);
	CHECK_EQ(1, word_at(cut + PAGE - 8));
	CHECK_EQ(2, word_at(cut + 2 * PAGE));

	CHECK_OK(raw_destroy(self->fd, RNICPI_OBJECT_CQ, self->cq.handle));
	CHECK_EQ(0, munmap(cut, PAGE));
	expect_harmless(cut + 2 * PAGE, PAGE, self->fd);
}

PAIR_FIXTURE(live);

TEST_PAIR(live, the_adapter_keeps_rings_that_the_program_drops)
{
	post_recv(b, .id = 1, .length = 64);
	CHECK_EQ(0, madvise(b->qp->rq.ring, PAGE, MADV_DONTNEED));
	CHECK_EQ(0, mprotect(b->recv_cq->queue.ring, PAGE, PROT_NONE));
	post(a, RNICPI_WR_SEND, .length = 64);
	expect_send(a, 0, RNICPI_WC_SUCCESS);
	CHECK_EQ(0, mprotect(b->recv_cq->queue.ring, PAGE, READ_WRITE));
	expect_recv(b, 1, RNICPI_WC_SUCCESS);
	expect_copied(b, 0, 0, 64);
}

TEST_PAIR(live, a_ring_cannot_keep_its_own_context_alive_by_being_registered)
{
	/* Refused or not, the teardown's census must find nothing left. */
	if (!rnicpi_reg_mr(a->pd, a->qp->sq.ring, PAGE, ACCESS_ALL))
		CHECK_ERR(EFAULT, errno);
	expect_working(a, b);
}

TEST_HARNESS_MAIN
