// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A program's connection channel: the file, and the commands that make, move
 * and find IDs or take their events.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "channel.h"

static __poll_t channel_poll(struct file *file, struct poll_table_struct *wait)
{
	struct cm_channel *channel = file->private_data;

	poll_wait(file, &channel->readers, wait);
	return list_empty(&channel->ready) ? 0 : EPOLLIN | EPOLLRDNORM;
}

static int channel_fasync(int fd, struct file *file, int on)
{
	struct cm_channel *channel = file->private_data;

	return fasync_helper(fd, file, on, &channel->fasync);
}

static int channel_release(struct inode *inode, struct file *file)
{
	struct cm_channel *channel = file->private_data;
	struct cm_id *id;

	do {
		rnicpi_cm_lock();
		id = list_first_entry_or_null(&channel->ids, struct cm_id, owner_node);
		rnicpi_cm_unlock();
		if (id)
			rnicpi_cm_retire_and_release(id);
		cond_resched();
	} while (id);
	mutex_destroy(&channel->lock);
	kfree(channel);
	return 0;
}

static const struct file_operations channel_fops = {
	.owner = THIS_MODULE,
	.poll = channel_poll,
	.fasync = channel_fasync,
	.release = channel_release,
	.unlocked_ioctl = rnicpi_cm_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct file *channel_file(void)
{
	struct cm_channel *channel = kzalloc(sizeof(*channel), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!channel)
		return ERR_PTR(-ENOMEM);
	mutex_init(&channel->lock);
	INIT_LIST_HEAD(&channel->ids);
	INIT_LIST_HEAD(&channel->ready);
	init_waitqueue_head(&channel->readers);
	file = anon_inode_getfile("[rnicpi-cm]", &channel_fops, channel, O_RDWR);
	if (IS_ERR(file))
		kfree(channel);
	return file;
}

int rnicpi_cmd_open_cm(struct rnicpi_call *call)
{
	int fd = get_unused_fd_flags(O_CLOEXEC), err;
	struct file *file;

	if (fd < 0)
		return rnicpi_call_refuse(call, fd, "no descriptor is free for the channel");
	file = channel_file();
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return rnicpi_call_refuse(call, PTR_ERR(file), "no file for the channel");
	}
	call->cmd.open_cm.fd = fd;
	err = rnicpi_call_reply(call);
	if (err) {
		fput(file);
		put_unused_fd(fd);
	} else {
		fd_install(fd, file);
	}
	return err;
}

static void adopt(struct cm_channel *channel, struct cm_id *id)
{
	id->channel = channel;
	id->muted = false;
	list_move_tail(&id->owner_node, &channel->ids);
	list_del_init(&id->ready_node);
	rnicpi_cm_announce(id);
}

static int check_space(struct rnicpi_call *call, const struct rnicpi_cm_space *space)
{
	if (space->service_base & U16_MAX)
		return rnicpi_call_refuse(call, -EINVAL, "a port space is a multiple of 65,536");
	/* Or anyone could answer for a kernel protocol. */
	if ((!cm_is_usual_space(space) || space->flags & RNICPI_CM_BARE) && !capable(CAP_NET_RAW))
		return rnicpi_call_refuse(call, -EPERM, "that port space needs CAP_NET_RAW");
	return 0;
}

int rnicpi_cmd_cm_create(struct rnicpi_call *call)
{
	struct rnicpi_cmd_cm_create *cmd = &call->cmd.cm_create;
	struct cm_channel *channel = call->file->private_data;
	const struct rnicpi_cm_init init = {
		.cookie = cmd->cookie,
		.net = current->nsproxy->net_ns,
		.space = { .service_base = cmd->space, .flags = cmd->cmd.flags },
	};
	struct rnicpi_account *account;
	struct cm_id *id;
	int err;

	err = check_space(call, &init.space);
	if (err)
		return err;
	account = rnicpi_current_account();
	rnicpi_cm_lock();
	id = account ? rnicpi_cm_alloc(&init, account) : NULL;
	rnicpi_cm_unlock();
	rnicpi_account_put(account);
	if (!id)
		return rnicpi_call_refuse(call, -ENOMEM, "no memory for the ID");

	/* No other command can reach it until it has a channel. */
	cmd->id = id->handle;
	err = rnicpi_call_reply(call);
	rnicpi_cm_lock();
	id->uid = current_euid();
	id->pid = get_pid(task_tgid(current));
	if (err)
		rnicpi_cm_retire(id);
	else
		adopt(channel, id);
	rnicpi_cm_unlock();
	return err;
}

int rnicpi_cm_assign(struct rnicpi_call *call, struct cm_id *id)
{
	struct rnicpi_cmd_cm_assign *cmd = &call->cmd.cm_assign;
	struct file *file = fget(cmd->channel_fd);
	int err = 0;

	if (file && file->f_op == &channel_fops) {
		rnicpi_cm_lock();
		id->end.id.cookie = cmd->cookie;
		adopt(file->private_data, id);
		rnicpi_cm_unlock();
	} else {
		err = rnicpi_call_refuse(call, -EBADF, "descriptor %d is no connection channel",
					 cmd->channel_fd);
	}
	if (file)
		fput(file);
	return err;
}

static bool take_event(struct cm_channel *channel, struct rnicpi_cm_event *event)
{
	struct cm_id *id;

	rnicpi_cm_lock();
	id = list_first_entry_or_null(&channel->ready, struct cm_id, ready_node);
	if (id) {
		id = rnicpi_cm_take_event(id, event);
		if (event->type == RNICPI_CM_EVENT_REQUEST)
			adopt(channel, id);
	}
	rnicpi_cm_unlock();
	return id;
}

int rnicpi_cmd_cm_get_event(struct rnicpi_call *call)
{
	struct rnicpi_cmd_cm_event *cmd = &call->cmd.cm_event;
	struct cm_channel *channel = call->file->private_data;
	long left = cmd->timeout_ms < 0 ? MAX_SCHEDULE_TIMEOUT : msecs_to_jiffies(cmd->timeout_ms);
	/* A reply that cannot be written must cost no event. */
	int err = rnicpi_call_reply(call);

	if (err)
		return err;
	while (!take_event(channel, &cmd->event)) {
		if (!left)
			return rnicpi_call_refuse(call, -EAGAIN, "no event waits");
		left = wait_event_interruptible_timeout(channel->readers,
							!list_empty(&channel->ready), left);
		if (left < 0)
			return rnicpi_call_refuse(call, -ERESTARTNOHAND, "a signal came first");
	}
	return rnicpi_call_reply(call);
}

int rnicpi_cmd_cm_next(struct rnicpi_call *call)
{
	bool sees_all = ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
	struct rnicpi_cmd_cm_query *cmd = &call->cmd.cm_query;
	struct cm_id *id;

	rnicpi_cm_lock();
	for (id = rnicpi_cm_find(cmd->id, true); id; id = rnicpi_cm_find(id->handle + 1, true)) {
		if (net_eq(id->end.id.net, current->nsproxy->net_ns) &&
		    (sees_all || id->channel == call->file->private_data ||
		     uid_eq(id->uid, current_euid()))) {
			rnicpi_cm_describe(id, &cmd->info);
			break;
		}
		cond_resched();
	}
	rnicpi_cm_unlock();
	return id ? rnicpi_call_reply(call) :
		    rnicpi_call_refuse(call, -ENOENT, "there are no more IDs");
}
