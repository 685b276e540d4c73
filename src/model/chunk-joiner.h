#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/matrix.h"
#include "lang/tokenizer.h"
#include "model/chunker.h"

namespace ossicle {

/// Consecutive rows of a recording's log-posteriors.
struct ScoredSpan {
  int64_t first_row = 0;
  Matrix log_posteriors;
};

/// Decides which of two overlapping chunks gives each row. A Chunker cuts by loudness, perhaps
/// within a word, and two chunks may put the same unit at different rows. So each cut is moved to
/// where both chunks find a gap between words, and no word is split, lost or doubled.
class ChunkJoiner {
 public:
  /// The tokenizer must outlive this. If it is null, any gap between units will do.
  ChunkJoiner(const Tokenizer* tokenizer, int subsampling)
      : tokenizer_(tokenizer), subsampling_(subsampling) {}

  /// Takes a recording's chunks in order, each with all its rows; `chunk.features` is not read.
  /// Returns the spans that are now certain, one for each chunk in the end. A span may be empty.
  std::vector<ScoredSpan> Add(const Chunk& chunk, Matrix log_posteriors);

 private:
  /// A chunk's rows, of which [begin, end) of the recording's are its own.
  struct Claim {
    ScoredSpan all;
    int64_t begin;
    int64_t end;

    int64_t EndOfAll() const { return all.first_row + all.log_posteriors.rows(); }
    ScoredSpan OwnRows() const;
  };

  int64_t ChooseJoin(const Claim& before, const Claim& after) const;

  const Tokenizer* tokenizer_;
  int subsampling_;
  std::optional<Claim> waiting_;  // For the chunk that continues it.
};

}  // namespace ossicle
