#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Reads a generated topology on standard input, and prints its shape in one line.

For each kind of switch: how many, then the sets of counts of their cables to each kind.
"far" is the number of cables between hca0 and hca1, and "farthest" the most from hca0
to any adapter.
"""
import collections
import re
import sys

peers: dict[str, list[str]] = {}
for line in sys.stdin:
    if line.startswith(("Switch", "Ca")):
        current = peers[line.split('"')[1]] = []
    elif line.startswith("["):
        current.append(line.split('"')[1])


def kind(name: str) -> str:
    return re.sub(r"\d+", "", name)


distance = {"hca0": 0}
queue = ["hca0"]
for node in queue:
    for peer in peers[node]:
        if peer not in distance:
            distance[peer] = distance[node] + 1
            queue.append(peer)
assert len(distance) == len(peers), "the fabric is in pieces"

for group, count in collections.Counter(map(kind, peers)).items():
    members = [collections.Counter(map(kind, peers[n])) for n in peers if kind(n) == group]
    others = sorted(set().union(*members)) if group != "hca" else []
    cables = (f"{o}:" + "/".join(map(str, sorted({m[o] for m in members}))) for o in others)
    print(count, group, *cables, end=", ")
print("far", distance["hca1"], "farthest", max(distance[n] for n in peers if kind(n) == "hca"))
