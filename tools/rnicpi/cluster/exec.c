// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Running a program on a node, with the settings that a cluster's administrator gives MPI. */
#include <linux/capability.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cluster.h"
#include "lib/command.h"
#include "run/launch.h"

/*
 * Ranks go round the nodes. All nodes have the same CPUs, so none is bound, and they yield.
 * Open MPI uses UCX only on Mellanox's adapters unless it is told, and Debian's not at all.
 */
static const char *const mpi_settings[][2] = {
	/* Open MPI */
	{ "OMPI_ALLOW_RUN_AS_ROOT", "1" },
	{ "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1" },
	{ "OMPI_MCA_mpi_yield_when_idle", "1" },
	{ "OMPI_MCA_pml", "^cm" },
	{ "OMPI_MCA_osc", "^pt2pt" },
	{ "OMPI_MCA_btl", "^ofi,openib,uct" },
	{ "OMPI_MCA_opal_common_ucx_tls", "any" },
	{ "OMPI_MCA_opal_common_ucx_devices", "any" },
	/* Its launcher, up to version 4 */
	{ "OMPI_MCA_plm_rsh_agent", RSH },
	{ "OMPI_MCA_orte_default_hostfile", HOSTFILE },
	{ "OMPI_MCA_rmaps_base_mapping_policy", "node:oversubscribe" },
	{ "OMPI_MCA_hwloc_base_binding_policy", "none" },
	/* and from version 5 */
	{ "PRTE_MCA_plm_ssh_agent", RSH },
	{ "PRTE_MCA_prte_default_hostfile", HOSTFILE },
	{ "PRTE_MCA_rmaps_default_mapping_policy", "node:oversubscribe" },
	{ "PRTE_MCA_hwloc_default_binding_policy", "none" },
	/* MPICH */
	{ "HYDRA_HOST_FILE", HOSTFILE },
	{ "HYDRA_LAUNCHER", "rsh" },
	{ "HYDRA_LAUNCHER_EXEC", RSH },
};

/* The user's own settings stay. */
void set_node_environment(const char *name)
{
	int failed = getenv("HOSTNAME") ? setenv("HOSTNAME", name, 1) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(mpi_settings); i++)
		failed |= setenv(mpi_settings[i][0], mpi_settings[i][1], 0);
	if (failed)
		die("out of memory");
}

void cluster_exec(const char *name, char **command)
{
	check_host_name(name);
	if (!is_host(name))
		die("there is no node named %s; 'rnicpi cluster up' makes some", name);
	if (!has_capability(CAP_SYS_ADMIN))
		call_agent(name, command);
	host_enter(name);
	set_node_environment(name);
	become(command);
}

/* Open MPI writes its commands for this one. */
static char *login_shell(void)
{
	const struct passwd *user = getpwuid(getuid());

	for (char *shell; user && (shell = getusershell());)
		if (!strcmp(shell, user->pw_shell))
			return user->pw_shell;
	return "/bin/sh";
}

/* As rsh does, it joins the words, and a shell there parts them again. */
void cluster_rsh(char **words)
{
	char *line = NULL;
	size_t size;
	FILE *stream = allocated(open_memstream(&line, &size));

	set_command_name("cluster");
	if (!words[0] || !words[1])
		usage_error("expected a node and a command");
	for (char **word = words + 1; *word; word++)
		fprintf(stream, "%s ", *word);
	if (fclose(stream))
		die("out of memory");
	cluster_exec(*words, (char *[]){ login_shell(), "-c", line, NULL });
}
