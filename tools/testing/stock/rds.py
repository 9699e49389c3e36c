#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Usage: rds.py NEAR FAR

Messages, RDMA and an atomic between two RDS sockets, with every byte checked.
"""
import ctypes
import mmap
import os
import socket
import struct
import sys

SIZE = 256 * 1024
SOL_RDS = 276
RDMA_ARGS, RDMA_MAP, RDMA_STATUS, ATOMIC_FADD = 1, 3, 4, 6
READWRITE, FENCE, NOTIFY_ME = 0x1, 0x2, 0x20
SUCCESS, REMOTE_ERROR = 0, 1


def address_of(memory: bytearray | mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def bound(address: tuple[str, int]) -> socket.socket:
    # Python knows no address of this family, but RDS takes those of IP.
    number = ctypes.CDLL(None).socket(socket.AF_RDS, socket.SOCK_SEQPACKET, 0)
    end = socket.socket(socket.AF_INET, socket.SOCK_SEQPACKET, 0, number)
    end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("qq", 60, 0))
    end.bind(address)
    return end


def status_of(kind: int, arguments: bytes) -> int:
    near.sendmsg([b"done"], [(SOL_RDS, kind, arguments)], 0, FAR)
    (_, notice, data), = near.recvmsg(0, 64)[1]
    token, status = struct.unpack_from("Qi", data)
    assert (notice, token) == (RDMA_STATUS, 7)
    return int(status)


def transfer(flags: int) -> None:
    piece = bytearray(struct.pack("QQ", address_of(local), SIZE))
    assert status_of(RDMA_ARGS, struct.pack("7Q", cookie, 0, SIZE, address_of(piece), 1,
                                            flags | FENCE | NOTIFY_ME, 7)) == SUCCESS
    assert far.recv(16) == b"done"


NEAR, FAR = (sys.argv[1], 4000), (sys.argv[2], 4001)
near, far = bound(NEAR), bound(FAR)
for size in (1, 4096, 100000):
    message = os.urandom(size)
    near.sendto(message, FAR)
    assert far.recv(size) == message
    far.sendto(message[::-1], NEAR)
    assert near.recv(size) == message[::-1]

local, remote = (mmap.mmap(-1, SIZE, mmap.MAP_PRIVATE) for _ in range(2))
key = bytearray(8)
region = struct.pack("4Q", address_of(remote), SIZE, address_of(key), READWRITE)
far.sendmsg([b"key"], [(SOL_RDS, RDMA_MAP, region)], 0, NEAR)
assert near.recv(16) == b"key"
cookie, = struct.unpack("Q", key)
local[:] = os.urandom(SIZE)
transfer(READWRITE)
assert remote[:] == local[:]
remote[:] = expected = os.urandom(SIZE)
transfer(0)
assert local[:] == expected

# RDS never gives its regions the right to atomics, so the responder must refuse this one.
assert status_of(ATOMIC_FADD, struct.pack("9Q", cookie, address_of(local), 0, 10, 0, 0, 0,
                                          NOTIFY_ME, 7)) == REMOTE_ERROR
assert remote[:] == expected
