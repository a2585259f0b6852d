/* What the files of this folder share: the record of one channel, and each kind's functions. */
#ifndef LIBCLOSUREX_DESCRIPTORS_CHANNELS_CHANNEL_H
#define LIBCLOSUREX_DESCRIPTORS_CHANNELS_CHANNEL_H

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "libclosurex/descriptors/channels/channels.h"
#include "libclosurex/descriptors/table.h"

enum cx_channel_kind {
  CX_UNSORTED_PIPE, /* these two exist only while saving */
  CX_UNSORTED_SOCKET,
  CX_LEFT_ALONE,
  CX_COPY,       /* a dup of `peer` */
  CX_SECOND_END, /* made together with `peer` */
  /* Made anew: */
  CX_EVENTFD,
  CX_TIMERFD,
  CX_SIGNALFD,
  CX_INOTIFY, /* with no watches */
  CX_EPOLL,
  CX_PIPE,
  CX_BLANK_SOCKET,
  CX_SOCKET_PAIR,
  CX_CONNECTION, /* the accepted end, or with fd -1 one that waits in `listener`'s queue */
  /* Cleaned: */
  CX_LISTENER,
  CX_DRAINED,
};

struct cx_address {
  socklen_t size;
  union {
    sa_family_t family;
    struct sockaddr_in inet; /* an IPv6 port lies in the same place */
    struct sockaddr_un local;
  };
};

/* What one read gave. */
struct cx_chunk {
  struct cx_chunk *next;
  struct cx_address sender;
  size_t size;
  char bytes[];
};

enum { CX_SOCKET_OPTIONS = 16 };

struct cx_socket {
  int domain, type, protocol, backlog;
  struct cx_address name, peer_name; /* size 0: none */
  struct cx_channel *listener;
  bool is_mute;              /* shut down for writing */
  uint32_t options_to_check; /* a bit for each */
  struct cx_option {
    socklen_t size;
    int value[4];
  } options[CX_SOCKET_OPTIONS];
};

struct cx_channel {
  struct cx_channel *next;
  enum cx_channel_kind kind;
  int fd, status_flags;
  bool closes_on_exec;
  short events;             /* what poll said at the snapshot */
  ino_t inode, first_inode; /* as saved; as this process first renewed it */
  struct cx_channel *peer;  /* null if the other end is closed, or not the program's */
  struct cx_chunk *content;
  union {
    struct {
      uint64_t count; /* an eventfd's value, a timerfd's ticks or a signalfd's mask */
      int flags, clock;
      struct itimerspec timer;
    };
    struct cx_interest *interests;
    long pipe_size;
    struct cx_socket socket;
  };
};

enum { CX_COMPLAINT_SIZE = 250 };

struct cx_complaints {
  _Atomic unsigned count;
  char texts[16][CX_COMPLAINT_SIZE];
};

struct cx_channels {
  struct cx_channel *first, **end;
  struct cx_complaints *complaints; /* shared */
  unsigned complaints_told;
  bool is_trying;  /* a later snapshot, which is given up at the first complaint */
  bool is_inexact; /* there has been something to complain of */
  char *scratch;   /* CX_LONGEST_CHUNK bytes */
};

#define CX_LONGEST_CHUNK (256 * 1024UL)
/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here */
#define CX_EACH_CHANNEL(name)                                                                      \
  for (struct cx_channel *name = cx_state()->channels->first; name; name = name->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- channel.c ---- */

/* Appends a record for `fd`. Null if memory has run out. */
struct cx_channel *cx_channel_add(int fd, enum cx_channel_kind kind);
/* Calls visit() on each line of the channel's /proc/self/fdinfo. */
long cx_channel_info(struct cx_channel *channel, void (*visit)(const char *line, void *channel));

/* Moves the new descriptor `made`, which may be -errno, to the channel's number. */
bool cx_channel_place(const struct cx_channel *channel, long made);

/* ---- complaints.c ---- */

void cx_channels_complain(const char *text);
/* Says once that the channel `why`, a phrase such as "is a named pipe". */
void cx_channel_complain(const struct cx_channel *channel, const char *why);
void cx_channel_leave_alone(struct cx_channel *channel, const char *why);

/* ---- content.c ---- */

/* Takes out all that waits to be read, into channel->content. */
void cx_content_save(struct cx_channel *channel);
void cx_content_discard(const struct cx_channel *channel);
/* Puts the content back by writing to the other end. */
void cx_content_refill(const struct cx_channel *channel, long other_end);

/* ---- Each kind. A new one gets a name above, and a row in the table in kinds.c ---- */

void cx_counter_save(struct cx_channel *channel);
void cx_counter_renew(struct cx_channel *channel);
void cx_inotify_describe(struct cx_channel *channel);
void cx_inotify_renew(struct cx_channel *channel);
void cx_epoll_describe(struct cx_channel *channel);
void cx_epoll_save(struct cx_channel *channel);
bool cx_epoll_watches_only(const struct cx_channel *channel, bool (*is_fine)(unsigned long fd));
void cx_epoll_renew(struct cx_channel *channel);
void cx_epoll_refill(struct cx_channel *channel);
void cx_pipe_save(struct cx_channel *channel);
void cx_pipe_renew(struct cx_channel *channel);
void cx_socket_describe(struct cx_channel *channel);
void cx_sockets_leave_bound_ones(void);
void cx_sockets_save(void);
void cx_socket_renew(struct cx_channel *channel);
void cx_socket_clean(struct cx_channel *channel);
bool cx_socket_option_is_known(int level, int name);
void cx_socket_options_save(struct cx_channel *channel);
/* `is_new`: the socket was just made, so an option that is right now always will be. */
void cx_socket_options_restore(struct cx_channel *channel, bool is_new);

struct cx_address cx_socket_address(long fd, bool of_peer);
bool cx_same_address(const struct cx_address *left, const struct cx_address *right);

#endif
