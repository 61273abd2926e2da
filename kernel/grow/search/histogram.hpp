// A node's lists of bins, and the memory that they are kept in.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <vector>

#include "grow/search/bin_list.hpp"

namespace weald {

template <int Width>
struct Histogram {
  Buffer<u32> codes;
  std::array<Buffer<i64>, Width> planes;
  std::vector<BinList<Width>> lists;  // by ascending feature

  // An empty list at the start of room for this many bins.
  BinList<Width> make_room(size_t size) {
    BinList<Width> list{codes.at_least(size), {}};
    for (int k = 0; k < Width; k++) list.planes[k] = planes[k].at_least(size);
    return list;
  }
};

// Histograms are reused, because fresh pages would cost more than filling them.
template <int Width>
class HistogramPool {
 public:
  struct Return {
    HistogramPool* pool;
    void operator()(Histogram<Width>* histogram) const {
      std::lock_guard lock(pool->mutex_);
      pool->spare_.emplace(pool->first_with_room(histogram->codes.size()), histogram);
    }
  };
  using Lease = std::unique_ptr<Histogram<Width>, Return>;
  struct Wish {
    u32 feature, most_bins;  // a feature with none gets no list
  };

  // With an empty list for each of wish(0) to wish(n - 1).
  template <class WishAt>
  Lease lease(size_t n, WishAt wish) {
    auto room_for = [](u32 n_bins) { return n_bins ? n_bins + kLanes<i64> : 0; };  // since whole vectors are written
    size_t size = 0;
    for (size_t i = 0; i < n; i++) size += room_for(wish(i).most_bins);
    Lease found(take_spare(size).release(), Return{this});
    BinList<Width> next = found->make_room(size);
    found->lists.clear();
    for (size_t i = 0; i < n; i++) {
      auto [feature, most_bins] = wish(i);
      if (most_bins == 0) continue;
      next.feature = feature;
      found->lists.push_back(next);
      next.codes += room_for(most_bins);
      for (i64*& plane : next.planes) plane += room_for(most_bins);
    }
    return found;
  }

 private:
  using Spares = std::vector<std::unique_ptr<Histogram<Width>>>;

  std::unique_ptr<Histogram<Width>> take_spare(size_t size) {
    std::lock_guard lock(mutex_);
    if (spare_.empty()) return std::make_unique<Histogram<Width>>();
    auto nearest = std::min(first_with_room(size), spare_.end() - 1);
    std::unique_ptr<Histogram<Width>> found = std::move(*nearest);
    spare_.erase(nearest);
    return found;
  }

  typename Spares::iterator first_with_room(size_t size) {
    return std::ranges::partition_point(spare_, [=](const auto& spare) { return spare->codes.size() < size; });
  }

  std::mutex mutex_;
  Spares spare_;  // by ascending room
};

// All growers share these, so there are only as many as there are trees being grown at once. They go with the last
// grower.
template <int Width>
class HistogramPools {
 public:
  static std::shared_ptr<HistogramPools> shared() {
    static std::weak_ptr<HistogramPools> known;
    std::lock_guard lock(mutex());
    std::shared_ptr<HistogramPools> pools = known.lock();
    if (!pools) known = pools = std::make_shared<HistogramPools>();
    return pools;
  }

  // Calls use(pool) with an idle one: if it can be, the last that this thread had, which is still in its cache.
  void borrow(auto use) {
    thread_local const Slot* last = nullptr;
    std::unique_lock lock(mutex());
    Slot* chosen = nullptr;
    for (Slot& slot : slots_)
      if (slot.is_idle && (!chosen || &slot == last)) chosen = &slot;
    last = chosen = chosen ? chosen : &slots_.emplace_back();
    chosen->is_idle = false;
    lock.unlock();
    std::unique_ptr<Slot, decltype([](Slot* slot) { slot->is_idle = true; })> gives_back(chosen);
    use(chosen->pool);
  }

 private:
  struct Slot {
    HistogramPool<Width> pool;
    std::atomic<bool> is_idle = true;
  };
  static std::mutex& mutex() {
    static std::mutex mutex;
    return mutex;
  }

  std::list<Slot> slots_;
};

}  // namespace weald
