#pragma once

#include <deque>
#include <future>

#include "model/chunk-joiner.h"
#include "model/chunker.h"
#include "recognizer/recording-decoder.h"

namespace ossicle {

/// For a model that a Chunker suits. Each chunk is normalised and scored alone, so any number can
/// be in progress. Their scores are then joined between words, and each span is searched alone.
class ChunkDecoder final : public RecordingDecoder {
 public:
  /// All that it refers to must outlive it.
  ChunkDecoder(Context context, const Model& model, const FeatureOptions& features,
               const Tokenizer& tokenizer, const ChunkOptions& options);

  void Accept(const Matrix& frames) override;

 private:
  struct ScoredChunk {
    Chunk chunk;  ///< without its features
    Matrix log_posteriors;
  };

  void Flush() override;
  void ScoreChunks();
  void JoinOldest();

  int subsampling_;
  bool subtracts_mean_;
  Chunker chunker_;
  std::deque<std::future<ScoredChunk>> scoring_;
  ChunkJoiner joiner_;
};

}  // namespace ossicle
