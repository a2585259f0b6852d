// wait_for() reads the clock to tell a notification from a timeout, so the snapshot must not grow
// older than its deadline.
//
// inputs: a
// rounds: 22
// expect: in-place
// compare: outcome stdout
// settings: auto
// flags: -pthread
#include <condition_variable>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static std::mutex lock;
static std::condition_variable beat;
static sem_t waiting;

static void *watch(void *) {
  std::unique_lock<std::mutex> held(lock);
  for (;;) {
    sem_post(&waiting);
    dprintf(1, "%d\n", beat.wait_for(held, std::chrono::seconds(2)) == std::cv_status::timeout);
  }
}

int main() {
  pthread_t watchdog;
  pthread_create(&watchdog, nullptr, watch, nullptr);
  sem_wait(&waiting);
  while (__AFL_LOOP(1000)) {
    usleep(100000);
    lock.lock();
    beat.notify_one();
    lock.unlock();
    sem_wait(&waiting);
  }
}
