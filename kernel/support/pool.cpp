#include "support/pool.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "support/simd.hpp"

namespace weald {

void (*check_for_interrupt)() = [] {};

namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kInterruptPeriod = std::chrono::milliseconds(50);

// Waits about as long as Python takes between two kernel calls. It yields only if the pool has more threads than there
// are cores, since yielding to another program gives up a whole time slice for each split of a tree.
template <class Ready>
bool spin_until(Ready ready, const std::atomic<bool>& is_crowded) {
  for (int round = 0; round < 200; round++) {
    for (int i = 0; i < 32; i++) {
      if (ready()) return true;
      pause_briefly();
    }
    if (round >= 8 && is_crowded) std::this_thread::yield();
  }
  return false;
}

struct Cancelled {};
class Pool;
thread_local Pool* current_pool = nullptr;
thread_local bool is_worker = false;

// The workers of one calling thread, so that callers never wait for each other.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  void close() {
    closing_ = true;
    notify(work_arrived_);
#ifdef _WIN32  // where a thread that is ending holds a lock that its workers need in order to end
    for (std::thread& worker : workers_) worker.detach();
#else
    for (std::thread& worker : workers_) worker.join();
#endif
  }

  void run(size_t n_tasks, int n_threads, void (*call)(const void*, size_t, int), const void* context) {
    if (bool is_crowded = n_threads > n_cores_; is_crowded != is_crowded_) is_crowded_ = is_crowded;
    n_threads = std::min<size_t>({size_t(n_threads), n_tasks, kMostThreads});
    while (int(workers_.size()) + 1 < n_threads)
      workers_.emplace_back([pool = shared_from_this(), thread = int(workers_.size()) + 1] { pool->serve(thread); });
    job_ = {call, context, n_tasks};
    unfinished_ = n_tasks;
    current_pool = this;
    for (int thread = n_threads; thread-- > 0;)
      queues_[thread].ticket = u64(n_threads) << kThreadShift | ceil_div(n_tasks - thread, n_threads);
    if (n_sleeping_) notify(work_arrived_);
    work(0);
    await_workers();
    current_pool = nullptr;
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  bool failed() const { return failed_; }

 private:
  static constexpr size_t kThreadShift = 40, kMostThreads = 1024;
  static size_t unclaimed(u64 ticket) { return ticket & ((u64(1) << kThreadShift) - 1); }
  static size_t team_size(u64 ticket) { return ticket >> kThreadShift; }

  void notify(std::condition_variable& event) {
    std::lock_guard lock(mutex_);
    event.notify_all();
  }

  template <class Action>
  void keeping_failure(Action action) {
    try {
      if (!failed_) action();
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  // Empties its own queue, and then the others.
  void work(size_t thread) {
    size_t n_queues = team_size(queues_[thread].ticket);
    for (size_t i = 0; i < n_queues; i++) {
      size_t n_done = empty_queue((thread + i) % n_queues, thread);
      if (n_done == 0 || (unfinished_ -= n_done) > 0) continue;
      if (caller_sleeping_) notify(work_finished_);
      return;
    }
  }

  size_t empty_queue(size_t owner, size_t thread) {
    size_t n_done = 0;
    std::atomic<u64>& queue = queues_[owner].ticket;
    for (u64 ticket = queue; unclaimed(ticket) && thread < team_size(ticket);) {
      if (!queue.compare_exchange_weak(ticket, ticket - 1)) continue;
      // The job cannot end, or be replaced, until this task is counted as finished.
      size_t team = team_size(ticket), turn = ceil_div(job_.n_tasks - owner, team) - unclaimed(ticket);
      keeping_failure([&] { job_.call(job_.context, turn * team + owner, thread); });
      n_done++;
      ticket = queue;
    }
    return n_done;
  }

  void serve(int thread) {
    current_pool = this;
    is_worker = true;
    auto wanted = [&] { return unclaimed(queues_[thread].ticket) || closing_; };
    while (!closing_) {
      if (!spin_until(wanted, is_crowded_)) {
        std::unique_lock lock(mutex_);
        n_sleeping_++;
        work_arrived_.wait(lock, wanted);
        n_sleeping_--;
      }
      work(thread);
    }
  }

  void await_workers() {
    auto finished = [&] { return unfinished_ == 0; };
    if (spin_until(finished, is_crowded_)) return;
    caller_sleeping_ = true;
    while (!finished()) {
      keeping_failure(checkpoint);
      std::unique_lock lock(mutex_);
      work_finished_.wait_for(lock, kInterruptPeriod, finished);
    }
    caller_sleeping_ = false;
  }

  struct Job {
    void (*call)(const void*, size_t, int);
    const void* context;
    size_t n_tasks;
  };
  struct alignas(64) Queue {
    std::atomic<u64> ticket = 0;  // how many threads may help, and how many of this one's tasks are unclaimed
  };
  Queue queues_[kMostThreads];
  Job job_{};
  std::atomic<size_t> unfinished_ = 0;
  alignas(64) std::atomic<int> n_sleeping_ = 0;
  std::atomic<bool> caller_sleeping_ = false, closing_ = false, failed_ = false, is_crowded_ = false;
  const int n_cores_ = std::thread::hardware_concurrency();
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable work_arrived_, work_finished_;
  std::vector<std::thread> workers_;
};

struct PoolOwner {
  std::shared_ptr<Pool> pool{new Pool};
  ~PoolOwner() { pool->close(); }
};
thread_local std::unique_ptr<PoolOwner> own_pool;
thread_local std::vector<TracedStep>* traced_steps = nullptr;

#ifndef _WIN32
// A forked child has none of the workers, so it must neither wake nor join them.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { (void)own_pool.release(); });
#endif

}  // namespace

void checkpoint() {
  if (current_pool && current_pool->failed()) throw Cancelled();
  if (is_worker) return;
  thread_local Clock::time_point due;
  if (Clock::time_point now = Clock::now(); now >= due) {
    due = now + kInterruptPeriod;
    check_for_interrupt();
  }
}

void trace_steps(std::vector<TracedStep>* steps) { traced_steps = steps; }

void run_on_pool(size_t n_tasks, int n_threads, void (*call)(const void*, size_t, int), const void* context) {
  if (traced_steps) {
    traced_steps->push_back({n_threads, std::vector<double>(n_tasks)});
    std::vector<double>& seconds = traced_steps->back().tasks;
    Clock::time_point start = Clock::now();
    for (size_t task = 0; task < n_tasks; task++) {
      call(context, task, 0);
      Clock::time_point end = Clock::now();
      seconds[task] = std::chrono::duration<double>(end - std::exchange(start, end)).count();
    }
    return;
  }
  if (!own_pool) own_pool = std::make_unique<PoolOwner>();
  own_pool->pool->run(n_tasks, n_threads, call, context);
}

}  // namespace weald
