#include <cmath>

#include "bindings/arrays.hpp"
#include "derive/terms.hpp"
#include "support/pool.hpp"

namespace weald {
namespace {

using Integers = Array<const i32>;

// Calls visit(text's number, its terms). The texts lie end to end in `points`.
template <class Visit>
void for_each_text(const Integers& points, const Array<const i64>& lengths, const Integers& characters,
                   const Integers& codes, bool has_runs, const Visit& visit) {
  Tokenizer tokenizer(span_of(characters), {data_of(codes, characters.size()), characters.size()}, has_runs);
  std::span rest = span_of(points);
  WithoutGilIfLarge released(points.size());
  for (size_t i = 0; i < lengths.size(); i++) {
    if (i % 4096 == 4095) checkpoint();
    size_t length = lengths.data()[i];
    require(length <= rest.size(), "a text is longer than its characters");
    visit(i, tokenizer.terms(rest.first(length)));
    rest = rest.subspan(length);
  }
}

nb::tuple text_terms(Integers points, Array<const i64> lengths, Integers characters, Integers codes, bool has_runs) {
  std::vector<i64> starts{0};
  std::vector<i32> found;
  for_each_text(points, lengths, characters, codes, has_runs, [&](size_t, std::span<const i32> terms) {
    found.insert(found.end(), terms.begin(), terms.end());
    starts.push_back(found.size());
  });
  return nb::make_tuple(to_numpy(std::move(starts)), to_numpy(std::move(found)));
}

// Each known term adds its row of `table`. The first column is then the squared length, which the others are scaled by.
nb::object text_scores(Integers points, Array<const i64> lengths, Integers characters, Integers codes, bool has_runs,
                       Integers vocabulary, nb::ndarray<const float, nb::ndim<2>, nb::c_contig> table) {
  require(table.shape(0) == vocabulary.size() && table.shape(1) > 1, "the table needs a row for each term");
  const size_t width = table.shape(1);
  const std::span known = span_of(vocabulary);
  std::vector<double> scores(lengths.size() * (width - 1)), sums(width);
  for_each_text(points, lengths, characters, codes, has_runs, [&](size_t i, std::span<const i32> terms) {
    std::ranges::fill(sums, 0);
    for (i32 term : terms) {
      auto found = std::ranges::lower_bound(known, term);
      if (found == known.end() || *found != term) continue;
      for (size_t k = 0; k < width; k++) sums[k] += table(found - known.begin(), k);
    }
    for (size_t k = 1; k < width; k++) scores[i * (width - 1) + k - 1] = sums[k] / std::sqrt(std::max(1.0, sums[0]));
  });
  return to_numpy<double>(std::move(scores), {lengths.size(), width - 1});
}

const Binding binding([](nb::module_& module) {
  module.def("text_terms", text_terms, "points"_a, "lengths"_a, "characters"_a, "codes"_a, "has_runs"_a);
  module.def("text_scores", text_scores, "points"_a, "lengths"_a, "characters"_a, "codes"_a, "has_runs"_a,
             "vocabulary"_a, "table"_a);
});

}  // namespace
}  // namespace weald
