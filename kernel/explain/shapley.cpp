#include "explain/shapley.hpp"

#include "explain/block_explainer.hpp"

namespace weald {
namespace {

using Block = BlockExplainer::Block;

std::vector<Walk> lay_out(std::span<const Term> terms, size_t n_features, int n_threads) {
  std::vector<Walk> walks(terms.size());
  std::vector<Buffer<u32>> last_places(n_threads);
  parallel_blocks(terms.size(), 8, n_threads, [&](size_t begin, size_t end, int thread) {
    checkpoint();
    for (size_t t = begin; t < end; t++)
      walks[t] = Walk(terms[t].tree, terms[t].column, terms[t].weight, last_places[thread].at_least(n_features));
  });
  return walks;
}

// By the most distinct features on a path, for the numbers that occur.
std::vector<std::vector<QuadraturePoint>> choose_points(const std::vector<Walk>& walks) {
  std::vector<std::vector<QuadraturePoint>> points;
  for (const Walk& walk : walks) {
    size_t u = walk.most_features;
    if (u >= points.size()) points.resize(u + 1);
    if (u > 0 && points[u].empty()) points[u] = gauss_legendre(ceil_div(u, 2)), checkpoint();
  }
  return points;
}

// A wide, sparse table has many features that no tree asks about.
struct UsedFeatures {
  std::vector<u32> features, slots;  // features[slots[f]] is f

  UsedFeatures(const std::vector<Walk>& walks, size_t n_features) : slots(n_features) {
    for (const Walk& walk : walks)
      for (const Step& step : walk.steps) slots[step.node->feature] = 1;
    for (u32 feature = 0; feature < n_features; feature++)
      if (std::exchange(slots[feature], features.size())) features.push_back(feature);
  }
};

struct alignas(64) Workspace {
  BlockExplainer explainer;
  Buffer<Block> features, sums;
};

}  // namespace

void add_shapley_values(std::span<const Term> terms, const Matrix& X, Condition condition, double* contributions,
                        std::span<double> expected_values, int n_threads) {
  const std::vector<Walk> walks = lay_out(terms, X.n_features, n_threads);
  const auto points = choose_points(walks);
  const UsedFeatures used(walks, X.n_features);
  const size_t n_used = used.features.size(), n_outputs = expected_values.size();
  for (size_t t = 0; t < terms.size(); t++) expected_values[terms[t].output] += walks[t].expected_value;

  // Each row has a lane to itself and meets the trees in order, so neither threads nor vectors can change its bits.
  std::vector<Workspace> workspaces(n_threads);
  parallel_blocks(X.n_rows, BlockExplainer::kRows, n_threads, [&](size_t begin, size_t end, int thread) {
    Workspace& own = workspaces[thread];
    own.explainer.condition = condition;
    Block *features = own.features.at_least(n_used), *sums = own.sums.at_least(n_outputs * n_used);
    std::fill_n(sums, n_outputs * n_used, Block{});
    double lanes[BlockExplainer::kRows] = {};
    for (size_t slot = 0; slot < n_used; slot++) {
      X.read(used.features[slot], begin, end - begin, lanes);
      store(features + slot, std::to_array(lanes));
    }
    for (size_t t = 0; t < terms.size(); t++)
      own.explainer.add(terms[t].tree, walks[t], points[walks[t].most_features], used.slots.data(), features,
                        sums + terms[t].output * n_used);
    for (size_t slot = 0; slot < n_used; slot++)
      for (size_t output = 0; output < n_outputs; output++) {
        store(lanes, sums[output * n_used + slot]);
        for (size_t row = begin; row < end; row++)
          contributions[(row * X.n_features + used.features[slot]) * n_outputs + output] += lanes[row - begin];
      }
  });
}

}  // namespace weald
