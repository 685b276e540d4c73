#pragma once

#include <span>

#include "base/matrix.h"
#include "feat/feature-options.h"

namespace ossicle {

/// Features straight from their definition: in double precision, a frame at a time, with a plain
/// Fourier sum. It knows neither dither nor warping.
DoubleMatrix ReferenceFeatures(const FeatureOptions& options, std::span<const float> samples);

}  // namespace ossicle
