#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/options.h"
#include "lang/speller.h"
#include "lm/ngram-model.h"

namespace ossicle {

/// A language model as the prefix search sees it: one that reads a unit at a time, whatever its own
/// tokens are. Logarithms are natural. This class itself is the absence of a model, under which
/// every unit but the space is a token of probability 1.
class PrefixLm {
 public:
  struct State {
    int history = 0;  ///< the finished tokens, as NgramWalker numbers them
    int letters = 0;  ///< the unfinished word, as a node of the vocabulary's prefix tree
    int length = 0;   ///< the units in that word
  };

  struct Step {
    State state;
    double log_prob = 0;  ///< Guesses at unfinished words are made good by later steps.
    int tokens = 0;       ///< that the step begins
  };

  /// `speller` must outlive this object.
  explicit PrefixLm(const Speller& speller) : speller_(speller) {}
  virtual ~PrefixLm() = default;
  PrefixLm(const PrefixLm&) = delete;
  PrefixLm& operator=(const PrefixLm&) = delete;

  const Speller& speller() const { return speller_; }

  virtual State Start() const { return {}; }

  virtual Step Extend(State state, int unit) const {
    return {state, 0, unit == speller_.space() ? 0 : 1};
  }

  /// No step from this state has a higher log_prob.
  virtual double MostLogProb(State /*state*/) const { return 0; }

  /// The log-probability that the sentence ends here.
  virtual double Finish(State /*state*/) const { return 0; }

  /// The sum of the steps through a whole sentence and its end.
  Step Sentence(std::span<const int> units) const;

 private:
  const Speller& speller_;
};

struct PrefixLmOptions {
  enum class Type { kAuto, kCharacters, kWords };

  Type type = Type::kAuto;
  float unk_penalty = 0;

  void Register(Options& options);
  void Check() const;
};

/// Adapts a model over units or over words, which messages call `name`. Throws an Error if it
/// matches next to none of the units, or has words that the units cannot part.
std::unique_ptr<PrefixLm> MakePrefixLm(NgramModel model, const std::string& name,
                                       const Speller& speller, const PrefixLmOptions& options);

}  // namespace ossicle
