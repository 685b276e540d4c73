#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/matrix.h"
#include "lang/tokenizer.h"
#include "recognizer/transcript.h"
#include "wfst/lattice-search.h"

namespace ossicle {

/// Turns one stretch of scores into words.
class WordFinder {
 public:
  virtual ~WordFinder() = default;

  /// `scores` is [frames, units + 1], in the log domain. The words' times are in frames.
  virtual std::vector<SpokenWord> Find(const Matrix& scores) = 0;
};

/// Spells the best unit of each frame. The scores must be log-posteriors: a word's confidence is
/// the product of its units' highest ones.
std::unique_ptr<WordFinder> NewSpellingFinder(Tokenizer tokenizer);

/// Searches the graph of a graph directory, and gives no times or confidences.
std::unique_ptr<WordFinder> NewGraphFinder(const std::string& directory,
                                           const GraphSearchOptions& options);

/// The same words with their times and confidences, which take a lattice and the lexicon.
std::unique_ptr<WordFinder> NewTimingGraphFinder(const std::string& directory,
                                                 const std::string& lang_directory,
                                                 const LatticeSearchOptions& options);

}  // namespace ossicle
