#pragma once

#include <numbers>
#include <string>

#include "graph/flat-graph.h"
#include "lang/symbol-table.h"
#include "lm/ngram-model.h"

namespace ossicle {

struct GrammarOptions {
  /// The input label of back-off arcs, whose output is epsilon.
  int backoff_label = 0;

  /// Whether <s> and </s> label arcs, and so must be among the words. Otherwise the one is the
  /// start state and the other gives final costs.
  bool keep_sentence_marks = false;

  /// The cost of a factor of ten.
  double cost_of_decade = std::numbers::ln10;
};

/// G: an acceptor of word sequences, with a state for each context that some n-gram extends.
/// N-grams with a word that `words` lacks are left out. If `words` has fragments, any run of them
/// that spells one word is accepted as an unknown word.
FlatGraph MakeGrammar(const NgramModel& model, const SymbolTable& words,
                      const GrammarOptions& options = {});

/// Reports the words that only the model has, and those that only `words` has. Throws an Error if
/// the two have next to none in common. The names are for the messages.
void CompareVocabularies(const NgramModel& model, const std::string& model_name,
                         const SymbolTable& words, const std::string& words_name);

/// Throws an Error if the words that `words` lacks have over `max_oov_rate` of the unigrams'
/// probability, since most of what the model expects could then not be recognised.
void RequireLowOovRate(const NgramModel& model, const std::string& model_name,
                       const SymbolTable& words, const std::string& words_name,
                       double max_oov_rate);

}  // namespace ossicle
