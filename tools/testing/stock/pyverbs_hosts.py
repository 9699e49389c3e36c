# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Spreads the two sides of the suite's connection-manager tests over the hosts near and far.

The suite looks for an interface under the device in sysfs, and gives both sides its address.
"""
import ctypes
import importlib
import os
from collections.abc import Callable
from typing import Any

NEAR, FAR = "192.0.2.1", "192.0.2.2"
CLONE_NEWNET = 0x40000000


def enter(host: str) -> None:
    if ctypes.CDLL(None).setns(os.open(f"/run/netns/{host}", os.O_RDONLY), CLONE_NEWNET):
        raise OSError(f"cannot enter {host}")


def use_near_source(module: Any) -> None:
    def from_near(name: str) -> Callable[..., None]:
        return lambda self, src=None, *more, **rest: getattr(stock, name)(
            self, NEAR if src == FAR else src, *more, **rest)

    # Later releases make an empty one first, and fill it afterwards.
    stock = module.AddrInfo
    module.AddrInfo = type("AddrInfo", (stock,),
                           {name: from_near(name) for name in ("__init__", "get_addrinfo")})


def spread() -> None:
    base = importlib.import_module("tests.base")
    stock = base.RDMACMBaseTest.two_nodes_rdmacm_traffic

    def on_two_hosts(test: Any, resources: Any, flow: Callable[..., None], **options: Any) -> None:
        def side(passive: bool, **rest: Any) -> None:
            enter("far" if passive else "near")
            for name in () if passive else ("tests.base_rdmacm", "tests.rdmacm_utils"):
                use_near_source(importlib.import_module(name))
            flow(passive=passive, **rest)

        stock(test, resources, side, **options)

    base.RDMACMBaseTest.two_nodes_rdmacm_traffic = on_two_hosts
    # From here, the device's interface is out of sight.
    base.RDMATestCase._get_ip_mac = lambda test, *where: test.args.append([*where, None, None])
    base.RDMACMBaseTest._get_ip_mac = lambda test, *where: test.args.append([*where, FAR, None])
