#include "feat/speech-tracker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "audio/audio.h"

namespace ossicle {
namespace {

/// The features in which pauses are looked for. A waveform's keep their dither, which hides the
/// stray bits of near silence.
FeatureOptions Analysed(const FeatureOptions& options) {
  if (options.kind != FeatureKind::kWaveform) return options;
  FeatureOptions filterbanks(FeatureKind::kFbank);
  filterbanks.sample_frequency = options.sample_frequency;
  filterbanks.num_mel_bins = 40;
  filterbanks.snip_edges = false;
  return filterbanks;
}

/// Takes nearly all of the offset out of ln(energy + offset), since it would flatten faint speech.
void LowerOffset(float offset, std::span<float> values) {
  constexpr float kKept = 1e-3;
  for (float& value : values) {
    value = std::log(std::max(std::exp(value) - offset, 0.0F) + kKept * offset);
  }
}

}  // namespace

SpeechTracker::SpeechTracker(const FeatureOptions& options, bool find_pauses)
    : sample_scale_(kFullScale / options.full_scale),
      log_offset_(options.kind == FeatureKind::kFbank && options.use_log_fbank ? options.log_offset
                                                                               : 0),
      band_levels_(Analysed(options)),
      detector_(find_pauses ? PauseDetector(Analysed(options)) : PauseDetector()) {
  if (options.kind == FeatureKind::kWaveform) filterbanks_.emplace(Analysed(options)).Begin("");
}

void SpeechTracker::Accept(const Matrix& frames) {
  if (!filterbanks_) return Append(frames);
  std::vector<float> samples(frames.values().begin(), frames.values().end());
  for (float& sample : samples) sample *= sample_scale_;
  filterbanks_->Accept(samples);
  Append(filterbanks_->TakeFrames());
}

void SpeechTracker::Finish() {
  if (filterbanks_) Append(filterbanks_->Finish());
  if (rows_.empty()) return;
  const auto num_rows = static_cast<int>(rows_.size() / dim_);
  Decide(num_rows, num_rows);
}

void SpeechTracker::Append(const Matrix& analysed) {
  if (analysed.empty()) return;
  dim_ = analysed.cols();
  rows_.insert(rows_.end(), analysed.values().begin(), analysed.values().end());
  if (log_offset_ != 0) LowerOffset(log_offset_, std::span(rows_).last(analysed.values().size()));
  // The context is looked at more than once, so a block is several times as long.
  const int context = detector_.Context();
  const int block = std::max(4 * context, 100);
  while (std::ssize(rows_) / dim_ >= num_decided_ + block + context) {
    Decide(num_decided_ + block + context, num_decided_ + block);
  }
}

void SpeechTracker::Decide(int num_rows, int end) {
  const Matrix block(num_rows, dim_, {rows_.begin(), rows_.begin() + int64_t{num_rows} * dim_});
  const std::vector<int> speech = detector_.SpeechFrames(block);
  const Matrix levels = dim_ == band_levels_.dim() ? band_levels_(block) : Matrix(num_rows, 1);
  for (int row = num_decided_; row < end; ++row) {
    const std::span<const float> bands = levels.Row(row);
    steps_.push_back({.level = std::reduce(bands.begin(), bands.end()) / bands.size(),
                      .is_speech = std::ranges::binary_search(speech, row)});
  }
  num_decided_ = std::min(end, detector_.Context());
  rows_.erase(rows_.begin(), rows_.begin() + int64_t{end - num_decided_} * dim_);
}

}  // namespace ossicle
