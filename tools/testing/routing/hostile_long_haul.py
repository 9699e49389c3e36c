# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Usage: hostile_long_haul.py ROUNDS SEED

The peer of r1's port 2, which writes its own frames and has its own CRCs."""

import ipaddress
import json
import random
import socket
import struct
import subprocess
import sys
import time
import zlib

ROUTER = ("127.0.0.1", 7001)
OWN_PREFIX, FAR_PREFIX = 0xfec0000000000001, 0xfec0000000000009
FATES = ("rcv_packets", "rcv_errors", "malformed_frames", "stranger_frames")
UD_SEND = 0x64


def rnicpi(*words):
    return json.loads(subprocess.run(["rnicpi", *words, "--json"], check=True,
                                     stdout=subprocess.PIPE).stdout)


def counters():
    return rnicpi("fabric", "show", "r1")["ports"][1]["counters"]


def vcrc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0xd008 if crc & 1 else 0)
    return crc


VCRC_TABLE = [vcrc_of_byte(byte) for byte in range(256)]


def with_vcrc(data):
    crc = 0xffff
    for byte in data:
        crc = crc >> 8 ^ VCRC_TABLE[(crc ^ byte) & 0xff]
    return bytes(data) + struct.pack("<H", crc ^ 0xffff)


def sealed(data):
    masked = bytearray(data).ljust(60, b"\0")
    masked[0] |= 0xf0
    if masked[1] & 3 == 3:
        masked[:12] = b"\xff" * 8 + b"\x6f\xff\xff\xff"
        masked[15] = masked[52] = 0xff
    else:
        masked[12] = 0xff
    return with_vcrc(bytes(data) + struct.pack("<I", zlib.crc32(masked[:len(data)])))


def packet(transport, dgid=None, lane=0):
    grh = b"" if dgid is None else struct.pack(
        ">IHBBQQ", 6 << 28, len(transport) + 4, 0x1b, 9, FAR_PREFIX, 1) + dgid
    words = (8 + len(grh) + len(transport) + 4) // 4
    return struct.pack(">BBHHH", lane << 4, 3 if grh else 2, 0xffff, words, 0xffff) + grh + transport


def datagram(qpn, payload, qkey=0):
    return struct.pack(">BBHIIII", UD_SEND, 0x40, 0xffff, qpn, 0, qkey, qpn) + payload


def smp(method, attribute, body):
    header = struct.pack(">BBBB12xH6x", 1, 1, 1, method, attribute)
    return packet(datagram(0, (header + body).ljust(256, b"\0")), lane=15)


def offer(prefix, metric=1):
    return struct.pack(">QHBBB3xQ8x", prefix, 0x7fff, metric, 0xff, 12, 77)


def interest(number):
    return struct.pack(">H10xIIIHBBHBB", 0xff15, number, 1, 255, 0xffff, 0x84, 0, 0, 3, 1)


def advert(offers, interests=()):
    return smp(3, 0xff52, struct.pack(">QIHHH22x", 77, 1, len(offers), len(interests), 0) +
               b"".join([*offers, *interests]))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, counters()


def meet(sock, frames, *fates):
    """Each frame is counted under one of the fates."""
    before = counters()
    for frame in frames:
        sock.sendto(frame, ROUTER)
    until(lambda: sum(now[fate] - before[fate] for now in [counters()] for fate in FATES) ==
          len(frames))
    after = counters()
    assert sum(after[fate] - before[fate] for fate in fates) == len(frames), (fates, before, after)


def routes():
    return {route["prefix"]: route["kind"] for route in rnicpi("route")["routers"][0]["routes"]
            if route["port"] == 2}


def is_heard(sock, offers, expected):
    def told():
        sock.sendto(sealed(advert(offers)), ROUTER)
        return routes() == expected
    until(told)


def random_frame(host):
    kind = random.randrange(4)
    if kind == 0:
        data = advert(sorted(offer(FAR_PREFIX + random.randrange(9), random.randrange(20))
                             for _ in range(random.randrange(4))),
                      sorted(interest(random.randrange(9)) for _ in range(random.randrange(4))))
    elif kind == 1:
        header = struct.pack(">BBBB12xH6x", 1, random.choice((3, 4, 7)), 2, random.randrange(1, 4),
                             random.randrange(64))
        data = packet(datagram(1, header + random.randbytes(232), 0x80010000), host)
    elif kind == 2:
        data = packet(datagram(0xffffff, bytes(64)), interest(random.randrange(9))[:16])
    else:
        data = packet(struct.pack(">BBHII", random.randrange(128), 0x40, 0xffff, 2, 0) +
                      random.randbytes(4 * random.randrange(20)), host)
    data = bytearray(data)
    while random.randrange(2):
        data[random.randrange(min(len(data), 160))] = random.randrange(256)
    return sealed(data)


def main():
    random.seed(int(sys.argv[2]))
    host = ipaddress.IPv6Address(rnicpi("fabric", "show", "h1")["ports"][0]["gid"]).packed
    good = packet(datagram(2, bytes(16)), host)
    peer, stranger = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(2))
    peer.bind(("127.0.0.1", 7002))
    peer.settimeout(60)

    spoken = peer.recv(5000)
    assert spoken == sealed(spoken[:-6])
    meet(peer, [sealed(good)], "rcv_packets")
    meet(stranger, [sealed(good), sealed(advert([offer(FAR_PREFIX)]))], "stranger_frames")
    meet(peer, [with_vcrc(good + bytes(4)), sealed(good)[:-1] + b"?"], "rcv_errors")
    meet(peer, [sealed(good)[:size] for size in range(len(good) + 6)],
         "rcv_errors", "malformed_frames")
    meet(peer, [sealed(good[:size]) for size in range(len(good))], "malformed_frames")
    meet(peer, [sealed(smp(2, 0x15, b"")), sealed(packet(datagram(1, bytes(256)))), bytes(9000)],
         "malformed_frames")
    for kind, method, fate in ((4, 1, "rcv_packets"), (4, 2, "malformed_frames"),
                               (3, 2, "malformed_frames"), (3, 0x15, "malformed_frames")):
        request = bytes((1, kind, 1, method)).ljust(256, b"\0")
        meet(peer, [sealed(packet(datagram(1, request, 0x80010000), host))], fate)
    assert not routes()

    for _ in range(int(sys.argv[1]) // 200):
        meet(peer, [random_frame(host) for _ in range(200)], *FATES[:3])
    is_heard(peer, [offer(FAR_PREFIX)], {"fec0:0:0:9::": "learned"})
    is_heard(peer, [offer(OWN_PREFIX)], {"fec0:0:0:1::": "repeated"})
    until(lambda: not routes())


main()
