// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Commands about protection domains, regions and windows.
 */
#include <linux/pagemap.h>

#include "user.h"

int rnicpi_cmd_alloc_pd(struct rnicpi_call *call)
{
	struct rnicpi_pd *pd = rnicpi_alloc_pd(call->context);

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	return rnicpi_call_publish(call, &pd->object, &call->cmd.alloc_pd.handle);
}

int rnicpi_cmd_reg_mr(struct rnicpi_call *call)
{
	struct rnicpi_cmd_reg_mr *cmd = &call->cmd.reg_mr;
	struct rnicpi_pd *pd = rnicpi_call_find(call, cmd->pd, RNICPI_OBJECT_PD);
	struct rnicpi_mr *mr;
	int err;

	if (!pd)
		return -ENOENT;
	mr = rnicpi_mr_pin_claimed(pd, u64_to_user_ptr(cmd->addr), cmd->length, cmd->iova,
				   cmd->access);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	cmd->lkey = mr->lkey;
	cmd->rkey = mr->rkey;
	err = rnicpi_call_publish(call, &mr->object, &cmd->handle);
	if (!err)
		rnicpi_object_unclaim(&mr->object);
	return err;
}

int rnicpi_cmd_rereg_mr(struct rnicpi_call *call)
{
	struct rnicpi_cmd_rereg_mr *cmd = &call->cmd.rereg_mr;
	struct rnicpi_mr *mr = rnicpi_call_find(call, cmd->mr, RNICPI_OBJECT_MR);
	struct rnicpi_pd *pd = NULL;

	if (!mr)
		return -ENOENT;
	if (cmd->cmd.flags & RNICPI_REREG_PD) {
		pd = rnicpi_call_find(call, cmd->pd, RNICPI_OBJECT_PD);
		if (!pd)
			return -ENOENT;
	}
	return rnicpi_rereg_mr(mr, cmd->cmd.flags, pd, cmd->addr, cmd->length, cmd->iova,
			       cmd->access);
}

int rnicpi_cmd_alloc_mr(struct rnicpi_call *call)
{
	struct rnicpi_cmd_alloc_mr *cmd = &call->cmd.alloc_mr;
	struct rnicpi_pd *pd = rnicpi_call_find(call, cmd->pd, RNICPI_OBJECT_PD);
	struct rnicpi_mr *mr;

	if (!pd)
		return -ENOENT;
	mr = rnicpi_alloc_mr(pd, cmd->max_pages);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	cmd->key = mr->rkey;
	return rnicpi_call_publish(call, &mr->object, &cmd->handle);
}

int rnicpi_cmd_map_mr(struct rnicpi_call *call)
{
	struct rnicpi_cmd_map_mr *cmd = &call->cmd.map_mr;
	struct rnicpi_mr *mr = rnicpi_call_find(call, cmd->mr, RNICPI_OBJECT_MR);

	if (!mr)
		return -ENOENT;
	return rnicpi_map_user_mr(mr, u64_to_user_ptr(cmd->addr), cmd->length, cmd->access);
}

int rnicpi_cmd_query_mr(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_key *cmd = &call->cmd.query_key;
	struct rnicpi_mr *mr = rnicpi_call_find(call, cmd->handle, RNICPI_OBJECT_MR);

	if (!mr)
		return -ENOENT;
	rnicpi_query_mr(mr, &cmd->attr);
	return rnicpi_call_reply(call);
}

static int compare_pages(struct rnicpi_call *call)
{
	const struct rnicpi_cmd_check_mr *cmd = &call->cmd.check_mr;
	struct rnicpi_mr *mr = rnicpi_call_find(call, cmd->mr, RNICPI_OBJECT_MR);
	const struct rnicpi_mem *mem;

	if (!mr)
		return -ENOENT;
	mem = mr->attr.mem;
	if (!mem || !rnicpi_range_within(cmd->addr, cmd->length, mem->addr, mem->length))
		return rnicpi_call_refuse(call, -EINVAL, "the range is not within the region");
	return rnicpi_mem_compare(mem, cmd->addr, cmd->length);
}

int rnicpi_cmd_check_mr(struct rnicpi_call *call)
{
	const struct rnicpi_cmd_check_mr *cmd = &call->cmd.check_mr;
	int err = compare_pages(call);

	/* Linux may take even a pinned page out of the page tables. */
	if (err == -EFAULT) {
		rnicpi_context_begin_faults(call->context);
		fault_in_readable(u64_to_user_ptr(cmd->addr), cmd->length);
		rnicpi_context_end_faults(call->context);
		err = call->context->released ? rnicpi_refuse_removed(call->context) :
						compare_pages(call);
	}
	if (err == -EFAULT || err == -ESTALE)
		return rnicpi_call_refuse(call, -ESTALE, "the memory has been %s",
					  err == -EFAULT ? "unmapped" : "replaced");
	return err;
}

int rnicpi_cmd_alloc_mw(struct rnicpi_call *call)
{
	struct rnicpi_cmd_alloc_mw *cmd = &call->cmd.alloc_mw;
	struct rnicpi_pd *pd = rnicpi_call_find(call, cmd->pd, RNICPI_OBJECT_PD);
	struct rnicpi_mw *mw;

	if (!pd)
		return -ENOENT;
	mw = rnicpi_alloc_mw(pd, cmd->type);
	if (IS_ERR(mw))
		return PTR_ERR(mw);
	cmd->rkey = mw->rkey;
	return rnicpi_call_publish(call, &mw->object, &cmd->handle);
}

int rnicpi_cmd_query_mw(struct rnicpi_call *call)
{
	struct rnicpi_cmd_query_key *cmd = &call->cmd.query_key;
	struct rnicpi_mw *mw = rnicpi_call_find(call, cmd->handle, RNICPI_OBJECT_MW);

	if (!mw)
		return -ENOENT;
	rnicpi_query_mw(mw, &cmd->attr);
	return rnicpi_call_reply(call);
}
