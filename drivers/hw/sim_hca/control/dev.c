// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Attaching, moving and detaching adapters, and injecting fatal errors into them.
 */
#include "control.h"
#include "transport/qp.h"

static int put_name(struct sk_buff *skb, void *name)
{
	return nla_put_string(skb, RNICPI_SIM_ATTR_DEVICE, name);
}

/* Returns @host, whose namespace is then held; NULL if the request names none; or an error. */
static struct sim_host *named_host(struct genl_info *info, struct sim_host *host)
{
	const struct nlattr *name = info->attrs[RNICPI_SIM_ATTR_HOST];
	const struct nlattr *fd = info->attrs[RNICPI_SIM_ATTR_NETNS_FD];

	if (!name && !fd)
		return NULL;
	if (!name || !fd)
		return ERR_PTR(sim_refuse(info->extack, NULL, -EINVAL,
					  "a host needs a name and a namespace"));
	*host = (struct sim_host){ nla_data(name), get_net_ns_by_fd(nla_get_u32(fd)) };
	if (IS_ERR(host->net))
		return ERR_PTR(sim_refuse(info->extack, fd, PTR_ERR(host->net),
					  "that is no network namespace"));
	if (!net_eq(host->net, &init_net))
		return host;
	put_net(host->net);
	return ERR_PTR(sim_refuse(info->extack, fd, -EINVAL, "the first namespace is no host"));
}

/* Returns whether the name is absent, or is such as "sim7". */
static bool read_number(const struct nlattr *name, int *number)
{
	const char *text = name ? nla_data(name) : NULL;
	u16 value;

	*number = SIM_ANY_NUMBER;
	if (!name)
		return true;
	if (!str_has_prefix(text, "sim") || kstrtou16(text + strlen("sim"), 10, &value))
		return false;
	*number = value;
	return true;
}

int sim_cmd_dev_attach(struct genl_info *info)
{
	const struct nlattr *device = info->attrs[RNICPI_SIM_ATTR_DEVICE];
	const struct nlattr *name = info->attrs[RNICPI_SIM_ATTR_NODE];
	struct sim_node *node = sim_named_node(NULL, name, info->extack);
	struct sim_host room, *host;
	int number, err;

	if (IS_ERR(node))
		return PTR_ERR(node);
	if (!sim_is_adapter(node))
		return sim_refuse(info->extack, name, -EINVAL, "the node is not an adapter");
	if (sim_node_adapter(node))
		return sim_refuse(info->extack, name, -EEXIST, "the node is attached already");
	if (!read_number(device, &number))
		return sim_refuse(info->extack, device, -EINVAL, "an adapter's device is simN");
	host = named_host(info, &room);
	if (IS_ERR(host))
		return PTR_ERR(host);
	err = sim_adapter_attach(node, number, host);
	if (host)
		put_net(host->net);
	if (err == -ENOSPC || err == -EEXIST)
		return sim_refuse(info->extack, device, -EEXIST, "another device has that name");
	if (err)
		return err;
	err = sim_reply(info, put_name, (void *)sim_adapter_name(sim_node_adapter(node)));
	if (err)
		sim_adapter_detach(sim_node_adapter(node));
	return err;
}

int sim_cmd_dev_detach(struct genl_info *info)
{
	struct sim_adapter *adapter =
		sim_named_device(info->attrs[RNICPI_SIM_ATTR_DEVICE], info->extack);

	if (IS_ERR(adapter))
		return PTR_ERR(adapter);
	sim_adapter_detach(adapter);
	return 0;
}

int sim_cmd_dev_move(struct genl_info *info)
{
	struct sim_adapter *adapter =
		sim_named_device(info->attrs[RNICPI_SIM_ATTR_DEVICE], info->extack);
	struct sim_host room, *host;

	if (IS_ERR(adapter))
		return PTR_ERR(adapter);
	host = named_host(info, &room);
	if (IS_ERR(host))
		return PTR_ERR(host);
	sim_adapter_move(adapter, host);
	if (host)
		put_net(host->net);
	return 0;
}

/* A QP that is not halted is not being destroyed, and so keeps its CQs and its SRQ. */
static int inject_failure(struct rnicpi_soft_engine *engine, struct rnicpi_soft_qp *qp, u32 failure,
			  struct netlink_ext_ack *extack)
{
	struct rnicpi_qp *base = &qp->base;

	if (qp->halted)
		return sim_refuse(extack, NULL, -EBUSY, "the QP is being reset or destroyed");
	switch (failure) {
	case RNICPI_SIM_FAIL_QP:
		if (base->state == RNICPI_QPS_RESET || base->state == RNICPI_QPS_ERR)
			return sim_refuse(extack, NULL, -EINVAL,
					  "a QP in RESET or ERR cannot fail");
		rnicpi_soft_qp_fatal(engine, qp, "a fatal error was injected into it");
		return 0;
	case RNICPI_SIM_FAIL_SRQ:
		if (!base->srq)
			return sim_refuse(extack, NULL, -EINVAL, "the QP has no SRQ");
		rnicpi_soft_srq_fatal(base->srq);
		return 0;
	default:
		rnicpi_soft_cq_fatal(failure == RNICPI_SIM_FAIL_SEND_CQ ? base->send_cq :
									  base->recv_cq);
		return 0;
	}
}

static int fail_at_qp(struct sim_adapter *adapter, u32 failure, struct genl_info *info)
{
	const struct nlattr *qpn = info->attrs[RNICPI_SIM_ATTR_QPN];
	struct rnicpi_soft_engine engine;
	struct rnicpi_soft_qp *qp;
	int err;

	rnicpi_soft_engine_start(&engine);
	qp = rnicpi_soft_find_qp(&adapter->device.soft, sim_get_u32(qpn, 0));
	if (qp) {
		spin_lock(&qp->lock);
		err = inject_failure(&engine, qp, failure, info->extack);
		spin_unlock(&qp->lock);
	} else {
		err = sim_refuse(info->extack, qpn, -ENOENT, "the device has no such QP");
	}
	rnicpi_soft_engine_finish(&engine);
	return err;
}

int sim_cmd_dev_fail(struct genl_info *info)
{
	const struct nlattr *failure = info->attrs[RNICPI_SIM_ATTR_FAILURE];
	struct sim_adapter *adapter =
		sim_named_device(info->attrs[RNICPI_SIM_ATTR_DEVICE], info->extack);

	if (IS_ERR(adapter))
		return PTR_ERR(adapter);
	if (!failure)
		return sim_refuse(info->extack, NULL, -EINVAL, "the command needs a failure");
	if (nla_get_u32(failure) == RNICPI_SIM_FAIL_DEVICE)
		return sim_adapter_reset(adapter);
	return fail_at_qp(adapter, nla_get_u32(failure), info);
}
