#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "align/alignment-graph.h"
#include "lang/labels.h"
#include "lang/lang.h"

namespace ossicle {

/// Turns transcripts into the graphs that align them.
class TranscriptCompiler {
 public:
  /// The tag of the space unit, which belongs to no word.
  static constexpr int kBetweenWords = -1;

  /// `oov` is as for a Labeller. `lang` must outlive this object.
  TranscriptCompiler(const Lang& lang, const std::string& oov);

  /// A word may take any of its pronunciations, and is tagged with its place in `words`. As in a
  /// decoding graph, the space unit is optional around every word. A word outside the lexicon is
  /// spelled out where the units are its letters. Otherwise it is a wildcard with the units of the
  /// unknown word, or an Error if there is none.
  AlignmentGraph Compile(std::span<const std::string> words);

  /// Reports the words outside the lexicon so far. Throws an Error if they are over half of all.
  void ReportUnknownWords(const std::string& text_name) const;

 private:
  void AppendWord(const std::string& word, int tag, AlignmentGraph* graph);

  /// Empty unless every letter is a unit.
  std::vector<int> SpellOut(const std::string& word) const;

  const Lang& lang_;
  std::string oov_;
  Labeller labeller_;
  SymbolTable letters_;  // The units, if the lexicon spells its words with them.
  int64_t num_words_ = 0;
  MissingWords spelled_;
  MissingWords unknown_;
};

}  // namespace ossicle
