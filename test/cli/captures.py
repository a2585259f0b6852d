"""Writes packets and capture files byte by byte."""

import struct

FIN, SYN, RST, ACK = 1, 2, 4, 16
TCP, UDP = 6, 17
# Each link type's number, and its header for an EtherType.
LINKS = {
    "ethernet": (1, lambda kind: bytes(12) + kind),
    "vlan": (1, lambda kind: bytes(12) + b"\x88\xa8\0\1\x81\0\0\2" + kind),
    "any": (113, lambda kind: bytes(14) + kind),
    "any-2": (276, lambda kind: kind + bytes(18)),
    "bsd-loopback": (0, lambda kind: b"\2\0\0\0"),
    "raw": (101, lambda kind: b""),
}


def ip(protocol, body, *, version=4, back=False, number=0, offset=0, more=False):
    ends = [bytes(15 if version == 6 else 3) + bytes([host]) for host in (1, 2)]
    addresses = b"".join(reversed(ends) if back else ends)
    if version == 4:
        return struct.pack(">BBHHHBBH", 0x45, 0, 20 + len(body), number, more << 13 | offset // 8,
                           64, protocol, 0) + addresses + body
    if offset or more:
        protocol, body = 44, struct.pack(">BBHI", protocol, 0, offset | more, number) + body
    body = bytes([protocol]) + bytes(7) + body  # empty hop-by-hop options
    return struct.pack(">IHBB", 6 << 28, len(body), 0, 64) + addresses + body


def datagram(data, ports=(40000, 53)):
    return struct.pack(">4H", *ports, 8 + len(data), 0) + data


def udp(data, *, back=False, ports=(40000, 53), **options):
    return ip(UDP, datagram(data, ports[::-1] if back else ports), back=back, **options)


class Connection:
    def __init__(self, start=1000, ports=(40000, 80), version=4):
        self.next, self.ports, self.version = [start, 5000], ports, version

    def segment(self, data=b"", flags=ACK, back=False):
        ports = self.ports[::-1] if back else self.ports
        header = struct.pack(">HHIIBBHHH", *ports, self.next[back] % 2**32,
                             self.next[not back] % 2**32, 6 << 4, flags, 0, 0, 0) + b"\1" * 4
        self.next[back] += len(data) + bool(flags & (SYN | FIN))
        return ip(TCP, header + data, version=self.version, back=back)

    def handshake(self):
        return [self.segment(flags=SYN), self.segment(flags=SYN | ACK, back=True), self.segment()]

    def talk(self, *turns):
        """The client and the server take turns."""
        return [self.segment(data, back=bool(i % 2)) for i, data in enumerate(turns)]


def frames(packets, link):
    """Short frames are padded, as on Ethernet."""
    header, kinds = LINKS[link][1], {4: b"\x08\0", 6: b"\x86\xdd"}
    return [(header(kinds[packet[0] >> 4]) + packet).ljust(64, b"?") for packet in packets]


def pcap_of_frames(all_frames, number, snap=1 << 18):
    return struct.pack("<IHHIIII", 0xa1b2c3d4, 2, 4, 0, 0, snap, number) + b"".join(
        struct.pack("<4I", 0, 0, len(frame[:snap]), len(frame)) + frame[:snap]
        for frame in all_frames)


def pcap(packets, link="ethernet", **options):
    return pcap_of_frames(frames(packets, link), LINKS[link][0], **options)


def block(kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


def interface(number, snap=1 << 18):
    return block(1, struct.pack("<HHI", number, 0, snap))


def packet_blocks(packets, link, place=0):
    return b"".join(block(6, struct.pack("<5I", place, 0, 0, len(frame), len(frame)) + frame)
                    for frame in frames(packets, link))


def pcapng(packets, link="ethernet"):
    section = block(0x0a0d0d0a, struct.pack("<IHHq", 0x1a2b3c4d, 1, 0, -1))
    return section + interface(LINKS[link][0]) + packet_blocks(packets, link)
