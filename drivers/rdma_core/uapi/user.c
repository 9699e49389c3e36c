// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * /dev/rnicpi: the life of a file, and of all that it holds.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "user.h"

/* Each type depends only on later ones. */
static const u8 teardown_order[RNICPI_OBJECT_TYPES] = {
	RNICPI_OBJECT_QP,
	RNICPI_OBJECT_AH,
	RNICPI_OBJECT_SRQ,
	RNICPI_OBJECT_MW,
	RNICPI_OBJECT_MR,
	RNICPI_OBJECT_CQ,
	RNICPI_OBJECT_CHANNEL,
	RNICPI_OBJECT_PD,
};

static void apply_to_type(struct rnicpi_user *user, enum rnicpi_object_type type,
			  void (*action)(struct rnicpi_object *object))
{
	struct rnicpi_object *object;
	unsigned long handle;

	xa_for_each(&user->handles, handle, object) {
		if (object->type == type)
			action(object);
		cond_resched();
	}
}

/* Part from the provider. The handles stay. */
static void user_release(struct rnicpi_user *user)
{
	struct rnicpi_device *device = user->context->device;
	struct module *provider = device->ops->owner;

	lockdep_assert_held(&user->context->provider_lock);
	for (int i = 0; i < ARRAY_SIZE(teardown_order); i++)
		apply_to_type(user, teardown_order[i], rnicpi_object_release);

	mutex_lock(&device->lock);
	list_del(&user->node);
	mutex_unlock(&device->lock);
	rnicpi_context_release(user->context);
	module_put(provider);
}

static void user_free(struct kref *kref)
{
	struct rnicpi_user *user = container_of(kref, struct rnicpi_user, kref);
	struct rnicpi_object *object;
	unsigned long handle;

	for (int i = 0; i < ARRAY_SIZE(teardown_order); i++) {
		xa_for_each(&user->handles, handle, object) {
			if (object->type == teardown_order[i])
				rnicpi_object_finish(xa_erase(&user->handles, handle));
			cond_resched();
		}
	}
	xa_destroy(&user->handles);
	rnicpi_context_free(user->context);
	mutex_destroy(&user->lock);
	kfree(user);
}

void rnicpi_user_destroy(struct rnicpi_user *user)
{
	mutex_lock(&user->context->provider_lock);
	if (!user->context->released)
		user_release(user);
	mutex_unlock(&user->context->provider_lock);
	kref_put(&user->kref, user_free);
}

static int user_attach(struct rnicpi_user *user, struct rnicpi_device *device)
{
	const struct rnicpi_context_init init = {
		.file_data = user,
		.flags = RNICPI_CONTEXT_FOR_USER,
	};

	/* The ops table goes with the provider, which may be gone after a removal. */
	if (device->removed || !try_module_get(device->ops->owner))
		return -ENODEV;
	user->context = rnicpi_context_create(device, &init, true);
	if (IS_ERR(user->context)) {
		module_put(device->ops->owner);
		return PTR_ERR(user->context);
	}
	list_add_tail(&user->node, &device->users);
	return 0;
}

struct rnicpi_user *rnicpi_user_create(struct rnicpi_device *device)
{
	struct rnicpi_user *user = kzalloc(sizeof(*user), GFP_KERNEL_ACCOUNT);
	int err;

	if (!user)
		return ERR_PTR(-ENOMEM);
	kref_init(&user->kref);
	mutex_init(&user->lock);
	xa_init_flags(&user->handles, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	/* So that another file's handle is refused, and not taken for one of these. */
	user->next_handle = get_random_u32() >> 2;

	mutex_lock(&device->lock);
	err = user_attach(user, device);
	mutex_unlock(&device->lock);
	if (err) {
		kfree(user);
		return ERR_PTR(err);
	}
	return user;
}

static void flush_qp(struct rnicpi_object *object)
{
	static const struct rnicpi_qp_attr attr = { .state = RNICPI_QPS_ERR };

	/* This fails only in RESET, where there is nothing to flush. */
	rnicpi_modify_qp(container_of(object, struct rnicpi_qp, object), &attr, RNICPI_QP_STATE);
}

static struct rnicpi_user *get_first_user(struct rnicpi_device *device)
{
	struct rnicpi_user *user;

	mutex_lock(&device->lock);
	user = list_first_entry_or_null(&device->users, struct rnicpi_user, node);
	if (user)
		kref_get(&user->kref);
	mutex_unlock(&device->lock);
	return user;
}

/* Take a removed device's resources from its programs, which keep handles and rings. */
void rnicpi_user_revoke_all(struct rnicpi_device *device)
{
	struct rnicpi_user *user;

	/* Kicks take no lock. Those that did not see the removal end here. */
	synchronize_rcu();

	while ((user = get_first_user(device))) {
		mutex_lock(&user->context->provider_lock);
		if (!user->context->released) {
			rnicpi_shm_freeze(user->context->shm);
			apply_to_type(user, RNICPI_OBJECT_QP, flush_qp);
			user_release(user);
		}
		mutex_unlock(&user->context->provider_lock);
		kref_put(&user->kref, user_free);
	}
}

static int file_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return stream_open(inode, file);
}

static int file_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		rnicpi_user_destroy(file->private_data);
	return 0;
}

static ssize_t file_read(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	struct rnicpi_user *user = rnicpi_file_user(file);

	return user ? rnicpi_event_read(&user->context->events, file, buf, size) : -EBADFD;
}

static __poll_t file_poll(struct file *file, struct poll_table_struct *wait)
{
	struct rnicpi_user *user = rnicpi_file_user(file);

	return user ? rnicpi_event_poll(&user->context->events, file, wait) : EPOLLERR;
}

static int file_fasync(int fd, struct file *file, int on)
{
	struct rnicpi_user *user = rnicpi_file_user(file);

	return user ? fasync_helper(fd, file, on, &user->context->events.fasync) : -EBADFD;
}

static int file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct rnicpi_user *user = rnicpi_file_user(file);

	return user ? rnicpi_shm_mmap(user->context->shm, vma) : -EBADFD;
}

static const struct file_operations rnicpi_fops = {
	.owner = THIS_MODULE,
	.open = file_open,
	.release = file_release,
	.read = file_read,
	.poll = file_poll,
	.fasync = file_fasync,
	.mmap = file_mmap,
	.unlocked_ioctl = rnicpi_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* Returns NULL unless the file is ours and has a context. */
struct rnicpi_user *rnicpi_any_file_user(struct file *file)
{
	return file->f_op == &rnicpi_fops ? rnicpi_file_user(file) : NULL;
}

static struct miscdevice rnicpi_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rnicpi",
	.fops = &rnicpi_fops,
	.mode = 0666,
};

int rnicpi_user_init(void)
{
	return misc_register(&rnicpi_misc);
}

void rnicpi_user_exit(void)
{
	misc_deregister(&rnicpi_misc);
}
