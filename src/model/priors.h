#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "model/model.h"

namespace ossicle {

struct PriorOptions {
  std::string counts_name;
  bool use_model_counts = false;
  float scale = 1;
  float cutoff = 1e-10F;
  float blank_scale = 1;

  void Register(Options& options);
};

/// Reads a vector such as label.counts. EESEN's stop at the last unit that occurs, and the units
/// after it get the count 0.
std::vector<double> ReadLabelCounts(const std::string& name, int num_outputs);

/// What to add to each column's log-posterior to divide its prior out; empty if no counts are
/// named.
std::vector<float> PriorOffsets(const PriorOptions& options, const Model& model);

}  // namespace ossicle
