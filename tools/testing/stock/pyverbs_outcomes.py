#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Usage: pyverbs_outcomes.py DIR [--hosts] [OPTION]...

Runs rdma-core's Python suite, which is unpacked in DIR/tests, with the suite's own options.
Prints a line for each test: its name, pass, skip or fail, and a skip's reason.
"""
import gc
import importlib
import random
import sys
import unittest
from collections.abc import Iterator

import pyverbs_hosts


def cases_of(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from cases_of(member)
        else:
            yield member


def main() -> None:
    directory = sys.argv.pop(1)
    sys.path += [directory, f"{directory}/tests"]
    on_hosts = sys.argv[1] == "--hosts" and sys.argv.pop(1)
    importlib.import_module("args_parser").parser.parse_args()
    if on_hosts:
        pyverbs_hosts.spread()
    suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("tests"))
    # Release 56 leaves CQs whose context it has closed, and crashes when they are collected.
    gc.disable()
    for case in cases_of(suite):
        # Tests pick their attributes at random, and skip if one is unsupported.
        random.seed(case.id())
        result = unittest.TestResult()
        case.run(result)
        problems = [text for _, text in result.errors + result.failures]
        outcome = "fail" if problems else "skip" if result.skipped else "pass"
        print(case.id().removeprefix("tests."), outcome,
              *(reason for _, reason in result.skipped[:1]), flush=True)
        sys.stderr.writelines(problems)
    gc.freeze()


if __name__ == "__main__":
    main()
