// `closurex import`: turns packet captures into seeds, one for each conversation.
#include <fcntl.h>
#include <getopt.h>
#include <netinet/in.h>
#include <sys/stat.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/protocol.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/import/capture.h"
#include "afl-plugin/cli/import/seed.h"

enum { MOST_NAMED = 12 };

static const char usage[] =
    "Usage: closurex import CAPTURE... -o FOLDER [OPTIONS]\n"
    "\n"
    "Turns pcap or pcapng files into seeds: one for each conversation, holding what its client\n"
    "sent. The name - stands for standard input.\n"
    "\n"
    "  -o FOLDER           where the seeds go; files that are there already stay\n"
    "  --connect ADDRESS   the server, as tcp:PORT or udp:PORT (default: $CLOSUREX_CONNECT, or\n"
    "                      the only one in the capture)\n"
    "  --messages FRAMING  how seeds hold messages (default: $CLOSUREX_MESSAGES, or lines)\n"
    "\n"
    "Exit status: 0 seeds were written; 2 failure.\n";

struct job {
  const char *folder;
  struct protocol protocol;
  struct conversations conversations;
  struct seed *seeds;
  size_t count;
};

static void parse_options(int argc, char **argv, struct job *job) {
  static const struct option known[] = {{"connect", required_argument, NULL, 'c'},
                                        {"messages", required_argument, NULL, 'm'},
                                        {"help", no_argument, NULL, 'h'},
                                        {NULL, 0, NULL, 0}};
  const char *connect = NULL, *messages = NULL;
  for (int code = 0; (code = getopt_long(argc, argv, ":ho:", known, NULL)) != -1;) {
    switch (code) {
    case 'o': job->folder = optarg; break;
    case 'c': connect = optarg; break;
    case 'm': messages = optarg; break;
    case 'h': fputs(usage, stdout); exit(0);
    default: fail_bad_option(code, argv);
    }
  }
  if (optind == argc) fail("no capture; see 'closurex import --help'");
  if (!job->folder) fail("no folder for the seeds; give one with -o");
  job->protocol = read_protocol(connect, messages);
  if (job->protocol.address.kind == CONNECT_UNIX)
    fail("a capture holds no Unix sockets, so %s cannot be in it; give --connect tcp:PORT or "
         "--connect udp:PORT",
         job->protocol.address_text);
}

static int protocol_number(const struct connect_address *address) {
  return address->kind == CONNECT_TCP ? IPPROTO_TCP : IPPROTO_UDP;
}

static void choose_the_only_server(struct job *job) {
  struct strings servers = {0};
  for (const struct conversation *at = job->conversations.first; at && servers.count <= MOST_NAMED;
       at = at->next) {
    int client = client_side(at, 0);
    unsigned port = at->sides[!client].endpoint.port;
    char *name = format("%s:%u", at->protocol == IPPROTO_TCP ? "tcp" : "udp", port);
    if (port && at->sides[client].count && !strings_contain(&servers, name))
      strings_add(&servers, name);
    else
      free(name);
  }
  if (!servers.count) fail("the capture holds no TCP or UDP data from a client");
  char *list = copy_string(servers.items[0]);
  for (size_t i = 1; i < servers.count; i++)
    list = format("%s, %s", list, i < MOST_NAMED ? servers.items[i] : "and more");
  if (servers.count > 1)
    fail("the capture holds several servers: %s. Pick one with --connect.", list);
  job->protocol = read_protocol(list, job->protocol.framing_text);
  strings_free(&servers);
}

static void make_seeds(struct job *job) {
  const struct protocol *protocol = &job->protocol;
  size_t unusable = 0;
  for (const struct conversation *at = job->conversations.first; at; at = at->next) {
    int client = client_side(at, protocol->address.port);
    if (client < 0 || at->protocol != protocol_number(&protocol->address)) continue;
    struct seed seed = make_seed(at, client, &protocol->framing);
    if (seed.does_not_fit)
      fail("each datagram must be one message, which the framing '%s' cannot make of these. Give "
           "--messages length:u16be, and fuzz with CLOSUREX_MESSAGES=length:u16be.",
           protocol->framing_text);
    if (!seed.size) {
      unusable += seed.flaw != NULL;
      free(seed.data);
      continue;
    }
    job->seeds = reallocate(job->seeds, job->count + 1, sizeof seed);
    job->seeds[job->count++] = seed;
  }
  if (unusable)
    notice("warning: the capture lacks the client's first bytes in %zu conversation%s, now left "
           "out; if packets were cut short, capture with tcpdump -s 0",
           unusable, plural(unusable));
  if (!job->count)
    fail("the capture holds nothing that a client sent to %s. Without --connect and "
         "CLOSUREX_CONNECT, this command names the servers that it finds.",
         protocol->address_text);
}

// Takes the first free name from *number on.
static void write_seed(const struct job *job, const struct seed *seed, unsigned *number) {
  char *path = NULL;
  int fd = -1;
  do {
    free(path);
    path = format("%s/%.3s-%u-%04u", job->folder, job->protocol.address_text,
                  job->protocol.address.port, ++*number);
    fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (fd < 0 && errno == EEXIST);
  if (fd < 0 || !write_all(fd, seed->data, seed->size) || close(fd) != 0) {
    int error = errno;
    if (fd >= 0) unlink(path);
    fail("cannot write %s: %s", path, strerror(error));
  }
  if (seed->flaw) notice("warning: %s %s", path, seed->flaw);
  free(path);
}

int import_main(int argc, char **argv) {
  struct job job = {0};
  parse_options(argc, argv, &job);
  for (int i = optind; i < argc; i++)
    read_capture(argv[i], job.protocol.address.port, &job.conversations);
  if (!job.protocol.address_text) choose_the_only_server(&job);
  make_seeds(&job);
  free_conversations(&job.conversations);
  if (mkdir(job.folder, 0777) != 0 && errno != EEXIST)
    fail("cannot make the folder %s: %s", job.folder, strerror(errno));
  unsigned number = 0;
  for (size_t i = 0; i < job.count; i++) {
    write_seed(&job, &job.seeds[i], &number);
    free(job.seeds[i].data);
  }
  free(job.seeds);
  print_line("%zu seed%s in %s, for CLOSUREX_CONNECT=%s and CLOSUREX_MESSAGES=%s", job.count,
             plural(job.count), job.folder, job.protocol.address_text, job.protocol.framing_text);
  return 0;
}
