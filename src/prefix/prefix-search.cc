#include "prefix/prefix-search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "lm/pair-index.h"
#include "prefix/likely-units.h"

namespace ossicle {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();
constexpr int kNone = PairIndex::kAbsent;

double LogAdd(double a, double b) {
  constexpr double kNegligible = -18;
  const double larger = std::max(a, b);
  const double gap = std::min(a, b) - larger;  // NaN if both are impossible.
  return gap > kNegligible ? larger + std::log(1 + std::exp(static_cast<float>(gap))) : larger;
}

/// A sequence of units, and the log-probabilities of the ways that the frames so far spell it.
struct Prefix {
  int parent;  // The node of the sequence without its last unit.
  int last;
  int node = kNone;  // A candidate gets one only when it enters the beam.
  PrefixLm::State state;
  double in_blank = kImpossible;
  double in_unit = kImpossible;
  double acoustic;  // Those two together.
  double score;     // With the language model and the bonuses.

  /// The ways after which a frame of `unit` is a new unit, and no repeat of the last.
  double Before(int unit) const { return unit == last ? in_blank : acoustic; }
};

class Search {
 public:
  Search(const PrefixLm& lm, const PrefixSearchOptions& options)
      : lm_(lm), options_(options), space_(lm.speller().space()) {
    // The empty text counts as ending in a space, so that spaces before the first word vanish.
    candidates_.push_back({.parent = kNone,
                           .last = std::max(space_, 0),
                           .state = lm.Start(),
                           .in_blank = 0,
                           .acoustic = 0,
                           .score = 0});
    AdmitCandidates();
  }

  void Advance(std::span<const float> frame) {
    ContinuePrefixes(frame);
    ExtendPrefixes(frame);
    Prune();
    AdmitCandidates();
  }

  /// Prefixes that differ only long ago have the same future, so the worse of them can never win.
  /// Left alone, they would fill the beam of a long recording, and make the search a greedy one.
  void DropOutdonePrefixes() {
    constexpr int kRecentUnits = 16;
    using Ending = std::tuple<int, int, std::array<int, kRecentUnits>>;
    std::vector<std::tuple<Ending, double, int>> order;
    for (int slot = 0; const Prefix& prefix : beam_) {
      std::array<int, kRecentUnits> recent{};
      for (int i = 0, node = prefix.node; i < kRecentUnits && node != kRoot; ++i) {
        std::tie(node, recent[i]) = tree_[node];
      }
      order.emplace_back(Ending(prefix.state.history, prefix.state.letters, recent), -prefix.score,
                         slot++);
    }
    std::sort(order.begin(), order.end());
    for (int i = 0; i < std::ssize(order); ++i) {
      const auto& [ending, cost, slot] = order[i];
      if (i < options_.nbest || std::get<Ending>(order[i - options_.nbest]) != ending) {
        candidates_.push_back(beam_[slot]);
      }
    }
    AdmitCandidates();
  }

  std::vector<Hypothesis> Finish() const {
    std::map<int, double> acoustics;
    for (const Prefix& prefix : beam_) {
      const int node = prefix.last == space_ && prefix.node != kRoot ? prefix.parent : prefix.node;
      double& sum = acoustics.try_emplace(node, kImpossible).first->second;
      sum = LogAdd(sum, prefix.acoustic);
    }
    std::vector<std::pair<int, Hypothesis>> ranked;
    for (const auto& [node, acoustic] : acoustics) {
      const PrefixLm::Step sentence = lm_.Sentence(Units(node));
      ranked.push_back({node, {{}, acoustic + Gain(sentence), acoustic, sentence.log_prob}});
    }
    std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return -entry.second.score; });

    // Pieces of words can spell one text in several ways.
    std::set<std::vector<std::string>> seen;
    std::vector<Hypothesis> best;
    for (auto& [node, hypothesis] : ranked) {
      if (std::ssize(best) == options_.nbest) break;
      hypothesis.words = lm_.speller().Spell(Units(node));
      if (seen.insert(hypothesis.words).second) best.push_back(std::move(hypothesis));
    }
    return best;
  }

 private:
  static constexpr int kRoot = 0;
  static constexpr int kFewestToCollect = 1 << 16;

  double Gain(const PrefixLm::Step& step) const {
    return options_.lm_weight * step.log_prob + double{options_.insertion_bonus} * step.tokens;
  }

  /// Makes a candidate of each prefix in the beam, with all the ways into it from the beam.
  void ContinuePrefixes(std::span<const float> frame) {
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

  /// Adds the prefixes that are new to the beam. Each has one way into it, so its score is final
  /// at once, and what cannot beat the cutoff need not be put to the language model.
  void ExtendPrefixes(std::span<const float> frame) {
    double highest = kImpossible;
    ceilings_.clear();
    for (const Prefix& prefix : beam_) {
      ceilings_.push_back(prefix.score + options_.lm_weight * lm_.MostLogProb(prefix.state) +
                          std::max(options_.insertion_bonus, 0.0F));
      highest = std::max(highest, ceilings_.back());
    }
    FindLikelyUnits(frame, static_cast<float>(cutoff_ - highest), options_.max_units, &units_);
    for (const int unit : units_) {
      if (highest + frame[unit] <= cutoff_) break;
      for (size_t slot = 0; slot < beam_.size(); ++slot) {
        if (ceilings_[slot] + frame[unit] > cutoff_) Extend(beam_[slot], unit, frame[unit]);
      }
    }
  }

  void Extend(const Prefix& prefix, int unit, float unit_score) {
    if (unit == space_ && prefix.last == space_) return;
    const PrefixLm::Step step = lm_.Extend(prefix.state, unit);
    const double acoustic = prefix.Before(unit) + unit_score;
    const double score = prefix.score + (acoustic - prefix.acoustic) + Gain(step);
    if (score <= cutoff_ || SlotOf(tree_.Find({prefix.node, unit})) != kNone) return;
    candidates_.push_back({.parent = prefix.node,
                           .last = unit,
                           .state = step.state,
                           .in_unit = acoustic,
                           .acoustic = acoustic,
                           .score = score});
    cutoff_ = std::max(cutoff_, score - options_.beam);
    if (std::ssize(candidates_) / 2 >= options_.beam_size) Prune();
  }

  /// Keeps the best candidates, and raises the cutoff to what a further one would have to beat.
  void Prune() {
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

  void AdmitCandidates() {
    for (const Prefix& prefix : beam_) slots_[prefix.node] = kNone;
    std::swap(beam_, candidates_);
    candidates_.clear();
    for (Prefix& prefix : beam_) {
      if (prefix.node == kNone) prefix.node = tree_.FindOrAdd({prefix.parent, prefix.last});
    }
    if (tree_.size() >= next_collection_) CollectGarbage();
    slots_.resize(tree_.size(), kNone);
    for (int slot = 0; const Prefix& prefix : beam_) slots_[prefix.node] = slot++;
  }

  /// Keeps only the nodes that lead to the beam. A node's number is higher than its parent's.
  void CollectGarbage() {
    std::vector<bool> needed(tree_.size());
    for (const Prefix& prefix : beam_) {
      for (int node = prefix.node; node != kNone && !needed[node]; node = tree_[node].first) {
        needed[node] = true;
      }
    }
    PairIndex kept;
    std::vector<int> new_numbers(tree_.size());
    for (int node = 0; node < tree_.size(); ++node) {
      if (!needed[node]) continue;
      const auto [parent, unit] = tree_[node];
      new_numbers[node] = kept.FindOrAdd({node == kRoot ? kNone : new_numbers[parent], unit});
    }
    tree_ = std::move(kept);
    for (Prefix& prefix : beam_) {
      prefix.node = new_numbers[prefix.node];
      prefix.parent = tree_[prefix.node].first;
    }
    next_collection_ = std::max(kFewestToCollect, 2 * tree_.size());
  }

  int SlotOf(int node) const { return node == kNone ? kNone : slots_[node]; }

  std::vector<int> Units(int node) const {
    std::vector<int> units;
    for (; node != kRoot; node = tree_[node].first) units.push_back(tree_[node].second);
    std::reverse(units.begin(), units.end());
    return units;
  }

  const PrefixLm& lm_;
  const PrefixSearchOptions& options_;
  const int space_;

  PairIndex tree_;  // Numbers a sequence by its parent's node and its last unit.
  int next_collection_ = kFewestToCollect;
  std::vector<Prefix> beam_;
  std::vector<int> slots_;  // For each node, its place in beam_, or kNone.

  std::vector<Prefix> candidates_;
  double cutoff_ = kImpossible;
  std::vector<double> ceilings_;  // For each slot, the most that a unit scoring 0 could make of it.
  std::vector<int> units_;
};

}  // namespace

void PrefixSearchOptions::Register(Options& options) {
  options.Add("beam-size", &beam_size, "The most prefixes to keep at a frame.");
  options.Add("beam", &beam, "Drop prefixes that score this much less than the best.");
  options.Add("max-units", &max_units,
              "Only so many of a frame's likeliest units can begin new prefixes.");
  options.Add("lm-weight", &lm_weight, "Multiplies the language model's natural logarithms.");
  options.Add("insertion-bonus", &insertion_bonus,
              "Added for each word with a model over words, and otherwise for each unit.");
  options.Add("nbest", &nbest, "Texts to write for each utterance; above 1, as ID-1, ID-2, ...");
}

void PrefixSearchOptions::Check() const {
  RequireAtLeast("--beam-size", beam_size, 1);
  RequireAtLeast("--beam", beam, 0);
  RequireAtLeast("--max-units", max_units, 1);
  RequireInRange("--lm-weight", lm_weight, 0, 1e6);
  RequireInRange("--insertion-bonus", insertion_bonus, -1e6, 1e6);
  RequireAtLeast("--nbest", nbest, 1);
  if (nbest > beam_size) {
    throw Error("--nbest={} is more than the beam holds. Raise --beam-size from {}.", nbest,
                beam_size);
  }
}

std::vector<Hypothesis> SearchPrefixes(const Matrix& scores, const PrefixLm& lm,
                                       const PrefixSearchOptions& options) {
  constexpr int kFramesBetweenDrops = 16;
  Search search(lm, options);
  for (int frame = 0; frame < scores.rows(); ++frame) {
    search.Advance(scores.Row(frame));
    if ((frame + 1) % kFramesBetweenDrops == 0) search.DropOutdonePrefixes();
  }
  return search.Finish();
}

}  // namespace ossicle
