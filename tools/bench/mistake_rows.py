# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What it costs to show a program's mistakes: late work, and rnicpi sanitize."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import perftest
from lines import Figures, Line, at_most, sample
from work import EVENTS, KIB, MIB, SMALL_WRITES, Work

LATE_US = Path("/sys/module/rnicpi_soft/parameters/late_us")
# A host drifts by more than the difference, so there are many short turns of each.
TURNS = 5

# With the requests in a run.
WORKS: dict[str, tuple[Work, int]] = {
    "64 B SEND latency": (Work("send_lat", 64), 100000),
    "4 KiB WRITE latency": (Work("write_lat", 4 * KIB), 50000),
    "SEND latency, with events": (EVENTS, 20000),
    "64 B WRITEs": (SMALL_WRITES, 500000),
    "4 KiB SENDs": (Work("send_bw", 4 * KIB), 200000),
    "64 B READs": (Work("read_bw", 64), 400000),
    "1 MiB READs": (Work("read_bw", MIB), 3000),
}


def microseconds_each(command: str, work: Work, requests: int) -> float:
    plain = perftest.ends("no preload", work)
    pair = perftest.Ends(["rnicpi", command, *plain.server], ["rnicpi", command, *plain.client],
                         plain.listing)
    figure = perftest.measure(pair, work, requests).figure
    return 1e6 / figure if work.is_stream else figure


def late_and_prompt(work: Work, requests: int) -> Figures:
    default = LATE_US.read_text(encoding="ascii")
    late = microseconds_each("bypass", work, requests)
    LATE_US.write_text("0", encoding="ascii")
    try:
        return {"late": late, "none late": microseconds_each("bypass", work, requests)}
    finally:
        LATE_US.write_text(default, encoding="ascii")


def late(runs: int) -> Iterator[Line]:
    for title in ("64 B SEND latency", "64 B WRITEs", "4 KiB SENDs", "64 B READs"):
        work, requests = WORKS[title]
        found = sample(TURNS * runs, partial(late_and_prompt, work, requests // 2))
        yield at_most(f"Late work: {title}", "us", found, "late", "none late", 1.05)


def both_commands(work: Work, requests: int) -> Figures:
    return {command: microseconds_each(command, work, requests)
            for command in ("sanitize", "bypass")}


def sanitize(runs: int) -> Iterator[Line]:
    for title, (work, requests) in WORKS.items():
        found = sample(runs, partial(both_commands, work, requests))
        yield at_most(f"Sanitized: {title}", "us", found, "sanitize", "bypass", 5)
