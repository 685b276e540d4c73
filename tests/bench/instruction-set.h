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

  /// Highway's better targets have the lower bits. Its SupportedTargets would undo DisableTargets.
  void Apply() const {
    if (avx2) hwy::SetSupportedTargetsForTest(hwy::SupportedTargets() & ~(HWY_AVX2 - 1));
  }
};

}  // namespace ossicle
