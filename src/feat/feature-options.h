#pragma once

#include <cstdint>

#include "base/options.h"
#include "feat/pitch-options.h"

namespace ossicle {

/// A waveform's frames are its single samples, for a network that learns its own analysis.
enum class FeatureKind { kFbank, kMfcc, kSpectrogram, kWaveform };
enum class WindowType { kPovey, kHamming, kHanning, kSine, kBlackman, kRectangular };
enum class MelFilterType { kKaldi, kSlaney };

/// Everything that decides the features of a recording, with Kaldi's names and defaults.
struct FeatureOptions {
  explicit FeatureOptions(FeatureKind kind);

  FeatureKind kind;

  float sample_frequency = 16000;
  bool allow_downsample = false;
  bool allow_upsample = false;
  int channel = -1;
  float min_duration = 0;
  float dither = 1;
  int64_t seed = 0;
  float full_scale = 32768;

  // All but waveforms.
  float frame_length_ms = 25;
  float frame_shift_ms = 10;
  bool snip_edges = true;
  bool center_frames = false;
  bool remove_dc_offset = true;
  float preemphasis = 0.97F;
  bool preemphasize_signal = false;
  WindowType window = WindowType::kPovey;
  float blackman_coeff = 0.42F;
  bool round_to_power_of_two = true;
  int fft_size = 0;

  // Filterbanks and MFCCs.
  int num_mel_bins = 23;
  MelFilterType mel_filters = MelFilterType::kKaldi;
  float log_offset = 0;
  float low_freq = 20;
  float high_freq = 0;
  float vtln_warp = 1;
  float vtln_low = 100;
  float vtln_high = -500;

  bool use_energy;
  bool raw_energy = true;
  float energy_floor = 0;
  bool htk_compat = false;
  bool subtract_mean = false;

  // Filterbanks only.
  bool use_log_fbank = true;
  bool use_power = true;
  bool add_pitch = false;
  PitchOptions pitch;  ///< Pitch() completes it.
  PitchFeatureOptions pitch_features;

  // MFCCs only.
  int num_ceps = 13;
  float cepstral_lifter = 22;

  // Spectrograms only.
  int num_bins = 0;
  bool raw_fft = false;

  /// Adds the options that apply to `kind`.
  void Register(Options& options);

  /// Throws an Error that names the option, if one is out of range.
  void Check() const;

  /// In samples.
  int FrameLength() const { return SamplesIn(frame_length_ms); }
  int FrameShift() const { return SamplesIn(frame_shift_ms); }
  int FftSize() const;

  /// The time from one frame to the next, for every kind.
  double FrameShiftMs() const {
    return kind == FeatureKind::kWaveform ? 1000.0 / sample_frequency : frame_shift_ms;
  }

  /// The upper edge of the last filter, in Hz.
  float HighFreq() const { return high_freq > 0 ? high_freq : sample_frequency / 2 + high_freq; }

  /// The pitch's settings, with the rate, shift and edges of these frames.
  PitchOptions Pitch() const;

  /// The number of columns. Any of pitch follow those of the spectrum.
  int Dim() const { return SpectralDim() + PitchDim(); }
  int SpectralDim() const;
  int PitchDim() const { return add_pitch ? pitch_features.Dim() : 0; }

 private:
  int SamplesIn(float ms) const {
    return kind == FeatureKind::kWaveform ? 1 : static_cast<int>(sample_frequency * 0.001 * ms);
  }
  void RegisterFrames(Options& options);
  void RegisterFilters(Options& options);
  void CheckFrames() const;
  void CheckFilters() const;
  void CheckPitch() const;
};

}  // namespace ossicle
