// Reads a pcap or pcapng file, with libpcap.
#include "afl-plugin/cli/import/capture.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/import/fragments.h"

static pcap_t *open_capture(const char *path) {
  char error[PCAP_ERRBUF_SIZE] = "";
  FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
  if (!file) fail("cannot read %s: %s", path, strerror(errno));
  pcap_t *capture = pcap_fopen_offline(file, error);
  if (!capture)
    fail("cannot read %s as a pcap or pcapng file: %s. If it is compressed, unpack it, or pipe "
         "it in: zcat FILE | closurex import - ...",
         path, error);
  int type = pcap_datalink(capture);
  if (!is_known_link_type(type))
    fail("%s has the link type %s, which cannot be imported. Capture on Ethernet, on loopback, "
         "or with tcpdump -i any.",
         path, pcap_datalink_val_to_description_or_dlt(type));
  return capture;
}

void read_capture(const char *path, unsigned port, struct conversations *all) {
  pcap_t *capture = open_capture(path);
  struct fragments fragments = {0};
  struct pcap_pkthdr *header = NULL;
  const uint8_t *data = NULL;
  size_t count = 0;
  int result = 0;
  for (; (result = pcap_next_ex(capture, &header, &data)) == 1; count++) {
    struct packet packet;
    struct bytes frame = {data, header->caplen, header->len};
    if (read_ip_packet(pcap_datalink(capture), frame, &packet) && make_whole(&fragments, &packet) &&
        read_transport(&packet) && (!port || packet.from.port == port || packet.to.port == port))
      add_packet(all, &packet);
  }
  if (result == PCAP_ERROR && strstr(pcap_geterr(capture), "the first interface"))
    notice("warning: only the first %zu packet%s of %s can be read, since its interfaces differ: "
           "%s. Capture on one interface, or with tcpdump -i any.",
           count, plural(count), path, pcap_geterr(capture));
  else if (result == PCAP_ERROR)
    notice("warning: %s is cut off or damaged after %zu packet%s, and the rest is left out: %s",
           path, count, plural(count), pcap_geterr(capture));
  size_t lost = finish_fragments(&fragments);
  if (lost)
    notice("warning: %s lacks fragments of %zu packet%s, now left out", path, lost, plural(lost));
  pcap_close(capture);
}
