/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Hosts: namespaces that stand for machines. A cluster's nodes are hosts too. A failure is fatal.
 *
 * A host's network namespace is where iproute2 keeps them. Its folder holds the rest:
 *
 *	uts, ipc	its other namespaces
 *	shm		its /dev/shm
 *	boot_id		by which UCX and NCCL tell machines apart
 *	names		its lines of /etc/hosts
 *	stopped		while it is off: the cables that were pulled for that
 */
#ifndef HOST_H
#define HOST_H

#include <dirent.h>
#include <rnicpi/defs.h>

#include "lib/file.h"

#define NAMESPACES	"/run/netns"
#define STATE		"/run/rnicpi"
#define HOSTS		STATE "/hosts"
/* For all hosts: their /etc/hosts, their names for mpirun, and how it reaches them. */
#define NAMES		STATE "/names"
#define HOSTFILE	STATE "/hostfile"
#define RSH_NAME	"rnicpi-rsh"
#define RSH		STATE "/" RSH_NAME

static inline struct path host_file(const char *host, const char *file)
{
	return path_of(HOSTS "/%s/%s", host, file);
}

static inline struct path netns_file(const char *host)
{
	return path_of(NAMESPACES "/%s", host);
}

/* state.c */
void need_root(void);
void check_host_name(const char *name);
bool is_host(const char *name);
void lock_state(void);
void unlock_state(void);
/* In their natural order. Returns how many; each is to be freed, and so is the array. */
int list_hosts(struct dirent ***hosts);
void publish_hosts(void);

/* namespace.c */
/* Leaves the caller in the host's network. */
void host_create(const char *name);
/* Gives it a new /dev/shm, IPC namespace and boot ID. */
void host_boot(const char *name);
void host_destroy(const char *name);
/* Returns 0, ENOENT, or EINVAL for a file whose namespace has gone. */
int host_join_network(const char *name);
void host_join(const char *name);
void host_leave(void);

/* view.c */
/* Whether ib_core shows each device in every namespace. */
bool devices_are_shared(void);
void host_enter(const char *name);

/* adapter.c */
void load_modules(bool bridge);
bool next_device(uint32_t *index, struct rnicpi_device_attr *attr);
bool is_fabric_adapter(const struct rnicpi_device_attr *attr);
bool find_adapter(const char *name, struct rnicpi_device_attr *attr);
/* Port 0 is the default one. */
bool port_is_active(const char *device, uint32_t port);
/* Returns the device's name, until the next request. @device and @host may be NULL. */
const char *adapter_attach(const char *node, const char *device, const char *host);
void adapter_move(const char *device, const char *host);
void adapter_detach(const char *device);

#define for_each_device(attr) for (uint32_t index_ = 0; next_device(&index_, attr);)

#endif /* HOST_H */
