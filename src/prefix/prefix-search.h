#pragma once

#include <string>
#include <vector>

#include "base/matrix.h"
#include "base/options.h"
#include "prefix/prefix-lm.h"

namespace ossicle {

struct PrefixSearchOptions {
  int beam_size = 64;
  float beam = 25;
  int max_units = 40;
  float lm_weight = 0.5;
  float insertion_bonus = 0;
  int nbest = 1;

  void Register(Options& options);
  void Check() const;
};

struct Hypothesis {
  std::vector<std::string> words;
  double score;     ///< acoustic + lm_weight x lm + insertion_bonus x the model's tokens
  double acoustic;  ///< the log of the sum over the alignments that stayed in the beam
  double lm;        ///< the natural log-probability of the sentence
};

/// CTC prefix beam search. Returns up to `nbest` different texts, best first; none if every path is
/// impossible. Spaces at the ends of a text, or after another, only change its alignment.
///   scores   [frames, units + 1], in the log domain, blank in column 0; rows need not sum to 1
std::vector<Hypothesis> SearchPrefixes(const Matrix& scores, const PrefixLm& lm,
                                       const PrefixSearchOptions& options);

}  // namespace ossicle
