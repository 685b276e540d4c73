#pragma once

#include <cstdint>
#include <string>

#include "io/optional-table.h"
#include "lattice/path-writer.h"
#include "wfst/best-path-search.h"

namespace ossicle {

/// Writes the words and alignments of best paths, and sums their costs.
class BestPathWriter {
 public:
  /// `alignments_wspecifier` may be empty, and so may `symbol_table`, which is as for WordEcho.
  BestPathWriter(const std::string& words_wspecifier, const std::string& alignments_wspecifier,
                 const std::string& symbol_table, bool allow_partial);

  /// What a search must keep for this writer.
  BestPathSearch::Keep needs() const;

  /// Throws a Skip for a path that reached no final state, unless partial ones are allowed.
  void Write(const std::string& key, const BestPath& path);

  /// Also logs the log-likelihood, and the speed of a search that took so many `seconds`.
  void Commit(double seconds);

 private:
  TableWriter words_;
  OptionalTable alignments_;
  WordEcho echo_;
  bool allow_partial_;
  double cost_ = 0;
  int64_t num_frames_ = 0;
};

}  // namespace ossicle
