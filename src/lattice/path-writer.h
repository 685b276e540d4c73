#pragma once

#include <optional>
#include <span>
#include <string>

#include "io/optional-table.h"
#include "lang/symbol-table.h"
#include "lattice/paths.h"

namespace ossicle {

/// Shows words as text on standard error, if it has the name of a words.txt.
class WordEcho {
 public:
  explicit WordEcho(const std::string& symbol_table);

  void Show(std::string heading, std::span<const int> words) const;

 private:
  std::optional<SymbolTable> symbols_;
};

/// Writes the words and tokens of best paths. Any of the names may be empty.
class PathWriter {
 public:
  PathWriter(const std::string& words_wspecifier, const std::string& alignments_wspecifier,
             const std::string& symbol_table)
      : words_(words_wspecifier), alignments_(alignments_wspecifier), echo_(symbol_table) {}

  void Write(const std::string& key, const LatticePath& path);

  /// Logs the costs a frame too.
  void Commit();

  int64_t num_frames() const { return num_frames_; }

 private:
  OptionalTable words_;
  OptionalTable alignments_;
  WordEcho echo_;
  Costs costs_;
  int64_t num_frames_ = 0;
};

}  // namespace ossicle
