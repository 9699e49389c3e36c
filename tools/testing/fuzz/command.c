// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <sys/ioctl.h>

#include "arena.h"
#include "command.h"
#include "fabric.h"
#include "lib/check.h"
#include "lib/debug/inject.h"
#include "rxe.h"

/* Larger CQs take another path in no code of ours, and take seconds to clear. */
#define LARGEST_CQ 32768
#define MAX_CQE (1U << 20)
#define LONGEST_WAIT_MS 100

union command {
	struct rnicpi_cmd header;
	struct rnicpi_cmd_reg_mr reg_mr;
	struct rnicpi_cmd_rereg_mr rereg_mr;
	struct rnicpi_cmd_map_mr map_mr;
	struct rnicpi_cmd_create_cq create_cq;
	struct rnicpi_cmd_resize resize;
	struct rnicpi_cmd_modify_qp modify_qp;
	struct rnicpi_cmd_cm_event cm_event;
	uint8_t bytes[RNICPI_CMD_MAX_SIZE];
};

static uint32_t confine_entries(uint32_t entries)
{
	return entries > LARGEST_CQ && entries <= MAX_CQE ? LARGEST_CQ : entries;
}

/* Takes away what a program may rightly do, but would harm the fuzzer or the bystanders. */
static void confine(unsigned long request, union command *cmd)
{
	switch (request) {
	case RNICPI_IOC_REG_MR:
		cmd->reg_mr.addr = arena_confine(cmd->reg_mr.addr);
		break;
	case RNICPI_IOC_REREG_MR:
		cmd->rereg_mr.addr = arena_confine(cmd->rereg_mr.addr);
		break;
	case RNICPI_IOC_MAP_MR:
		cmd->map_mr.addr = arena_confine(cmd->map_mr.addr);
		break;
	case RNICPI_IOC_CREATE_CQ:
		cmd->create_cq.entries = confine_entries(cmd->create_cq.entries);
		break;
	case RNICPI_IOC_RESIZE_CQ:
		cmd->resize.entries = confine_entries(cmd->resize.entries);
		break;
	case RNICPI_IOC_MODIFY_QP:
		if (is_bystander(cmd->modify_qp.attr.dest_qpn))
			cmd->modify_qp.attr.dest_qpn = 0;
		break;
	case RNICPI_CM_IOC_GET_EVENT:
		if ((uint32_t)cmd->cm_event.timeout_ms > LONGEST_WAIT_MS)
			cmd->cm_event.timeout_ms = 1;
		break;
	}
}

static void note_memory(unsigned long request, const union command *cmd)
{
	switch (request) {
	case RNICPI_IOC_REG_MR:
		arena_note_registration(cmd->reg_mr.addr, cmd->reg_mr.length,
					cmd->reg_mr.access & RNICPI_ACCESS_LOCAL_WRITE);
		break;
	case RNICPI_IOC_REREG_MR:
		if (cmd->header.flags & RNICPI_REREG_RANGE)
			arena_note_registration(cmd->rereg_mr.addr, cmd->rereg_mr.length, false);
		arena_note_new_rights();
		break;
	case RNICPI_IOC_MAP_MR:
		arena_note_registration(cmd->map_mr.addr, cmd->map_mr.length, cmd->map_mr.access);
		break;
	}
}

static bool is_documented(unsigned long request, int error)
{
	switch (error) {
	case E2BIG: case EBADFD: case EBUSY: case EFAULT: case EINVAL:
	case ENODEV: case ENOENT: case ENOMEM: case EOPNOTSUPP: case EPERM:
		return true;
	case EACCES: case EADDRINUSE: case EADDRNOTAVAIL: case EAFNOSUPPORT: case EAGAIN:
	case EBADF: case ECANCELED: case ECONNREFUSED: case ECONNRESET: case EHOSTUNREACH:
	case EMSGSIZE: case ENETDOWN: case ENETUNREACH: case ENOTCONN: case ESTALE:
	case ETIMEDOUT:
		return request >= RNICPI_CM_IOC(0);
	}
	return false;
}

bool send_command(const struct step *step, const struct context *context, unsigned long request,
		  void *cmd, size_t size)
{
	char reason[RNICPI_REASON_SIZE] = "";
	union command sent = { .bytes = { 0 } };
	bool expects_reason;
	int error;

	memcpy(&sent, cmd, size);
	sent.header.size = size;
	sent.header.reason = (uintptr_t)reason;
	spoil(step, &sent, size);
	confine(request, &sent);
	if (sent.header.reason != (uintptr_t)reason)
		sent.header.reason %= 2;
	expects_reason = sent.header.reason > 1 && sent.header.size >= sizeof(sent.header) &&
			 !step->op.fail_nth;
	/* A command that claims to be longer sometimes has more to say. */
	sent.bytes[size] = step->op.spoil_at % 2;

	if (step->op.fail_nth)
		start_injection(step->op.fail_nth);
	if (context->is_rxe)
		error = uverbs_command(context->fd, request, &sent);
	else
		error = ioctl(context->fd, request, &sent) ? errno : 0;
	if (step->op.fail_nth)
		stop_injection();

	if (error && !context->is_rxe &&
	    (!is_documented(request, error) || (expects_reason && !reason[0])))
		fail("command %lu gave %s, with the reason \"%s\"", request - RNICPI_IOC(0),
		     strerrorname_np(error), reason);
	if (error)
		return false;
	note_memory(request, &sent);
	memcpy(cmd, &sent, size);
	return true;
}
