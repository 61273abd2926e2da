// Zeroed memory. Large blocks come straight from the system where it can map pages.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

namespace weald {

struct FreePages {
  std::size_t n_mapped;
  void operator()(void* memory) const {
#ifdef MAP_ANONYMOUS
    if (n_mapped) return void(munmap(memory, n_mapped));
#endif
    std::free(memory);
  }
};
using Pages = std::unique_ptr<void, FreePages>;

inline Pages zeroed_pages(std::size_t size) {
#ifdef MAP_ANONYMOUS
  // The C library would keep a large block after it is freed, and so add it to every later peak.
  if (size >= 1 << 20) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    Pages pages(start, FreePages{size});
#ifdef MADV_HUGEPAGE
    // Rows are visited in scattered order, which overwhelms the address cache on 4 KB pages.
    constexpr std::size_t kHugePage = 2 << 20;
    if (size >= 2 * kHugePage && std::align(kHugePage, kHugePage, start, size))
      madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
    return pages;
  }
#endif
  Pages pages(std::calloc(size, 1), FreePages{0});
  if (!pages) throw std::bad_alloc();
  return pages;
}

}  // namespace weald
