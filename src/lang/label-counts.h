#pragma once

#include <span>
#include <vector>

#include "base/options.h"

namespace ossicle {

struct LabelCountOptions {
  bool add_blanks = false;
  int counts_dim = 0;

  void Register(Options& options);
};

/// How often each label occurs: the source of a network's priors.
class LabelCounter {
 public:
  explicit LabelCounter(const LabelCountOptions& options);

  void Add(std::span<const int> labels);

  /// Element k is the count of label k. A label that never occurred is warned of and gets 1, since
  /// scores are divided by their priors.
  std::vector<double> Counts() const;

 private:
  LabelCountOptions options_;
  std::vector<double> counts_;
};

}  // namespace ossicle
