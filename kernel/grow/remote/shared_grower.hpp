// Grows a tree together with other machines. All get the same totals, so all make the same tree and none sends it.
#pragma once

#include "grow/boost/gradient_grower.hpp"
#include "grow/remote/draft.hpp"

namespace weald {

// Where this machine's rows stand in the whole table.
struct Portion {
  u64 first_row, n_table_rows;
  double table_weight;  // 0 if the rows have no weights
};

// It grows in place of `local`, on its rows and into its tree.
class SharedGrower {
 public:
  SharedGrower(GradientGrower& local, const BinnedTable& table, Portion portion, Communicator& communicator,
               int n_threads)
      : local_(local),
        portion_(portion),
        communicator_(communicator),
        draft_(table.all_bins(), local.rows_, communicator, local.limits_, local.penalties_, n_threads),
        grower_(draft_, local.tree_, local.limits_) {}

  SharedGrower(const SharedGrower&) = delete;  // its parts refer to each other

  const Tree& grow(double* derivatives, double share_of_rows, u64 seed) {
    DenseRows& rows = local_.rows_;
    magnitudes_ = rows.measure(derivatives);
    communicator_.allreduce({reinterpret_cast<double*>(&magnitudes_), sizeof(Magnitudes) / sizeof(double)});
    Units units(magnitudes_, portion_.n_table_rows);
    rows.start(derivatives, units, {share_of_rows, seed, portion_.first_row});
    draft_.start(units, seed);
    grower_.start();
    while (!grower_.resume()) draft_.extend(grower_.pending(), grower_.splits_left());
    if (portion_.table_weight) {
      double scale = weight_scale(portion_.table_weight);
      leaf_weights_ = rows.weigh_leaves(draft_.view(), scale);
      communicator_.allreduce(leaf_weights_);
      draft_.reweigh(leaf_weights_, scale);
    }
    draft_.finish(local_.tree_);
    rows.finish(local_.tree_.view());
    return local_.tree_;
  }

  u32 n_rows() const { return local_.n_rows(); }

 private:
  GradientGrower& local_;
  Portion portion_;
  Communicator& communicator_;
  Draft draft_;
  Grower<Draft> grower_;
  // What the communicator is handed must outlive a failed exchange, which may still be sending it.
  Magnitudes magnitudes_;
  std::vector<i64> leaf_weights_;
};

}  // namespace weald
