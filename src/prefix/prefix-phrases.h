#pragma once

// Phrase boosting for the prefix search.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "phrases/phrase-automaton.h"
#include "phrases/phrase-compiler.h"
#include "phrases/phrase-set.h"
#include "phrases/phrase-speller.h"
#include "prefix/prefix-search.h"

namespace ossicle {

/// Makes sets for the searches that use `lm`, which must outlive it.
///
/// Phrases are matched by their text, so it does not matter how a network divides one into pieces,
/// nor in which case it writes it.
class PrefixPhraseCompiler final : public PhraseCompiler {
 public:
  /// In nats, at weight 1. tests/bench/boosting.py chose it.
  static constexpr float kBonusPerLetter = 1;

  PrefixPhraseCompiler(const PrefixLm& lm, const PrefixSearchOptions& search,
                       const PhraseOptions& options = {});

  std::shared_ptr<const PhraseSet> Compile(std::span<const Phrase> phrases) const override;

 private:
  friend class PrefixPhrases;

  PhraseAutomaton::Entry ToEntry(const Reading& reading) const;

  const PrefixLm& lm_;
  float lm_weight_;
  float weight_;
  float max_advance_;
  PhraseSpeller speller_;
  std::vector<PhraseAutomaton::Symbols> symbols_;  // For each unit.
  PhraseAutomaton::Symbols possessive_;            // Empty if the units cannot write one.
  size_t most_symbols_ = 1;
};

/// An automaton of phrases that reads units.
class PrefixPhrases final : public PhraseSet {
 public:
  PrefixPhrases(const PrefixPhraseCompiler& compiler, std::span<const Reading> readings);

  const PrefixLm& lm() const { return compiler_.lm_; }

  size_t MemoryBytes() const override {
    return PhraseSet::MemoryBytes() + automaton_.MemoryBytes();
  }

  int Start() const { return automaton_.Start(); }

  PhraseAutomaton::Step Extend(int state, int unit) const {
    return automaton_.Read(state, compiler_.symbols_[unit]);
  }

  /// Extend gains at most GainBound(state) + ExtraGainBound(unit), the second being for a unit's
  /// letters after its first.
  double GainBound(int state) const { return automaton_.GainBound(state); }
  double ExtraGainBound(int unit) const { return ExtraGain(compiler_.symbols_[unit].size()); }
  double ExtraGainBound() const { return ExtraGain(compiler_.most_symbols_); }

  /// The bonuses of the phrases in a whole sentence.
  double ScoreSentence(std::span<const int> units) const;

  /// As Tokenizer::Decode, with the phrases as they were typed.
  std::vector<std::string> Decode(std::span<const int> units) const;

 private:
  static PhraseAutomaton MakeAutomaton(const PrefixPhraseCompiler& compiler,
                                       std::span<const Reading> readings);

  double ExtraGain(size_t symbols) const {
    return symbols > 1 ? static_cast<double>(symbols - 1) * automaton_.GainBound() : 0;
  }

  const PrefixPhraseCompiler& compiler_;
  PhraseAutomaton automaton_;
};

}  // namespace ossicle
