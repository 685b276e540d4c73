#pragma once

#include <hwy/targets.h>

#include "base/options.h"

namespace ossicle {

/// Lets a processor with AVX-512 stand in for one without.
struct InstructionSetOptions {
  bool avx2 = false;

  void Register(Options& options) {
    options.Add("avx2", &avx2, "Use no vectors wider than AVX2's in our kernels.");
  }

  /// Highway's better targets have the lower bits.
  void Apply() const { hwy::DisableTargets(avx2 ? HWY_AVX2 - 1 : 0); }
};

}  // namespace ossicle
