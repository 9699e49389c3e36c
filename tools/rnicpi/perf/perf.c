// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rnicpi perf: the tests and their options. */
#include <string.h>

#include "lib/default_port.h"
#include "perf.h"

#define MAX_SIZE (1U << 31)
#define MAX_DEPTH (1 << 24)
#define MAX_ITERATIONS 1000000000000ULL
#define ATOMIC_SIZE 8

/* As in perftest, a stream of larger messages asks for every completion. */
#define MAX_MODERATED_SIZE 8192

enum { OPTION_LINGER = 256 };

static const struct perf_test tests[] = {
	{ "send_lat", PERF_PING_PONG, RNICPI_WR_SEND },
	{ "write_lat", PERF_PING_PONG, RNICPI_WR_WRITE },
	{ "read_lat", PERF_ONE_BY_ONE, RNICPI_WR_READ },
	{ "atomic_lat", PERF_ONE_BY_ONE, RNICPI_WR_FETCH_ADD },
	{ "send_bw", PERF_STREAM, RNICPI_WR_SEND },
	{ "write_bw", PERF_STREAM, RNICPI_WR_WRITE },
	{ "read_bw", PERF_STREAM, RNICPI_WR_READ },
	{ "atomic_bw", PERF_STREAM, RNICPI_WR_FETCH_ADD },
	{ "connect", PERF_CHURN, RNICPI_WR_READ },
	/* As with a READ, the data lands in the initiator. */
	{ "memcpy", PERF_MEMCPY, RNICPI_WR_READ },
};

static const struct option options[] = {
	{ "size", required_argument, NULL, 's' },
	{ "iterations", required_argument, NULL, 'n' },
	{ "duration", required_argument, NULL, 'D' },
	{ "depth", required_argument, NULL, 't' },
	{ "cq-mod", required_argument, NULL, 'Q' },
	{ "inline", no_argument, NULL, 'i' },
	{ "device", required_argument, NULL, 'd' },
	{ "peer", required_argument, NULL, 'p' },
	{ "linger", required_argument, NULL, OPTION_LINGER },
	{ "json", no_argument, NULL, 'j' },
	{}
};

static void parse_option(struct perf_settings *settings, int option)
{
	switch (option) {
	case 's':
		settings->size = parse_size("--size", optarg, 1, MAX_SIZE);
		break;
	case 'n':
		settings->iterations = parse_number("--iterations", optarg, 1, MAX_ITERATIONS);
		break;
	case 'D':
		settings->duration = parse_seconds("--duration", optarg);
		break;
	case 't':
		settings->depth = parse_number("--depth", optarg, 1, MAX_DEPTH);
		break;
	case 'Q':
		settings->cq_mod = parse_number("--cq-mod", optarg, 1, MAX_DEPTH);
		break;
	case 'i':
		settings->use_inline = true;
		break;
	case 'd':
		settings->local = parse_port_name(optarg);
		break;
	case 'p':
		settings->peer = parse_port_name(optarg);
		break;
	case OPTION_LINGER:
		settings->linger = parse_seconds("--linger", optarg);
		break;
	case 'j':
		settings->json = true;
		break;
	}
}

static const struct perf_test *find_test(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		if (!strcmp(name, tests[i].name))
			return &tests[i];
	usage_error("unknown test '%s'", name);
}

static void refuse_conflicts(const struct perf_settings *settings)
{
	const struct perf_test *test = settings->test;

	if (settings->iterations && settings->duration)
		usage_error("give --iterations or --duration, not both");
	if (test->kind != PERF_STREAM && (settings->depth || settings->cq_mod))
		usage_error("--depth and --cq-mod are for the bandwidth tests");
	if (settings->use_inline && !(RNICPI_WRS_WITH_PAYLOAD & 1U << test->opcode))
		usage_error("--inline is for the send and write tests");
	if (test->opcode == RNICPI_WR_FETCH_ADD && settings->size && settings->size != ATOMIC_SIZE)
		usage_error("an atomic is always %d bytes", ATOMIC_SIZE);
	if (test->kind == PERF_CHURN && (settings->size || settings->linger))
		usage_error("connect sends no data, and keeps no connection");
	if (test->kind == PERF_MEMCPY &&
	    (settings->local.device || settings->peer.device || settings->linger))
		usage_error("memcpy uses no device");
}

static void complete_name(struct port_name *name, const char *device)
{
	name->device = name->device ?: device;
	name->port = name->port ?: device_default_port(name->device);
}

static void apply_defaults(struct perf_settings *settings)
{
	enum perf_kind kind = settings->test->kind;
	bool latency = kind == PERF_PING_PONG || kind == PERF_ONE_BY_ONE || kind == PERF_CHURN;

	if (kind != PERF_MEMCPY) {
		complete_name(&settings->local, "sim0");
		complete_name(&settings->peer, "sim1");
	}
	if (settings->test->opcode == RNICPI_WR_FETCH_ADD)
		settings->size = ATOMIC_SIZE;
	if (!settings->size)
		settings->size = latency ? 64 : 65536;
	if (!settings->iterations)
		settings->iterations = settings->duration ? UINT64_MAX : latency ? 1000 : 5000;
	if (!settings->depth)
		settings->depth = kind == PERF_STREAM ? 128 : 1;
	if (settings->cq_mod > settings->depth)
		usage_error("--cq-mod is above the depth of %u", settings->depth);
	if (!settings->cq_mod && settings->size > MAX_MODERATED_SIZE)
		settings->cq_mod = 1;
	if (!settings->cq_mod)
		settings->cq_mod = settings->depth < 100 ? settings->depth : 100;
}

static void run_perf(int argc, char **argv)
{
	struct perf_settings settings = {};
	int option;

	while ((option = next_option(argc, argv, ":s:n:D:t:Q:id:p:j", options)) != -1)
		parse_option(&settings, option);
	if (optind == argc)
		usage_error("no test given");
	if (argc - optind > 1)
		usage_error("unexpected argument '%s'", argv[optind + 1]);
	settings.test = find_test(argv[optind]);
	refuse_conflicts(&settings);
	apply_defaults(&settings);
	perf_run(&settings);
}

const struct command perf_command = {
	.name = "perf",
	.summary = "measure latency or bandwidth between two processes",
	.help = "Usage: rnicpi perf TEST [OPTION]...\n"
		"\n"
		"Starts a peer process, times RC traffic as the perftest program of the same\n"
		"name does, and checks the data.\n"
		"\n"
		"  send_lat, write_lat    half the round trip of a ping-pong\n"
		"  read_lat, atomic_lat   one whole operation\n"
		"  send_bw, write_bw, read_bw, atomic_bw\n"
		"                         a stream, from the first post to the last completion\n"
		"  connect                connections made and closed, each with new QPs\n"
		"  memcpy                 the C library's copy between two buffers, to compare\n"
		"\n"
		"  -s, --size BYTES       may end in K, M or G (latency: 64; others: 64K)\n"
		"  -n, --iterations N     operations (latency, connect: 1000; others: 5000)\n"
		"  -D, --duration S       run for S seconds instead\n"
		"  -t, --depth N          requests in flight in a stream (128)\n"
		"  -Q, --cq-mod N         requests per completion in a stream (100; above 8K: 1)\n"
		"  -i, --inline           send the data inline\n"
		"  -d, --device DEV[:PORT]\n"
		"                         this process's port (sim0's first that is active)\n"
		"  -p, --peer DEV[:PORT]  the peer's port (sim1's first that is active)\n"
		"      --linger S         after the report, stay connected and idle for S seconds\n"
		"  -j, --json             print JSON\n",
	.run = run_perf,
};
