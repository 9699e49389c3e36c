// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A test's result. The JSON keys are a promise: add, never change. */
#include <stdio.h>

#include "lib/report.h"
#include "perf.h"

#define MIB (1024 * 1024)

static void describe_side(struct json_object *side, const struct port_name *name, uint64_t syscalls)
{
	put_text(side, "device", "%s", name->device);
	put_number(side, "port", name->port);
	put_number(side, "syscalls", syscalls);
}

static void describe_rdma(struct json_object *report, const struct perf_settings *settings,
			  const struct perf_result *result)
{
	put_number(report, "depth", settings->depth);
	put_number(report, "cq_mod", settings->cq_mod);
	put_bool(report, "inline", settings->use_inline);
	describe_side(put_object(report, "initiator"), &settings->local, result->syscalls);
	describe_side(put_object(report, "peer"), &settings->peer, result->peer_syscalls);
	put_real(report, "syscalls_per_operation", (double)result->syscalls / result->operations);
}

static void describe_latency(struct json_object *latency, const struct perf_result *result,
			     int hops)
{
	const struct histogram *samples = &result->latency;
	double scale = 1e6 / result->cycles_per_second / hops;

	put_real(latency, "min", scale * samples->min);
	put_real(latency, "median", scale * histogram_percentile(samples, 500));
	put_real(latency, "mean", scale * result->cycles / samples->count);
	put_real(latency, "p99", scale * histogram_percentile(samples, 990));
	put_real(latency, "p99_9", scale * histogram_percentile(samples, 999));
	put_real(latency, "max", scale * samples->max);
}

static void describe(struct json_object *report, const struct perf_settings *settings,
		     const struct perf_result *result)
{
	double seconds = result->cycles / result->cycles_per_second;
	double rate = result->operations / seconds;
	enum perf_kind kind = settings->test->kind;

	put_text(report, "test", "%s", settings->test->name);
	put_number(report, "operations", result->operations);
	put_real(report, "seconds", seconds);
	if (kind == PERF_CHURN) {
		put_real(report, "operations_per_second", rate);
		return;
	}
	put_number(report, "size", settings->size);
	if (result->latency.count) {
		describe_latency(put_object(report, "latency_us"), result,
				 kind == PERF_PING_PONG ? 2 : 1);
	} else {
		put_real(report, "operations_per_second", rate);
		put_real(report, "bytes_per_second", rate * settings->size);
	}
	if (kind != PERF_MEMCPY)
		describe_rdma(report, settings, result);
	put_number(report, "verified_bytes", result->verified_bytes);
}

static void print_text(struct json_object *report)
{
	struct json_object *initiator = get(report, "initiator");
	struct json_object *peer = get(report, "peer");
	struct json_object *latency = get(report, "latency_us");

	printf("%s: %s operations of %s bytes in %.3f s\n", get_text(report, "test"),
	       get_text(report, "operations"), get_text(report, "size"),
	       get_real(report, "seconds"));
	if (peer)
		printf("  path          %s:%s to %s:%s, depth %s%s\n",
		       get_text(initiator, "device"), get_text(initiator, "port"),
		       get_text(peer, "device"), get_text(peer, "port"), get_text(report, "depth"),
		       json_object_get_boolean(get(report, "inline")) ? ", inline" : "");
	if (latency)
		printf("  latency       median %.2f us, min %.2f, mean %.2f, p99 %.2f, max %.2f\n",
		       get_real(latency, "median"), get_real(latency, "min"),
		       get_real(latency, "mean"), get_real(latency, "p99"),
		       get_real(latency, "max"));
	else
		printf("  bandwidth     %.1f MiB/s, %.0f operations/s\n",
		       get_real(report, "bytes_per_second") / MIB,
		       get_real(report, "operations_per_second"));
	if (peer)
		printf("  system calls  %.4f per operation (%s, and %s in the peer)\n",
		       get_real(report, "syscalls_per_operation"), get_text(initiator, "syscalls"),
		       get_text(peer, "syscalls"));
	printf("  data          %s bytes verified\n", get_text(report, "verified_bytes"));
}

void perf_report(const struct perf_settings *settings, const struct perf_result *result)
{
	struct json_object *report = new_report();

	describe(report, settings, result);
	if (settings->json)
		print_json(report);
	else if (settings->test->kind == PERF_CHURN)
		printf("connect: %s connections in %.3f s, %.0f per second\n",
		       get_text(report, "operations"), get_real(report, "seconds"),
		       get_real(report, "operations_per_second"));
	else
		print_text(report);
	json_object_put(report);
	/* Someone may be waiting for it while the QPs linger. */
	flush_output();
}
