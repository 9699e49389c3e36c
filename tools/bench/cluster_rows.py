# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Rows for clusters: what their nodes cost, and how that grows."""

import time
from collections.abc import Iterator
from statistics import median

import memory
from fabric import rnicpi
from lines import Figures, Line, at_most, below, sample
from work import MIB


def cost_of(nodes: int) -> Figures:
    before, start = memory.available_bytes(), time.monotonic()
    rnicpi("cluster", "up", str(nodes))
    seconds, used = time.monotonic() - start, (before - memory.available_bytes()) / MIB
    rnicpi("cluster", "down")
    return {f"{nodes} up": seconds, f"{nodes} down": time.monotonic() - start - seconds,
            f"ms of {nodes}": 1000 * seconds / nodes, f"MiB of {nodes}": used / nodes}


def growth(runs: int) -> Iterator[Line]:
    found = sample(runs, lambda: {**cost_of(25), **cost_of(64), **cost_of(250)})
    yield below("A cluster of 64 comes up", "s", found["64 up"], 20,
                f"It goes down in {median(found['64 down']):.1f} s. One of 250 takes "
                f"{median(found['250 up']):.1f} s, and {median(found['250 down']):.1f} s.")
    yield at_most("Time for each of 250 nodes", "ms", found, "ms of 250", "ms of 25", 1.5)
    yield at_most("Memory for each of 250 nodes", "MiB", found, "MiB of 250", "MiB of 25", 1.2)
