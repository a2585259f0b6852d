# shellcheck shell=bash
# tcpdump: drops privileges that it does not have, and opens more files than its input.
needs libpcap-dev
debian_source --upstream tcpdump
configure --without-{crypto,cap-ng,smi}
make tcpdump
# UniBench's command line, with -n so that no name is looked up.
target tcpdump '-e -vv -nr @@'
mapfile -t captures < <(find tests -name '*.pcap' -size -2 | sort | awk 'NR % 12 == 0')
seeds "${captures[@]}"
