#include "prefix/prefix-lm.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/text.h"
#include "lang/symbol-table.h"
#include "lang/word-match.h"
#include "lm/ngram-walker.h"
#include "lm/pair-index.h"

namespace ossicle {
namespace {

constexpr int kAbsent = NgramModel::kAbsent;
constexpr int kFirstWord = NgramModel::kEnd + 1;

// The ARPA convention for a word that is never predicted.
constexpr float kLogZero = -99;

/// Finite, so that a weight of 0 removes it, and never positive, which the search relies on.
double Natural(float log10_prob) {
  return std::numbers::ln10 * std::clamp(log10_prob, kLogZero, 0.0F);
}

/// What the models over units and over words have in common.
class NgramLm : public PrefixLm {
 public:
  NgramLm(NgramModel model, const Speller& speller, float unk_penalty)
      : PrefixLm(speller), model_(std::move(model)), walker_(model_), unk_penalty_(unk_penalty) {
    for (int word = kFirstWord; word < model_.num_words(); ++word) {
      const float log_prob = walker_.Next(NgramModel::kEmpty, word).log_prob;
      if (log_prob <= kLogZero) continue;
      rarest_ = std::min(rarest_, log_prob);
      if (IsUnknownWord(model_.Spelling(word))) unknown_ = word;
    }
  }

  State Start() const override { return {.history = walker_.Start()}; }

 protected:
  const NgramModel& model() const { return model_; }

  /// `word` may be kAbsent. It is then <unk> or, failing that, as likely as the rarest word.
  Step Predict(int history, int word) const {
    const int token = word == kAbsent ? unknown_ : word;
    const NgramWalker::Step step = token == kAbsent ? NgramWalker::Step{NgramModel::kEmpty, rarest_}
                                                    : walker_.Next(history, token);
    return {.state = {.history = step.history},
            .log_prob = Natural(step.log_prob) - (word == kAbsent ? unk_penalty_ : 0)};
  }

 private:
  NgramModel model_;
  NgramWalker walker_;
  float unk_penalty_;
  int unknown_ = kAbsent;
  float rarest_ = 0;
};

/// A model whose tokens are the units.
class UnitLm final : public NgramLm {
 public:
  UnitLm(NgramModel ngrams, const std::string& name, const Speller& speller, float unk_penalty)
      : NgramLm(std::move(ngrams), speller, unk_penalty), words_(speller.num_units() + 1, kAbsent) {
    MissingWords missing;
    for (int unit = 1; unit <= speller.num_units(); ++unit) {
      const int word = model().FindWord(speller.Name(unit));
      if (word >= kFirstWord) {
        words_[unit] = word;
      } else if (unit == speller.space()) {
        Warn("{} lacks {}, so it has no say in where words end.", name, speller.Name(unit));
      } else {
        missing.Add(speller.Name(unit));
      }
    }
    if (missing.total() == 0) return;
    const std::string finding =
        fmt::format("{} lacks {} of the {} units, such as {}", name, missing.total(),
                    speller.num_units(), missing.Examples());
    const int num_letters = speller.num_units() - (speller.space() == Speller::kNoSpace ? 0 : 1);
    if (NextToNone(num_letters - missing.total(),
                   std::min(num_letters, model().num_words() - kFirstWord))) {
      throw Error("{}. Check that both use the same letter case and script.", finding);
    }
    Warn("{}. They are scored as unknown.", finding);
  }

  Step Extend(State state, int unit) const override {
    if (unit == speller().space() && words_[unit] == kAbsent) return {state};
    Step step = Predict(state.history, words_[unit]);
    step.tokens = 1;
    return step;
  }

  double Finish(State state) const override {
    return Predict(state.history, NgramModel::kEnd).log_prob;
  }

 private:
  std::vector<int> words_;  // The model's word for each unit.
};

/// A model over words. An unfinished word is charged for the likeliest word that it could become,
/// or the search would favour prefixes that put off the end of a word.
class WordLm final : public NgramLm {
 public:
  WordLm(NgramModel ngrams, const std::string& name, const Speller& speller, float unk_penalty)
      : NgramLm(std::move(ngrams), speller, unk_penalty),
        unknown_guess_(Predict(NgramModel::kEmpty, kAbsent).log_prob),
        log_prob_of_unit_(-std::log(speller.num_units())) {
    if (!speller.marks_words()) {
      throw Error(
          "{} is a model over words, but no unit parts words. Name that unit with --space-char, "
          "use a model over the units, or give decode-faster a graph with a lexicon.",
          name);
    }
    tree_.FindOrAdd({kAbsent, 0});
    nodes_.push_back({.guess = 0});
    for (int word = kFirstWord; word < model().num_words(); ++word) Insert(word);
    ReportUnspellableWords(name);
  }

  Step Extend(State state, int unit) const override {
    Step step = speller().BeginsWord(unit) ? EndWord(state) : Step{state};
    const std::string_view letters = speller().Letters(unit);
    if (letters.empty()) return step;
    step.log_prob -= Guess(step.state);
    step.tokens = step.state.length == 0 ? 1 : 0;
    step.state.letters = Descend(step.state.letters, letters);
    ++step.state.length;
    step.log_prob += Guess(step.state);
    return step;
  }

  double MostLogProb(State state) const override { return -Guess(state); }

  double Finish(State state) const override {
    const Step step = EndWord(state);
    return step.log_prob + Predict(step.state.history, NgramModel::kEnd).log_prob;
  }

 private:
  struct Node {
    int word = kAbsent;
    double guess;  // The highest unigram of the words that begin so.
  };

  void Insert(int word) {
    const double unigram = Predict(NgramModel::kEmpty, word).log_prob;
    int node = 0;
    for (const char byte : model().Spelling(word)) {
      node = tree_.FindOrAdd({node, byte});
      nodes_.resize(tree_.size(), {.guess = unigram});
      nodes_[node].guess = std::max(nodes_[node].guess, unigram);
    }
    nodes_[node].word = word;
  }

  /// kAbsent once the letters begin no word.
  int Descend(int node, std::string_view letters) const {
    for (const char byte : letters) {
      if (node != kAbsent) node = tree_.Find({node, byte});
    }
    return node;
  }

  // An unknown word pays for each of its units too, or running words together would be cheap.
  double Guess(State state) const {
    return state.letters == kAbsent ? unknown_guess_ + state.length * log_prob_of_unit_
                                    : nodes_[state.letters].guess;
  }

  Step EndWord(State state) const {
    if (state.length == 0) return {state};
    const int word = state.letters == kAbsent ? kAbsent : nodes_[state.letters].word;
    Step step = Predict(state.history, word);
    if (word == kAbsent) step.log_prob += state.length * log_prob_of_unit_;
    step.log_prob -= Guess(state);
    return step;
  }

  void ReportUnspellableWords(const std::string& name) const {
    SymbolTable alphabet;
    for (int unit = 1; unit <= speller().num_units(); ++unit) {
      alphabet.FindOrAdd(speller().Letters(unit));
      for (const auto& letter : SplitCharacters(speller().Letters(unit))) {
        alphabet.FindOrAdd(letter);
      }
    }
    const auto is_known = [&](const std::string& text) { return alphabet.Find(text).has_value(); };
    MissingWords missing;
    int num_words = 0;
    for (int word = kFirstWord; word < model().num_words(); ++word) {
      const std::string& spelling = model().Spelling(word);
      if (IsUnknownWord(spelling)) continue;
      ++num_words;
      if (!is_known(spelling) && !std::ranges::all_of(SplitCharacters(spelling), is_known)) {
        missing.Add(spelling);
      }
    }
    if (missing.total() == 0) return;
    const std::string finding =
        fmt::format("the units cannot spell {} of the {} words of {}, such as {}", missing.total(),
                    num_words, name, missing.Examples());
    if (MostlyUnknown(missing.total(), num_words)) {
      throw Error("{}. Check that both use the same letter case and script.", finding);
    }
    Warn("{}.", finding);
  }

  PairIndex tree_;  // Numbers a node by its parent and its last byte. The root is 0.
  std::vector<Node> nodes_;
  double unknown_guess_;
  double log_prob_of_unit_;
};

/// Whether nearly all of the model's words are units or single characters.
bool IsOverUnits(const NgramModel& model, const Speller& speller) {
  SymbolTable units;
  for (int unit = 1; unit <= speller.num_units(); ++unit) units.FindOrAdd(speller.Name(unit));
  int longer = 0;
  for (int word = kFirstWord; word < model.num_words(); ++word) {
    const std::string& spelling = model.Spelling(word);
    if (!IsUnknownWord(spelling) && !units.Find(spelling) && SplitCharacters(spelling).size() > 1) {
      ++longer;
    }
  }
  return NextToNone(longer, model.num_words() - kFirstWord);
}

}  // namespace

PrefixLm::Step PrefixLm::Sentence(std::span<const int> units) const {
  Step sum{Start()};
  for (const int unit : units) {
    const Step step = Extend(sum.state, unit);
    sum = {step.state, sum.log_prob + step.log_prob, sum.tokens + step.tokens};
  }
  sum.log_prob += Finish(sum.state);
  return sum;
}

void PrefixLmOptions::Register(Options& options) {
  options.AddChoice("lm-type", &type,
                    {{"auto", Type::kAuto}, {"char", Type::kCharacters}, {"word", Type::kWords}},
                    "Whether the language model's tokens are the units (char) or words.");
  options.Add("unk-penalty", &unk_penalty,
              "Taken from the natural log-probability of a token outside the language model.");
}

void PrefixLmOptions::Check() const { RequireInRange("--unk-penalty", unk_penalty, 0, 1e6); }

std::unique_ptr<PrefixLm> MakePrefixLm(NgramModel model, const std::string& name,
                                       const Speller& speller, const PrefixLmOptions& options) {
  using enum PrefixLmOptions::Type;
  const bool over_units =
      options.type == kAuto ? IsOverUnits(model, speller) : options.type == kCharacters;
  Log("{} is taken as a {}-gram model over {}.", name, model.order(),
      over_units ? "units" : "words");
  if (over_units) {
    return std::make_unique<UnitLm>(std::move(model), name, speller, options.unk_penalty);
  }
  return std::make_unique<WordLm>(std::move(model), name, speller, options.unk_penalty);
}

}  // namespace ossicle
