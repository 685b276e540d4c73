#pragma once

#include <vector>

#include "augment/augment-options.h"
#include "base/random.h"

namespace ossicle {

struct Mask {
  int first;
  int width;
};

/// What SpecAugment (Park and others, 2019) hides of an utterance. Masks may overlap, or be empty.
struct Masks {
  std::vector<Mask> bands;
  std::vector<Mask> frames;
};

Masks DrawMasks(const AugmentOptions& options, int num_frames, int num_bands, Random& random);

}  // namespace ossicle
