#pragma once

#include "base/options.h"

namespace ossicle {

enum class LossKind { kCtc, kCtcCrf };

struct LossOptions {
  LossKind kind = LossKind::kCtc;
  int crf_order = 0;
  float crf_ctc_weight = 0.1F;
  float intermediate_weight = 0;

  void Register(Options& options);
  void Check() const;
};

}  // namespace ossicle
