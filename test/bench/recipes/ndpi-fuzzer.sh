# shellcheck shell=bash
# nDPI's own libFuzzer harness. Its first input builds the tables of all known hosts and protocols.
needs autoconf automake libtool pkg-config libpcap-dev
debian_source --upstream ndpi
autoreconf -i
configure --disable-gcrypt --with-only-libndpi
make -C src/lib libndpi.a
"$CC" -O2 -w -fsanitize=fuzzer -Isrc/include -o fuzz_process_packet fuzz/fuzz_process_packet.c \
    src/lib/libndpi.a -lm -pthread
target fuzz_process_packet ''
# An input is one IP packet: here a DNS query, and an HTTP request.
printf '%b' '\x45\0\0\x39\0\x01\0\0\x40\x11\0\0\x0a\0\0\x01\x0a\0\0\x02' '\x9c\x40\0\x35\0\x25\0\0' \
    '\0\x01\x01\0\0\x01\0\0\0\0\0\0\x07example\x03org\0\0\x01\0\x01' >dns
printf '%b' '\x45\0\0\x4d\0\x01\0\0\x40\x06\0\0\x0a\0\0\x01\x0a\0\0\x02' \
    '\x9c\x40\0\x50\0\0\0\x01\0\0\0\x01\x50\x18\xff\xff\0\0\0\0' \
    'GET / HTTP/1.1\r\nHost: example.org\r\n\r\n' >http
seeds dns http
