#pragma once

#include "base/matrix.h"
#include "base/options.h"
#include "base/random.h"

namespace ossicle {

/// Random changes to normalised features, drawn anew for each utterance and epoch. All but tempo
/// and time masks take the columns to be frequency bands. The defaults change nothing.
struct AugmentOptions {
  float tempo = 0;
  float warp = 0;
  float speed = 0;
  float gain = 0;
  int num_frequency_masks = 0;
  int frequency_mask_width = 8;
  float time_masks_per_100_frames = 0;
  int time_mask_width = 10;
  float consistency_weight = 0;

  void Register(Options& options);
  void Check() const;

  /// Of each utterance in a batch.
  int NumViews() const { return consistency_weight > 0 ? 2 : 1; }

  /// The most frames that Augment can make of so many.
  int MaxFrames(int frames) const;
};

/// The result has at least `min_frames` frames if the input has, so that its labels still fit.
/// Views from the same `random` share their tempo, so their frames correspond, and nothing else.
Matrix Augment(Matrix features, const AugmentOptions& options, int min_frames, Random random,
               int view = 0);

}  // namespace ossicle
