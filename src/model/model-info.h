#pragma once

#include <string>

#include "base/options.h"
#include "model/model.h"

namespace ossicle {

struct ModelInfoOptions {
  float frame_shift_ms = 0;  ///< 0 is the model's
  int frame_limit = 10000;

  void Register(Options& options);
};

/// What net-model-info prints: lines of a key and its value, then a table of the layers.
std::string DescribeModel(const Model& model, const ModelInfoOptions& options);

}  // namespace ossicle
