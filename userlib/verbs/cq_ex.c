// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Polling an extended CQ, one completion at a time. */
#include <time.h>

#include "bypass.h"

static struct bypass_cq *cq_of(struct ibv_cq_ex *ex)
{
	return (struct bypass_cq *)ex;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct bypass_cq *cq = cq_of(ex);
	int count = rnicpi_poll_cq(cq->native, 1, &cq->current);

	if (count <= 0)
		return count ? -count : ENOENT;
	ex->wr_id = cq->current.wr_id;
	ex->status = cq->current.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	pthread_mutex_unlock(&cq_of(ex)->poll_lock);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int error = attr && attr->comp_mask ? EINVAL : fails(poll_cq);

	if (error || rnicpi_fast_cq_is_idle(&NATIVE(cq, ex)->queue))
		return error ?: ENOENT;
	pthread_mutex_lock(&cq_of(ex)->poll_lock);
	error = next_poll(ex);
	if (error)
		end_poll(ex);
	return error;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.opcode;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.vendor_err;
}

static uint32_t read_byte_len(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.imm_data;
}

static uint32_t read_qp_num(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.qpn;
}

static uint32_t read_src_qp(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.src_qpn;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.flags;
}

static uint32_t read_slid(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.slid;
}

static uint8_t read_sl(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.sl;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.dlid_path_bits;
}

static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	return cq_of(ex)->current.timestamp;
}

/* A CQ cannot be made with these fields. */
static uint16_t read_cvlan(struct ibv_cq_ex *ex)
{
	(void)ex;
	return 0;
}

static uint32_t read_flow_tag(struct ibv_cq_ex *ex)
{
	(void)ex;
	return 0;
}

static void read_tm_info(struct ibv_cq_ex *ex, struct ibv_wc_tm_info *info)
{
	(void)ex;
	*info = (struct ibv_wc_tm_info){};
}

static int64_t nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The coarse clocks stand still between ticks, so their difference is exact. */
static int64_t wall_offset(void)
{
	int64_t monotonic, wall;

	do {
		monotonic = nanoseconds(CLOCK_MONOTONIC_COARSE);
		wall = nanoseconds(CLOCK_REALTIME_COARSE);
	} while (monotonic != nanoseconds(CLOCK_MONOTONIC_COARSE));
	return wall - monotonic;
}

/* It follows a clock that is set forward, but not one that is set back. */
static uint64_t read_wallclock(struct ibv_cq_ex *ex)
{
	struct bypass_cq *cq = cq_of(ex);
	int64_t offset = wall_offset();

	if (offset > cq->wall_offset)
		cq->wall_offset = offset;
	return cq->current.timestamp + cq->wall_offset;
}

void set_cq_ex_ops(struct ibv_cq_ex *cq)
{
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
	cq->read_opcode = read_opcode;
	cq->read_vendor_err = read_vendor_err;
	cq->read_byte_len = read_byte_len;
	cq->read_imm_data = read_imm_data;
	cq->read_qp_num = read_qp_num;
	cq->read_src_qp = read_src_qp;
	cq->read_wc_flags = read_wc_flags;
	cq->read_slid = read_slid;
	cq->read_sl = read_sl;
	cq->read_dlid_path_bits = read_dlid_path_bits;
	cq->read_cvlan = read_cvlan;
	cq->read_flow_tag = read_flow_tag;
	cq->read_tm_info = read_tm_info;
	cq->read_completion_ts = read_completion_ts;
	cq->read_completion_wallclock_ns = read_wallclock;
}
