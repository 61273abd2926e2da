// LambdaMART's gradients (Burges 2010): a logistic loss on each pair of a query's rows, weighted by how much the
// query's NDCG would change if the two swapped places.
#pragma once

#include <algorithm>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "support/maths.hpp"
#include "support/pool.hpp"

namespace weald {

class LambdaRank {
 public:
  // Only `rows` take part, and only the first `depth` places of a query count. `weights` may be null.
  LambdaRank(const double* gains, const double* queries, const double* weights, std::vector<u32> rows, u32 depth)
      : rows_(std::move(rows)), depth_(depth) {
    std::ranges::stable_sort(rows_, {}, [=](u32 row) { return std::pair(queries[row], -gains[row]); });
    for (u32 place = 0; place < depth; place++) discounts_.push_back(std::numbers::ln2 / log_of(place + 2.0));
    double total_weight = 0, scored_weight = 0;
    for (size_t begin = 0, end; begin < rows_.size(); begin = end) {
      Query query{u32(begin)};
      for (end = begin; end < rows_.size() && queries[rows_[end]] == queries[rows_[begin]]; end++) {
        gains_.push_back(gains[rows_[end]]);
        if (end - begin < depth) query.ideal += gains_[end] * discounts_[end - begin];
        query.weight += weights ? weights[rows_[end]] : 1;
      }
      query.size = end - begin, total_weight += query.weight, query.weight /= query.size;
      scored_weight += query.ideal > 0 ? query.weight : 0;
      longest_ = std::max(longest_, query.size);
      queries_.push_back(query);
    }
    for (Query& query : queries_) query.weight *= query.ideal > 0 ? total_weight / scored_weight : 0;
    discounts_.resize(std::max(depth, longest_) + Buffer<double>::kSlack);
  }

  LambdaRank(LambdaRank&&) = default;

  // The mean of 1 - NDCG over the queries, times the rows' weight. It writes the derivatives of `rows`, unless null.
  double operator()(const double* scores, double* derivatives, int n_threads) {
    while (scratch_.size() < size_t(n_threads)) scratch_.emplace_back(longest_);
    std::vector<double> losses(queries_.size());
    parallel_blocks(queries_.size(), 16, n_threads, [&](size_t begin, size_t end, int thread) {
      for (size_t q = begin; q < end; q++) losses[q] = visit(queries_[q], scores, derivatives, scratch_[thread]);
    });
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

 private:
  struct Query {
    u32 begin, size = 0;
    double ideal = 0, weight = 0;
  };

  struct Scratch {
    explicit Scratch(size_t n) : ranked(n), gains(n), odds(n), gradients(n), hessians(n) {}
    std::vector<std::pair<double, u32>> ranked;  // scores, with positions in the query
    Buffer<double> gains, odds, gradients, hessians;
  };

  // Of tied rows the least relevant comes first, so that the order of the table cannot flatter a model.
  double visit(const Query& query, const double* scores, double* derivatives, Scratch& scratch) const {
    const u32 n = query.size, *rows = rows_.data() + query.begin;
    std::span ranked(scratch.ranked.data(), n);
    for (u32 i = 0; i < n; i++) ranked[i] = {scores[rows[i]], i};
    std::ranges::sort(ranked, std::greater());
    double dcg = 0;
    for (u32 i = 0; i < n; i++) {
      scratch.gains[i] = gains_[query.begin + ranked[i].second], scratch.odds[i] = ranked[i].first - ranked[0].first;
      dcg += scratch.gains[i] * discounts_[i];
    }
    if (derivatives) {
      double scale = add_pairs(query, scratch);
      for (u32 i = 0; i < n; i++) {
        double* pair = derivatives + 2 * size_t(rows[ranked[i].second]);
        pair[0] = scale * scratch.gradients[i], pair[1] = scale * scratch.hessians[i];
      }
    }
    return query.ideal > 0 ? query.weight * (1 - dcg / query.ideal) : 0;
  }

  // Returns what the sums are to be multiplied by. It keeps a query of many wrong pairs from drowning the others.
  double add_pairs(const Query& query, Scratch& scratch) const {
    const u32 n = query.size;
    double *gains = scratch.gains.data(), *odds = scratch.odds.data(), total = 0;
    double *gradients = scratch.gradients.data(), *hessians = scratch.hessians.data();
    std::fill_n(gradients, n, 0), std::fill_n(hessians, n, 0);
    if (gains_[query.begin] == gains_[query.begin + n - 1]) return 0;
    for (u32 i = 0; i < n; i += kLanes<double>) store(odds + i, exp_of(load(odds + i)));
    for (u32 i = 0; i < std::min(depth_, n - 1); i++) {
      auto [gradient, hessian, size] = add_up<double>(n - i - 1, [&](u32 offset) {
        size_t j = i + 1 + offset;
        Doubles change = (gains[i] - load(gains + j)) * (discounts_[i] - load(discounts_.data() + j));
        Doubles overtakes = load(odds + j) / (odds[i] + load(odds + j));
        Doubles pull = change * (change > 0 ? overtakes : 1 - overtakes);
        Doubles curvature = larger(change, -change) * overtakes * (1 - overtakes);
        store(gradients + j, load(gradients + j) + pull), store(hessians + j, load(hessians + j) + curvature);
        return std::array{pull, curvature, larger(pull, -pull)};
      });
      gradients[i] -= gradient, hessians[i] += hessian, total += 2 * size / query.ideal;
    }
    return (total > 1e-6 ? log_of(1 + total) / total : 1) / query.ideal;
  }

  std::vector<u32> rows_;  // query after query, the most relevant first
  u32 depth_, longest_ = 0;
  std::vector<double> gains_, discounts_;
  std::vector<Query> queries_;
  std::vector<Scratch> scratch_;  // one a thread
};

}  // namespace weald
