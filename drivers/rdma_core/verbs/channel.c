// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Completion channels: an event queue behind a descriptor of its own. The file
 * refers to nothing else, so it may outlive the channel and the context.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "core.h"

static ssize_t channel_read(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	return rnicpi_event_read(file->private_data, file, buf, size);
}

static __poll_t channel_poll(struct file *file, struct poll_table_struct *wait)
{
	return rnicpi_event_poll(file->private_data, file, wait);
}

static int channel_fasync(int fd, struct file *file, int on)
{
	struct rnicpi_event_queue *queue = file->private_data;

	return fasync_helper(fd, file, on, &queue->fasync);
}

static int channel_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct file_operations channel_fops = {
	.owner = THIS_MODULE,
	.read = channel_read,
	.poll = channel_poll,
	.fasync = channel_fasync,
	.release = channel_release,
};

struct rnicpi_event_queue *rnicpi_channel_queue(struct rnicpi_channel *channel)
{
	return channel->file->private_data;
}

static struct file *channel_file(void)
{
	struct rnicpi_event_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!queue)
		return ERR_PTR(-ENOMEM);
	rnicpi_event_queue_init(queue);
	file = anon_inode_getfile("[rnicpi-channel]", &channel_fops, queue, O_RDONLY);
	if (IS_ERR(file))
		kfree(queue);
	return file;
}

struct rnicpi_channel *rnicpi_create_channel(struct rnicpi_context *context)
{
	struct file *file = channel_file();
	struct rnicpi_channel *channel;

	if (IS_ERR(file))
		return ERR_PTR(rnicpi_refuse(context, PTR_ERR(file), "no file for the channel"));
	channel = rnicpi_object_alloc(context, RNICPI_OBJECT_CHANNEL, sizeof(*channel), GFP_KERNEL);
	if (IS_ERR(channel))
		fput(file);
	else
		channel->file = file;
	return channel;
}
