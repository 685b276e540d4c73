#include "augment/masks.h"

#include <algorithm>

namespace ossicle {

Masks DrawMasks(const AugmentOptions& options, int num_frames, int num_bands, Random& random) {
  const auto draw = [&](int widest, int size) {
    const int width = random.Integer(0, widest);
    return Mask{random.Integer(0, size - width), width};
  };
  Masks masks;
  for (int left = options.num_frequency_masks; left > 0; --left) {
    masks.bands.push_back(draw(std::min(options.frequency_mask_width, num_bands), num_bands));
  }
  const double expected = options.time_masks_per_100_frames * num_frames / 100;
  for (int left = static_cast<int>(expected + random.Uniform()); left > 0; --left) {
    masks.frames.push_back(draw(std::min(options.time_mask_width, num_frames / 5), num_frames));
  }
  return masks;
}

}  // namespace ossicle
