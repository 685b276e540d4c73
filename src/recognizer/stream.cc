#include "recognizer/stream.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "recognizer/front-end.h"
#include "recognizer/recognizer.h"
#include "recognizer/segmentation.h"

namespace ossicle {
namespace {

// A cut falls between these shares of a window, so the network has heard what follows it.
constexpr double kEarliestCut = 0.6;
constexpr double kLatestCut = 0.9;

// The weight of each window's CMVN statistics in the next one's, so that they follow a new speaker.
constexpr double kStatsDecay = 0.5;

/// A stream of features has no mean to subtract until it ends, so Normalize does that.
FeatureOptions WithoutMeanSubtraction(FeatureOptions options) {
  options.subtract_mean = false;
  return options;
}

}  // namespace

struct Stream::Recording {
  Recording(Stream& stream, int sample_rate, std::string name)
      : name(std::move(name)),
        front_end(sample_rate, stream.features_, stream.recognizer_.pauses_, [this, &stream] {
          while (front_end.speech().size() > stream.window_frames_) {
            stream.DecodeWindow(*this, /*is_last=*/false);
          }
        }) {}

  std::string name;
  FrontEnd front_end;
  DoubleMatrix cmvn_stats;
  std::vector<WordHypothesis> words;  ///< timed in feature frames
};

Stream::Stream(const Recognizer& recognizer)
    : recognizer_(recognizer),
      window_frames_(std::max(10 * recognizer.model_.Subsampling(),
                              static_cast<int>(1000 * recognizer.options_.window_seconds /
                                               recognizer.features_.frame_shift_ms))),
      features_(WithoutMeanSubtraction(recognizer.features_)),
      device_(recognizer.device_->Clone()),
      scorer_(*device_, *recognizer.weights_, recognizer.model_, recognizer.prior_offsets_),
      search_(recognizer.NewSearch()) {}

Stream::~Stream() = default;

void Stream::Begin(int sample_rate, std::string name) {
  recording_.reset();
  recording_ = std::make_unique<Recording>(*this, sample_rate, std::move(name));
}

void Stream::Accept(std::span<const float> samples) {
  const ScopedLogHandler logging(recognizer_.options_.log);
  std::unique_ptr<Recording> recording = TakeRecording();
  recording->front_end.Accept(samples);
  recording_ = std::move(recording);  // One that has thrown lacks words, and must not be finished.
}

Transcript Stream::Finish() {
  const ScopedLogHandler logging(recognizer_.options_.log);
  const std::unique_ptr<Recording> recording = TakeRecording();
  FrontEnd& front_end = recording->front_end;
  front_end.Finish();
  const double seconds = front_end.Seconds();
  if (front_end.is_digital_silence() || front_end.speech().size() == 0) {
    Warn("{} is {}, so it has no words.", recording->name,
         front_end.num_frames() == 0      ? "shorter than a frame"
         : front_end.is_digital_silence() ? "digital silence"
                                          : "without speech");
    return {recording->name, seconds, {}};
  }
  DecodeWindow(*recording, /*is_last=*/true);

  const FeatureOptions& features = recognizer_.features_;
  const double frame_seconds = features.FrameShift() / features.sample_frequency;
  for (WordHypothesis& word : recording->words) {
    word.begin = std::min(word.begin * frame_seconds, seconds);
    word.end = std::min(word.end * frame_seconds, seconds);
  }
  return {recording->name, seconds, std::move(recording->words)};
}

std::unique_ptr<Stream::Recording> Stream::TakeRecording() {
  if (!recording_) throw Error("the stream has no recording. Call Begin first.");
  return std::move(recording_);
}

void Stream::DecodeWindow(Recording& recording, bool is_last) {
  FrameQueue& speech = recording.front_end.speech();
  const int frames = is_last ? speech.size() : window_frames_;
  Matrix window = speech.Peek(frames);
  Normalize(recording.cmvn_stats, &window);

  // The last segment may go on beyond the window. It waits for the next, unless it fills this one.
  std::vector<FrameRange> segments =
      recognizer_.pauses_.Segments(speech.frame_indices().first(frames));
  const bool must_cut = !is_last && segments.size() == 1;
  if (!is_last && !must_cut) segments.pop_back();
  std::vector<Matrix> inputs;
  inputs.reserve(segments.size());
  for (const FrameRange& segment : segments) inputs.push_back(SelectFrames(window, segment));
  std::vector<Matrix> log_posteriors = scorer_.Forward(std::move(inputs));

  const int subsampling = recognizer_.model_.Subsampling();
  if (must_cut) {
    Matrix& only = log_posteriors.front();
    const int cut =
        ChooseCut(only, static_cast<int>(kEarliestCut * only.rows()),
                  static_cast<int>(kLatestCut * only.rows()), recognizer_.tokenizer_->space());
    only = SelectFrames(only, FrameRange{0, cut});
    segments.front().end = cut * subsampling;
  }
  for (size_t i = 0; i < segments.size(); ++i) {
    Hypothesis best = search_->Decode(scorer_.ApplyPriors(std::move(log_posteriors[i])));
    for (WordHypothesis& word : best.words) {
      if (best.has_times) {
        word.begin *= subsampling;
        word.end *= subsampling;
        PlaceInRecording(speech.frame_indices().subspan(segments[i].begin, segments[i].size()),
                         &word);
      }
      recording.words.push_back(std::move(word));
    }
  }
  speech.Pop(segments.back().end);
}

void Stream::Normalize(DoubleMatrix& running_stats, Matrix* features) const {
  const Model& model = recognizer_.model_;
  const CmvnScope scope = model.pipeline.cmvn;
  if (scope == CmvnScope::kNone && !recognizer_.features_.subtract_mean) return;
  for (double& sum : running_stats.values()) sum *= kStatsDecay;
  AccumulateCmvnStats(*features, &running_stats);
  DoubleMatrix stats = running_stats;
  if (scope == CmvnScope::kSpeaker) {
    BlendCmvnVariances(model.speaker_variances, recognizer_.features_.frame_shift_ms, &stats);
  }
  ApplyCmvn(stats, scope != CmvnScope::kNone && model.pipeline.norm_vars, features);
}

}  // namespace ossicle
