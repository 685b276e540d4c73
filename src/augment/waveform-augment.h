#pragma once

#include "augment/augment-options.h"
#include "base/matrix.h"
#include "base/random.h"

namespace ossicle {

/// The mel bands, up to half the sample rate, in which a waveform's frequency masks are counted.
inline constexpr int kWaveformBands = 80;

/// As Augment, for a normalised waveform, [samples, 1]: it changes the speed, filters out the
/// masked bands, and silences the masked frames, which are 10 ms each. It ignores tempo, warp and
/// gain.
Matrix AugmentWaveform(const Matrix& waveform, double sample_rate, const AugmentOptions& options,
                       int min_samples, Random random, int view = 0);

}  // namespace ossicle
