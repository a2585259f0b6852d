// Reads a pcap or pcapng file, with libpcap.
#include "afl-plugin/cli/import/capture.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/import/fragments.h"
#include "afl-plugin/cli/import/interfaces.h"

#define ADVICE "Capture on Ethernet, on loopback, or with tcpdump -i any."

static pcap_t *open_capture(const char *path, struct interfaces *interfaces) {
  char error[PCAP_ERRBUF_SIZE] = "";
  FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
  if (!file) fail("cannot read %s: %s", path, strerror(errno));
  pcap_t *capture = pcap_fopen_offline(with_interfaces_alike(file, interfaces), error);
  if (!capture)
    fail("cannot read %s as a pcap or pcapng file: %s. If it is compressed, unpack it, or pipe "
         "it in: zcat FILE | closurex import - ...",
         path, error);
  return capture;
}

static int link_type(pcap_t *capture, const struct interfaces *interfaces) {
  return interfaces->current < interfaces->count ? interfaces->link_types[interfaces->current]
                                                 : pcap_datalink(capture);
}

static void report_link_type(const char *path, int type, size_t skipped, size_t count) {
  const char *name = pcap_datalink_val_to_description_or_dlt(type);
  if (skipped == count)
    fail("%s has the link type %s, which cannot be imported. " ADVICE, path, name);
  notice("warning: %s has %zu packet%s of a link type such as %s, now left out. " ADVICE, path,
         skipped, plural(skipped), name);
}

void read_capture(const char *path, unsigned port, struct conversations *all) {
  struct interfaces interfaces = {0};
  pcap_t *capture = open_capture(path, &interfaces);
  struct fragments fragments = {0};
  struct pcap_pkthdr *header = NULL;
  const uint8_t *data = NULL;
  size_t count = 0, skipped = 0;
  int result = 0, skipped_type = link_type(capture, &interfaces);
  for (; (result = pcap_next_ex(capture, &header, &data)) == 1; count++) {
    struct packet packet;
    struct bytes frame = {data, header->caplen, header->len};
    int type = link_type(capture, &interfaces);
    if (!is_known_link_type(type)) {
      skipped_type = type;
      skipped++;
    } else if (read_ip_packet(type, interfaces.current, frame, &packet) &&
               make_whole(&fragments, &packet) && read_transport(&packet) &&
               (!port || packet.from.port == port || packet.to.port == port)) {
      add_packet(all, &packet);
    }
  }
  if (skipped || (!count && !is_known_link_type(skipped_type)))
    report_link_type(path, skipped_type, skipped, count);
  if (result == PCAP_ERROR)
    notice("warning: %s is cut off or damaged after %zu packet%s, and the rest is left out: %s",
           path, count, plural(count), pcap_geterr(capture));
  size_t lost = finish_fragments(&fragments);
  if (lost)
    notice("warning: %s lacks fragments of %zu packet%s, now left out", path, lost, plural(lost));
  pcap_close(capture);
}
