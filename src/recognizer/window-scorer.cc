#include "recognizer/window-scorer.h"

#include <algorithm>
#include <cmath>

#include "feat/frames.h"
#include "recognizer/normalization.h"

namespace ossicle {
namespace {

// The shares of a window that are only heard: before its own rows, and after them.
constexpr double kContext = 0.25;
constexpr double kLookAhead = 0.125;

// The seconds that may be left out of a pause, for the speech before it still to be context. Within
// a sentence that helps, but a network that has learnt from lone sentences is misled by the last.
constexpr double kLongestSplice = 0.7;

// The seconds of speech in which CMVN's statistics fade by half, so that they follow a new speaker.
constexpr double kStatsHalfLife = 15;

}  // namespace

WindowScorer::WindowScorer(Worker& worker, const FeatureOptions& features,
                           const Tokenizer& tokenizer, double window_seconds)
    : worker_(worker),
      model_(worker.scorer.model()),
      features_(features),
      normalizes_alone_(Chunker::Suits(model_)),
      stride_(model_.Subsampling()),
      window_(std::max<int64_t>(std::llround(1000 * window_seconds / features.FrameShiftMs()),
                                int64_t{16} * stride_)),
      context_(RoundDown(std::llround(kContext * window_))),
      look_ahead_(std::llround(kLookAhead * window_)),
      longest_splice_(
          normalizes_alone_ ? 0 : std::llround(1000 * kLongestSplice / features.FrameShiftMs())),
      joiner_(&tokenizer, stride_) {}

void WindowScorer::Begin(int64_t frame) {
  position_ = frame;
  origin_ = frame - Context(context_).rows();
}

Matrix WindowScorer::Advance(const FrameBuffer& frames, int64_t end) {
  if (end - position_ < frames_wanted()) return {};
  const int64_t cut = position_ + RoundDown(end - look_ahead_ - position_);
  // The joiner holds rows back for the next window, so it gets only those near the cut to hold.
  const int64_t certain = cut - RoundDown(look_ahead_);
  const Window& window = Score(frames, end);
  Matrix rows = Join(window, position_, certain, /*continues=*/false, joiner_);
  Join(window, certain, cut, /*continues=*/true, joiner_);
  MoveTo(frames, cut);
  return rows;
}

Matrix WindowScorer::Peek(const FrameBuffer& frames, int64_t end) {
  ChunkJoiner copy = joiner_;
  return JoinRest(Score(frames, end), copy);
}

Matrix WindowScorer::Finish(const FrameBuffer& frames, int64_t end) {
  Matrix rows = JoinRest(Score(frames, end), joiner_);
  MoveTo(frames, end);
  return rows;
}

const WindowScorer::Window& WindowScorer::Score(const FrameBuffer& frames, int64_t end) {
  if (latest_ && latest_->position == position_ && latest_->end == end) return *latest_;
  const Matrix context = Context(context_);
  const int64_t begin = position_ - context.rows();
  Matrix input = Concatenate(context, frames.Slice(position_, end));
  Matrix log_posteriors;
  if (!input.empty() && model_.OutputFrames(input.rows()) > 0) {
    log_posteriors = worker_.Forward(
        normalizes_alone_
            ? NormalizeAlone(worker_.scorer, features_.subtract_mean, std::move(input))
            : NormalizeInRecording(model_, features_, StatsUpTo(frames, end), std::move(input)));
  }
  latest_ = {begin, position_, end, std::move(log_posteriors)};
  return *latest_;
}

Matrix WindowScorer::Context(int64_t most_frames) const {
  if (position_ > heard_end_ + longest_splice_) return {};
  const auto end = static_cast<int>(
      std::clamp<int64_t>(heard_.rows() - (heard_end_ - position_), 0, heard_.rows()));
  const auto count = static_cast<int>(RoundDown(std::min<int64_t>(most_frames, end)));
  return SelectFrames(heard_, FrameRange{end - count, end});
}

Matrix WindowScorer::JoinRest(const Window& window, ChunkJoiner& joiner) const {
  const int64_t end = window.begin + int64_t{window.log_posteriors.rows()} * stride_;
  return Join(window, position_, end, /*continues=*/false, joiner);
}

Matrix WindowScorer::Join(const Window& window, int64_t first, int64_t end, bool continues,
                          ChunkJoiner& joiner) const {
  const auto row = [&](int64_t frame) {
    return static_cast<int>((frame - window.begin) / stride_);
  };
  const Chunk chunk{.features = {},
                    .first_frame = window.begin - origin_,
                    .rows = {row(first), row(end)},
                    .continues = continues};
  Matrix rows;
  for (const ScoredSpan& span : joiner.Add(chunk, window.log_posteriors)) {
    rows = Concatenate(rows, span.log_posteriors);
  }
  return rows;
}

DoubleMatrix WindowScorer::StatsUpTo(const FrameBuffer& frames, int64_t end) const {
  DoubleMatrix stats = cmvn_stats_;
  if (end == position_) return stats;
  const double seconds = static_cast<double>(end - position_) * features_.FrameShiftMs() / 1000;
  UpdateCmvnStats(frames.Slice(position_, end), std::exp2(-seconds / kStatsHalfLife), &stats);
  return stats;
}

void WindowScorer::MoveTo(const FrameBuffer& frames, int64_t position) {
  if (!normalizes_alone_) cmvn_stats_ = StatsUpTo(frames, position);
  // There is some to spare, for a stretch that begins before the end of this one.
  heard_ = Concatenate(Context(2 * context_), frames.Slice(position_, position));
  position_ = heard_end_ = position;
  latest_.reset();
}

}  // namespace ossicle
