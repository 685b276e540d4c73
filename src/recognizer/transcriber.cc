#include "recognizer/transcriber.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/log.h"
#include "base/progress.h"
#include "search/greedy.h"

namespace ossicle {
namespace {

// A cut falls between these shares of a window, so the network has heard what follows it.
constexpr double kEarliestCut = 0.6;
constexpr double kLatestCut = 0.9;

// The weight of each window's statistics in the next one's, so that they follow a new speaker.
constexpr double kStatsMemory = 0.5;

Model WithoutCmvn(Model model) {
  model.pipeline.cmvn = CmvnScope::kNone;
  return model;
}

/// A stream of features has no mean to subtract until it ends.
FeatureOptions ForStreaming(FeatureOptions options) {
  options.subtract_mean = false;
  return options;
}

/// Turns a word's times from frames of a window to frames of the recording, which are `places`. A
/// word that seems to span a pause keeps its longest part.
void PlaceInRecording(std::span<const int64_t> places, SpokenWord* word) {
  const int size = static_cast<int>(places.size());
  const int first = std::clamp(static_cast<int>(word->begin), 0, size - 1);
  const int end = std::clamp(static_cast<int>(std::ceil(word->end)), first + 1, size);
  int part_first = first;
  int part_end = first;
  for (int start = first, frame = first + 1; frame <= end; ++frame) {
    if (frame < end && places[frame] == places[frame - 1] + 1) continue;
    if (frame - start > part_end - part_first) part_first = start, part_end = frame;
    start = frame;
  }
  const auto shift = static_cast<double>(places[part_first] - part_first);
  word->begin = (part_first == first ? word->begin : part_first) + shift;
  word->end = (part_end == end ? word->end : part_end) + shift;
}

}  // namespace

int ChooseCut(const Matrix& log_posteriors, int first, int end, int space) {
  // A frame without a letter scores over a half, so a run's sum grows with its length.
  int best = first;
  double best_sum = 0;
  double sum = 0;
  for (int frame = first, start = first; frame < end; ++frame) {
    const std::span<const float> row = log_posteriors.Row(frame);
    const double quiet = std::exp(row[0]) + (space > 0 ? std::exp(row[space]) : 0);
    if (quiet <= 0.5) start = frame, sum = 0;
    sum += quiet;
    if (sum > best_sum) best = (start + frame + 1) / 2, best_sum = sum;
    if (quiet <= 0.5) start = frame + 1, sum = 0;
  }
  return best;
}

Transcriber::Transcriber(Device& device, Model model, const FeatureOptions& features,
                         std::vector<float> offsets, PauseDetector pauses, WordFinder& finder,
                         double window_seconds)
    : cmvn_(model.pipeline.cmvn),
      model_(WithoutCmvn(std::move(model))),
      features_(features),
      computer_(ForStreaming(features)),
      pauses_(std::move(pauses)),
      scorer_(device, model_, {}, std::move(offsets)),
      finder_(finder),
      space_(Tokenizer(model_.units).space()),
      window_frames_(std::max(10 * model_.Subsampling(),
                              static_cast<int>(1000 * window_seconds / features.frame_shift_ms))) {
  model_.RequireFeatureDim(features.Dim());
}

Transcript Transcriber::Transcribe(const Audio& audio, const std::string& name) {
  const double frame_seconds = features_.FrameShift() / features_.sample_frequency;
  Position position{.filter = {pauses_, features_.Dim()}, .earlier_stats = {}, .words = {}};
  const auto advance_whole_windows = [&] {
    while (position.filter.speech().size() > window_frames_) Advance(position, /*is_last=*/false);
  };
  Progress progress;
  const bool has_sound = computer_.Stream(audio, [&](const Matrix& frames) {
    position.filter.Accept(frames);
    advance_whole_windows();
    if (progress.Due()) {
      progress.Show(position.filter.num_accepted() * frame_seconds / audio.Seconds(), name);
    }
  });
  position.filter.Finish();
  advance_whole_windows();
  if (!has_sound || position.filter.speech().size() == 0) {
    Warn("{} is {}, so it has no words.", name,
         position.filter.num_accepted() == 0 ? "shorter than a frame"
         : has_sound                         ? "without speech"
                                             : "digital silence");
    return {name, audio.Seconds(), {}};
  }
  Advance(position, /*is_last=*/true);
  for (SpokenWord& word : position.words) {
    word.begin = std::min(word.begin * frame_seconds, audio.Seconds());
    word.end = std::min(word.end * frame_seconds, audio.Seconds());
  }
  return {name, audio.Seconds(), std::move(position.words)};
}

void Transcriber::Advance(Position& position, bool is_last) {
  FrameQueue& speech = position.filter.speech();
  const int frames = is_last ? speech.size() : window_frames_;
  Matrix window = speech.Peek(frames);
  Normalize(position, &window);
  window = scorer_.Normalize("", std::move(window));

  // The last segment may go on beyond the window. It waits for the next, unless it fills this one.
  std::vector<FrameRange> segments = pauses_.Segments(speech.places().first(frames));
  const bool must_cut = !is_last && segments.size() == 1;
  if (!is_last && !must_cut) segments.pop_back();
  std::vector<Matrix> inputs;
  inputs.reserve(segments.size());
  for (const FrameRange& segment : segments) inputs.push_back(SelectFrames(window, segment));
  std::vector<Matrix> log_posteriors = scorer_.Forward(std::move(inputs));

  const int step = model_.Subsampling();
  if (must_cut) {
    Matrix& only = log_posteriors.front();
    const int cut = ChooseCut(only, static_cast<int>(kEarliestCut * only.rows()),
                              static_cast<int>(kLatestCut * only.rows()), space_);
    only = SelectFrames(only, FrameRange{0, cut});
    segments.front().end = cut * step;
  }
  for (size_t i = 0; i < segments.size(); ++i) {
    for (SpokenWord& word : finder_.Find(scorer_.Finish(std::move(log_posteriors[i])))) {
      word.begin *= step;
      word.end *= step;
      PlaceInRecording(speech.places().subspan(segments[i].begin, segments[i].size()), &word);
      position.words.push_back(std::move(word));
    }
  }
  speech.Pop(segments.back().end);
}

void Transcriber::Normalize(Position& position, Matrix* features) const {
  if (cmvn_ == CmvnScope::kNone && !features_.subtract_mean) return;
  for (double& sum : position.earlier_stats.values()) sum *= kStatsMemory;
  AccumulateCmvnStats(*features, &position.earlier_stats);
  DoubleMatrix stats = position.earlier_stats;
  if (cmvn_ == CmvnScope::kSpeaker) {
    BlendCmvnVariances(model_.speaker_variances, features_.frame_shift_ms, &stats);
  }
  ApplyCmvn(stats, cmvn_ != CmvnScope::kNone && model_.pipeline.norm_vars, features);
}

}  // namespace ossicle
