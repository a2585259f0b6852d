/* Gives the daemon each input's messages. With a snapshot, also begins and ends each run in place.
 */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "libclosurex/daemon/client.h"
#include "libclosurex/daemon/events.h"
#include "libclosurex/daemon/idle.h"
#include "libclosurex/daemon/links.h"
#include "libclosurex/daemon/rest.h"
#include "libclosurex/daemon/traps.h"
#include "libclosurex/daemon/waits.h"

enum { WATCH_MICROS = 2000 };
enum { LAST_REPLIES = 64 }; /* that are taken from a daemon that has ended */

/* As the daemon waited for its first client. */
static struct {
  struct cx_habit habit;
  struct cx_binding *bindings_end;
} at_rest;

static bool send_message(int link, const uint8_t *data, size_t size) {
  if (!cx_link_is_open(link)) return true;
  cx_daemon->show(link, true, data, size);
  for (size_t sent = 1; sent; data += sent, size -= sent) {
    sent = cx_link_send(link, data, size);
    if (!cx_await_idleness()) return false;
    if (sent == size || !cx_link_is_open(link)) break;
  }
  return true;
}

/* Goes on from where begin_run() has left the first link. Returns when the daemon is idle after the
 * input's end, or the run is over. */
static void converse(void) {
  struct cx_message message = {.end = cx_dialogue->progress.consumed};
  int link = 0;
  bool goes_on = (!cx_link_is_stream(link) && !cx_course.holder) || cx_await_idleness();
  while (goes_on && cx_daemon->next_message(&message)) {
    if (message.link >= 0) link = message.link;
    if (message.link < 0)
      goes_on = send_message(link, message.data, message.size);
    else if (!cx_link_is_open(link) && cx_link_open(link) == 0)
      goes_on = cx_await_idleness();
  }
  for (link = 0; goes_on && link < CX_MOST_LINKS; link++)
    if (cx_link_finish(link)) goes_on = cx_await_idleness();
  for (int left = LAST_REPLIES; left && !goes_on && cx_links_drain();) left--;
  cx_links_show_replies();
}

static void begin_run(void) {
  cx_course.is_running = true;
  cx_course.status = 0;
  cx_idle_begin_run();
  cx_course.dying = 0;
  cx_daemon->run_begins(cx_course.runner);
  long result = cx_link_take_over(&cx_dialogue->progress);
  if (result == 0) return;
  char text[300];
  cx_format(text,
            "cannot connect to the daemon's %s: %s (errno %ld). The loopback interface must be up, "
            "and the daemon must not "
            "listen in a network namespace of its own.",
            cx_daemon->name, cx_error_text(result), -result);
  cx_daemon->complain(text, true);
  if (cx_course.runner) cx_daemon->abandon(false);
  cx_quit(CX_CANNOT_START << 8);
}

/* Holds a main thread that is blocked. False if the run is over instead. */
static bool hold(pid_t id) {
  while (!cx_course.is_over) {
    struct cx_task *task = cx_task_find(id);
    if (cx_task_hold(task)) {
      if (task->was_waiting) return true;
      cx_task_resume(task, 0);
    }
    cx_await_idleness();
  }
  return false;
}

/* ---- Runs in place ---- */

static bool is_in_reach(struct cx_task *task) {
  return task->has_our_code && cx_task_wait_of(task).kind != CX_GONE;
}

static const char *obstacle_to_snapshot(struct cx_task *task) {
  struct stat ours = {0}, theirs = {0};
  cx_stat("/proc/self/ns/pid", &ours);
  if (cx_process_count() > 1) return "has several processes";
  if (!is_in_reach(task))
    return task->has_our_code ? "has ended its first thread" : "has called execve";
  cx_stat(cx_task_path(task, "ns/pid_for_children", -1).text, &theirs);
  return cx_same_file(&ours, &theirs) ? NULL : "has made a pid namespace";
}

static bool ask_for_snapshot(void) {
  struct cx_task *task = cx_tasks.first;
  const char *obstacle = obstacle_to_snapshot(task);
  pid_t id = task->id;
  if (obstacle) cx_daemon->refuse_snapshot(obstacle);
  if (obstacle || !hold(id)) return false;
  task = cx_task_find(id);
  cx_rest_save(task);
  at_rest.habit = task->habit;
  at_rest.bindings_end = cx_bindings.end;
  cx_dialogue->tick = task->habit.tick;
  if (cx_daemon->may_be_sealed) cx_links_promise_address();
  cx_course.holder = id;
  cx_course.is_running = false;
  cx_aim_function(&task->registers, cx_errand_take_snapshot, cx_tried.own_filter);
  cx_task_resume(task, 0);
  return true;
}

/* No keeper looks after a sealed run in the snapshot's own process. */
static void watch_holder(void) {
  if (cx_take_signal(CX_SIGNAL_BIT(SIGCHLD), WATCH_MICROS) < 0) cx_daemon->watch(cx_course.holder);
}

/* Waits until a runner, or the daemon's own process if there is no snapshot, needs a real client.
 */
static void await_run(void) {
  while (cx_events_serve(!cx_daemon->watch), !cx_course.knocker && !cx_course.is_over)
    if (cx_daemon->watch) watch_holder();
  if (cx_course.is_over) cx_quit(cx_course.status);
  struct cx_task *knocker = cx_task_find(cx_course.knocker);
  cx_course.knocker = 0;
  cx_course.main = knocker->process;
  cx_course.runner = cx_call_in(&knocker->registers).arg[2] ? knocker->process : 0;
  CX_EACH_TASK(task) task->is_daemon = task->process == knocker->process;
  knocker->has_our_code = true;
  knocker->first_habit = at_rest.habit;
  cx_links_close();
  begin_run();
  cx_task_answer(knocker, 0);
}

static _Noreturn void abandon(bool serves_again) {
  cx_daemon->abandon(serves_again);
  cx_quit(serves_again ? 0 : cx_course.status);
}

/* What the runner cannot report as its own end is reported as ours, and the snapshot is lost. */
static void end_run_in_place(void) {
  pid_t runner = cx_course.runner;
  bool is_held = !cx_course.is_over && is_in_reach(cx_task_find(runner)) && hold(runner);
  if (!is_held && cx_course.knocker != runner && cx_course.ended != runner) abandon(false);
  /* If the runner exits, its children go on, which only a forked run can show. */
  if (!is_held && cx_process_count() > 1 && !WIFSIGNALED(cx_course.status)) abandon(true);
  if (cx_course.ended == cx_course.holder) cx_quit(cx_course.status);
  bool had_children = cx_process_count() > 1;
  cx_kill_processes(runner);
  cx_bindings_drop(at_rest.bindings_end);
  struct cx_task *task = cx_task_find(runner);
  if (is_held && had_children)
    cx_sys(ptrace, PTRACE_SETSIGMASK, runner, sizeof(uint64_t), &(uint64_t){~0UL});
  if (is_held) cx_aim_function(&task->registers, cx_errand_end_run, 0);
  if (is_held)
    cx_task_resume(task, 0);
  else if (cx_course.knocker)
    cx_task_answer(task, 0);
  else
    cx_reap(runner);
  cx_course = (struct cx_course){.holder = cx_course.holder};
}

void cx_serve_runs(void) {
  cx_dialogue->target = *cx_await_start();
  cx_idle_note_habits();
  if (cx_daemon->take_snapshot && ask_for_snapshot())
    await_run();
  else if (!cx_course.is_over)
    begin_run();
  for (;;) {
    converse();
    if (!cx_course.runner) cx_quit(cx_course.status);
    end_run_in_place();
    await_run();
  }
}
