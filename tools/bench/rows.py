# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The rows, by name. Each is given the number of runs, and gives lines of the table."""

from collections.abc import Callable, Iterator
from functools import partial

import cluster_rows
import fabric_rows
import growth_rows
import mistake_rows
import protocol_rows
import verbs_rows
from lines import Line
from work import KIB, MIB

Rows = dict[str, Callable[[int], Iterator[Line]]]

HEADLINE: Rows = {
    "send_lat": partial(verbs_rows.small_latency, "send"),
    "write_lat": partial(verbs_rows.small_latency, "write"),
    "read_lat": partial(verbs_rows.small_latency, "read"),
    "write_rate": verbs_rows.write_rate,
    "write_bw": partial(verbs_rows.bandwidth, "write"),
    "read_bw": partial(verbs_rows.bandwidth, "read"),
    "events": verbs_rows.events,
    "beside_stream": verbs_rows.beside_stream,
    "register": verbs_rows.register,
    "make_qps": verbs_rows.make_qps,
    "nvme": protocol_rows.nvme_reads,
    "ucx": protocol_rows.ucx_latency,
}

ALL: Rows = {
    **HEADLINE,
    "eight_streams": verbs_rows.eight_streams,
    "eight_events": verbs_rows.eight_with_events,
    "ping_pong_64k": partial(verbs_rows.ping_pong, "64 KiB", 64 * KIB, 500),
    "ping_pong_1m": partial(verbs_rows.ping_pong, "1 MiB", MIB, 50),
    "syscalls": verbs_rows.syscalls,
    "real_time": verbs_rows.real_time,
    "idle": verbs_rows.idle,
    "late": mistake_rows.late,
    "sanitize": mistake_rows.sanitize,
    "idle_qps": growth_rows.idle_qps,
    "active_qps": growth_rows.active_qps,
    "regions": growth_rows.regions,
    "tcp_datagram": partial(protocol_rows.tcp, "datagram"),
    "tcp_connected": partial(protocol_rows.tcp, "connected"),
    "sdp": protocol_rows.sdp,
    "connections": protocol_rows.connections,
    "roce": partial(protocol_rows.on_wire, "roce", "rxe", 0.5, 2),
    "iwarp": partial(protocol_rows.on_wire, "iwarp", "siw", 0.9, 1.2),
    "load_650": partial(fabric_rows.fat_tree, 650, 5),
    "load_6500": partial(fabric_rows.fat_tree, 6500, 40),
    "load_10000": partial(fabric_rows.fat_tree, 10000, 60),
    "full_subnet": fabric_rows.full_subnet,
    "cluster": cluster_rows.growth,
    "management": fabric_rows.managed,
    "five_switches": fabric_rows.five_switches,
    "router": fabric_rows.router,
    "timed_sdr": partial(fabric_rows.timed, "1xSDR", 250, 50),
    "timed_qdr": partial(fabric_rows.timed, "4xQDR", 4000, 800),
    "one_cpu": verbs_rows.one_cpu,
}
