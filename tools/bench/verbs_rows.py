# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Rows for the verbs themselves, beside rxe and siw."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from statistics import median

import crowd
import native
import perftest
import scale
from lines import Figures, Line, Samples, at_most, below, more, sample, sooner
from perftest import PEER_NAMES as PEERS
from process import NotMeasured
from work import EVENTS, MIB, SMALL_WRITES, Work

PAIRS = 8
CROWDED_STREAM = Work("write_bw", MIB, depth=16)


def by_perftest(work: Work, iterations: int, peer_iterations: int) -> Figures:
    figures: Figures = {}
    for name in (*perftest.WAYS, *PEERS):
        result = perftest.measure(perftest.ends(name, work), work,
                                  peer_iterations if name in PEERS else iterations)
        figures[name], figures[f"{name} p99"] = result.figure, result.p99
    return figures


def latencies(runs: int, work: Work, iterations: int, peer_iterations: int) -> Samples:
    def run_once() -> Figures:
        return {**native.latency(work, iterations),
                **by_perftest(work, iterations, peer_iterations)}

    return sample(runs, run_once)


def small_latency(verb: str, runs: int) -> Iterator[Line]:
    found = latencies(runs, Work(f"{verb}_lat", 64), 20000, 3000)
    yield sooner(f"64 B {verb.upper()} latency", "us", found, "preload", PEERS, 12)
    yield sooner("- its 99th percentile", "us", found, "preload p99", PEERS, 1)
    yield sooner("- no preload", "us", found, "no preload", PEERS, 1 / 0.75)
    yield at_most("- no preload, beside the preload", "us", found, "no preload", "preload", 2)
    yield sooner("- rnicpi perf", "us", found, "median", PEERS, 6)


def write_rate(runs: int) -> Iterator[Line]:
    found = sample(runs, lambda: {
        "native": native.stream(SMALL_WRITES)["operations_per_second"],
        **by_perftest(SMALL_WRITES, 200000, 20000)})
    yield more("64 B WRITE rate", "op/s", found, "preload", PEERS, 30)
    yield more("- no preload", "op/s", found, "no preload", PEERS, 10)
    yield more("- rnicpi perf", "op/s", found, "native", PEERS, 15)


def bandwidth(verb: str, runs: int) -> Iterator[Line]:
    # With messages of 1 MiB, operations per second are MiB/s.
    work = Work(f"{verb}_bw", MIB)
    found = sample(runs, lambda: {
        "native": native.stream(work)["operations_per_second"],
        "memcpy": native.stream(Work("memcpy", MIB))["operations_per_second"],
        **by_perftest(work, 1500, work.depth)})
    others = ("memcpy", *PEERS)
    yield more(f"1 MiB {verb.upper()} bandwidth", "MiB/s", found, "preload", others, 0.85)
    yield more("- no preload", "MiB/s", found, "no preload", others, 0.75)
    yield more("- rnicpi perf", "MiB/s", found, "native", others, 0.6)


def with_events(title: str, runs: int, measure: Callable[[str], float]) -> Line:
    """ib_send_lat -e often hangs on rxe. A peer's run that fails is left out, and counted."""
    found: Samples = {name: [] for name in ("preload", *PEERS)}
    for _ in range(runs):
        found["preload"].append(measure("preload"))
        for name in PEERS:
            with suppress(NotMeasured):
                found[name].append(measure(name))
    if not any(found[name] for name in PEERS):
        raise NotMeasured("every run of the peers failed")
    return sooner(title, "us", found, "preload", [name for name in PEERS if found[name]], 2,
                  " ".join(f"{name} hung or failed in {runs - len(found[name])} of {runs} runs."
                           for name in PEERS if len(found[name]) < runs))


def one_pair_with_events(name: str) -> float:
    return perftest.measure(perftest.ends(name, EVENTS), EVENTS, 2000, seconds=10).figure


def events(runs: int) -> Iterator[Line]:
    yield with_events("64 B SEND latency, with events", runs, one_pair_with_events)


def one_cpu(runs: int) -> Iterator[Line]:
    with crowd.one_cpu():
        rates = sample(runs, lambda: by_perftest(CROWDED_STREAM, 1000, 100))
        yield more("One CPU: 1 MiB WRITE bandwidth", "MiB/s", rates, "preload", PEERS, 2)
        yield with_events("One CPU: SEND latency, with events", runs, one_pair_with_events)


def fairness(runs: list[list[float]]) -> Line:
    shares = [min(rates) * PAIRS / sum(rates) for rates in runs]
    return Line("- the slowest pair, in the worst run", "of its share", shares, min(shares),
                ">=", 0.5)


def eight_streams(runs: int) -> Iterator[Line]:
    rates: dict[str, list[list[float]]] = {name: [] for name in ("preload", *PEERS)}

    def total(name: str) -> float:
        rates[name].append(crowd.stream_rates(name, CROWDED_STREAM, PAIRS))
        return sum(rates[name][-1])

    found = sample(runs, lambda: {name: total(name) for name in rates})
    yield more("Eight pairs: 1 MiB WRITE bandwidth", "MiB/s", found, "preload", PEERS, 2)
    yield fairness(rates["preload"])


def eight_with_events(runs: int) -> Iterator[Line]:
    rates: dict[str, list[list[float]]] = {name: [] for name in ("preload", *PEERS)}

    def latency(name: str) -> float:
        rates[name].append(
            crowd.round_trip_rates(name, EVENTS, PAIRS, 6000 if name in PEERS else 12000))
        return 1e6 * PAIRS / sum(rates[name][-1]) / 2

    yield with_events("Eight pairs: SEND latency, with events", runs, latency)
    yield fairness(rates["preload"])


def beside_stream(runs: int) -> Iterator[Line]:
    work = Work("send_lat", 64)

    def run_once() -> Figures:
        figures = {name: perftest.measure(perftest.ends(name, work), work, 3000).figure
                   for name in PEERS}
        with crowd.stream_of_writes():
            result = perftest.measure(perftest.ends("preload", work), work, 3000)
        return {**figures, "preload": result.figure, "p99": result.p99}

    found = sample(runs, run_once)
    yield sooner("64 B SEND latency, beside a stream", "us", found, "preload", PEERS, 1,
                 f"The peers have no stream. Our 99th percentile is {median(found['p99']):.0f} us.")


def real_time(runs: int) -> Iterator[Line]:
    work = Work("write_bw", MIB)
    usual = perftest.ends("preload", work)
    fifo = perftest.Ends(usual.server, ["chrt", "--fifo", "50", *usual.client], usual.listing)
    found = sample(3 * runs, lambda: {"FIFO": perftest.measure(fifo, work, 1500).figure,
                                      "usual": perftest.measure(usual, work, 1500).figure})
    yield more("SCHED_FIFO: 1 MiB WRITE bandwidth", "MiB/s", found, "FIFO", ("usual",), 0.9)


def register(runs: int) -> Iterator[Line]:
    found = sample(runs, lambda: {name: scale.register_ms(name) for name in ("preload", *PEERS)})
    yield sooner("Register 1 GiB", "ms", found, "preload", PEERS, 1)


def make_qps(runs: int) -> Iterator[Line]:
    found = sample(runs, lambda: {name: scale.connect_ms(name, 1000)
                                  for name in ("preload", *PEERS)})
    yield sooner("Create and connect 1,000 QPs", "ms", found, "preload", PEERS, 1)


def ping_pong(label: str, size: int, peer_iterations: int, runs: int) -> Iterator[Line]:
    found = latencies(runs, Work("send_lat", size), 2000, peer_iterations)
    yield sooner(f"{label} ping-pong", "us", found, "preload", PEERS, 1)
    yield sooner("- no preload", "us", found, "no preload", PEERS, 1)
    yield sooner("- rnicpi perf", "us", found, "median", PEERS, 1)

    # A round trip shorter than a tick cannot hold a stall of one.
    yield below("- its round trip, p99.9", "us", [2 * half for half in found["p99_9"]],
                native.tick_microseconds(), f"The slowest took {2 * max(found['max']):,.0f} us.")


def syscalls(runs: int) -> Iterator[Line]:
    native.confirm_syscall_count(SMALL_WRITES)
    shares = [100 * native.stream(SMALL_WRITES)["syscalls_per_operation"] for _ in range(runs)]
    yield below("System calls, 64 B WRITEs", "per 100", shares, 1)


def idle(runs: int) -> Iterator[Line]:
    found = sample(runs, lambda: {"no QP": native.cpu_percent(),
                                  "QPs": native.cpu_percent_with_idle_qps(SMALL_WRITES)})
    yield below(f"CPU with {2 * native.IDLE_PAIRS} idle QPs", "% of one", found["QPs"], 1,
                f"With no QP, the guest uses {median(found['no QP']):.1f}%.")
