#include "model/speech-scorer.h"

#include <algorithm>

namespace ossicle {
namespace {

Matrix CertainBlanks(int frames, int columns) {
  // Beyond any beam, and still a probability that a float can hold.
  constexpr float kImpossible = -60;
  Matrix scores(frames, columns);
  for (int row = 0; row < frames; ++row) std::ranges::fill(scores.Row(row).subspan(1), kImpossible);
  return scores;
}

}  // namespace

Matrix SpeechScorer::Prepare(const std::string& utterance, const Matrix& features) {
  if (features.empty()) throw Skip("empty", "it has no frames.");
  const std::vector<int> frames = pauses_.SpeechFrames(features);
  Matrix speech;
  if (!frames.empty()) speech = scorer_.Normalize(utterance, SelectFrames(features, frames));
  const std::vector<int64_t> frame_indices(frames.begin(), frames.end());
  prepared_.push_back({frame_indices, pauses_.Segments(frame_indices), features.rows()});
  return speech;
}

std::vector<Matrix> SpeechScorer::Forward(std::span<const Matrix> speech) {
  std::vector<Matrix> segments;
  for (size_t i = 0; i < speech.size(); ++i) {
    for (const FrameRange& range : prepared_[i].segments) {
      segments.push_back(SelectFrames(speech[i], range));
    }
  }
  const std::vector<Matrix> scored = scorer_.Forward(std::move(segments));

  const Model& model = scorer_.model();
  const int step = model.Subsampling();
  std::vector<Matrix> utterances;
  for (auto scores = scored.begin(); utterances.size() < speech.size(); prepared_.pop_front()) {
    const auto& [frame_indices, ranges, num_frames] = prepared_.front();
    Matrix& whole = utterances.emplace_back(
        CertainBlanks(model.OutputFrames(num_frames), model.topology.output_dim()));
    for (const FrameRange& range : ranges) {
      for (int row = 0; row < scores->rows(); ++row) {
        const auto frame_index = static_cast<int>(frame_indices[range.begin + row * step] / step);
        std::ranges::copy(scores->Row(row), whole.Row(frame_index).begin());
      }
      ++scores;
    }
  }
  return utterances;
}

}  // namespace ossicle
