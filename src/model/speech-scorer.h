#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feat/pauses.h"
#include "lang/tokenizer.h"
#include "model/chunker.h"
#include "model/scorer.h"

namespace ossicle {

/// Scores only the speech of each utterance, and gives its pauses a certain blank, so that the
/// scores keep the utterance's length and times.
///
/// A model that suits a Chunker hears its chunks. Any other hears the stretches between all pauses,
/// which are normalised together, and are cut to fit the window only if it has attention.
class SpeechScorer {
 public:
  /// Whether the network never hears more than a window at once.
  static bool UsesWindows(const Model& model);

  /// The scorer must outlive this. With windows, a pass of the network takes at most `pass_frames`
  /// frames of features, or else one chunk.
  SpeechScorer(Scorer& scorer, const ChunkOptions& options, int64_t pass_frames);

  bool uses_windows() const { return uses_windows_; }

  /// What Forward needs of the features, which may be no frames. Throws a Skip for unusable ones.
  Matrix Prepare(const std::string& utterance, Matrix features);

  /// Log-posteriors, for Scorer::ApplyPriors. It must get Prepare's results once each, in their
  /// order.
  std::vector<Matrix> Forward(std::span<const Matrix> prepared);

 private:
  /// A chunk that has yet to be copied from Prepare's result.
  struct Piece {
    Chunk chunk;         ///< without features; its `first_frame` counts from `stretch`
    FrameRange stretch;  ///< the frames of the result that were cut into chunks
    int num_frames;
  };

  struct Plan {
    std::string utterance;
    int num_frames;  ///< with the pauses
    std::vector<Piece> pieces = {};
    /// Of each frame of Prepare's result, in the utterance. Empty if it is all the frames.
    std::vector<int64_t> frame_indices = {};
  };

  void AddPieces(const Matrix& features, FrameRange stretch, Plan* plan) const;
  Matrix Assemble(const Plan& plan, std::span<Matrix> scored) const;

  Scorer& scorer_;
  const Model& model_;
  FeatureOptions features_;
  ChunkOptions options_;
  bool hears_pauses_;
  bool uses_windows_;
  bool normalizes_pieces_;
  int64_t pass_frames_;
  PauseDetector pauses_;
  std::optional<Tokenizer> tokenizer_;
  std::deque<Plan> plans_;
};

}  // namespace ossicle
