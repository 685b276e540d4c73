#include "recognizer/front-end.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ossicle {
namespace {

// The pause filter decides by the frames that it has been given so far, so it must get them in
// blocks that do not depend on the caller's pieces.
constexpr size_t kBlockSamples = 8192;

// Above any mix of a file's channels, and low enough that a frame's power fits a float.
constexpr float kMaxAmplitude = 1e15;

int CheckedRate(int sample_rate) {
  RequireInRange("the sample rate", sample_rate, 1000, 1'000'000);
  return sample_rate;
}

}  // namespace

FrontEnd::FrontEnd(int sample_rate, FeatureStream& features, const PauseDetector& pauses,
                   std::function<void()> on_frames)
    : sample_rate_(CheckedRate(sample_rate)),
      features_(features),
      resampler_(sample_rate, features.options().sample_frequency, /*num_channels=*/1,
                 [&features](std::span<const float> piece) { features.Accept(piece); }),
      filter_(pauses, features.options().Dim()),
      on_frames_(std::move(on_frames)) {
  features_.Begin("");
}

void FrontEnd::Accept(std::span<const float> samples) {
  if (!std::ranges::all_of(samples, [](float x) { return std::abs(x) < kMaxAmplitude; })) {
    throw Skip("damaged", "its audio holds a NaN or an enormous sample.");
  }
  while (!samples.empty()) {
    const size_t count = std::min(samples.size(), kBlockSamples - block_.size());
    block_.insert(block_.end(), samples.data(), samples.data() + count);
    samples = samples.subspan(count);
    if (block_.size() == kBlockSamples) ProcessBlock();
  }
}

void FrontEnd::Finish() {
  if (!block_.empty()) ProcessBlock();
  resampler_.Finish();
  FilterFrames(features_.Finish());
  filter_.Finish();
  on_frames_();
}

void FrontEnd::ProcessBlock() {
  if (num_samples_ == 0) first_sample_ = block_.front();
  num_samples_ += std::ssize(block_);
  is_constant_ = is_constant_ && std::ranges::count(block_, first_sample_) == std::ssize(block_);
  resampler_.Accept(block_);
  block_.clear();
  FilterFrames(features_.TakeFrames());
}

void FrontEnd::FilterFrames(const Matrix& frames) {
  filter_.Accept(frames);
  on_frames_();
}

}  // namespace ossicle
