#include "model/speech-scorer.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "feat/feature-config.h"
#include "layers/attention.h"
#include "model/chunk-joiner.h"

namespace ossicle {
namespace {

Matrix CertainBlanks(int frames, int columns) {
  // Beyond any beam, and still a probability that a float can hold.
  constexpr float kImpossible = -60;
  Matrix scores(frames, columns);
  for (int row = 0; row < frames; ++row) std::ranges::fill(scores.Row(row).subspan(1), kImpossible);
  return scores;
}

bool HasAttention(const Topology& topology) {
  return std::ranges::any_of(topology.layers(), [](const Topology::Entry& entry) {
    return dynamic_cast<const AttentionLayer*>(entry.layer.get()) != nullptr;
  });
}

}  // namespace

bool SpeechScorer::UsesWindows(const Model& model) {
  return Chunker::Suits(model) || HasAttention(model.topology);
}

SpeechScorer::SpeechScorer(Scorer& scorer, const ChunkOptions& options, int64_t pass_frames)
    : scorer_(scorer),
      model_(scorer.model()),
      features_(FeatureOptionsOrDefault(model_.feature_config)),
      options_(options),
      hears_pauses_(Chunker::Suits(model_)),
      uses_windows_(UsesWindows(model_)),
      normalizes_pieces_(hears_pauses_ && model_.pipeline.cmvn == CmvnScope::kUtterance),
      pass_frames_(pass_frames) {
  options.Check();
  if (options.skip_pauses && !hears_pauses_) pauses_ = PauseDetector::For(model_.feature_config);
  options_.skip_pauses =
      options.skip_pauses && hears_pauses_ && IsFeatureConfig(model_.feature_config);
  if (uses_windows_ && !model_.units.empty()) tokenizer_.emplace(model_.units);
}

Matrix SpeechScorer::Prepare(const std::string& utterance, Matrix features) {
  if (features.empty()) throw Skip("empty", "it has no frames.");
  model_.RequireFeatureDim(features.cols());
  if (model_.OutputFrames(features.rows()) == 0) {
    throw Skip("too short", "its {} frames are too few for the network to give one of scores.",
               features.rows());
  }
  Plan plan{utterance, features.rows()};
  if (hears_pauses_) {
    RequireFinite(features);
    AddPieces(features, {0, features.rows()}, &plan);
    if (!normalizes_pieces_) features = scorer_.Normalize(utterance, std::move(features));
  } else {
    const std::vector<int> frames = pauses_.SpeechFrames(features);
    features = SelectFrames(features, frames);
    if (!frames.empty()) features = scorer_.Normalize(utterance, std::move(features));
    plan.frame_indices.assign(frames.begin(), frames.end());
    for (const FrameRange& segment : pauses_.Segments(plan.frame_indices)) {
      AddPieces(features, segment, &plan);
    }
  }
  plans_.push_back(std::move(plan));
  return features;
}

void SpeechScorer::AddPieces(const Matrix& features, FrameRange stretch, Plan* plan) const {
  if (!uses_windows_) {
    const FrameRange rows{0, model_.OutputFrames(stretch.size())};
    plan->pieces.push_back({{.features = {}, .rows = rows}, stretch, stretch.size()});
    return;
  }
  // Only the chunks' places are kept, so that a long utterance is in memory once.
  constexpr int kFramesAtOnce = 1 << 14;
  Chunker chunker(model_, features_, options_);
  for (FrameRange part{stretch.begin, stretch.begin}; part.end < stretch.end;) {
    part = {part.end, part.end + std::min(kFramesAtOnce, stretch.end - part.end)};
    chunker.Accept(SelectFrames(features, part));
    if (part.end == stretch.end) chunker.Finish();
    while (std::optional<Chunk> chunk = chunker.Next()) {
      const int num_frames = std::exchange(chunk->features, {}).rows();
      plan->pieces.push_back({std::move(*chunk), stretch, num_frames});
    }
  }
}

std::vector<Matrix> SpeechScorer::Forward(std::span<const Matrix> prepared) {
  std::vector<Matrix> scored;
  std::vector<Matrix> inputs;
  int64_t num_frames = 0;
  const auto run_pass = [&] {
    std::ranges::move(scorer_.Forward(std::exchange(inputs, {})), std::back_inserter(scored));
    num_frames = 0;
  };
  for (size_t i = 0; i < prepared.size(); ++i) {
    for (const Piece& piece : plans_[i].pieces) {
      if (uses_windows_ && num_frames + piece.num_frames > pass_frames_) run_pass();
      const auto first = static_cast<int>(piece.stretch.begin + piece.chunk.first_frame);
      Matrix input = SelectFrames(prepared[i], FrameRange{first, first + piece.num_frames});
      if (normalizes_pieces_) input = scorer_.Normalize(plans_[i].utterance, std::move(input));
      inputs.push_back(std::move(input));
      num_frames += piece.num_frames;
    }
  }
  run_pass();

  std::vector<Matrix> utterances;
  for (std::span<Matrix> rest = scored; utterances.size() < prepared.size(); plans_.pop_front()) {
    const size_t count = plans_.front().pieces.size();
    utterances.push_back(Assemble(plans_.front(), rest.first(count)));
    rest = rest.subspan(count);
  }
  return utterances;
}

Matrix SpeechScorer::Assemble(const Plan& plan, std::span<Matrix> scored) const {
  const int step = model_.Subsampling();
  const auto place = [&](FrameRange stretch, int64_t row) {
    if (plan.frame_indices.empty()) return row;
    // Wide padding can give rows beyond the last frame.
    const int64_t inside = std::min<int64_t>(row, (stretch.size() - 1) / step);
    return plan.frame_indices[stretch.begin + inside * step] / step + row - inside;
  };
  Matrix whole = CertainBlanks(model_.OutputFrames(plan.num_frames), model_.topology.output_dim());
  ChunkJoiner joiner(tokenizer_ ? &*tokenizer_ : nullptr, step);
  for (size_t i = 0; i < scored.size(); ++i) {
    const Piece& piece = plan.pieces[i];
    for (const auto& [first_row, scores] : joiner.Add(piece.chunk, std::move(scored[i]))) {
      for (int row = 0; row < scores.rows(); ++row) {
        const auto target = static_cast<int>(place(piece.stretch, first_row + row));
        if (target < whole.rows()) std::ranges::copy(scores.Row(row), whole.Row(target).begin());
      }
    }
  }
  return whole;
}

}  // namespace ossicle
