#pragma once

#include <vector>

#include "phrases/phrase-set.h"
#include "phrases/phrase-speller.h"
#include "wfst/decoding-graph.h"
#include "wfst/graph-extension.h"
#include "wfst/phrase-tree.h"

namespace ossicle {

/// Phrases as further states and words for one decoding graph, which itself stays as it is.
class PhraseGraph final : public PhraseSet {
 public:
  /// A reading's bonus is its strength times `bonus_scale`. Words that `graph` lacks are labelled
  /// from `first_free_label`. It must have its words, and outlive this object.
  PhraseGraph(const DecodingGraph& graph, const UnigramState& unigrams, int first_free_label,
              std::vector<Reading> readings, float bonus_scale, const PhraseTreeOptions& options);

  const DecodingGraph& graph() const { return graph_; }
  const GraphExtension& extension() const { return extension_; }

  /// The phrases' words.
  const WordAligner::ExtraWords& vocabulary() const { return vocabulary_; }

  size_t MemoryBytes() const override;

 private:
  std::vector<LabelledPhrase> LabelWords(std::vector<Reading> readings, int first_free_label,
                                         float bonus_scale);

  const DecodingGraph& graph_;
  WordAligner::ExtraWords vocabulary_;
  GraphExtension extension_;
};

}  // namespace ossicle
