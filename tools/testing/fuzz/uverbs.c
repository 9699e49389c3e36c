// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Our commands, as Linux's uverbs takes them. Its handles start at 0, and ours at 1. */
#include <fcntl.h>
#include <glob.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <string.h>
#include <unistd.h>

#include "lib/check.h"
#include "rxe.h"

#define REPLY_WORDS 40

/* Each reply is the core's part, and then the provider's. */
#define PROVIDERS(type, reply) ((const struct type *)(&(reply) + 1))

static __thread union {
	struct ib_uverbs_get_context_resp context;
	struct ib_uverbs_reg_mr_resp mr;
	struct ib_uverbs_alloc_mw_resp mw;
	struct ib_uverbs_create_cq_resp cq;
	struct ib_uverbs_resize_cq_resp resize;
	struct ib_uverbs_create_srq_resp srq;
	struct ib_uverbs_create_qp_resp qp;
	struct ib_uverbs_query_qp_resp query;
	uint32_t words[REPLY_WORDS];
} reply;

#define REPLY .response = (uintptr_t)&reply

static int call(int fd, uint32_t number, const void *command, size_t size)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t body[16];
	} whole = { .header = { number, (sizeof(whole.header) + size) / 4, REPLY_WORDS } };

	memcpy(whole.body, command, size);
	memset(&reply, 0, sizeof(reply));
	return write(fd, &whole, sizeof(whole.header) + size) < 0 ? errno : 0;
}

#define CALL(fd, name, type, ...)                                                         \
	call(fd, IB_USER_VERBS_CMD_##name, &(struct ib_uverbs_##type){ __VA_ARGS__ }, \
	     sizeof(struct ib_uverbs_##type))

int uverbs_open(const char *device)
{
	char path[64] = "/dev/null", name[RNICPI_NAME_SIZE];
	glob_t found;
	int fd;

	if (glob("/sys/class/infiniband_verbs/uverbs*/ibdev", 0, NULL, &found))
		fail("the rxe provider's rings need rnicpi_bridge and ib_uverbs");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");

		if (file && fscanf(file, "%31s", name) == 1 && !strcmp(name, device))
			snprintf(path, sizeof(path), "/dev/infiniband/%s",
				 strtok(strstr(found.gl_pathv[i], "uverbs"), "/"));
		if (file)
			fclose(file);
	}
	globfree(&found);
	fd = open(path, O_RDWR);
	return fd >= 0 ? fd : open("/dev/null", O_RDWR);
}

static struct rnicpi_ring_desc describe(struct mminfo info)
{
	return (struct rnicpi_ring_desc){ info.offset, info.size, .size = info.size };
}

static int open_context(int fd)
{
	return CALL(fd, GET_CONTEXT, get_context, REPLY) ?: close(reply.context.async_fd);
}

static int alloc_pd(int fd, struct rnicpi_cmd_alloc_pd *cmd)
{
	int error = CALL(fd, ALLOC_PD, alloc_pd, REPLY);

	cmd->handle = reply.words[0] + 1;
	return error;
}

static int reg_mr(int fd, struct rnicpi_cmd_reg_mr *cmd)
{
	int error = CALL(fd, REG_MR, reg_mr, REPLY, cmd->addr, cmd->length, cmd->iova, cmd->pd - 1,
			 cmd->access);

	cmd->handle = reply.mr.mr_handle + 1;
	cmd->rkey = reply.mr.rkey;
	return error;
}

static int alloc_mw(int fd, struct rnicpi_cmd_alloc_mw *cmd)
{
	int error = CALL(fd, ALLOC_MW, alloc_mw, REPLY, cmd->pd - 1, cmd->type);

	cmd->handle = reply.mw.mw_handle + 1;
	cmd->rkey = reply.mw.rkey;
	return error;
}

static int create_cq(int fd, struct rnicpi_cmd_create_cq *cmd)
{
	int error = CALL(fd, CREATE_CQ, create_cq, REPLY, .cqe = cmd->entries, .comp_channel = -1);

	cmd->handle = reply.cq.cq_handle + 1;
	cmd->ring = describe(PROVIDERS(rxe_create_cq_resp, reply.cq)->mi);
	return error;
}

static int resize_cq(int fd, struct rnicpi_cmd_resize *cmd)
{
	int error = CALL(fd, RESIZE_CQ, resize_cq, REPLY, cmd->handle - 1, cmd->entries);

	cmd->ring = describe(PROVIDERS(rxe_resize_cq_resp, reply.resize)->mi);
	return error;
}

static int create_srq(int fd, struct rnicpi_cmd_create_srq *cmd)
{
	int error = CALL(fd, CREATE_SRQ, create_srq, REPLY, 0, cmd->pd - 1, cmd->max_wr,
			 cmd->max_sge);

	cmd->handle = reply.srq.srq_handle + 1;
	cmd->ring = describe(PROVIDERS(rxe_create_srq_resp, reply.srq)->mi);
	return error;
}

static int resize_srq(int fd, struct rnicpi_cmd_resize *cmd)
{
	struct mminfo info = { 0 };
	const struct {
		uint32_t srq, mask, max_wr, limit;
		struct rxe_modify_srq_cmd providers;
	} command = { cmd->handle - 1, IBV_SRQ_MAX_WR, cmd->entries, 0, { (uintptr_t)&info } };
	int error = call(fd, IB_USER_VERBS_CMD_MODIFY_SRQ, &command, sizeof(command));

	cmd->ring = describe(info);
	return error;
}

static int arm_srq(int fd, const struct rnicpi_cmd_arm_srq *cmd)
{
	return CALL(fd, MODIFY_SRQ, modify_srq, cmd->srq - 1, IBV_SRQ_LIMIT, 0, cmd->limit);
}

static int create_qp(int fd, struct rnicpi_cmd_create_qp *cmd)
{
	const struct rnicpi_qp_cap *cap = &cmd->cap;
	int error = CALL(fd, CREATE_QP, create_qp, REPLY, 0, cmd->pd - 1, cmd->send_cq - 1,
			 cmd->recv_cq - 1, cmd->srq - 1, cap->max_send_wr, cap->max_recv_wr,
			 cap->max_send_sge, cap->max_recv_sge, cap->max_inline,
			 !!(cmd->cmd.flags & RNICPI_QP_SIGNAL_ALL), cmd->type, !!cmd->srq);

	cmd->handle = reply.qp.qp_handle + 1;
	cmd->qpn = reply.qp.qpn;
	cmd->sq = describe(PROVIDERS(rxe_create_qp_resp, reply.qp)->sq_mi);
	cmd->rq = describe(PROVIDERS(rxe_create_qp_resp, reply.qp)->rq_mi);
	return error;
}

static struct ib_uverbs_qp_dest dest_of(const struct rnicpi_ah_attr *av)
{
	struct ib_uverbs_qp_dest dest = {
		{ 0 }, av->flow_label, av->dlid, 0, av->sgid_index, av->hop_limit,
		av->traffic_class, av->sl, av->src_path_bits, av->static_rate,
		av->flags & RNICPI_AH_GRH, av->port,
	};

	memcpy(dest.dgid, &av->dgid, sizeof(dest.dgid));
	return dest;
}

static int modify_qp(int fd, const struct rnicpi_cmd_modify_qp *cmd)
{
	const struct rnicpi_qp_attr *attr = &cmd->attr;

	return CALL(fd, MODIFY_QP, modify_qp, dest_of(&attr->av), dest_of(&attr->alt_av),
		    cmd->qp - 1, cmd->mask, attr->qkey, attr->rq_psn, attr->sq_psn, attr->dest_qpn,
		    attr->access, attr->pkey_index, attr->alt_pkey_index, attr->state,
		    attr->cur_state, ffs(attr->path_mtu / 256), attr->path_mig_state,
		    attr->notify_drained, attr->max_rd_atomic, attr->max_dest_rd_atomic,
		    attr->min_rnr_timer, attr->port, attr->timeout, attr->retry_cnt,
		    attr->rnr_retry, attr->alt_av.port, .alt_timeout = attr->alt_timeout);
}

static int query_qp(int fd, struct rnicpi_cmd_query_qp *cmd)
{
	int error = CALL(fd, QUERY_QP, query_qp, REPLY, cmd->qp - 1, IBV_QP_STATE);

	cmd->info.attr.state = reply.query.qp_state;
	return error;
}

static int create_ah(int fd, struct rnicpi_cmd_ah *cmd)
{
	const struct rnicpi_ah_attr *av = &cmd->attr;
	struct ib_uverbs_ah_attr attr = {
		{ { 0 }, av->flow_label, av->sgid_index, av->hop_limit, av->traffic_class, 0 },
		av->dlid, av->sl, av->src_path_bits, av->static_rate, av->flags & RNICPI_AH_GRH,
		av->port, 0,
	};
	int error;

	memcpy(attr.grh.dgid, &av->dgid, sizeof(attr.grh.dgid));
	error = CALL(fd, CREATE_AH, create_ah, REPLY, 0, cmd->pd - 1, 0, attr);
	cmd->handle = reply.words[0] + 1;
	cmd->pd = PROVIDERS(rxe_create_ah_resp, reply.words[0])->ah_num;
	return error;
}

static int mcast(int fd, uint32_t number, const struct rnicpi_cmd_mcast *cmd)
{
	struct ib_uverbs_attach_mcast command = { .qp_handle = cmd->qp - 1, .mlid = cmd->lid };

	memcpy(command.gid, &cmd->gid, sizeof(command.gid));
	return call(fd, number, &command, sizeof(command));
}

static int destroy(int fd, const struct rnicpi_cmd_destroy *cmd)
{
	uint32_t handle = cmd->handle - 1;

	switch (cmd->type) {
	case RNICPI_OBJECT_PD:
		return CALL(fd, DEALLOC_PD, dealloc_pd, handle);
	case RNICPI_OBJECT_MR:
		return CALL(fd, DEREG_MR, dereg_mr, handle);
	case RNICPI_OBJECT_MW:
		return CALL(fd, DEALLOC_MW, dealloc_mw, handle);
	case RNICPI_OBJECT_AH:
		return CALL(fd, DESTROY_AH, destroy_ah, handle);
	case RNICPI_OBJECT_CQ:
		return CALL(fd, DESTROY_CQ, destroy_cq, REPLY, handle);
	case RNICPI_OBJECT_SRQ:
		return CALL(fd, DESTROY_SRQ, destroy_srq, REPLY, handle);
	case RNICPI_OBJECT_QP:
		return CALL(fd, DESTROY_QP, destroy_qp, REPLY, handle);
	}
	errno = EINVAL;
	return errno;
}

int uverbs_command(int fd, unsigned long request, void *command)
{
	/* A resize is one command here. */
	bool commits = ((struct rnicpi_cmd *)command)->flags & RNICPI_RESIZE_COMMIT;

	switch (request) {
	case RNICPI_IOC_OPEN_CONTEXT:
		return open_context(fd);
	case RNICPI_IOC_ALLOC_PD:
		return alloc_pd(fd, command);
	case RNICPI_IOC_REG_MR:
		return reg_mr(fd, command);
	case RNICPI_IOC_ALLOC_MW:
		return alloc_mw(fd, command);
	case RNICPI_IOC_CREATE_CQ:
		return create_cq(fd, command);
	case RNICPI_IOC_RESIZE_CQ:
		return commits ? 0 : resize_cq(fd, command);
	case RNICPI_IOC_CREATE_SRQ:
		return create_srq(fd, command);
	case RNICPI_IOC_RESIZE_SRQ:
		return commits ? 0 : resize_srq(fd, command);
	case RNICPI_IOC_ARM_SRQ:
		return arm_srq(fd, command);
	case RNICPI_IOC_CREATE_QP:
		return create_qp(fd, command);
	case RNICPI_IOC_MODIFY_QP:
		return modify_qp(fd, command);
	case RNICPI_IOC_QUERY_QP:
		return query_qp(fd, command);
	case RNICPI_IOC_CREATE_AH:
		return create_ah(fd, command);
	case RNICPI_IOC_ATTACH_MCAST:
		return mcast(fd, IB_USER_VERBS_CMD_ATTACH_MCAST, command);
	case RNICPI_IOC_DETACH_MCAST:
		return mcast(fd, IB_USER_VERBS_CMD_DETACH_MCAST, command);
	case RNICPI_IOC_DESTROY:
		return destroy(fd, command);
	}
	errno = EOPNOTSUPP;
	return errno;
}

void uverbs_arm_cq(const struct object *cq, bool solicited)
{
	CALL(cq->context->fd, REQ_NOTIFY_CQ, req_notify_cq, cq->handle - 1, solicited);
}

void uverbs_doorbell(const struct object *qp)
{
	CALL(qp->context->fd, POST_SEND, post_send, REPLY, qp->handle - 1,
	     .wqe_size = sizeof(struct ibv_send_wr));
}
