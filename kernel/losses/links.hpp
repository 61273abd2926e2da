// Scores into probabilities, a vector of rows at a time.
#pragma once

#include "support/maths.hpp"

namespace weald {

// Both probabilities are computed directly, since 1 - p loses a small one.
struct Logistic {
  explicit Logistic(Doubles score) : odds(exp_of(smaller(score, -score))) {
    Doubles likelier = 1 / (1 + odds), rarer = odds * likelier;
    yes = score > 0 ? likelier : rarer;
    no = score > 0 ? rarer : likelier;
  }
  Doubles odds, yes, no;  // the odds are those of the rarer outcome
};

// Turns scores into probabilities in place, and returns the logarithm of the sum of their exponentials in two parts.
inline std::pair<Doubles, Doubles> softmax(Doubles* scores, size_t n_classes) {
  Doubles top = scores[0], sum{};
  for (size_t k = 1; k < n_classes; k++) top = larger(top, scores[k]);
  for (size_t k = 0; k < n_classes; k++) sum += scores[k] = exp_of(scores[k] - top);
  for (size_t k = 0; k < n_classes; k++) scores[k] /= sum;
  return {top, sum};
}

}  // namespace weald
