#include "prefix/prefix-search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "prefix/prefix-phrases.h"
#include "prefix/top-units.h"
#include "search/greedy.h"
#include "search/score-check.h"

namespace ossicle {
namespace {

// Prefixes are recombined at this interval, if they end in the same so many units.
constexpr int kFramesBetweenRecombinations = 16;
constexpr int kRecentUnits = 4;

double LogAdd(double a, double b) {
  constexpr double kNegligible = -18;
  constexpr double kLinear = -8;  // Below it, log(1 + x) is x to a float's precision.
  const double larger = std::max(a, b);
  const double gap = std::min(a, b) - larger;  // NaN if both are impossible.
  if (!(gap > kNegligible)) return larger;
  const float ratio = std::exp(static_cast<float>(gap));
  return larger + (gap < kLinear ? ratio : std::log(1 + ratio));
}

}  // namespace

void PrefixSearchOptions::Register(Options& options) {
  options.Add("beam-size", &beam_size, "The most prefixes to keep at a frame.");
  options.Add("beam", &beam, "Drop prefixes that score this much less than the best.");
  options.Add("max-units", &max_units,
              "Only so many of a frame's likeliest units can begin new prefixes.");
  options.Add("unit-beam", &unit_beam,
              "Nor can a unit that scores this much less than its frame's best column.");
  options.Add("lm-weight", &lm_weight, "Multiplies the language model's natural logarithms.");
  options.Add("insertion-bonus", &insertion_bonus,
              "Added for each word with a model over words, and otherwise for each unit.");
  options.Add("nbest", &nbest, "Texts to write for each utterance; above 1, as ID-1, ID-2, ...");
}

void PrefixSearchOptions::Check() const {
  RequireAtLeast("--beam-size", beam_size, 1);
  RequireAtLeast("--beam", beam, 0);
  RequireAtLeast("--max-units", max_units, 1);
  RequireAtLeast("--unit-beam", unit_beam, 0.01);
  RequireInRange("--lm-weight", lm_weight, 0, 1e6);
  RequireInRange("--insertion-bonus", insertion_bonus, -1e6, 1e6);
  RequireAtLeast("--nbest", nbest, 1);
  if (nbest > beam_size) {
    throw Error("--nbest={} is more than the beam holds. Raise --beam-size from {}.", nbest,
                beam_size);
  }
}

PrefixSearch::PrefixSearch(const PrefixLm& lm, const PrefixSearchOptions& options)
    : lm_(lm), options_(options), space_(lm.tokenizer().space()) {}

void PrefixSearch::SetPhrases(const std::shared_ptr<const PhraseSet>& phrases) {
  auto own = std::dynamic_pointer_cast<const PrefixPhrases>(phrases);
  if (phrases && (!own || &own->lm() != &lm_)) {
    throw Error("the phrases were not compiled for this search's units and language model.");
  }
  phrases_ = std::move(own);
  beam_.clear();
}

void PrefixSearch::Begin() {
  num_frames_ = 0;
  tree_ = PrefixTree();
  beam_.clear();
  slots_.clear();
  nbest_.clear();
  // The empty text counts as ending in a space, so that spaces before the first word vanish.
  candidates_ = {{.parent = kNone,
                  .last = std::max(space_, 0),
                  .node = PrefixTree::kRoot,
                  .state = lm_.Start(),
                  .phrase_state = phrases_ ? phrases_->Start() : 0,
                  .in_blank = 0,
                  .acoustic = 0,
                  .score = 0}};
  AdmitCandidates();
}

void PrefixSearch::Advance(const Matrix& scores) {
  RequireColumnsForUnits(scores, lm_.tokenizer().num_units());
  for (int row = 0; row < scores.rows() && !beam_.empty(); ++row) {
    ContinuePrefixes(scores.Row(row));
    if (phrases_) {
      ExtendPrefixes<true>(scores.Row(row));
    } else {
      ExtendPrefixes<false>(scores.Row(row));
    }
    Prune();
    AdmitCandidates();
    if (++num_frames_ % kFramesBetweenRecombinations == 0) RecombinePrefixes();
  }
}

Hypothesis PrefixSearch::PartialResult() const {
  return Hypothesis::FromTexts(WordsOf(PartialUnits()));
}

std::vector<int> PrefixSearch::PartialUnits() const {
  if (beam_.empty()) return {};
  return tree_.Units(std::ranges::max(beam_, {}, &Prefix::score).node);
}

Hypothesis PrefixSearch::Finish() {
  if (beam_.empty()) throw Skip("without a path", "its scores rule out every text in the beam.");
  RankTexts();
  return Hypothesis::FromTexts(nbest_.front().words);
}

// Makes a candidate of each prefix in the beam, with all the ways into it from the beam.
void PrefixSearch::ContinuePrefixes(std::span<const float> frame) {
  double best = kImpossible;
  for (const Prefix& prefix : beam_) {
    double into_unit = prefix.last == space_ ? prefix.acoustic : prefix.in_unit;
    if (const int slot = SlotOf(prefix.parent); slot != kNone) {
      into_unit = LogAdd(into_unit, beam_[slot].Before(prefix.last));
    }
    Prefix& next = candidates_.emplace_back(prefix);
    next.in_blank = prefix.acoustic + frame[0];
    next.in_unit = into_unit + frame[prefix.last];
    next.acoustic = LogAdd(next.in_blank, next.in_unit);
    next.score += next.acoustic - prefix.acoustic;
    best = std::max(best, next.score);
  }
  cutoff_ = best - options_.beam;
  Prune();
}

// Adds the prefixes that are new to the beam. Each has one way into it, so its score is final
// at once, and what cannot beat the cutoff need not be put to the language model.
template <bool kHasPhrases>
void PrefixSearch::ExtendPrefixes(std::span<const float> frame) {
  double highest = kImpossible;
  upper_bounds_.clear();
  for (const Prefix& prefix : beam_) {
    upper_bounds_.push_back(prefix.score + options_.lm_weight * lm_.LogProbBound(prefix.state) +
                            std::max(options_.insertion_bonus, 0.0F));
    if constexpr (kHasPhrases) upper_bounds_.back() += phrases_->GainBound(prefix.phrase_state);
    highest = std::max(highest, upper_bounds_.back());
  }
  if constexpr (kHasPhrases) highest += phrases_->ExtraGainBound();
  const float best_unit_score = HighestScore(frame.subspan(1));
  const float lowest_wanted = std::max(frame[0], best_unit_score) - options_.unit_beam;
  const auto floor = [&] { return std::max(static_cast<float>(cutoff_ - highest), lowest_wanted); };
  if (best_unit_score <= floor()) return;
  FindTopUnits(frame, floor(), options_.max_units, &top_units_);
  // The best unit usually raises the floor above nearly all the others, so they are never sorted.
  while (const int unit = TakeBestUnit(frame, floor(), &top_units_)) {
    double unit_bound = frame[unit];
    if constexpr (kHasPhrases) unit_bound += phrases_->ExtraGainBound(unit);
    for (size_t slot = 0; slot < beam_.size(); ++slot) {
      if (upper_bounds_[slot] + unit_bound > cutoff_) {
        Extend<kHasPhrases>(beam_[slot], unit, frame[unit]);
      }
    }
  }
}

template <bool kHasPhrases>
void PrefixSearch::Extend(const Prefix& prefix, int unit, float unit_score) {
  if (unit == space_ && prefix.last == space_) return;
  const PrefixLm::Step step = lm_.Extend(prefix.state, unit);
  const double acoustic = prefix.Before(unit) + unit_score;
  double score = prefix.score + (acoustic - prefix.acoustic) + WeightedScore(step);
  PhraseAutomaton::Step match{};
  if constexpr (kHasPhrases) {
    match = phrases_->Extend(prefix.phrase_state, unit);
    score += match.gain;
  }
  if (score <= cutoff_ || SlotOf(tree_.Find(prefix.node, unit)) != kNone) return;
  candidates_.push_back({.parent = prefix.node,
                         .last = unit,
                         .state = step.state,
                         .phrase_state = match.state,
                         .in_unit = acoustic,
                         .acoustic = acoustic,
                         .score = score});
  cutoff_ = std::max(cutoff_, score - options_.beam);
  if (std::ssize(candidates_) / 2 >= options_.beam_size) Prune();
}

// Keeps the best candidates, and raises the cutoff to what a further one would have to beat.
void PrefixSearch::Prune() {
  std::erase_if(candidates_,
                [&](const Prefix& p) { return p.score < cutoff_ || p.score == kImpossible; });
  if (std::ssize(candidates_) > options_.beam_size) {
    const auto end = candidates_.begin() + options_.beam_size;
    std::ranges::nth_element(candidates_, end, std::greater(), &Prefix::score);
    candidates_.erase(end, candidates_.end());
  }
  if (std::ssize(candidates_) == options_.beam_size) {
    cutoff_ = std::ranges::min(candidates_, {}, &Prefix::score).score;
  }
}

void PrefixSearch::AdmitCandidates() {
  for (const Prefix& prefix : beam_) slots_[prefix.node] = kNone;
  std::swap(beam_, candidates_);
  candidates_.clear();
  for (Prefix& prefix : beam_) {
    if (prefix.node == kNone) prefix.node = tree_.FindOrAdd(prefix.parent, prefix.last);
  }
  if (tree_.CollectionDue()) CollectGarbage();
  slots_.resize(tree_.size(), kNone);
  for (int slot = 0; const Prefix& prefix : beam_) slots_[prefix.node] = slot++;
}

// Prefixes that differ only long ago have the same future, so the worse of them can never win. Left
// alone, they would fill the beam of a long recording, and make the search a greedy one.
void PrefixSearch::RecombinePrefixes() {
  using Context = std::array<int, 3 + kRecentUnits>;
  std::vector<Context> contexts;
  contexts.reserve(beam_.size());
  for (const Prefix& prefix : beam_) {
    contexts.push_back({prefix.state.history, prefix.state.trie_node, prefix.phrase_state});
    tree_.GetLastUnits(prefix.node, std::span(contexts.back()).last(kRecentUnits));
  }
  std::vector<int> slots(beam_.size());  // By context, and within one, best first.
  std::iota(slots.begin(), slots.end(), 0);
  std::ranges::sort(slots, [&](int a, int b) {
    const int order = std::memcmp(contexts[a].data(), contexts[b].data(), sizeof(Context));
    return order != 0 ? order < 0 : std::pair(-beam_[a].score, a) < std::pair(-beam_[b].score, b);
  });
  for (int i = 0; i < std::ssize(slots); ++i) {
    const bool is_among_nbest =
        i < options_.nbest || contexts[slots[i - options_.nbest]] != contexts[slots[i]];
    if (is_among_nbest) candidates_.push_back(beam_[slots[i]]);
  }
  AdmitCandidates();
}

void PrefixSearch::CollectGarbage() {
  std::vector<int> nodes;
  nodes.reserve(beam_.size());
  for (const Prefix& prefix : beam_) nodes.push_back(prefix.node);
  tree_.CollectGarbage(nodes);
  for (size_t slot = 0; slot < beam_.size(); ++slot) {
    beam_[slot].node = nodes[slot];
    beam_[slot].parent = tree_.Parent(nodes[slot]);
  }
}

void PrefixSearch::RankTexts() {
  // A prefix that ends in a space has the same text as its parent.
  std::map<int, double> acoustic_of_node;
  for (const Prefix& prefix : beam_) {
    const bool ends_in_space = prefix.last == space_ && prefix.node != PrefixTree::kRoot;
    const int node = ends_in_space ? prefix.parent : prefix.node;
    double& sum = acoustic_of_node.try_emplace(node, kImpossible).first->second;
    sum = LogAdd(sum, prefix.acoustic);
  }
  SentenceScorer scorer(lm_);
  std::vector<std::pair<int, NbestEntry>> ranked;
  for (const auto& [node, acoustic] : acoustic_of_node) {
    const std::vector<int> units = tree_.Units(node);
    const PrefixLm::Step sentence = scorer.Score(units);
    const double bonus = phrases_ ? phrases_->ScoreSentence(units) : 0;
    ranked.push_back(
        {node, {{}, acoustic + WeightedScore(sentence) + bonus, acoustic, sentence.log_prob}});
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return -entry.second.score; });

  // Pieces of words can spell one text in several ways.
  std::set<std::vector<std::string>> seen;
  nbest_.clear();
  for (auto& [node, entry] : ranked) {
    if (std::ssize(nbest_) == options_.nbest) break;
    entry.words = WordsOf(tree_.Units(node));
    if (seen.insert(entry.words).second) nbest_.push_back(std::move(entry));
  }
  best_units_ = tree_.Units(ranked.front().first);
}

std::vector<std::string> PrefixSearch::WordsOf(std::span<const int> units) const {
  return phrases_ ? phrases_->Decode(units) : lm_.tokenizer().Decode(units);
}

}  // namespace ossicle
