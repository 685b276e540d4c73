#include "lattice/confidence.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>

namespace ossicle {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The probability of some paths, and its products with their times.
struct Posterior {
  double probability = 0;
  double begin = 0;
  double end = 0;

  Posterior& operator+=(const Posterior& other) {
    probability += other.probability;
    begin += other.begin;
    end += other.end;
    return *this;
  }
};

/// One bin of a sausage (a confusion network): the words that compete at one place.
using SausageBin = std::map<int, Posterior>;

/// Aligns the paths with a row of slots: a hypothesis's words, and a gap before and after each.
class SausageAligner {
 public:
  SausageAligner(const Lattice& lattice, const LatticeScales& scales)
      : lattice_(lattice), incoming_arcs_(lattice.num_states()), times_(lattice.num_states()) {
    for (const LatticeArc& arc : lattice.arcs()) incoming_arcs_[arc.to].push_back({.arc = &arc});
    RunForward(scales);
  }

  std::vector<SausageBin> Align(std::span<const int> slots) {
    ChooseEdits(slots);
    return AccumulatePosteriors(static_cast<int>(slots.size()));
  }

 private:
  static constexpr int kBandRadius = 40;
  // Makes a word that the hypothesis lacks fill a gap, where it can be counted.
  static constexpr double kInsertionCost = 1 + 1e-5;
  static constexpr double kRounding = 1e-9;

  enum class Edit : uint8_t { kFillSlot, kInsert, kSkipSlot };

  struct IncomingArc {
    const LatticeArc* arc;
    double share = 0;  ///< of the probability of the paths into its state
    int first_count = 0;
    size_t first_edit = 0;  ///< edits_ has the last edit for each count of slots from first_count
  };

  /// For a band of counts, the expected edit distance between that many slots and a state's paths.
  struct Distances {
    int first = 0;
    std::vector<double> values;

    int last() const { return first + static_cast<int>(values.size()) - 1; }
    double operator[](int count) const {
      return count < first || count > last() ? kInfinity : values[count - first];
    }

    void Narrow() {
      const int best =
          static_cast<int>(values.rend() - std::min_element(values.rbegin(), values.rend())) - 1;
      values.resize(std::min<size_t>(values.size(), best + kBandRadius + 1));
      const int dropped = std::max(0, best - kBandRadius);
      values.erase(values.begin(), values.begin() + dropped);
      first += dropped;
    }
  };

  /// The forward algorithm. It gives each state its time, and each arc its share.
  void RunForward(const LatticeScales& scales) {
    std::vector<double> log_forward(lattice_.num_states());
    const auto log_prob = [&](const LatticeArc& arc) {
      return log_forward[arc.from] - scales(arc);
    };
    for (int state = 1; state < lattice_.num_states(); ++state) {
      std::vector<IncomingArc>& arcs = incoming_arcs_[state];
      const LatticeArc& last = *arcs.back().arc;
      times_[state] = times_[last.from] + static_cast<int>(last.num_tokens);

      double largest = -kInfinity;
      for (const IncomingArc& incoming : arcs) largest = std::max(largest, log_prob(*incoming.arc));
      double sum = 0;
      for (IncomingArc& incoming : arcs) {
        incoming.share = std::exp(log_prob(*incoming.arc) - largest);
        sum += incoming.share;
      }
      for (IncomingArc& incoming : arcs) incoming.share /= sum;
      log_forward[state] = largest + std::log(sum);
    }
  }

  void ChooseEdits(std::span<const int> slots) {
    const int num_slots = static_cast<int>(slots.size());
    edits_.clear();
    std::vector<Distances> rows(lattice_.num_states());
    std::vector<size_t> uses(lattice_.num_states());
    for (int count = 0; count <= std::min(num_slots, kBandRadius); ++count) {
      const int words_skipped = count / 2;
      rows[0].values.push_back(words_skipped);
    }
    for (int state = 1; state < lattice_.num_states(); ++state) {
      Distances& row = rows[state];
      int last = state == lattice_.end() ? num_slots : 0;
      for (const IncomingArc& incoming : incoming_arcs_[state]) {
        row.first = std::max(row.first, rows[incoming.arc->from].first);
        last = std::clamp(rows[incoming.arc->from].last() + 2, last, num_slots);
      }
      row.values.resize(last - row.first + 1);
      for (IncomingArc& incoming : incoming_arcs_[state]) {
        const int from = incoming.arc->from;
        Follow(incoming, slots, rows[from], row);
        if (++uses[from] == lattice_.Arcs(from).size()) rows[from] = {};
      }
      row.Narrow();
    }
  }

  void Follow(IncomingArc& incoming, std::span<const int> slots, const Distances& before,
              Distances& after) {
    const int word = incoming.arc->word;
    incoming.first_count = before.first;
    incoming.first_edit = edits_.size();
    double distance = kInfinity;
    for (int count = before.first; count <= after.last(); ++count) {
      const int slot = count == 0 ? 0 : slots[count - 1];
      const double fill = before[count - 1] + (word == slot ? 0 : 1);
      const double insert = before[count] + (word == 0 ? 0 : kInsertionCost);
      const double skip = distance + (slot == 0 ? 0 : 1);
      distance = std::min({fill, insert, skip});
      const double tie = distance + kRounding;
      edits_.push_back(fill <= tie     ? Edit::kFillSlot
                       : insert <= tie ? Edit::kInsert
                                       : Edit::kSkipSlot);
      if (count >= after.first) after.values[count - after.first] += incoming.share * distance;
    }
  }

  /// Sends the probability back from the end, along the chosen edits.
  std::vector<SausageBin> AccumulatePosteriors(int num_slots) const {
    std::vector<SausageBin> sausage(num_slots);
    const auto credit = [&](int slot, int word, double probability, int from, int to) {
      sausage[slot][word] += {probability, probability * times_[from], probability * times_[to]};
    };
    std::vector<std::map<int, double>> probability_by_count(lattice_.num_states());
    probability_by_count.back()[num_slots] = 1;
    for (int state = lattice_.end(); state > 0; --state) {
      for (const auto& [count, arrived] : std::exchange(probability_by_count[state], {})) {
        for (const IncomingArc& incoming : incoming_arcs_[state]) {
          const double probability = arrived * incoming.share;
          if (probability == 0) continue;
          int left = count;
          const auto edit = [&] {
            return edits_[incoming.first_edit + left - incoming.first_count];
          };
          while (edit() == Edit::kSkipSlot) credit(--left, 0, probability, state, state);
          if (edit() == Edit::kFillSlot) {
            credit(--left, incoming.arc->word, probability, incoming.arc->from, state);
          }
          probability_by_count[incoming.arc->from][left] += probability;
        }
      }
    }
    for (const auto& [count, probability] : probability_by_count[0]) {
      for (int slot = 0; slot < count; ++slot) credit(slot, 0, probability, 0, 0);
    }
    return sausage;
  }

  const Lattice& lattice_;
  std::vector<std::vector<IncomingArc>> incoming_arcs_;
  std::vector<int> times_;
  std::vector<Edit> edits_;
};

std::vector<int> WithGaps(std::span<const int> words) {
  std::vector<int> slots = {0};
  for (const int word : words) {
    if (word != 0) slots.insert(slots.end(), {word, 0});
  }
  return slots;
}

/// Gives each slot its most probable word. Returns whether any changed.
bool TakeMostProbableWords(std::vector<SausageBin>& sausage, std::vector<int>& slots) {
  constexpr double kMinGain = 1e-9;
  bool changed = false;
  for (size_t i = 0; i < slots.size(); ++i) {
    double best = sausage[i][slots[i]].probability + kMinGain;
    for (const auto& [word, posterior] : sausage[i]) {
      if (posterior.probability <= best) continue;
      best = posterior.probability;
      slots[i] = word;
      changed = true;
    }
  }
  return changed;
}

TimedWord AverageTimes(int word, SausageBin& bin) {
  Posterior posterior = bin[word];
  const double confidence = posterior.probability;
  if (confidence == 0) {  // No path has the word, so it takes the times of those in its place.
    for (const auto& entry : bin) posterior += entry.second;
  }
  return {word, posterior.begin / posterior.probability, posterior.end / posterior.probability,
          confidence};
}

}  // namespace

std::vector<TimedWord> WordConfidences(const Lattice& lattice, const LatticeScales& scales,
                                       std::vector<int> words, const ConfidenceOptions& options) {
  constexpr int kMaxRounds = 100;
  SausageAligner aligner(lattice, scales);
  std::vector<SausageBin> sausage;
  for (int round = 0; round < kMaxRounds; ++round) {
    words = WithGaps(words);
    sausage = aligner.Align(words);
    if (!options.minimise_risk || !TakeMostProbableWords(sausage, words)) break;
  }

  std::vector<TimedWord> timed;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == 0 && !options.keep_gaps) continue;
    TimedWord word = AverageTimes(words[i], sausage[i]);
    // The averages are over different paths, so neighbours can overlap.
    if (!timed.empty() && timed.back().end > word.begin) {
      const double border = std::max(timed.back().begin, (timed.back().end + word.begin) / 2);
      timed.back().end = word.begin = border;
      word.end = std::max(word.end, border);
    }
    timed.push_back(word);
  }
  return timed;
}

}  // namespace ossicle
