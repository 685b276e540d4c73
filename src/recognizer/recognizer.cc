#include "recognizer/recognizer.h"

#include <utility>

#include "base/log.h"
#include "feat/feature-config.h"
#include "io/input.h"
#include "recognizer/cached-scorer.h"
#include "recognizer/chunk-decoder.h"
#include "recognizer/live-decoder.h"
#include "recognizer/search-factory.h"
#include "recognizer/segment-decoder.h"
#include "recognizer/window-scorer.h"

namespace ossicle {
namespace {

FeatureOptions ChooseFeatures(const Model& model, const RecognizerOptions& options) {
  const std::string& given = options.feature_config;
  if (given.empty()) return ParseFeatureConfig(model.feature_config, options.model_name);
  const std::string config = ReadAll(given);
  FeatureOptions features = ParseFeatureConfig(config, given);
  if (!model.feature_config.empty()) {
    RequireSameFeatures(config, given, model.feature_config, options.model_name);
  }
  return features;
}

}  // namespace

Recognizer::Recognizer(Model model, RecognizerOptions options)
    : options_(std::move(options)), model_(std::move(model)), features_(FeatureKind::kFbank) {
  const ScopedLogHandler logging(options_.log);
  if (!options_.graph.empty() && !options_.lm.empty()) {
    throw Error("give --graph or --lm, not both: a graph has its language model within it.");
  }
  options_.WindowSeconds(model_);  // For its check.
  RequireInRange("--batch-seconds", options_.batch_seconds, 0, 3600);
  if (!options_.boost.empty()) {
    const std::vector<Phrase> listed = ReadPhrases(options_.boost);
    options_.phrases.insert(options_.phrases.begin(), listed.begin(), listed.end());
  }

  features_ = ChooseFeatures(model_, options_);
  model_.RequireFeatureDim(features_.Dim());
  if (options_.skip_pauses && !Chunker::Suits(model_)) pauses_ = PauseDetector(features_);

  searches_ = std::make_unique<SearchFactory>(options_, &model_);
  own_phrases_ = searches_->Compile(options_.phrases);
  device_ = SelectScoringDevice(options_.device, model_.SurvivesRounding());
  weights_ = std::make_unique<Weights>(*device_, model_);
  caches_state_ = !uses_gpu() && CachedScorer::Suits(model_, features_);
}

Recognizer::~Recognizer() = default;

std::unique_ptr<Stream> Recognizer::NewStream(Batcher::Engine engine) const {
  return std::unique_ptr<Stream>(
      new Stream(*this, std::make_shared<TaskQueue>(1), nullptr, std::move(engine)));
}

Batcher::Engine Recognizer::NewEngine() const {
  const ScopedLogHandler logging(options_.log);
  std::unique_ptr<Device> clone = device_->Clone();
  Device& device = *clone;
  const auto worker = std::make_shared<Worker>(
      Worker{std::move(clone), Scorer(device, *weights_, model_), nullptr});
  return [worker](std::vector<Matrix> pieces) { return worker->scorer.Forward(std::move(pieces)); };
}

std::shared_ptr<const PhraseSet> Recognizer::CompilePhrases(std::span<const Phrase> phrases) const {
  if (phrases.empty()) return own_phrases_;
  const ScopedLogHandler logging(options_.log);
  // The caller's go first, so that a message numbers them as the caller does.
  std::vector<Phrase> all(phrases.begin(), phrases.end());
  all.insert(all.end(), options_.phrases.begin(), options_.phrases.end());
  return searches_->Compile(all);
}

bool Recognizer::CanBoost(const Phrase& phrase) const {
  const ScopedLogHandler logging(options_.log);
  try {
    searches_->Compile({&phrase, 1});
    return true;
  } catch (const Error&) {
    return false;
  }
}

double Recognizer::FrameSeconds() const {
  return static_cast<double>(features_.FrameShift()) / features_.sample_frequency;
}

int64_t Recognizer::batch_frames() const {
  return static_cast<int64_t>(options_.batch_seconds * features_.sample_frequency /
                              features_.FrameShift());
}

std::unique_ptr<GpuFeed> Recognizer::NewGpuFeed(int num_cores) const {
  if (!uses_gpu()) return nullptr;
  const ScopedLogHandler logging(options_.log);
  std::vector<GpuFeed::Core> cores(num_cores);
  for (GpuFeed::Core& core : cores) core = searches_->NewSearch();
  return std::make_unique<GpuFeed>(
      std::move(cores), [this] { return NewEngine(); }, batch_frames());
}

Worker Recognizer::NewWorker(GpuFeed* feed, Batcher::Engine engine) const {
  const ScopedLogHandler logging(options_.log);
  // Without a clone, the scorer only normalises and applies priors, so it never touches the device.
  std::unique_ptr<Device> clone = feed != nullptr || engine ? nullptr : device_->Clone();
  Device& device = clone ? *clone : *device_;
  return {std::move(clone), Scorer(device, *weights_, model_, searches_->prior_offsets()),
          feed != nullptr ? nullptr : searches_->NewSearch(), feed, std::move(engine)};
}

std::unique_ptr<RecordingDecoder> Recognizer::NewDecoder(const RecordingOptions& recording,
                                                         TaskQueue& tasks, Worker& worker) const {
  const Tokenizer& tokenizer = searches_->tokenizer();
  RecordingDecoder::Context context{
      .tasks = tasks,
      .worker = worker,
      .frame_seconds = FrameSeconds(),
      .phrases = recording.phrases ? recording.phrases : own_phrases_,
      .on_progress = recording.on_progress,
      .on_scores =
          recording.on_scores ? std::make_shared<ScoreSink>(recording.on_scores) : nullptr};
  if (recording.live) {
    recording.live->Check();
    if (recording.on_scores) throw Error("a live recording cannot hand out its scores.");
    if (worker.feed != nullptr) throw Error("a pool on a GPU cannot take live recordings.");
    const double window = options_.LiveWindowSeconds();
    std::unique_ptr<LiveScorer> scorer;
    if (caches_state_) {
      scorer = std::make_unique<CachedScorer>(device_->Clone(), *weights_, model_);
    } else {
      scorer = std::make_unique<WindowScorer>(worker, features_, tokenizer, window);
    }
    return std::make_unique<LiveDecoder>(
        context, std::move(scorer), features_, tokenizer,
        LiveDecoder::Settings{*recording.live, window, options_.skip_pauses});
  }
  const double window = options_.WindowSeconds(model_);
  if (Chunker::Suits(model_)) {
    return std::make_unique<ChunkDecoder>(
        std::move(context), model_, features_, tokenizer,
        ChunkOptions{.window_seconds = window, .skip_pauses = options_.skip_pauses});
  }
  return std::make_unique<SegmentDecoder>(std::move(context), model_, features_, pauses_, window,
                                          tokenizer.space());
}

}  // namespace ossicle
