#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Usage: check_crcs.py PCAP

Recomputes both CRCs of each frame of a capture, which Wireshark does not. Prints a line
for each frame: its interface, then "good" or the names of what is wrong.
"""
import struct
import sys
import zlib

# An RDMA READ request from real adapters, as Chuck Lever showed it to the linux-rdma list on
# 19 November 2018 ("Plant XID in on-the-wire RDMA offset"). He left out the PSN and the flags.
# They are solved from the ICRC, and the VCRC that he gave then confirms them.
REAL_FRAME = bytes.fromhex("0002000b000a0005 0c40ffff00000240809e782d"
                           "9a195f87d879e0007001037a00000faf d492a3e1 8736")


def icrc(packet: bytes) -> bytes:
    """Ethernet's CRC, with ones for all that may change on the way."""
    masked = bytearray(packet)
    masked[0] |= 0xF0
    bth = 8
    if packet[1] & 3 == 3:
        masked[0:12] = b"\xff" * 8 + bytes([packet[8] | 0x0F]) + b"\xff" * 3
        masked[15] = 0xFF
        bth += 40
    masked[bth + 4] = 0xFF
    return struct.pack("<I", zlib.crc32(masked))


def vcrc(packet: bytes) -> bytes:
    """Long division by x^16 + x^12 + x^3 + x + 1, of the bits in the order that they are sent."""
    remainder = 0xFFFF
    for byte in packet:
        for bit in range(8):
            remainder = remainder << 1 ^ (byte >> bit & 1) << 16
            if remainder >> 16:
                remainder ^= 0x1100B
            remainder &= 0xFFFF
    return struct.pack("<H", int(f"{remainder ^ 0xFFFF:016b}"[::-1], 2))


def verdict(frame: bytes) -> str:
    words = struct.unpack_from(">H", frame, 4)[0] & 0x7FF
    checks = {
        "length": 4 * words + 2 == len(frame),
        "ICRC": icrc(frame[:-6]) == frame[-6:-2],
        "VCRC": vcrc(frame[:-2]) == frame[-2:],
    }
    return " ".join(name for name, good in checks.items() if not good) or "good"


def main() -> None:
    assert verdict(REAL_FRAME) == "good"
    with open(sys.argv[1], "rb") as capture:
        assert struct.unpack("=I16xI", capture.read(24)) == (0xA1B23C4D, 197)
        while header := capture.read(16):
            record = capture.read(struct.unpack("=4I", header)[2])
            flags, record_size, frame_size = struct.unpack_from(">9xBH2xH", record)
            assert len(record) == record_size == 16 + frame_size
            print(flags & 3, verdict(record[16:]))


main()
