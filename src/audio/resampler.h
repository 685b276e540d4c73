#pragma once

#include <memory>
#include <span>
#include <vector>

#include "audio/audio.h"

struct soxr;

namespace ossicle {

/// Changes the sample rate of one signal as its pieces arrive, with no shift in time. Channels are
/// interleaved. Between equal rates, the samples pass untouched.
class Resampler {
 public:
  Resampler(double from_rate, double to_rate, int num_channels, SampleSink sink);

  void Accept(std::span<const float> samples);

  /// Passes on the samples that the filter still holds.
  void Finish();

 private:
  /// Returns the number of samples passed on, and removes those taken from `samples`.
  size_t Step(std::span<const float>& samples);

  std::unique_ptr<soxr, void (*)(soxr*)> state_;
  int num_channels_;
  SampleSink sink_;
  std::vector<float> output_;
};

}  // namespace ossicle
