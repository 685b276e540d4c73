#include "lattice/determinize.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <queue>
#include <tuple>

#include "lattice/paths.h"

namespace ossicle {
namespace {

/// Costs, and the tokens that go with them.
struct Weight {
  Costs costs;
  std::vector<int> tokens;

  void Append(Costs more_costs, std::span<const int> more_tokens) {
    costs = costs + more_costs;
    tokens.insert(tokens.end(), more_tokens.begin(), more_tokens.end());
  }
};

/// A state of the input, with the residual weight: what the output still lacks of its best path.
struct Element {
  int state = 0;
  Weight residual;

  int64_t bytes() const { return sizeof(Element) + residual.tokens.size() * sizeof(int); }
};

/// Sorted by state, and not empty.
using Subset = std::vector<Element>;

/// Takes from all the elements the least of their costs and the tokens that they share.
Weight TakeCommonDivisor(Subset& subset, const LatticeScales& scales) {
  Weight divisor = subset.front().residual;
  for (const auto& [state, residual] : subset) {
    if (scales(residual.costs) < scales(divisor.costs)) divisor.costs = residual.costs;
    divisor.tokens.erase(std::ranges::mismatch(divisor.tokens, residual.tokens).in1,
                         divisor.tokens.end());
  }
  for (auto& [state, residual] : subset) {
    residual.costs = residual.costs - divisor.costs;
    residual.tokens.erase(residual.tokens.begin(),
                          residual.tokens.begin() + std::ssize(divisor.tokens));
  }
  return divisor;
}

/// A value for each of some subsets, in the order of their lowest states. Values never move.
template <typename Value>
class SubsetMap {
 public:
  using Entry = std::pair<Subset, Value>;

  explicit SubsetMap(float delta) : delta_(delta) {}

  bool empty() const { return entries_.empty(); }
  int lowest_state() const { return entries_.begin()->first.first; }
  int64_t bytes() const { return bytes_; }

  Value* Find(const Subset& subset) {
    const auto same = [&](const Element& a, const Element& b) {
      const Costs gap = a.residual.costs - b.residual.costs;
      return a.state == b.state && std::abs(gap.graph) <= delta_ &&
             std::abs(gap.acoustic) <= delta_ && a.residual.tokens == b.residual.tokens;
    };
    for (auto [entry, end] = entries_.equal_range(Key(subset)); entry != end; ++entry) {
      if (std::ranges::equal(subset, entry->second.first, same)) return &entry->second.second;
    }
    return nullptr;
  }

  Value* Add(Subset subset, Value value) {
    for (const Element& element : subset) bytes_ += element.bytes();
    const auto key = Key(subset);
    return &entries_.emplace(key, Entry(std::move(subset), std::move(value)))->second.second;
  }

  Entry TakeFirst() {
    Entry entry = std::move(entries_.extract(entries_.begin()).mapped());
    for (const Element& element : entry.first) bytes_ -= element.bytes();
    return entry;
  }

 private:
  /// The lowest state, and a hash of what equal subsets share exactly.
  static std::pair<int, uint64_t> Key(const Subset& subset) {
    uint64_t hash = 0;
    for (const Element& element : subset) {
      hash = (hash + element.state) * 0x9E3779B97F4A7C15 + element.residual.tokens.size();
    }
    return {subset.front().state, hash};
  }

  float delta_;
  std::multimap<std::pair<int, uint64_t>, Entry> entries_;
  int64_t bytes_ = 0;
};

/// The subset construction, with residual costs and tokens (Povey et al., "Generating exact
/// lattices in the WFST framework", 2012).
///
/// A subset's lowest state is higher than that of any subset before it. Taking subsets in that
/// order sweeps the utterance once: each one's best cost is known when its turn comes, and it can
/// be forgotten afterwards, so the working memory does not grow with the utterance.
class Determinizer {
 public:
  Determinizer(const Lattice& input, const LatticeScales& scales, const DeterminizeOptions& options)
      : input_(input),
        scales_(scales),
        options_(options),
        to_end_(CostsToEnd(input, scales)),
        queue_(options.delta),
        closures_(options.delta),
        visit_of_state_(input.num_states()) {}

  /// Empty if the memory does not suffice.
  std::optional<Lattice> Run() && {
    queue_.Add(EpsilonClosure({Element()}), {LatticeBuilder::kStart, 0});
    while (!queue_.empty() && !overflowed_) {
      while (!closures_.empty() && (closures_.lowest_state() <= queue_.lowest_state() ||
                                    closures_.bytes() > options_.max_mem)) {
        closures_.TakeFirst();
      }
      const auto [subset, from] = queue_.TakeFirst();
      Expand(subset, from);
    }
    if (overflowed_) return std::nullopt;
    return std::move(output_).Build();
  }

 private:
  // Rounding must not lose the best path, even at a beam of 0.
  static constexpr double kTolerance = 1e-6;

  struct OutputState {
    int number;
    double extra_cost;  ///< of the best path through it, over the best of all
  };

  /// Where the arcs without words lead from a subset, and what they add on the way.
  struct Closure {
    OutputState* to;
    Weight weight;
  };

  /// An arc with a word, from an element.
  struct Transition {
    const LatticeArc* arc;
    const Element* from;
    double path_cost;
  };

  /// The best way so far to a state of the input: it is a seed, or `arc` leads there from a visit.
  struct Visit {
    int state;
    uint32_t origin;  ///< the index of that seed or visit
    const LatticeArc* arc;
    Costs costs;
    double path_cost;
  };

  bool IsWithinBeam(double extra_cost) const { return extra_cost <= options_.beam + kTolerance; }

  /// The cost of the best path that goes on from here.
  double PathCost(int state, Costs costs) const { return scales_(costs) + to_end_[state]; }

  double BestPathCost(const Subset& subset) const {
    double best = std::numeric_limits<double>::infinity();
    for (const auto& [state, residual] : subset)
      best = std::min(best, PathCost(state, residual.costs));
    return best;
  }

  void Expand(const Subset& subset, OutputState from) {
    const double best = BestPathCost(subset);
    std::vector<Transition> transitions;
    for (const Element& element : subset) {
      for (const LatticeArc& arc : input_.Arcs(element.state)) {
        if (arc.word == 0) continue;
        transitions.push_back(
            {&arc, &element, PathCost(arc.to, element.residual.costs + arc.costs())});
      }
    }
    std::ranges::sort(transitions, {}, [](const Transition& transition) {
      return std::tuple(transition.arc->word, transition.arc->to, transition.path_cost,
                        transition.arc);
    });
    for (auto first = transitions.begin(); first != transitions.end() && !overflowed_;) {
      const int word = first->arc->word;
      const std::span same_word(
          first, std::find_if(first, transitions.end(), [&](const Transition& transition) {
            return transition.arc->word != word;
          }));
      first += std::ssize(same_word);
      const double best_with_word =
          std::ranges::min(same_word, {}, &Transition::path_cost).path_cost;
      const double extra_cost = from.extra_cost + (best_with_word - best);
      if (IsWithinBeam(extra_cost))
        AddArc(from.number, word, Seeds(same_word, best_with_word), extra_cost);
    }

    const auto& [state, residual] = subset.back();
    if (state == input_.end() && IsWithinBeam(from.extra_cost + scales_(residual.costs) - best)) {
      output_.AddArc(from.number, LatticeBuilder::kEnd, 0, residual.costs, residual.tokens);
    }
  }

  // Elements are judged against their own subset, and not against the best path of all. That keeps
  // more of them, but lets paths that arrive at different costs share a state.
  Subset Seeds(std::span<const Transition> transitions, double best) const {
    Subset seeds;
    for (const auto& [arc, from, path_cost] : transitions) {
      if (!IsWithinBeam(path_cost - best) || (!seeds.empty() && seeds.back().state == arc->to)) {
        continue;
      }
      seeds.push_back({arc->to, from->residual});
      seeds.back().residual.Append(arc->costs(), input_.Tokens(*arc));
    }
    return seeds;
  }

  void AddArc(int from, int word, Subset seeds, double extra_cost) {
    Weight weight = TakeCommonDivisor(seeds, scales_);
    const Closure* closure = closures_.Find(seeds);
    if (!closure) {
      Subset subset = EpsilonClosure(seeds);
      Weight divisor = TakeCommonDivisor(subset, scales_);
      OutputState* to = queue_.Find(subset);
      if (!to) to = queue_.Add(std::move(subset), {output_.AddState(), extra_cost});
      closure = closures_.Add(std::move(seeds), {to, std::move(divisor)});
    }
    closure->to->extra_cost = std::min(closure->to->extra_cost, extra_cost);
    weight.Append(closure->weight.costs, closure->weight.tokens);
    output_.AddArc(from, closure->to->number, word, weight.costs, weight.tokens);
  }

  /// Follows arcs without words. Returns the states where a word or the end comes next.
  Subset EpsilonClosure(const Subset& seeds) {
    const double best = BestPathCost(seeds);
    visits_.clear();
    for (uint32_t i = 0; const auto& [state, residual] : seeds) {
      Reach({state, i++, nullptr, residual.costs, PathCost(state, residual.costs)});
    }
    Subset subset;
    int64_t bytes = queue_.bytes();
    while (!frontier_.empty()) {
      const uint32_t index = visit_of_state_[frontier_.top()];
      frontier_.pop();
      const Visit visit = visits_[index];
      bool matters = visit.state == input_.end();
      for (const LatticeArc& arc : input_.Arcs(visit.state)) {
        const Costs costs = visit.costs + arc.costs();
        const double path_cost = PathCost(arc.to, costs);
        if (!IsWithinBeam(path_cost - best)) continue;
        matters |= arc.word != 0;
        if (arc.word == 0) Reach({arc.to, index, &arc, costs, path_cost});
      }
      if (matters && (subset.empty() || !overflowed_)) {
        subset.push_back({visit.state, {visit.costs, TokensTo(index, seeds)}});
        bytes += subset.back().bytes();
        overflowed_ |= bytes > options_.max_mem;
      }
    }
    return subset;
  }

  void Reach(const Visit& visit) {
    uint32_t& index = visit_of_state_[visit.state];
    if (index >= visits_.size() || visits_[index].state != visit.state) {
      index = visits_.size();
      visits_.push_back(visit);
      frontier_.push(visit.state);
    } else if (visit.path_cost < visits_[index].path_cost) {
      visits_[index] = visit;
    }
  }

  std::vector<int> TokensTo(uint32_t index, const Subset& seeds) {
    backwards_.clear();
    for (; visits_[index].arc; index = visits_[index].origin) {
      const std::span<const int> tokens = input_.Tokens(*visits_[index].arc);
      for (size_t i = tokens.size(); i-- > 0;) backwards_.push_back(tokens[i]);
    }
    const std::vector<int>& first = seeds[visits_[index].origin].residual.tokens;
    backwards_.insert(backwards_.end(), first.rbegin(), first.rend());
    return {backwards_.rbegin(), backwards_.rend()};
  }

  const Lattice& input_;
  LatticeScales scales_;
  DeterminizeOptions options_;
  std::vector<double> to_end_;
  LatticeBuilder output_;

  SubsetMap<OutputState> queue_;
  SubsetMap<Closure> closures_;  // A cache. An entry goes before the state that it points to.
  bool overflowed_ = false;

  std::vector<Visit> visits_;
  // An entry counts only if the visit that it points to has that state, so none is ever cleared.
  std::vector<uint32_t> visit_of_state_;
  std::priority_queue<int, std::vector<int>, std::greater<>> frontier_;
  std::vector<int> backwards_;
};

}  // namespace

Determinized Determinize(const Lattice& lattice, float acoustic_scale,
                         const DeterminizeOptions& options) {
  constexpr float kNarrowing = 0.75F;
  constexpr float kWidestRetry = 16;
  constexpr float kNarrowestRetry = 0.1F;
  const LatticeScales scales{.acoustic_scale = acoustic_scale};
  DeterminizeOptions attempt = options;
  std::optional<Lattice> result = Determinizer(lattice, scales, attempt).Run();
  while (!result) {
    attempt.beam = std::min(kWidestRetry, attempt.beam * kNarrowing);
    if (attempt.beam < kNarrowestRetry) {
      attempt.beam = 0;
      attempt.max_mem = std::numeric_limits<int64_t>::max();
    }
    const Lattice narrower = attempt.beam > 0 ? Prune(lattice, scales, attempt.beam)
                                              : ShortestPath(lattice, scales).ToLattice();
    result = Determinizer(narrower, scales, attempt).Run();
  }
  return {std::move(*result), attempt.beam};
}

bool IsDeterministic(const Lattice& lattice) {
  std::vector<int> words;
  for (int state = 0; state < lattice.end(); ++state) {
    words.clear();
    for (const LatticeArc& arc : lattice.Arcs(state)) {
      if (arc.word == 0 && arc.to != lattice.end()) return false;
      words.push_back(arc.word);
    }
    std::sort(words.begin(), words.end());
    if (std::adjacent_find(words.begin(), words.end()) != words.end()) return false;
  }
  return true;
}

}  // namespace ossicle
