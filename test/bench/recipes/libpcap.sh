# shellcheck shell=bash
# libpcap: flex and bison state; writes and removes a file.
needs flex bison
debian_source libpcap
configure --disable-{shared,usb,netmap,bluetooth,dbus,rdma} --with-pcap=null --without-libnl
make libpcap.a
# As shipped, the harness looks up mutated host names in DNS and writes to a
# fixed path. Make lookups fail, and keep its file in the working directory.
sed -i 's|"[^"]*/fuzz.pcap"|"fuzz.pcap"|' testprogs/fuzz/fuzz_both.c
cat >offline.c <<'END'
int getaddrinfo(void) { return -2; }
void *gethostbyname(void) { return 0; }
int getnetbyname_r(void) { return 2; }
int ether_hostton(void) { return -1; }
END
"$CC" -O2 -I. -o fuzz_both testprogs/fuzz/{onefile,fuzz_both}.c offline.c libpcap.a
target fuzz_both '@@'
# An input is a length byte, a filter, then a capture (here one UDP packet).
n=0
for filter in 'udp' 'ip src 10.0.0.1 and not tcp' 'ether[0] & 1 = 0 or len > 40' 'vlan or ip6'; do
    perl -e 'print pack("C/a*", "$ARGV[0]\0"), pack("VvvV4", 0xa1b2c3d4, 2, 4, 0, 0, 65535, 1),
        pack("V4H*", 1, 0, 44, 44, "020000000002020000000001" . "0800" .
        "4500001e00010000401166cc0a0000010a000002" . "04d204d3000a00006869")' \
        "$filter" >"udp$n.in"
    n=$((n + 1))
done
seeds udp?.in
