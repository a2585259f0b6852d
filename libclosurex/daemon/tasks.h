/* The threads and processes that the client traces, and what it can make them do.
 *
 * Everything in this folder runs in the client, unless it says otherwise. A task can be killed at
 * any moment; what is done to it then fails harmlessly, and its end is the next event. */
#ifndef LIBCLOSUREX_DAEMON_TASKS_H
#define LIBCLOSUREX_DAEMON_TASKS_H

#include "libclosurex/arch/registers.h"
#include "libclosurex/snapshot.h"

/* What cx_daemon_start() was given. The daemon's processes have it too. */
extern const struct cx_daemon *cx_daemon;

/* How a task waits when it has nothing to do. See idle.c. */
struct cx_habit {
  int64_t tick; /* the limit of its waits, in microseconds; 0 if they have none */
  bool sleeps;
};

struct cx_task {
  pid_t id, process;
  bool is_daemon;                        /* not a keeper, nor a runner between runs */
  bool has_our_code;                     /* it has not called execve */
  int call_file, stat_file, memory_file; /* in /proc; -1 until they are needed */
  long restarted_call;                   /* what restart_syscall stands for */
  struct cx_call last_wait;              /* in which it was last seen blocked */
  bool was_waiting;                      /* when cx_task_hold() stopped it */
  bool may_be_in_handler;                /* it has had a signal since it was last seen blocked */
  struct cx_habit habit, first_habit;    /* the latter as start-up ended */
  enum {
    CX_FREE,
    CX_AT_CALL,
    CX_HELD
  } stop;                 /* CX_AT_CALL: trapped, and the call is yet to be made */
  cx_registers registers; /* while it is stopped: those that it goes on with */
};

struct cx_tasks {
  struct cx_task *first, *end; /* the oldest first. Removing one moves the later ones. */
  bool may_be_dying; /* since the client last did something, one has ended or got a signal */
};
extern struct cx_tasks cx_tasks;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `task` is declared here */
#define CX_EACH_TASK(task) for (struct cx_task *task = cx_tasks.first; task < cx_tasks.end; task++)
#define CX_EACH_DAEMON_TASK(task) CX_EACH_TASK(task) if ((task)->is_daemon)

/* Starts to trace our child, and all that it will start. Returns 0 or -errno. */
long cx_tasks_begin(pid_t child);
struct cx_task *cx_task_find(pid_t id);
bool cx_task_is_traced(pid_t id);
/* Null if it has gone already, or was one too many and has been killed. */
struct cx_task *cx_task_add(pid_t id, bool is_daemon);
void cx_task_remove(struct cx_task *task);
void cx_task_note_exec(struct cx_task *task);
/* The next stop or end of a task, or of any with 0. It stays the next until it is dealt with. */
bool cx_task_peek_event(pid_t id, bool wait, siginfo_t *event);

/* ---- Its files in /proc, and its memory ---- */

struct cx_task_path {
  char text[64];
};
/* With a `number` that is not negative, that file in the folder `name`. */
struct cx_task_path cx_task_path(const struct cx_task *task, const char *name, long number);
/* The line of its file "syscall". False if we may not look. */
bool cx_task_read_call(struct cx_task *task, char *line, size_t size);
bool cx_task_read(struct cx_task *task, void *to, uintptr_t address, size_t size);
bool cx_task_write(struct cx_task *task, uintptr_t address, const void *from, size_t size);
/* The inode behind one of its descriptors, or 0. */
ino_t cx_task_inode(struct cx_task *task, long fd);

/* ---- While it is stopped ---- */

/* Takes note of a stop that has been peeked. */
void cx_task_stopped(struct cx_task *task, bool is_at_call);
/* Stops it. False if something else has happened to it first. An interrupted wait is wound back. */
bool cx_task_hold(struct cx_task *task);
/* Room below its stack. `used` bytes of that are taken already. */
uintptr_t cx_task_scratch(const struct cx_task *task, size_t used, size_t size);
/* Has it make a call, and returns the result. Its own trapped call is wound back. */
long cx_task_call(struct cx_task *task, const struct cx_call *call);
#define CX_TASK_CALL(task, name, ...)                                                              \
  cx_task_call(task, &(struct cx_call){.number = SYS_##name, {__VA_ARGS__}})
/* Lets it go on: as it would have; untraced; with a result for its trapped call. */
void cx_task_resume(struct cx_task *task, int signal);
bool cx_task_detach(struct cx_task *task);
void cx_task_answer(struct cx_task *task, long result);

#endif
