# shellcheck shell=bash disable=SC2154 # The variables are set by build.
# dnsmasq: UDP and poll. It closes every descriptor, asks netlink, and as root changes its user. Over TCP it forks for each client.
needs python3
debian_source dnsmasq
make CC="$CC" CFLAGS="$CFLAGS"
printf '%s\n' keep-in-foreground no-resolv no-hosts no-poll pid-file= log-facility=- port=5353 listen-address=127.0.0.1 \
    bind-interfaces local=/test/ address=/wild.test/192.0.2.1 host-record=host.test,192.0.2.2,2001:db8::2 \
    cname=alias.test,host.test mx-host=test,host.test,10 txt-record=txt.test,hello >"$out/config"
target src/dnsmasq "-C $out/config"
printf '%s\n' CLOSUREX_CONNECT=udp:5353 CLOSUREX_MESSAGES=length:u16be >"$out/env"
python3 - >queries <<'END'
import struct, sys
for name, kind in ("host.test", 1), ("alias.test", 28), ("test", 15), ("txt.test", 16), ("2.2.0.192.in-addr.arpa", 12):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    query = struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack(">BHH", 0, kind, 1)
    sys.stdout.buffer.write(struct.pack(">H", len(query)) + query)
END
seeds queries
