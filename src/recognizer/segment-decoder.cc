#include "recognizer/segment-decoder.h"

#include <algorithm>
#include <utility>

#include "recognizer/segmentation.h"
#include "recognizer/worker.h"

namespace ossicle {
namespace {

// A cut falls between these shares of a window, so the network has heard what follows it.
constexpr double kEarliestCut = 0.6;
constexpr double kLatestCut = 0.9;

// The weight of each window's CMVN statistics in the next one's, so that they follow a new speaker.
constexpr double kStatsDecay = 0.5;

/// Adds the words of a segment, whose frames are the recording's `frame_indices`.
void SearchSegment(Worker& worker, Matrix log_posteriors, std::span<const int64_t> frame_indices,
                   RecordingDecoder::Words* words) {
  if (log_posteriors.empty()) return;
  const int subsampling = worker.scorer.model().Subsampling();
  Hypothesis best = worker.search->Decode(worker.scorer.ApplyPriors(std::move(log_posteriors)));
  for (WordHypothesis& word : best.words) {
    if (best.has_times) {
      word.begin *= subsampling;
      word.end *= subsampling;
      PlaceInRecording(frame_indices, &word);
    }
    words->push_back(std::move(word));
  }
}

}  // namespace

SegmentDecoder::SegmentDecoder(Context context, const Model& model, const FeatureOptions& features,
                               const PauseDetector& pauses, double window_seconds, int space)
    : RecordingDecoder(std::move(context)),
      model_(model),
      features_(features),
      pauses_(pauses),
      window_frames_(std::max(10 * model.Subsampling(),
                              static_cast<int>(1000 * window_seconds / features.FrameShiftMs()))),
      space_(space),
      filter_(pauses, features.Dim()) {}

void SegmentDecoder::Accept(const Matrix& frames) {
  filter_.Accept(frames);
  DecodeFullWindows();
}

void SegmentDecoder::Flush() {
  filter_.Finish();
  DecodeFullWindows();
  const FrameQueue& speech = filter_.speech();
  if (speech.size() == 0) return;
  DecodeSegments(NormalizedWindow(speech.size()), pauses_.Segments(speech.frame_indices()));
}

void SegmentDecoder::DecodeFullWindows() {
  while (filter_.speech().size() > window_frames_) {
    std::vector<FrameRange> segments =
        pauses_.Segments(filter_.speech().frame_indices().first(window_frames_));
    segments.pop_back();  // It may go on beyond the window, so it waits for the next.
    if (segments.empty()) {
      DecodeToCut(NormalizedWindow(window_frames_));
    } else {
      DecodeSegments(NormalizedWindow(window_frames_), std::move(segments));
    }
  }
}

Matrix SegmentDecoder::NormalizedWindow(int frames) {
  Matrix window = filter_.speech().Peek(frames);
  const CmvnScope scope = model_.pipeline.cmvn;
  if (scope == CmvnScope::kNone && !features_.subtract_mean) return window;
  for (double& sum : cmvn_stats_.values()) sum *= kStatsDecay;
  AccumulateCmvnStats(window, &cmvn_stats_);
  DoubleMatrix stats = cmvn_stats_;
  if (scope == CmvnScope::kSpeaker) {
    BlendCmvnVariances(model_.speaker_variances, features_.FrameShiftMs(), &stats);
  }
  CmvnScaling scaling = model_.pipeline.Scaling();
  scaling.norm_vars = scaling.norm_vars && scope != CmvnScope::kNone;
  ApplyCmvn(stats, scaling, &window);
  return window;
}

void SegmentDecoder::DecodeSegments(const Matrix& window, std::vector<FrameRange> segments) {
  std::vector<Matrix> inputs;
  inputs.reserve(segments.size());
  for (const FrameRange& segment : segments) inputs.push_back(SelectFrames(window, segment));
  std::vector<int64_t> frame_indices = PopFrames(segments.back().end);
  const int64_t end = frame_indices.back() + 1;
  auto task = [inputs = std::move(inputs), segments = std::move(segments),
               frame_indices = std::move(frame_indices)](Worker& worker) mutable {
    std::vector<Matrix> log_posteriors = worker.Forward(std::move(inputs));
    Words words;
    for (size_t i = 0; i < segments.size(); ++i) {
      SearchSegment(worker, std::move(log_posteriors[i]),
                    std::span(frame_indices).subspan(segments[i].begin, segments[i].size()),
                    &words);
    }
    return words;
  };
  Append(Submit(std::move(task)), end);
}

void SegmentDecoder::DecodeToCut(Matrix window) {
  // The next window begins at the cut, so only the search can be left to another thread.
  Matrix scores = Await(Submit([window = std::move(window)](Worker& worker) mutable {
    return worker.Forward(std::move(window));
  }));
  const int cut = ChooseCut(scores, static_cast<int>(kEarliestCut * scores.rows()),
                            static_cast<int>(kLatestCut * scores.rows()), space_);
  if (cut == 0) throw Error("a window is too short for this network. Raise --window-seconds.");
  std::vector<int64_t> frame_indices = PopFrames(cut * model_.Subsampling());
  const int64_t end = frame_indices.back() + 1;
  auto task = [scores = SelectFrames(scores, FrameRange{0, cut}),
               frame_indices = std::move(frame_indices)](Worker& worker) mutable {
    Words words;
    SearchSegment(worker, std::move(scores), frame_indices, &words);
    return words;
  };
  Append(Submit(std::move(task)), end);
}

/// Returns their indices in the recording.
std::vector<int64_t> SegmentDecoder::PopFrames(int count) {
  const std::span<const int64_t> popped = filter_.speech().frame_indices().first(count);
  std::vector<int64_t> frame_indices(popped.begin(), popped.end());
  filter_.speech().Pop(count);
  return frame_indices;
}

}  // namespace ossicle
