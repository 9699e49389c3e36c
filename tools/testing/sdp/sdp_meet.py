# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Usage: sdp_meet.py [NAME=VALUE]... ADDRESS...

For each address in turn, a client on the host near calls a listener on port 5001 of far.
Prints how each call ended: sdp, tcp, an errno's name, or unanswered if TCP's SYN got nothing.

client=, server=  tcp, sdp or both (the default)
host=             the client's host
port=             the client's port
cgroup=           egress or connect: the client's cgroup has a program there that refuses all
mark=             the client's SO_MARK
decoy=            an address that a socket with mark 7 calls next, from the client's port
stall=            for how many seconds the client's socket stays locked, once TCP has called
xdp=              an interface of far that has an XDP program, which lets all pass
min_ttl=          the listener's IP_MINTTL
wait=             how many seconds a SYN has for its answer
"""
import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import select
import socket
import struct
import sys
import threading
import time

PORT = 5001
PATIENCE = 30
TCP_ULP = 31
TCP_SYN_SENT = 2
SOL_SDP = 27
SDP_USE = 100
SDP_INFO = 101
USES = {"sdp": 1, "both": 2}
IP_MINTTL = 21
DECOY_MARK = 7
SO_ATTACH_FILTER = 26
SYS_USERFAULTFD = 323
UFFDIO_API = 0xc018aa3f
UFFDIO_REGISTER = 0xc020aa00
SYS_BPF = 321
BPF_PROG_LOAD = 5
BPF_PROG_ATTACH = 8
# The types of the program and of its hook.
HOOKS = {"egress": (8, 1), "connect": (18, 10), "xdp": (6, 37)}
BPF_LINK_CREATE = 28
XDP_PASS = 2


def bpf(command: int, attr: bytes) -> int:
    result = ctypes.CDLL(None).syscall(SYS_BPF, command, attr, len(attr))
    assert result >= 0
    return result


def load_program(hook: str, verdict: int) -> int:
    code = ctypes.create_string_buffer(struct.pack("B3xIB7x", 0xb7, verdict, 0x95))
    licence = ctypes.create_string_buffer(b"GPL")
    return bpf(BPF_PROG_LOAD, struct.pack("IIQQ44xI", HOOKS[hook][0], 2, ctypes.addressof(code),
                                          ctypes.addressof(licence), HOOKS[hook][1]))


def attach_xdp(interface: str) -> None:
    """It lasts until this process ends."""
    bpf(BPF_LINK_CREATE, struct.pack("III", load_program("xdp", XDP_PASS),
                                     socket.if_nametoindex(interface), HOOKS["xdp"][1]))


def join_refusing_cgroup(hook: str) -> None:
    """Sockets made from now on belong to it."""
    path = f"/sys/fs/cgroup/refusing-{hook}"
    os.makedirs(path, exist_ok=True)
    bpf(BPF_PROG_ATTACH, struct.pack("III", os.open(path, os.O_RDONLY), load_program(hook, 0),
                                     HOOKS[hook][1]))
    with open(f"{path}/cgroup.procs", "w", encoding="ascii") as members:
        members.write("0")


def open_socket(host: str, family: int, use: str) -> socket.socket:
    with open(f"/run/netns/{host}", "rb") as namespace:
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
    made = socket.socket(family)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if use in USES:
        made.setsockopt(socket.SOL_TCP, TCP_ULP, b"sdp")
        made.setsockopt(SOL_SDP, SDP_USE, USES[use])
    return made


def open_listener(settings: dict[str, str]) -> socket.socket:
    listener = open_socket("far", socket.AF_INET6, settings["server"])
    if settings["xdp"]:
        attach_xdp(settings["xdp"])
    return listener


def open_client(family: int, settings: dict[str, str]) -> socket.socket:
    if settings["cgroup"]:
        join_refusing_cgroup(settings["cgroup"])
    client = open_socket(settings["host"], family, settings["client"])
    client.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, int(settings["mark"]))
    return client


def start_decoy(family: int, settings: dict[str, str]) -> contextlib.AbstractContextManager:
    if not settings["decoy"]:
        return contextlib.nullcontext()
    decoy = open_client(family, settings | {"client": "sdp", "mark": str(DECOY_MARK)})
    decoy.bind(("", int(settings["port"])))
    decoy.setblocking(False)
    assert decoy.connect_ex((settings["decoy"], PORT)) == errno.EINPROGRESS
    return decoy


def stall(client: socket.socket, seconds: float) -> None:
    """setsockopt() reads a filter under the socket's lock, here from a page that is withheld."""
    libc = ctypes.CDLL(None)
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    faults = libc.syscall(SYS_USERFAULTFD, 0)
    fcntl.ioctl(faults, UFFDIO_API, struct.pack("QQQ", 0xaa, 0, 0))
    fcntl.ioctl(faults, UFFDIO_REGISTER, struct.pack("QQQQ", address, mmap.PAGESIZE, 1, 0))
    threading.Timer(seconds, os.close, [faults]).start()
    program = struct.pack("HP", 1, address)
    libc.setsockopt(client.fileno(), socket.SOL_SOCKET, SO_ATTACH_FILTER, program, len(program))


def protocol(end: socket.socket) -> str:
    try:
        end.getsockopt(SOL_SDP, SDP_INFO)
    except OSError:
        return "tcp"
    return "sdp"


def has_ended(client: socket.socket, seconds: float) -> bool:
    return bool(select.select([], [client], [], seconds)[1])


def await_syn_or_end(client: socket.socket) -> None:
    deadline = time.monotonic() + PATIENCE
    while client.getsockopt(socket.SOL_TCP, socket.TCP_INFO, 1)[0] != TCP_SYN_SENT:
        if has_ended(client, 0.005):
            return
        assert time.monotonic() < deadline, "the client did not try TCP"


def talk(client: socket.socket, listener: socket.socket) -> str:
    """The server speaks first, so the client's data cannot be what brings it the connection."""
    listener.settimeout(PATIENCE)
    client.settimeout(PATIENCE)
    with listener.accept()[0] as server:
        assert server.getpeername()[1] == client.getsockname()[1], "a stray connection came first"
        server.sendall(b"?")
        assert client.recv(1) == b"?"
        assert protocol(client) == protocol(server)
        return protocol(server)


def finish_call(client: socket.socket, listener: socket.socket, error: int,
                settings: dict[str, str]) -> str:
    if error == errno.EINPROGRESS:
        await_syn_or_end(client)
        if settings["stall"]:
            stall(client, float(settings["stall"]))
        if not has_ended(client, float(settings["wait"])):
            return "unanswered"
        error = client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    return errno.errorcode[error] if error else talk(client, listener)


def meet(address: str, settings: dict[str, str]) -> str:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with open_listener(settings) as listener, open_client(family, settings) as client:
        listener.setsockopt(socket.SOL_IP, IP_MINTTL, int(settings["min_ttl"]))
        listener.bind(("::", PORT))
        listener.listen()
        if settings["port"]:
            client.bind(("", int(settings["port"])))
        name = socket.getaddrinfo(address.encode(), PORT, family)[0][4]
        client.setblocking(False)
        error = client.connect_ex(name)
        with start_decoy(family, settings):
            outcome = finish_call(client, listener, error, settings)
        assert not select.select([listener], [], [], 0)[0], "a stray connection is left"
        return outcome


def main() -> None:
    settings = {"client": "both", "server": "both", "host": "near", "port": "", "wait": "30",
                "cgroup": "", "min_ttl": "0", "mark": "0", "decoy": "", "xdp": "", "stall": ""}
    settings.update(word.split("=", 1) for word in sys.argv[1:] if "=" in word)
    print(*(meet(word, settings) for word in sys.argv[1:] if "=" not in word))


main()
