// A value that is made when it is first needed, by any thread.
#pragma once

#include <atomic>

namespace weald {

// Two threads may both make it, and one's work is dropped: a lock could be found taken by a forked child.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Make>
  const T& get(Make make) const {
    if (!value_) {
      const T *none = nullptr, *made = new T(make());
      if (!value_.compare_exchange_strong(none, made)) delete made;
    }
    return *value_;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace weald
