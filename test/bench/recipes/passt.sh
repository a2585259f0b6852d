# shellcheck shell=bash disable=SC2154 # The variables are set by build.
# passt: a Unix socket, edge-triggered epoll and outbound sockets. It enters five namespaces, an empty root and its own seccomp filter.
needs python3
debian_source --upstream passt
make CC="$CC" passt
target passt '-f -q -4 -s /var/tmp/closurex-bench.sock -i lo -a 10.0.2.15 -g 10.0.2.2 -n 24 -M 02:00:00:00:00:01 -D none -S none'
# It looks at the name of its file, and under any other exits, or executes this one.
echo passt.avx2 >"$out/program"
printf '%s\n' CLOSUREX_CONNECT=unix:/var/tmp/closurex-bench.sock CLOSUREX_MESSAGES=length:u16be >"$out/env"
python3 - >frames <<'END'
import struct, sys
guest, gateway, mac = bytes([10, 0, 2, 15]), bytes([10, 0, 2, 2]), b"\2\0\0\0\0\2"
def frame(kind, body):
    data = b"\2\0\0\0\0\1" + mac + struct.pack(">H", kind) + body
    sys.stdout.buffer.write(struct.pack(">HI", len(data) + 4, len(data)) + data)
def ip(protocol, body):
    frame(0x800, struct.pack(">BBHHHBBH", 0x45, 0, 20 + len(body), 0, 0, 64, protocol, 0) + guest + gateway + body)
def udp(source, target, body):
    ip(17, struct.pack(">4H", source, target, 8 + len(body), 0) + body)
udp(68, 67, b"\1\1\6\0abcd" + bytes(20) + mac + bytes(202) + b"\x63\x82\x53\x63\x35\1\1\xff" + bytes(50))
frame(0x806, b"\0\1\x08\0\6\4\0\1" + mac + guest + bytes(6) + gateway)
udp(4000, 9999, b"hi")
ip(6, struct.pack(">HHIIBBHHH", 4001, 9999, 1, 0, 0x60, 2, 8192, 0, 0) + b"\2\4\5\xb4")
END
seeds frames
