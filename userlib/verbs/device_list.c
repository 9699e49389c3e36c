// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The list of devices: libibverbs' own, and then any of ours that it lacks
 * because the bridge or libibverbs' rxe provider is absent.
 */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bypass.h"

/* An open context may outlive its list, so these are never freed. */
struct unlisted {
	struct ibv_device ibv;
	struct rnicpi_device_attr attr;
	struct unlisted *next;
};

/* It lasts while the program has it, or has one of its devices open through us. */
struct device_list {
	struct device_list *next;
	unsigned int holders;
	struct ibv_device **theirs;
	struct ibv_device *devices[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct unlisted *unlisted;
static struct device_list *lists;

static const struct unlisted *as_unlisted(const struct ibv_device *device)
{
	const struct unlisted *entry = __atomic_load_n(&unlisted, __ATOMIC_ACQUIRE);

	while (entry && &entry->ibv != device)
		entry = entry->next;
	return entry;
}

static struct unlisted *add_unlisted(const struct rnicpi_device_attr *attr)
{
	struct unlisted *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->attr = *attr;
	entry->ibv.node_type = IBV_NODE_UNKNOWN;
	entry->ibv.transport_type = IBV_TRANSPORT_UNKNOWN;
	if (attr->node_type == RNICPI_NODE_IB_CA) {
		entry->ibv.node_type = IBV_NODE_CA;
		entry->ibv.transport_type = IBV_TRANSPORT_IB;
	} else if (attr->node_type == RNICPI_NODE_RNIC) {
		entry->ibv.node_type = IBV_NODE_RNIC;
		entry->ibv.transport_type = IBV_TRANSPORT_IWARP;
	}
	snprintf(entry->ibv.name, sizeof(entry->ibv.name), "%s", attr->name);
	snprintf(entry->ibv.ibdev_path, sizeof(entry->ibv.ibdev_path), "/sys/class/infiniband/%s",
		 attr->name);
	entry->next = unlisted;
	__atomic_store_n(&unlisted, entry, __ATOMIC_RELEASE);
	return entry;
}

static struct ibv_device *unlisted_device(const struct rnicpi_device_attr *attr)
{
	struct unlisted *entry;

	pthread_mutex_lock(&lock);
	for (entry = unlisted; entry && entry->attr.index != attr->index;)
		entry = entry->next;
	entry = entry ?: add_unlisted(attr);
	pthread_mutex_unlock(&lock);
	return entry ? &entry->ibv : NULL;
}

EXPORT __be64 ibv_get_device_guid(struct ibv_device *device)
{
	const struct unlisted *entry = as_unlisted(device);

	return entry ? htobe64(entry->attr.node_guid) : NEXT(ibv_get_device_guid)(device);
}

EXPORT int ibv_get_device_index(struct ibv_device *device)
{
	return as_unlisted(device) ? -1 : NEXT(ibv_get_device_index)(device);
}

/* The bridge shows our name for a device, whatever a user has renamed it to. */
static bool was_named(const struct ibv_device *device, const char *name)
{
	char path[sizeof(device->ibdev_path) + sizeof("/rnicpi_name")];
	char text[RNICPI_NAME_SIZE + 1];
	FILE *file;

	snprintf(path, sizeof(path), "%s/rnicpi_name", device->ibdev_path);
	file = fopen(path, "re");
	if (!file)
		return false;
	if (!fgets(text, sizeof(text), file))
		text[0] = '\0';
	fclose(file);
	text[strcspn(text, "\n")] = '\0';
	return !strcmp(text, name);
}

/* The GUID alone will not do: a simulated cluster may have this machine's real adapter in it. */
static bool is_same(struct ibv_device *device, const struct rnicpi_device_attr *attr)
{
	return be64toh(ibv_get_device_guid(device)) == attr->node_guid &&
	       (!strcmp(device->name, attr->name) || was_named(device, attr->name));
}

bool find_native_device(struct ibv_device *device, struct rnicpi_device_attr *attr)
{
	for (uint32_t index = 0; !rnicpi_next_device(index, attr); index = attr->index + 1)
		if (is_same(device, attr))
			return true;
	if (as_unlisted(device))
		*attr = as_unlisted(device)->attr;
	return as_unlisted(device);
}

/* Leaves the list as it was, if it fails. */
static bool append(struct device_list **list, int *count, struct ibv_device *device)
{
	size_t size = sizeof(**list) + (*count + 2) * sizeof(void *);
	struct device_list *longer = device ? realloc(*list, size) : NULL;

	if (!longer)
		return false;
	longer->devices[(*count)++] = device;
	longer->devices[*count] = NULL;
	*list = longer;
	return true;
}

static bool fill(struct device_list **list, int *count)
{
	struct ibv_device **theirs = (*list)->theirs;
	struct rnicpi_device_attr attr;

	for (int i = 0; theirs && theirs[i]; i++)
		if (!append(list, count, theirs[i]))
			return false;
	for (uint32_t index = 0; !rnicpi_next_device(index, &attr); index = attr.index + 1) {
		/* Another namespace's is shown only if Linux shows it. */
		bool listed = attr.home == RNICPI_HOME_ELSEWHERE;

		for (int i = 0; theirs && theirs[i]; i++)
			listed |= is_same(theirs[i], &attr);
		if (!listed && !append(list, count, unlisted_device(&attr)))
			return false;
	}
	return true;
}

/* libibverbs frees a device that has gone with the last list that has it. May return NULL. */
struct device_list *hold_list_of(const struct ibv_device *device)
{
	struct device_list *found = NULL;

	pthread_mutex_lock(&lock);
	for (struct device_list *list = lists; list && !found; list = list->next)
		for (int i = 0; list->devices[i]; i++)
			if (list->devices[i] == device)
				found = list;
	if (found)
		found->holders++;
	pthread_mutex_unlock(&lock);
	return found;
}

void release_list(struct device_list *list)
{
	struct device_list **link = &lists;
	bool last;

	pthread_mutex_lock(&lock);
	last = !--list->holders;
	while (*link != list)
		link = &(*link)->next;
	if (last)
		*link = list->next;
	pthread_mutex_unlock(&lock);
	if (!last)
		return;
	if (list->theirs)
		NEXT(ibv_free_device_list)(list->theirs);
	free(list);
}

/* A vendor's library may make lists too, and have them freed by this call. */
EXPORT void ibv_free_device_list(struct ibv_device **devices)
{
	struct device_list *list;

	pthread_mutex_lock(&lock);
	for (list = lists; list && list->devices != devices;)
		list = list->next;
	pthread_mutex_unlock(&lock);
	if (list)
		release_list(list);
	else
		NEXT(ibv_free_device_list)(devices);
}

EXPORT struct ibv_device **ibv_get_device_list(int *num_devices)
{
	struct device_list *list = calloc(1, sizeof(*list) + sizeof(void *));
	int count = 0, error;

	if (num_devices)
		*num_devices = 0;
	if (!list)
		return NULL;
	list->theirs = NEXT(ibv_get_device_list)(NULL);
	error = list->theirs ? 0 : errno;
	if (!fill(&list, &count))
		error = ENOMEM;
	else if (count)
		error = 0;

	pthread_mutex_lock(&lock);
	list->holders = 1;
	list->next = lists;
	lists = list;
	pthread_mutex_unlock(&lock);
	if (error) {
		release_list(list);
		return no_object(error);
	}
	if (num_devices)
		*num_devices = count;
	return list->devices;
}
