// Threads and interruption. OpenMP is not used because it hangs in a forked child.
#pragma once

#include <vector>

#include "support/types.hpp"

namespace weald {

// Set by the bindings: throws if the user has asked to stop.
extern void (*check_for_interrupt)();

// Long loops call this now and then. It throws once the user has asked to stop or a sibling task has failed.
void checkpoint();

void run_on_pool(size_t n_tasks, int n_threads, void (*call)(const void*, size_t, int), const void* context);

// One parallel_for, for estimates of how a fit would scale. Times are in seconds.
struct TracedStep {
  int n_threads;
  std::vector<double> tasks;
};

// Unless `steps` is null, this thread does the tasks of each parallel_for alone, one after another, and times them.
void trace_steps(std::vector<TracedStep>* steps);

// Calls body(task, thread) for every task, with thread < n_threads, and rethrows the first exception. It does not nest.
//
// Task i is meant for thread i % n_threads, so that one loop finds in its own cache what the last left there. A thread
// that is done takes the others' tasks, so one that the system has put aside delays nobody.
template <class Body>
void parallel_for(size_t n_tasks, int n_threads, const Body& body) {
  if (n_threads <= 1 || n_tasks <= 1) {
    for (size_t task = 0; task < n_tasks; task++) body(task, 0);
    return;
  }
  auto call = [](const void* context, size_t task, int thread) { (*static_cast<const Body*>(context))(task, thread); };
  run_on_pool(n_tasks, n_threads, call, &body);
}

// Loops over the training rows all take blocks of this size, which keeps each row with one thread.
constexpr size_t kBlockRows = 4096;

// Calls body(begin, end, thread) on consecutive blocks that cover [0, size).
template <class Body>
void parallel_blocks(size_t size, size_t block, int n_threads, const Body& body) {
  parallel_for(ceil_div(size, block), n_threads, [&](size_t task, int thread) {
    size_t begin = task * block;
    body(begin, begin + block < size ? begin + block : size, thread);
  });
}

}  // namespace weald
