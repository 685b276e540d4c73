#include "recognizer/chunk-decoder.h"

#include <optional>
#include <utility>

#include "recognizer/worker.h"

namespace ossicle {
namespace {

Matrix Score(Worker& worker, Matrix features, bool subtract_mean) {
  if (subtract_mean) {
    DoubleMatrix stats;
    AccumulateCmvnStats(features, &stats);
    ApplyCmvn(stats, /*norm_vars=*/false, &features);
  }
  return worker.Forward(worker.scorer.Normalize("", std::move(features)));
}

RecordingDecoder::Words SearchSpan(Worker& worker, ScoredSpan span) {
  if (span.log_posteriors.empty()) return {};
  Hypothesis best =
      worker.search->Decode(worker.scorer.ApplyPriors(std::move(span.log_posteriors)));
  if (!best.has_times) return std::move(best.words);
  const int subsampling = worker.scorer.model().Subsampling();
  for (WordHypothesis& word : best.words) {
    word.begin = (word.begin + static_cast<double>(span.first_row)) * subsampling;
    word.end = (word.end + static_cast<double>(span.first_row)) * subsampling;
  }
  return std::move(best.words);
}

}  // namespace

ChunkDecoder::ChunkDecoder(Context context, const Model& model, const FeatureOptions& features,
                           const Tokenizer& tokenizer, const ChunkOptions& options)
    : RecordingDecoder(std::move(context)),
      subsampling_(model.Subsampling()),
      subtracts_mean_(features.subtract_mean),
      chunker_(model, features, options),
      joiner_(&tokenizer, subsampling_) {}

void ChunkDecoder::Accept(const Matrix& frames) {
  chunker_.Accept(frames);
  ScoreChunks();
}

void ChunkDecoder::Flush() {
  chunker_.Finish();
  ScoreChunks();
  while (!scoring_.empty()) JoinOldest();
}

void ChunkDecoder::ScoreChunks() {
  while (std::optional<Chunk> next = chunker_.Next()) {
    auto task = [chunk = std::move(*next), subtract = subtracts_mean_](Worker& worker) mutable {
      Matrix log_posteriors = Score(worker, std::exchange(chunk.features, {}), subtract);
      return ScoredChunk{std::move(chunk), std::move(log_posteriors)};
    };
    scoring_.push_back(Submit(std::move(task)));
    while (!scoring_.empty() && TaskQueue::IsReady(scoring_.front())) JoinOldest();
  }
}

void ChunkDecoder::JoinOldest() {
  ScoredChunk scored = Await(std::move(scoring_.front()));
  scoring_.pop_front();
  for (ScoredSpan& span : joiner_.Add(scored.chunk, std::move(scored.log_posteriors))) {
    const int64_t end = (span.first_row + span.log_posteriors.rows()) * subsampling_;
    auto task = [span = std::move(span)](Worker& worker) mutable {
      return SearchSpan(worker, std::move(span));
    };
    Append(Submit(std::move(task)), end);
  }
}

}  // namespace ossicle
