#include "recognizer/recognizer.h"

#include <filesystem>
#include <utility>

#include "base/log.h"
#include "feat/feature-config.h"
#include "io/input.h"
#include "model/priors.h"
#include "recognizer/chunk-decoder.h"
#include "recognizer/segment-decoder.h"
#include "search/greedy.h"
#include "search/score-check.h"
#include "wfst/best-path-search.h"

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

/// The lang directory that word times need, or "" if they are not wanted.
std::string ChooseLang(const RecognizerOptions& options) {
  if (!options.word_times) return "";
  if (!options.lang.empty()) return options.lang;
  if (std::filesystem::exists(options.graph + "/TLG.fst") &&
      !std::filesystem::exists(options.graph + "/lexiconp.txt")) {
    throw Error("word times need the lexicon, which {} lacks. Name its lang directory with --lang.",
                options.graph);
  }
  return options.graph;
}

}  // namespace

Recognizer::Recognizer(Model model, RecognizerOptions options)
    : options_(std::move(options)), model_(std::move(model)), features_(FeatureKind::kFbank) {
  const ScopedLogHandler logging(options_.log);
  if (!options_.graph.empty() && !options_.lm.empty()) {
    throw Error("give --graph or --lm, not both: a graph has its language model within it.");
  }
  options_.window_seconds = options_.WindowSeconds(model_);
  RequireInRange("--batch-seconds", options_.batch_seconds, 0, 3600);
  decoding_ = options_.decoding ? *options_.decoding : options_.DefaultDecoding(model_);
  decoding_.Check();

  features_ = ChooseFeatures(model_, options_);
  model_.RequireFeatureDim(features_.Dim());
  if (options_.skip_pauses && !Chunker::Suits(model_)) pauses_ = PauseDetector(features_);

  if (!options_.graph.empty()) {
    LoadGraph();
  } else if (model_.units.empty()) {
    throw Error("{} does not name its units. Give --graph, or add them with net-copy --units.",
                options_.model_name);
  }
  tokenizer_ = std::make_unique<Tokenizer>(model_.units);
  if (!options_.lm.empty()) {
    prefix_decoder_ = std::make_unique<PrefixDecoder>(options_.lm, *tokenizer_, decoding_.prefix);
  }
  device_ = SelectScoringDevice(options_.device, model_.SurvivesRounding());
  weights_ = std::make_unique<Weights>(*device_, model_);
}

void Recognizer::LoadGraph() {
  if (const std::string units = options_.graph + "/units.txt"; std::filesystem::exists(units)) {
    model_.AdoptUnits(units, options_.model_name);
  }
  graph_ =
      std::make_unique<DecodingGraph>(DecodingGraph::Read(options_.graph, ChooseLang(options_)));

  // All scores will be as wide as this one frame.
  ScoreCheck check;
  check.RequireGraph(graph_->fst().largest_input(), options_.graph + "/TLG.fst", "");
  check.Inspect(Matrix(1, model_.topology.output_dim()));

  const bool has_priors = !model_.label_counts.empty();
  prior_offsets_ = PriorOffsets({.counts_name = "",
                                 .use_model_counts = has_priors,
                                 .scale = decoding_.prior_scale,
                                 .blank_scale = decoding_.blank_scale},
                                model_);
  Log("searching {} with --acoustic-scale={} --prior-scale={} --beam={}.", options_.graph,
      decoding_.lattice.search.acoustic_scale, has_priors ? decoding_.prior_scale : 0,
      decoding_.lattice.search.beam);
}

std::unique_ptr<Search> Recognizer::NewSearch() const {
  if (prefix_decoder_) return prefix_decoder_->NewSearch();
  if (!graph_) return std::make_unique<GreedySearch>(*tokenizer_);
  if (options_.word_times) return std::make_unique<LatticeSearch>(*graph_, decoding_.lattice);
  return std::make_unique<BestPathSearch>(*graph_, decoding_.lattice.search);
}

std::unique_ptr<GpuFeed> Recognizer::NewGpuFeed(int num_cores) const {
  if (device_->UsesHostMemory()) return nullptr;
  const ScopedLogHandler logging(options_.log);
  std::vector<GpuFeed::Core> cores(num_cores);
  for (GpuFeed::Core& core : cores) core = NewSearch();
  const auto new_engine = [this]() -> Batcher::Engine {
    std::unique_ptr<Device> clone = device_->Clone();
    Device& device = *clone;
    const auto worker = std::make_shared<Worker>(
        Worker{std::move(clone), Scorer(device, *weights_, model_), nullptr});
    return
        [worker](std::vector<Matrix> pieces) { return worker->scorer.Forward(std::move(pieces)); };
  };
  const double frames =
      options_.batch_seconds * features_.sample_frequency / features_.FrameShift();
  return std::make_unique<GpuFeed>(std::move(cores), new_engine, static_cast<int64_t>(frames));
}

Worker Recognizer::NewWorker(GpuFeed* feed) const {
  const ScopedLogHandler logging(options_.log);
  // This scorer only normalises and applies priors, so it never touches the device.
  if (feed != nullptr) {
    return {nullptr, Scorer(*device_, *weights_, model_, prior_offsets_), nullptr, feed};
  }
  std::unique_ptr<Device> clone = device_->Clone();
  Device& device = *clone;
  return {std::move(clone), Scorer(device, *weights_, model_, prior_offsets_), NewSearch()};
}

std::unique_ptr<RecordingDecoder> Recognizer::NewDecoder(RecordingDecoder::Context context) const {
  if (Chunker::Suits(model_)) {
    return std::make_unique<ChunkDecoder>(std::move(context), model_, features_, *tokenizer_,
                                          ChunkOptions{.window_seconds = options_.window_seconds,
                                                       .skip_pauses = options_.skip_pauses});
  }
  return std::make_unique<SegmentDecoder>(std::move(context), model_, features_, pauses_,
                                          options_.window_seconds, tokenizer_->space());
}

std::unique_ptr<Stream> Recognizer::NewStream() const {
  return std::unique_ptr<Stream>(new Stream(*this, std::make_shared<TaskQueue>(1), nullptr));
}

}  // namespace ossicle
