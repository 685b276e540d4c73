#pragma once

#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "prefix/prefix-lm.h"
#include "prefix/prefix-tree.h"
#include "search/search.h"

namespace ossicle {

class PrefixPhrases;

struct PrefixSearchOptions {
  int beam_size = 64;
  float beam = 25;
  int max_units = 40;
  float unit_beam = std::numeric_limits<float>::infinity();
  float lm_weight = 0.5;
  float insertion_bonus = 0;
  int nbest = 1;

  void Register(Options& options);
  void Check() const;
};

struct NbestEntry {
  std::vector<std::string> words;
  double score;     ///< acoustic + lm_weight x lm + insertion_bonus x tokens + phrases' bonuses
  double acoustic;  ///< the log of the sum over the alignments that stayed in the beam
  double lm;        ///< the natural log-probability of the sentence
};

/// CTC prefix beam search, which needs no lexicon. Spaces at the ends of a text, or after another,
/// only change its alignment. Its words have no times, and the scores need not be normalised.
class PrefixSearch final : public Search {
 public:
  PrefixSearch(const PrefixLm& lm, const PrefixSearchOptions& options);

  void SetPhrases(const std::shared_ptr<const PhraseSet>& phrases) override;
  void Begin() override;
  void Advance(const Matrix& scores) override;
  Hypothesis PartialResult() const override;
  Hypothesis Finish() override;

  /// The units of the partial result, which may end in a space.
  std::vector<int> PartialUnits() const;

  /// After Finish, up to `nbest` different texts, best first.
  const std::vector<NbestEntry>& nbest() const { return nbest_; }

  /// After Finish, the units of the best text, with no space at either end.
  const std::vector<int>& best_units() const { return best_units_; }

 private:
  static constexpr double kImpossible = -std::numeric_limits<double>::infinity();
  static constexpr int kNone = PrefixTree::kNone;

  /// A sequence of units, and the log-probabilities of its alignments with the frames so far.
  struct Prefix {
    int parent;  ///< the node of the sequence without its last unit
    int last;
    int node = kNone;  ///< A candidate gets one only when it enters the beam.
    PrefixLm::State state;
    int phrase_state = 0;
    double in_blank = kImpossible;  ///< of the alignments that end in a blank
    double in_unit = kImpossible;   ///< of the others
    double acoustic;                ///< of both
    double score;                   ///< with the language model and the bonuses

    /// The alignments after which a frame of `unit` is a new unit, and no repeat of the last.
    double Before(int unit) const { return unit == last ? in_blank : acoustic; }
  };

  void ContinuePrefixes(std::span<const float> frame);
  template <bool kHasPhrases>
  void ExtendPrefixes(std::span<const float> frame);
  template <bool kHasPhrases>
  void Extend(const Prefix& prefix, int unit, float unit_score);
  void Prune();
  void AdmitCandidates();
  void RecombinePrefixes();
  void CollectGarbage();
  void RankTexts();
  std::vector<std::string> WordsOf(std::span<const int> units) const;

  double WeightedScore(const PrefixLm::Step& step) const {
    return options_.lm_weight * step.log_prob + double{options_.insertion_bonus} * step.tokens;
  }
  int SlotOf(int node) const { return node == kNone ? kNone : slots_[node]; }

  const PrefixLm& lm_;
  const PrefixSearchOptions options_;
  const int space_;
  std::shared_ptr<const PrefixPhrases> phrases_;  // May be null.

  int64_t num_frames_ = 0;
  PrefixTree tree_;
  std::vector<Prefix> beam_;
  std::vector<int> slots_;  // For each node, its place in beam_, or kNone.
  std::vector<NbestEntry> nbest_;
  std::vector<int> best_units_;

  // Workspaces.
  std::vector<Prefix> candidates_;
  double cutoff_ = kImpossible;
  std::vector<double> upper_bounds_;  // For each slot, the most that a unit scoring 0 could give.
  std::vector<int> top_units_;
};

}  // namespace ossicle
