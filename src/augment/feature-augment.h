#pragma once

#include "augment/augment-options.h"
#include "base/matrix.h"
#include "base/random.h"

namespace ossicle {

/// Perturbs and masks normalised features. The result has at least `min_frames` frames if the input
/// has, so that its labels still fit. Views from the same `random` share their tempo, so their
/// frames correspond, and nothing else. The last `pitch_dim` columns are no frequency bands, so
/// only tempo and time masks apply to them.
Matrix Augment(Matrix features, const AugmentOptions& options, int min_frames, Random random,
               int view = 0, int pitch_dim = 0);

}  // namespace ossicle
