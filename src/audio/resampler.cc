#include "audio/resampler.h"

#include <soxr.h>

#include "base/error.h"

namespace ossicle {
namespace {

constexpr size_t kPieceSize = 8192;

}  // namespace

Resampler::Resampler(double from_rate, double to_rate, int num_channels, SampleSink sink)
    : state_(nullptr, soxr_delete), num_channels_(num_channels), sink_(std::move(sink)) {
  if (from_rate == to_rate) return;
  output_.resize(kPieceSize * num_channels);
  soxr_error_t failure = nullptr;
  state_.reset(soxr_create(from_rate, to_rate, num_channels, &failure, nullptr, nullptr, nullptr));
  if (failure != nullptr) {
    throw Error("cannot resample from {} Hz to {} Hz: {}.", from_rate, to_rate, failure);
  }
}

void Resampler::Accept(std::span<const float> samples) {
  if (!state_) return sink_(samples);
  while (!samples.empty()) Step(samples);
}

void Resampler::Finish() {
  std::span<const float> end_of_input;  // To libsoxr, a null pointer.
  while (state_ && Step(end_of_input) > 0) continue;
}

size_t Resampler::Step(std::span<const float>& samples) {
  size_t taken = 0;
  size_t made = 0;
  const soxr_error_t failure =
      soxr_process(state_.get(), samples.data(), samples.size() / num_channels_, &taken,
                   output_.data(), kPieceSize, &made);
  if (failure != nullptr) throw Error("cannot resample: {}.", failure);
  samples = samples.subspan(taken * num_channels_);
  sink_({output_.data(), made * num_channels_});
  return made;
}

}  // namespace ossicle
