#include "graph/grammar.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/log.h"
#include "base/options.h"
#include "lang/fragments.h"
#include "lang/lexicon.h"
#include "lang/oov.h"

namespace ossicle {
namespace {

constexpr int kEmpty = NgramModel::kEmpty;
constexpr int kAbsent = NgramModel::kAbsent;

bool IsSentenceMark(int word) { return word == NgramModel::kStart || word == NgramModel::kEnd; }

bool IsOrdinary(const std::string& word) {
  return !IsReservedWord(word) && !IsUnknownWord(word) && !ParseFragment(word);
}

class GrammarBuilder {
 public:
  GrammarBuilder(const NgramModel& model, const SymbolTable& words, const GrammarOptions& options)
      : model_(model), words_(words), options_(options), states_(model.num_ngrams(), kAbsent) {
    for (int word = 0; word < model.num_words(); ++word) {
      const std::string& spelling = model.Spelling(word);
      const bool usable = IsSentenceMark(word) || !IsReservedWord(spelling);
      labels_.push_back(usable ? words.Find(spelling).value_or(0) : 0);
    }
  }

  FlatGraph Build() {
    const std::vector<int> ngrams = UsableNgrams();
    const int after_start = std::max(kEmpty, model_.Find(kEmpty, NgramModel::kStart));
    AddState(kEmpty);
    AddState(after_start);
    for (const int ngram : ngrams) AddState(model_.Context(ngram));

    int start = states_[after_start];
    int end = kAbsent;
    if (options_.keep_sentence_marks) {
      const int label = labels_[NgramModel::kStart];
      start = AddBareState(kInfiniteCost);
      arcs_[start].push_back({label, label, 0, states_[after_start]});
      end = AddBareState(0);
    }
    for (const int ngram : ngrams) AddNgram(ngram, end);
    for (int context = 1; context < model_.num_ngrams(); ++context) {
      if (states_[context] == kAbsent) continue;
      AddArc(context, options_.backoff_label, 0, model_[context].log_backoff,
             model_.Shorter(context));
    }
    AddSpellingLoop();
    return {arcs_, final_costs_, start};
  }

 private:
  /// Those that predict a word, and have only words with labels.
  std::vector<int> UsableNgrams() const {
    std::vector<int> ngrams;
    std::vector<bool> usable(model_.num_ngrams(), true);
    for (int ngram = 1; ngram < model_.num_ngrams(); ++ngram) {
      const int word = model_.LastWord(ngram);
      usable[ngram] = usable[model_.Context(ngram)] && (labels_[word] != 0 || IsSentenceMark(word));
      if (usable[ngram] && word != NgramModel::kStart) ngrams.push_back(ngram);
    }
    return ngrams;
  }

  int AddBareState(float final_cost) {
    arcs_.emplace_back();
    final_costs_.push_back(final_cost);
    return static_cast<int>(arcs_.size()) - 1;
  }

  void AddState(int context) {
    if (states_[context] == kAbsent) states_[context] = AddBareState(kInfiniteCost);
  }

  void AddNgram(int ngram, int end_state) {
    const int context = model_.Context(ngram);
    const int label = labels_[model_.LastWord(ngram)];
    const float log_prob = model_[ngram].log_prob;
    if (model_.LastWord(ngram) != NgramModel::kEnd) {
      AddArc(context, label, label, log_prob, ngram);
    } else if (options_.keep_sentence_marks) {
      arcs_[states_[context]].push_back({label, label, Cost(log_prob), end_state});
    } else {
      final_costs_[states_[context]] = Cost(log_prob);
    }
  }

  /// From a history that nothing extends one can only back off, so the arc does that at once.
  void AddArc(int context, int input, int output, double log_weight, int history) {
    for (; states_[history] == kAbsent; history = model_.Shorter(history)) {
      log_weight += model_[history].log_backoff;
    }
    if (Cost(log_weight) == kInfiniteCost) return;
    arcs_[states_[context]].push_back({input, output, Cost(log_weight), states_[history]});
  }

  /// Lets a run of fragments stand for a word after any history, by way of the unigrams' state.
  /// All are equally likely. A further cost for the word would run unknown words together.
  void AddSpellingLoop() {
    std::vector<int> fragments = words_.Ids();
    std::erase_if(fragments, [&](int label) { return !ParseFragment(words_.Symbol(label)); });
    if (fragments.empty()) return;
    const int unigrams = states_[kEmpty];
    const int within_word = AddBareState(kInfiniteCost);
    arcs_[within_word].push_back({options_.backoff_label, 0, 0, unigrams});
    const float cost = Cost(-std::log10(fragments.size()));
    for (const int label : fragments) {
      const std::optional<Fragment> fragment = ParseFragment(words_.Symbol(label));
      const int from = fragment && fragment->begins_word ? unigrams : within_word;
      arcs_[from].push_back({label, label, cost, within_word});
    }
  }

  float Cost(double log_weight) const {
    return static_cast<float>(0 - log_weight * options_.cost_of_decade);
  }

  const NgramModel& model_;
  const SymbolTable& words_;
  const GrammarOptions& options_;
  std::vector<int> labels_;  // For each word of the model; 0 if it has none.
  std::vector<int> states_;  // For each n-gram of the model.
  std::vector<std::vector<GraphArc>> arcs_;
  std::vector<float> final_costs_;
};

}  // namespace

FlatGraph MakeGrammar(const NgramModel& model, const SymbolTable& words,
                      const GrammarOptions& options) {
  return GrammarBuilder(model, words, options).Build();
}

void CompareVocabularies(const NgramModel& model, const std::string& model_name,
                         const SymbolTable& words, const std::string& words_name) {
  int64_t shared = 0;
  MissingWords only_model;
  for (int word = 0; word < model.num_words(); ++word) {
    const std::string& spelling = model.Spelling(word);
    if (IsSentenceMark(word) || !IsOrdinary(spelling)) continue;
    if (words.Find(spelling)) {
      ++shared;
    } else {
      only_model.Add(spelling);
    }
  }
  MissingWords only_words;
  bool has_fragments = false;
  for (const int id : words.Ids()) {
    const std::string& spelling = words.Symbol(id);
    has_fragments |= ParseFragment(spelling).has_value();
    if (IsOrdinary(spelling) && model.FindWord(spelling) == kAbsent) only_words.Add(spelling);
  }

  if (IsNegligibleShare(shared, shared + std::min(only_model.total(), only_words.total()))) {
    throw Error(
        "{} and {} have only {} words in common. Words of the first alone: {}. Of the second "
        "alone: {}. Check that both use the same letter case and script.",
        model_name, words_name, shared, only_model.Examples(), only_words.Examples());
  }
  const char* outcome = has_fragments ? "They count as unknown words" : "They cannot be recognised";
  if (only_model.total() > 0) {
    Warn("{} of the {} words of {} are not in {}, such as {}. {}.", only_model.total(),
         shared + only_model.total(), model_name, words_name, only_model.Examples(), outcome);
  }
  if (only_words.total() > 0) {
    Log("{} of the {} words of {} are not in {}, such as {}. {}.", only_words.total(),
        shared + only_words.total(), words_name, model_name, only_words.Examples(), outcome);
  }
}

void RequireLowOovRate(const NgramModel& model, const std::string& model_name,
                       const SymbolTable& words, const std::string& words_name,
                       double max_oov_rate) {
  RequireInRange("--max-unknown-share", max_oov_rate, 0, 1);
  double total = 0;
  double unknown = 0;
  for (int word = 0; word < model.num_words(); ++word) {
    const int unigram = model.Find(kEmpty, word);
    if (unigram == kAbsent || IsSentenceMark(word) || !IsOrdinary(model.Spelling(word))) continue;
    const double probability = std::pow(10.0, model[unigram].log_prob);
    total += probability;
    if (!words.Find(model.Spelling(word))) unknown += probability;
  }
  constexpr double kRounding = 1e-4;  // Of the logarithms in an ARPA file.
  if (unknown <= (max_oov_rate + kRounding) * total) return;
  throw Error(
      "words that are not in {} have {:.0f}% of the probability in {}, which is over {:g}%. Check "
      "that both have the same letter case, punctuation and script. If the graph is meant for so "
      "few of the words, give --max-unknown-share=1.",
      words_name, 100 * unknown / total, model_name, 100 * max_oov_rate);
}

}  // namespace ossicle
