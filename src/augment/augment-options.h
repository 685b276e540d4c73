#pragma once

#include <string>

#include "base/options.h"

namespace ossicle {

/// What may happen to speech between the mouth and the file: a room, noise, and a telephone line,
/// in that order. Each has its chance in each utterance and epoch. The defaults change nothing.
struct DistortionOptions {
  float reverb_probability = 0;
  std::string impulse_responses = {};  ///< as RecordingSet takes it; empty for synthetic ones
  float noise_probability = 0;
  std::string noises = {};  ///< likewise
  float babble_share = 0;
  float min_snr = 5;
  float max_snr = 25;
  float telephone_probability = 0;

  void Register(Options& options);
  void Check() const;

  bool enabled() const {
    return reverb_probability > 0 || noise_probability > 0 || telephone_probability > 0;
  }
};

/// Random changes to an utterance, drawn anew for each epoch. Warp, gain and frequency masks take
/// the columns of features to be frequency bands. The defaults change nothing.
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
  DistortionOptions distortion = {};  ///< needs audio

  void Register(Options& options);
  void Check() const;

  /// Of each utterance in a batch.
  int NumViews() const { return consistency_weight > 0 ? 2 : 1; }

  /// The most frames that augmentation can make of so many.
  int MaxFrames(int frames) const;
};

}  // namespace ossicle
