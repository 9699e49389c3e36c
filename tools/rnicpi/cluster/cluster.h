/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of rnicpi cluster. A failure is fatal. */
#ifndef CLUSTER_H
#define CLUSTER_H

#include "host/host.h"

#define MAX_NODES	1024
#define MAX_RAILS	8
#define MAX_ADAPTERS	4096

/* It is there while a cluster is up, and holds what "down" needs. */
#define CLUSTER		STATE "/cluster"
#define AGENT		CLUSTER "/agent"
#define AGENT_NAME	"rnicpi-agent"

struct node;
struct topology;

/* Node i's adapter on rail r is the device sim(r * nodes + i). */
struct cluster {
	uint32_t nodes;
	uint32_t rails;
};

/* life.c */
void cluster_up(struct cluster cluster, const char *file);
void cluster_down(void);
bool is_cluster_node(const char *name);
void cluster_restore_interface(const char *device);

/* place.c; returns the adapters in the order of their devices, to free */
struct node **choose_adapters(const struct topology *topology, struct cluster cluster);

/* machine.c */
void machine_check_memory(uint32_t adapters);
void machine_prepare(struct cluster cluster);
void machine_restore_fabric(void);
void machine_restore(void);

/* power.c */
void need_to_be_outside(void);
/* Of one host, or for NULL of all that are off. */
void end_processes(const char *name);
void cluster_stop(const char *name);
void cluster_start(const char *name);

/* exec.c */
void set_node_environment(const char *name);
_Noreturn void cluster_exec(const char *name, char **command);
_Noreturn void cluster_rsh(char **words);

/* agent.c */
_Noreturn void agent_run(void);
void agent_start(void);
void agent_stop(void);

/* call.c */
_Noreturn void call_agent(const char *name, char **command);

#endif /* CLUSTER_H */
