// Short names for the integer types, and a buffer for large arrays.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <memory>
#include <new>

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
    // The C library would keep a large block after it is freed, and so add it to every later peak.
    bool is_mapped = space >= 1 << 20;
    void* start = is_mapped ? mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                            : std::calloc(space, 1);
    if (!start || start == MAP_FAILED) throw std::bad_alloc();
    memory_ = {start, Free{is_mapped ? space : 0}};
    data_ = static_cast<T*>(std::align(kCacheLine, bytes, start, space));
#ifdef MADV_HUGEPAGE
    // Rows are visited in scattered order, which overwhelms the address cache on 4 KB pages.
    constexpr size_t kHugePage = 2 << 20;
    if (bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, start, space))
      madvise(start, space / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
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
  struct Free {
    size_t n_mapped;
    void operator()(void* memory) const { n_mapped ? void(munmap(memory, n_mapped)) : std::free(memory); }
  };
  std::unique_ptr<void, Free> memory_;
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace weald
