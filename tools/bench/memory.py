# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""How much memory the kernel holds."""

import os
import re
from pathlib import Path

KINDS = ("Slab", "VmallocUsed", "Percpu", "PageTables")


def kernel_bytes() -> int:
    text = Path("/proc/meminfo").read_text(encoding="ascii")
    return 1024 * sum(map(int, re.findall(rf"^(?:{'|'.join(KINDS)}): +(\d+)", text, re.MULTILINE)))


def available_bytes() -> int:
    text = Path("/proc/meminfo").read_text(encoding="ascii")
    return 1024 * int(re.findall(r"^MemAvailable: +(\d+)", text, re.MULTILINE)[0])


def ring_bytes() -> int:
    """The pages that programs can map, and none of what keeps track of them."""
    text = Path("/proc/vmallocinfo").read_text(encoding="ascii")
    pages = re.findall(r"(?:rnicpi_alloc_ring|shm_alloc)\S* \[rnicpi\] pages=(\d+)", text)
    return os.sysconf("SC_PAGESIZE") * sum(map(int, pages))
