// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi doctor: what is missing on this machine, and the command that mends it. */
#include <errno.h>
#include <linux/capability.h>
#include <rnicpi/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/command.h"

#define MIB		(1024UL * 1024)
#define LEAST_MEMLOCK	(64 * MIB)
#define LINE_SIZE	128

#define STOCK_PROVIDER	"/etc/libibverbs.d/rxe.driver"
#define DKMS_PACKAGE	"./build/deb/rnicpi-dkms_*.deb"
#define DKMS_KEY	"/var/lib/dkms/mok.pub"

#define say(label, format, ...)	printf("%-9s" format "\n", label, ##__VA_ARGS__)
#define fine(...)		say("ok:", __VA_ARGS__)
#define problem(...)		(problems++, say("PROBLEM:", __VA_ARGS__))
#define mend(...)		say("  mend:", __VA_ARGS__)

static unsigned int problems;
static struct utsname kernel;

/* The line is empty if there is no such file. */
static char *first_line(const char *path, char line[static LINE_SIZE])
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, LINE_SIZE, file))
		*line = '\0';
	if (file)
		fclose(file);
	return line;
}

static bool is_loaded(const char *module)
{
	char path[LINE_SIZE];

	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return !access(path, F_OK);
}

/* Whether the module is installed for this kernel, and has that field. */
static bool module_has(const char *module, const char *field)
{
	char command[LINE_SIZE];

	snprintf(command, sizeof(command),
		 "PATH=$PATH:/usr/sbin:/sbin modinfo -F %s %s 2>/dev/null | grep -q .", field,
		 module);
	return !system(command); /* NOLINT(cert-env33-c): every word is ours */
}

/* Secure Boot turns one of these on. */
static bool needs_signatures(void)
{
	char line[LINE_SIZE];

	return *first_line("/sys/module/module/parameters/sig_enforce", line) == 'Y' ||
	       (*first_line("/sys/kernel/security/lockdown", line) && !strstr(line, "[none]"));
}

static void explain_signatures(const char *module)
{
	if (module_has(module, "signer")) {
		problem("%s is not loaded, and Secure Boot refuses it unless its key is enrolled",
			module);
		mend("sudo modprobe %s   # if the key is rejected, go on:", module);
	} else {
		problem("%s is unsigned, so Secure Boot refuses it", module);
		mend("sudo apt install --reinstall " DKMS_PACKAGE "   # DKMS signs; then:");
	}
	mend("sudo mokutil --import " DKMS_KEY "   # and enrol it at the next boot");
}

static bool check_own_module(const char *module, const char *loss)
{
	if (is_loaded(module)) {
		fine("%s is loaded", module);
		return true;
	}
	if (!module_has(module, "filename")) {
		problem("%s is not installed for Linux %s, so %s", module, kernel.release, loss);
		mend("sudo apt install linux-headers-%s " DKMS_PACKAGE "   # %s",
		     kernel.release, "after make deb; or: sudo make install");
	} else if (needs_signatures()) {
		explain_signatures(module);
	} else {
		problem("%s is not loaded, so %s", module, loss);
		mend("sudo modprobe %s", module);
	}
	return false;
}

static void check_stock_module(const char *module, const char *user)
{
	if (is_loaded(module)) {
		fine("%s is loaded", module);
		return;
	}
	problem("%s is not loaded, and %s needs it", module, user);
	mend("sudo modprobe %s", module);
}

static void check_stock_provider(void)
{
	if (access(STOCK_PROVIDER, R_OK)) {
		problem("libibverbs has no rxe provider, so only 'rnicpi bypass' works");
		mend("sudo apt install ibverbs-providers");
	} else {
		fine("libibverbs has the provider that drives these devices");
	}
}

static bool is_in_the_first_user_namespace(void)
{
	char line[LINE_SIZE];

	return !*first_line("/proc/self/uid_map", line) || strstr(line, " 4294967295");
}

/* A capability that only a container grants does not count. */
static bool may_lock_any_memory(void)
{
	return is_in_the_first_user_namespace() && has_capability(CAP_IPC_LOCK);
}

static void check_locked_memory(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		die("cannot read the locked-memory limit: %m");
	if (limit.rlim_cur == RLIM_INFINITY || may_lock_any_memory()) {
		fine("locked memory is not limited");
		return;
	}
	if (limit.rlim_cur >= LEAST_MEMLOCK) {
		fine("the locked-memory limit is %ju MiB", (uintmax_t)limit.rlim_cur / MIB);
		return;
	}
	problem("the locked-memory limit is %ju KiB, and no program can register more",
		(uintmax_t)limit.rlim_cur / 1024);
	if (limit.rlim_max >= LEAST_MEMLOCK)
		mend("ulimit -l hard");
	else
		mend("echo \"$USER - memlock unlimited\" | sudo tee %s   # and log in again",
		     "-a /etc/security/limits.d/rdma.conf");
}

static void check_port(const char *device, uint32_t number, const struct rnicpi_port_attr *port)
{
	if (port->state == RNICPI_PORT_ACTIVE) {
		fine("%s:%u is ACTIVE", device, number);
	} else if (port->caps & RNICPI_PORT_CAP_IP) {
		problem("%s:%u is down, as %s is, or has no carrier", device, number, port->netdev);
		mend("sudo ip link set %s up", port->netdev);
	} else if (port->phys_state == RNICPI_PHYS_DISABLED) {
		problem("%s:%u is down, as management has disabled it", device, number);
		mend("sudo ibportstate -C %s -P %u -D 0 %u enable", device, number, number);
	} else if (port->phys_state != RNICPI_PHYS_LINK_UP) {
		problem("%s:%u is down: its cable is pulled, or it has none", device, number);
		mend("sudo rnicpi link set %s:%u up", device, number);
	} else {
		problem("%s:%u is %s: no subnet manager has brought it up", device, number,
			rnicpi_port_state_str(port->state));
		mend("sudo opensm --once --guid %#018jx", (uintmax_t)port->guid);
	}
}

/* A device that goes meanwhile is passed over. */
static void check_device(const char *name)
{
	struct rnicpi_context *context = rnicpi_open(name);
	struct rnicpi_port_attr port;
	uint32_t active;

	if (!context)
		return;
	active = rnicpi_default_port(context);
	if (rnicpi_query_port(context, active, &port) || port.state != RNICPI_PORT_ACTIVE)
		active = 0;
	for (uint32_t number = 1; number <= context->attr.num_ports; number++) {
		if (rnicpi_query_port(context, number, &port))
			continue;
		/* Few adapters have a cable on every port. */
		if (active && port.phys_state == RNICPI_PHYS_POLLING)
			fine("%s:%u is down, but port %u is ACTIVE%s", name, number, active,
			     number == 1 ? "; stock programs must be told which" : "");
		else
			check_port(name, number, &port);
	}
	rnicpi_close(context);
}

static void check_devices(void)
{
	struct rnicpi_device_attr attr;
	uint32_t index = 0;
	int error;

	while (!(error = rnicpi_next_device(index, &attr))) {
		check_device(attr.name);
		index = attr.index + 1;
	}
	if (error != ENOENT) {
		problem("%s", rnicpi_last_refusal());
		mend("sudo chmod 666 /dev/rnicpi   # a container needs: --device /dev/rnicpi");
	} else if (!index) {
		problem("there is no device");
		mend("rnicpi fabric generate star 2 | sudo rnicpi fabric load -");
	}
}

static void run_doctor(int argc, char **argv)
{
	if (argc > 1)
		usage_error("unexpected argument '%s'", argv[1]);
	uname(&kernel);
	if (check_own_module("sim_hca", "there is no fabric")) {
		check_devices();
		check_own_module("rnicpi_bridge", "Linux's RDMA stack sees no device");
		check_stock_module("ib_uverbs", "libibverbs");
		check_stock_module("ib_umad", "libibumad");
		check_stock_module("rdma_ucm", "librdmacm");
	}
	check_stock_provider();
	check_locked_memory();
	flush_output();
	if (problems)
		exit(EXIT_FAILURE);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "name what is missing, and the command that mends it",
	.help = "Usage: rnicpi doctor\n"
		"\n"
		"Checks the modules, Secure Boot, each port, libibverbs' provider and your\n"
		"locked-memory limit. It changes nothing, and fails if there is a problem.\n",
	.run = run_doctor,
};
