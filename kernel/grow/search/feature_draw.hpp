// The features that a node or a tree may split on.
#pragma once

#include <numeric>
#include <vector>

#include "support/random.hpp"

namespace weald {

class FeatureDraw {
 public:
  // A quota of 0 is all the features. It must be the same every time.
  void draw(u32 n_features, u32 quota, u64 seed) {
    if (quota == 0 || quota >= n_features) return;  // and so it stays in the other threads' caches
    random_ = Random(seed);
    // A large quota is met only on average. Each feature then has its own draw, and needs no pass over them all.
    is_exact_ = quota <= kLargestExactQuota;
    cutoff_ = (u64(quota) << 32) / n_features;
    if (!is_exact_) return;
    is_drawn_.assign(n_features, false);
    order_.resize(n_features);
    std::iota(order_.begin(), order_.end(), 0);
    for (u32 i = 0; i < quota; i++) {
      std::swap(order_[i], order_[i + random_.below(n_features - i)]);
      is_drawn_[order_[i]] = true;
    }
  }

  bool has(u32 feature) const {
    return cutoff_ == kAll || (is_exact_ ? is_drawn_[feature] : random_.at(feature) >> 32 < cutoff_);
  }

 private:
  static constexpr u32 kLargestExactQuota = 1024;
  static constexpr u64 kAll = u64(1) << 32;

  Random random_{0};
  bool is_exact_ = false;
  u64 cutoff_ = kAll;
  std::vector<u8> is_drawn_;
  std::vector<u32> order_;
};

}  // namespace weald
