#include "grow/cart/cart.hpp"

#include "grow/cart/row_splitter.hpp"

namespace weald {
namespace {

template <class Real>
std::vector<Tree> grow_with(const BinnedTable& table, const CartTask& task, const Limits& limits, const Bag& bag,
                            std::span<const u64> seeds, int n_threads) {
  struct Worker {
    Worker(const BinnedTable& on, const CartTask& job, const Limits& within, int n_scouts)
        : splitter(on, job, within, tree, n_scouts), frontier(splitter, tree, within) {
      tree.width = std::max(job.n_targets, job.n_classes);
    }
    Tree tree;
    RowSplitter<Real> splitter;
    Frontier<RowSplitter<Real>> frontier;
  };
  std::vector<std::unique_ptr<Worker>> workers(std::max(1, n_threads));
  std::vector<Tree> trees(seeds.size());
  parallel_for(seeds.size(), n_threads, [&](size_t i, int thread) {
    checkpoint();
    std::unique_ptr<Worker>& worker = workers[thread];
    if (!worker) worker = std::make_unique<Worker>(table, task, limits, seeds.size() == 1 ? n_threads : 1);
    worker->splitter.reset(bag, seeds[i]);
    worker->frontier.grow();
    if (task.sparse_values) worker->splitter.write_sparse_values();
    trees[i] = worker->tree;  // a copy has no spare capacity
  });
  return trees;
}

}  // namespace

std::vector<Tree> grow_cart_trees(const BinnedTable& table, const CartTask& task, const Limits& limits, const Bag& bag,
                                  std::span<const u64> seeds, int n_threads) {
  bool floats_count_exactly =
      task.n_classes && !task.weights && bag.with_replacement && std::max(bag.n_draws, table.most_codes()) < 1 << 23;
  auto grow = floats_count_exactly && !task.exact ? grow_with<float> : grow_with<double>;
  return grow(table, task, limits, bag, seeds, n_threads);
}

}  // namespace weald
