#include "model/chunker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "feat/feature-config.h"

namespace ossicle {
namespace {

// Seconds.
constexpr double kMargin = 1.5;  // Of a long pause: in loud noise, a sentence fades into it.
constexpr double kQuietSpan = 0.4;
constexpr double kWaveformKeepPauses = 3;

// A cut in speech falls between these shares of the window, so no chunk is left very short.
constexpr double kEarliestCut = 1.0 / 3;
constexpr double kLatestCut = 2.0 / 3;

}  // namespace

void ChunkOptions::Check() const {
  RequireInRange("--window-seconds", window_seconds, 2, 3600);
  RequireInRange("--context-seconds", context_seconds, 0, 3600);
}

bool Chunker::Suits(const Model& model) {
  // Training cannot cut the pauses out of a waveform.
  return model.pipeline.keep_pauses > 0 || IsWaveformConfig(model.feature_config);
}

Chunker::Chunker(const Model& model, const FeatureOptions& features, const ChunkOptions& options)
    : model_(model), tracker_(features, options.skip_pauses), stride_(model.Subsampling()) {
  options.Check();
  const auto frames = [&](double seconds) -> int64_t {
    return std::llround(1000 * seconds / features.FrameShiftMs());
  };
  window_ = std::max(frames(options.window_seconds), int64_t{24} * stride_);
  // Convolutions without padding need some frames beyond a cut to give the last row before it.
  context_ =
      RoundDown(std::clamp(frames(options.context_seconds), int64_t{2} * stride_, window_ / 6));
  // No chunk may be all pause.
  const double keep = model.pipeline.keep_pauses;
  longest_pause_ = std::min(frames(keep > 0 ? keep : kWaveformKeepPauses), window_ / 4);
  margin_ = std::min(frames(kMargin), longest_pause_ / 2);
  quiet_span_ = frames(kQuietSpan);
}

void Chunker::Accept(const Matrix& frames) {
  if (frames.empty()) return;
  dim_ = frames.cols();
  // In pieces, so that a whole recording is not copied.
  const auto piece = static_cast<int>(std::min<int64_t>(window_, frames.rows()));
  for (FrameRange range; range.end < frames.rows();) {
    range = {range.end, range.end + std::min(piece, frames.rows() - range.end)};
    const Matrix part = SelectFrames(frames, range);
    buffer_.insert(buffer_.end(), part.values().begin(), part.values().end());
    num_frames_ += part.rows();
    tracker_.Accept(part);
    Advance();
  }
}

void Chunker::Finish() {
  tracker_.Finish();
  Advance();
  if (!in_segment_) return;
  CloseSegment(num_frames_ - speech_end_ <= longest_pause_ ? num_frames_ : speech_end_ + margin_);
}

std::optional<Chunk> Chunker::Next() {
  if (ready_.empty()) return std::nullopt;
  Chunk chunk = std::move(ready_.front());
  ready_.pop_front();
  return chunk;
}

void Chunker::Advance() {
  const std::vector<SpeechTracker::Step> steps = tracker_.TakeSteps();
  if (steps.empty()) return;
  const int step_frames = tracker_.frames_per_step();
  int64_t begin = (first_step_ + std::ssize(levels_)) * step_frames;
  for (const SpeechTracker::Step& step : steps) {
    levels_.push_back(step.level);
    const int64_t end = std::min(begin + step_frames, num_frames_);
    if (step.is_speech) {
      AddSpeech(begin, end);
    } else if (in_segment_ && end - speech_end_ > longest_pause_) {
      CloseSegment(speech_end_ + margin_);
    }
    begin = end;
  }

  const int64_t needed = in_segment_ ? ChunkBegin() : begin - longest_pause_ - stride_;
  if (needed <= buffer_begin_) return;
  buffer_.erase(buffer_.begin(), buffer_.begin() + (needed - buffer_begin_) * dim_);
  buffer_begin_ = needed;
  for (; first_step_ < needed / step_frames; ++first_step_) levels_.pop_front();
}

void Chunker::AddSpeech(int64_t begin, int64_t end) {
  if (!in_segment_) {
    const int64_t wanted = begin <= longest_pause_ ? 0 : RoundDown(begin - margin_);
    segment_begin_ = own_begin_ = std::max(wanted, own_begin_);
    in_segment_ = true;
  }
  speech_end_ = end;
  CutToFit(end);
}

void Chunker::CutToFit(int64_t end) {
  while (end - ChunkBegin() > window_) {
    const auto share = [&](double part) { return ChunkBegin() + std::llround(part * window_); };
    const int64_t cut = QuietestCut(share(kEarliestCut), share(kLatestCut));
    Emit(cut + context_, cut);
    own_begin_ = cut;
  }
}

void Chunker::CloseSegment(int64_t end) {
  CutToFit(end);
  if (end > own_begin_) Emit(end, std::nullopt);
  own_begin_ = std::max(own_begin_, RoundDown(end + stride_ - 1));
  in_segment_ = false;
}

int64_t Chunker::QuietestCut(int64_t earliest, int64_t latest) const {
  const int step_frames = tracker_.frames_per_step();
  const int64_t reach = std::max<int64_t>(1, quiet_span_ / 2 / step_frames);
  int64_t best = RoundDown(latest);
  double lowest = std::numeric_limits<double>::infinity();
  for (int64_t cut = best; cut >= earliest; cut -= stride_) {
    const int64_t middle = cut / step_frames - first_step_;
    const auto at = [&](int64_t step) {
      return levels_.begin() + std::clamp<int64_t>(step, 0, std::ssize(levels_));
    };
    const auto first = at(middle - reach);
    const auto last = at(middle + reach);
    const double level = std::accumulate(first, last, 0.0) / std::max<int64_t>(1, last - first);
    if (level >= lowest || std::isnan(level)) continue;
    lowest = level;
    best = cut;
  }
  return best;
}

void Chunker::Emit(int64_t end, std::optional<int64_t> cut) {
  const int64_t begin = ChunkBegin();
  const auto size = static_cast<int>(end - begin);
  FrameRange rows{static_cast<int>((own_begin_ - begin) / stride_), model_.OutputFrames(size)};
  if (cut) rows.end = std::min(rows.end, static_cast<int>((*cut - begin) / stride_));
  if (rows.size() <= 0) return;
  const auto first = buffer_.begin() + (begin - buffer_begin_) * dim_;
  ready_.push_back({.features = Matrix(size, dim_, {first, first + int64_t{size} * dim_}),
                    .first_frame = begin,
                    .rows = rows,
                    .continues = cut.has_value()});
}

int64_t Chunker::ChunkBegin() const { return std::max(segment_begin_, own_begin_ - context_); }

}  // namespace ossicle
