// Short names for the integer types, and a buffer for large arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>

#include "support/pages.hpp"

namespace weald {

using i8 = std::int8_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;
using std::size_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr size_t ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }

// Zeroed memory whose pages cost nothing until they are used, with slack so that vector loops may overrun the end.
template <class T>
class Buffer {
 public:
  static constexpr size_t kSlack = 64;

  Buffer() = default;
  explicit Buffer(size_t size) : size_(size) {
    size_t bytes = (size + kSlack) * sizeof(T), space = bytes + kCacheLine;
    memory_ = zeroed_pages(space);
    void* start = memory_.get();
    data_ = static_cast<T*>(std::align(kCacheLine, bytes, start, space));
  }

  // The contents do not survive growth.
  T* at_least(size_t size) {
    if (!data_ || size > size_) *this = Buffer(size);
    return data_;
  }
  T* data() const { return data_; }
  size_t size() const { return size_; }
  T& operator[](size_t i) const { return data_[i]; }

 private:
  static constexpr size_t kCacheLine = 64;
  Pages memory_;
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace weald
