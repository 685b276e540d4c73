#pragma once

// The settings of Kaldi's pitch features (Ghahremani, BabaAli, Povey, Riedhammer, Trmal and
// Khudanpur, 2014), with its names and defaults.

#include "base/options.h"

namespace ossicle {

/// How pitch is tracked.
struct PitchOptions {
  float sample_frequency = 16000;
  float frame_shift_ms = 10;
  bool snip_edges = true;

  float frame_length_ms = 25;
  float preemphasis = 0;
  float min_f0 = 50;
  float max_f0 = 400;
  float soft_min_f0 = 10;
  float penalty_factor = 0.1F;
  float lowpass_cutoff = 1000;
  float resample_frequency = 4000;
  float delta_pitch = 0.005F;
  float nccf_ballast = 7000;
  int lowpass_filter_width = 1;
  int upsample_filter_width = 5;

  void Register(Options& options);

  /// Beside another analysis, which has the first three settings. The next two, whose names it has
  /// taken, begin with "pitch-".
  void RegisterAsAddition(Options& options);

  void Check() const;

  /// In samples at resample_frequency.
  int FrameLength() const {
    return static_cast<int>(resample_frequency * frame_length_ms / 1000.0);
  }
  int FrameShift() const { return static_cast<int>(resample_frequency * frame_shift_ms / 1000.0); }

 private:
  void RegisterSearch(Options& options);
};

/// How a track becomes features.
struct PitchFeatureOptions {
  bool add_pov_feature = true;
  bool add_normalized_log_pitch = true;
  bool add_delta_pitch = true;
  bool add_raw_log_pitch = false;

  float pov_scale = 2;
  float pov_offset = 0;
  float pitch_scale = 2;
  int normalization_left_context = 75;
  int normalization_right_context = 75;
  float delta_pitch_scale = 10;
  float delta_pitch_noise_stddev = 0.005F;
  int delta_window = 2;

  void Register(Options& options);
  void Check() const;

  int Dim() const {
    return add_pov_feature + add_normalized_log_pitch + add_delta_pitch + add_raw_log_pitch;
  }
};

}  // namespace ossicle
