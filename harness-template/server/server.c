/* A small queue server that stands for your daemon. It knows nothing of fuzzing and resets nothing.
 *
 * A request is one line, `Q1 VERB [ARGUMENT]`. One bug is planted: see drop_queue. */
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { PORT = 7411, LINE_SIZE = 128, MOST_QUEUES = 4, MOST_ITEMS = 8, MOST_CLIENTS = 1024 };

struct queue {
  char *name;
  char *items[MOST_ITEMS];
  int count;
};

struct client {
  int socket;
  bool greeted, in_transaction;
  int selected; /* an index into `queues`, or -1 */
  char *pending;
  size_t used;
  char line[LINE_SIZE];
};

static struct queue *queues[MOST_QUEUES];
static struct client *clients[MOST_CLIENTS];
static int poller;

static void die(const char *why) {
  perror(why);
  exit(EXIT_FAILURE);
}

static void *need(void *block) {
  if (!block) die("malloc");
  return block;
}

static void watch(int descriptor) {
  struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};
  if (epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event) < 0) die("epoll_ctl");
}

static const char *open_queue(struct client *client, const char *name) {
  int vacant = -1;
  for (int i = 0; i < MOST_QUEUES; i++) {
    if (!queues[i]) vacant = i;
    if (!queues[i] || strcmp(queues[i]->name, name) != 0) continue;
    client->selected = i;
    return "ok";
  }
  if (vacant < 0) return "error: too many queues";
  queues[vacant] = need(calloc(1, sizeof(struct queue)));
  queues[vacant]->name = need(strdup(name));
  client->selected = vacant;
  return "ok: created";
}

static const char *push(struct queue *queue, const char *item) {
  if (queue->count == MOST_ITEMS) return "error: full";
  queue->items[queue->count++] = need(strdup(item));
  return "ok";
}

static const char *put(struct client *client, const char *item) {
  if (!client->in_transaction) return push(queues[client->selected], item);
  free(client->pending);
  client->pending = need(strdup(item));
  return "ok: pending";
}

static const char *commit(struct client *client) {
  const char *reply = client->pending ? push(queues[client->selected], client->pending) : "ok";
  free(client->pending);
  client->pending = NULL;
  client->in_transaction = false;
  return reply;
}

/* The planted bug: an item that is pending for this queue stays pending, and COMMIT pushes it. */
static const char *drop_queue(struct client *client) {
  struct queue *queue = queues[client->selected];
  while (queue->count) free(queue->items[--queue->count]);
  free(queue->name);
  free(queue);
  queues[client->selected] = NULL;
  return "ok";
}

static const char *serve(struct client *client, const char *verb, const char *argument) {
  if (strcmp(verb, "HELLO") == 0) {
    client->greeted = true;
    return "ok";
  }
  if (!client->greeted) return "error: say HELLO first";
  if (strcmp(verb, "OPEN") == 0) return open_queue(client, argument);
  if (strcmp(verb, "COMMIT") == 0) return commit(client);
  if (client->selected < 0 || !queues[client->selected]) return "error: no queue is open";
  if (strcmp(verb, "BEGIN") == 0) {
    client->in_transaction = true;
    return "ok";
  }
  if (strcmp(verb, "PUT") == 0) return put(client, argument);
  if (strcmp(verb, "DROP") == 0) return drop_queue(client);
  if (strcmp(verb, "PEEK") != 0) return "error: unknown verb";
  return queues[client->selected]->count ? queues[client->selected]->items[0] : "error: empty";
}

/* Returns false to hang up. */
static bool answer(struct client *client, char *line) {
  if (strncmp(line, "Q1 ", 3) != 0) return false;
  char *argument = line + 3;
  const char *verb = strsep(&argument, " ");
  if (strcmp(verb, "QUIT") == 0) return false;
  if (client->greeted && strcmp(verb, "SHUTDOWN") == 0) exit(EXIT_SUCCESS);
  char reply[LINE_SIZE + 1];
  int size = snprintf(reply, sizeof reply, "%s\n", serve(client, verb, argument ? argument : ""));
  return send(client->socket, reply, (size_t)size, MSG_NOSIGNAL) == size;
}

static bool receive(struct client *client) {
  ssize_t got = recv(client->socket, client->line + client->used, LINE_SIZE - client->used, 0);
  if (got <= 0) return false;
  client->used += (size_t)got;
  for (char *end; (end = memchr(client->line, '\n', client->used));) {
    *end++ = '\0';
    if (!answer(client, client->line)) return false;
    client->used -= (size_t)(end - client->line);
    memmove(client->line, end, client->used);
  }
  return client->used < LINE_SIZE;
}

static void hang_up(int socket) {
  free(clients[socket]->pending);
  free(clients[socket]);
  clients[socket] = NULL;
  close(socket);
}

static void welcome(int listener) {
  int socket = accept(listener, NULL, NULL);
  if (socket < 0 || socket >= MOST_CLIENTS) die("accept");
  clients[socket] = need(calloc(1, sizeof(struct client)));
  clients[socket]->socket = socket;
  clients[socket]->selected = -1;
  watch(socket);
}

static void hang_up_on_strangers(int timer) {
  uint64_t ticks;
  if (read(timer, &ticks, sizeof ticks) < 0) die("read");
  for (int socket = 0; socket < MOST_CLIENTS; socket++)
    if (clients[socket] && !clients[socket]->greeted) hang_up(socket);
}

static int listen_on_loopback(void) {
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0) die("socket");
  if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0) die("bind");
  if (listen(listener, 16) < 0) die("listen");
  return listener;
}

int main(void) {
  static const struct itimerspec every_minute = {{60, 0}, {60, 0}};
  int listener = listen_on_loopback();
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  if (timer < 0 || timerfd_settime(timer, 0, &every_minute, NULL) < 0) die("timerfd");
  poller = epoll_create1(0);
  watch(listener);
  watch(timer);
  for (;;) {
    struct epoll_event event;
    if (epoll_wait(poller, &event, 1, -1) < 1) continue;
    if (event.data.fd == listener)
      welcome(listener);
    else if (event.data.fd == timer)
      hang_up_on_strangers(timer);
    else if (!receive(clients[event.data.fd]))
      hang_up(event.data.fd);
  }
}
