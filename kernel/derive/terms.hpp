// A text as the hashes of its terms: words, pairs of words and, if asked for, runs of three and four characters.
//
// Every step is one that an ONNX graph can repeat on whole numbers: see weald/model/onnx/text.py.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "support/types.hpp"

namespace weald {

constexpr u64 kHashPrime = (u64{1} << 31) - 1;

constexpr u64 mix(u64 first, u64 second) {
  u64 sum = (first * 1103515245 + second + 12345) % kHashPrime;
  return sum * sum % kHashPrime * sum % kHashPrime;
}

class Tokenizer {
 public:
  // `characters` ascend. A code is positive for a letter, and negative for a character that is a word on its own.
  // Any other character is a space.
  Tokenizer(std::span<const i32> characters, std::span<const i32> codes, bool has_runs)
      : characters_(characters), codes_(codes), has_runs_(has_runs) {
    for (size_t i = 0; i < characters.size() && u32(characters[i]) < ascii_.size(); i++)
      ascii_[characters[i]] = codes[i];
  }

  // Ascending and distinct. They last until the next call.
  std::span<const i32> terms(std::span<const i32> text) {
    coded_.assign(1, 0), terms_.clear();
    for (i32 character : text) coded_.push_back(code_of(character));
    coded_.insert(coded_.end(), 2, 0);
    add_words();
    for (size_t i = 1, n_words = terms_.size(); i < n_words; i++) terms_.push_back(mix(terms_[i - 1], terms_[i]));
    if (has_runs_) add_runs();
    std::ranges::sort(terms_);
    return {terms_.begin(), std::unique(terms_.begin(), terms_.end())};
  }

 private:
  i64 code_of(i32 character) const {
    if (u32(character) < ascii_.size()) return ascii_[character];
    auto found = std::ranges::lower_bound(characters_, character);
    return found != characters_.end() && *found == character ? codes_[found - characters_.begin()] : 0;
  }

  // A word's hash is a sum over its characters, each mixed with the one before it.
  void add_words() {
    for (size_t i = 1; i < coded_.size(); i++) {
      if (coded_[i] > 0 && coded_[i - 1] > 0)
        terms_.back() = (terms_.back() + mix(coded_[i - 1], coded_[i])) % kHashPrime;
      else if (coded_[i])
        terms_.push_back(mix(0, std::abs(coded_[i])));
    }
  }

  // Only the ends of a run may be spaces.
  void add_runs() {
    for (size_t i = 1; i + 2 < coded_.size(); i++) {
      if (!coded_[i]) continue;
      u64 three = mix(mix(std::abs(coded_[i - 1]), std::abs(coded_[i])), std::abs(coded_[i + 1]));
      terms_.push_back(three);
      if (coded_[i + 1]) terms_.push_back(mix(three, std::abs(coded_[i + 2])));
    }
  }

  std::span<const i32> characters_, codes_;
  bool has_runs_;
  std::array<i32, 128> ascii_{};
  std::vector<i64> coded_;
  std::vector<i32> terms_;
};

}  // namespace weald
