#pragma once

#include <span>
#include <string>

#include "align/alignment-graph.h"
#include "lang/respeller.h"
#include "lang/tokenizer.h"

namespace ossicle {

/// Turns transcripts into the graphs that align them.
class TranscriptCompiler {
 public:
  /// The tag of the space unit, which belongs to no word.
  static constexpr int kBetweenWords = -1;

  /// `tokenizer` must have a lexicon, and outlive this object.
  explicit TranscriptCompiler(const Tokenizer& tokenizer)
      : tokenizer_(tokenizer), respeller_(tokenizer) {}

  /// A word may take any of its pronunciations, and is tagged with its place in `words`. As in a
  /// decoding graph, the space unit is optional around every word. A word outside the lexicon is
  /// spelled out where the units are letters or pieces, as a Respeller writes it if need be.
  /// Otherwise it is a wildcard with the units of the unknown word, or an Error if there is none.
  AlignmentGraph Compile(std::span<const std::string> words);

  /// Reports the words outside the lexicon so far. Throws an Error if they are over half of all.
  void ReportUnknownWords(const std::string& text_name) const;

 private:
  void AppendWord(const std::string& word, int tag, AlignmentGraph* graph);
  std::vector<int> Spell(const std::string& word) const;
  std::vector<int> WildcardUnits(const std::string& word) const;

  const Tokenizer& tokenizer_;
  Respeller respeller_;
  OovStats oov_stats_;
  MissingWords spelled_;
};

}  // namespace ossicle
