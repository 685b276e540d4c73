#include "lattice/paths.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>

namespace ossicle {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// What taking an arc costs beyond the best way on from its state. It is exactly 0 for the best
/// arc, so no rounding can lose the best path, however long that is.
class ExtraCosts {
 public:
  ExtraCosts(const Lattice& lattice, const LatticeScales& scales)
      : scales_(scales), to_end_(CostsToEnd(lattice, scales)) {}

  double operator()(const LatticeArc& arc) const {
    return (scales_(arc) + to_end_[arc.to]) - to_end_[arc.from];
  }

 private:
  LatticeScales scales_;
  std::vector<double> to_end_;
};

/// The path that takes `choose(arcs)` at each state.
template <typename Choose>
LatticePath FollowArcs(const Lattice& lattice, const Choose& choose) {
  LatticePath path{&lattice, {}};
  for (int state = 0; state != lattice.end(); state = path.arcs.back()->to) {
    path.arcs.push_back(&*choose(lattice.Arcs(state)));
  }
  return path;
}

}  // namespace

std::vector<int> LatticePath::Words() const {
  std::vector<int> words;
  for (const LatticeArc* arc : arcs) {
    if (arc->word != 0) words.push_back(arc->word);
  }
  return words;
}

std::vector<int> LatticePath::Tokens() const {
  std::vector<int> tokens;
  for (const LatticeArc* arc : arcs) {
    tokens.insert(tokens.end(), lattice->Tokens(*arc).begin(), lattice->Tokens(*arc).end());
  }
  return tokens;
}

Costs LatticePath::TotalCosts() const {
  Costs total;
  for (const LatticeArc* arc : arcs) total = total + arc->costs();
  return total;
}

Lattice LatticePath::ToLattice() const {
  LatticeBuilder builder;
  int from = LatticeBuilder::kStart;
  for (const LatticeArc* arc : arcs) {
    const int to = arc == arcs.back() ? LatticeBuilder::kEnd : builder.AddState();
    builder.AddArc(from, to, arc->word, arc->costs(), lattice->Tokens(*arc));
    from = to;
  }
  return std::move(builder).Build();
}

std::vector<double> CostsToEnd(const Lattice& lattice, const LatticeScales& scales) {
  std::vector<double> to_end(lattice.num_states(), kInfinity);
  to_end.back() = 0;
  for (int state = lattice.end() - 1; state >= 0; --state) {
    for (const LatticeArc& arc : lattice.Arcs(state)) {
      to_end[state] = std::min(to_end[state], scales(arc) + to_end[arc.to]);
    }
  }
  return to_end;
}

LatticePath ShortestPath(const Lattice& lattice, const LatticeScales& scales) {
  const ExtraCosts extra_cost(lattice, scales);
  return FollowArcs(lattice, [&](std::span<const LatticeArc> arcs) {
    return std::min_element(arcs.begin(), arcs.end(),
                            [&](auto& a, auto& b) { return extra_cost(a) < extra_cost(b); });
  });
}

// A* with an exact heuristic.
std::vector<LatticePath> ShortestPaths(const Lattice& lattice, const LatticeScales& scales,
                                       int count) {
  struct Prefix {
    const LatticeArc* last;
    size_t rest;
  };
  const ExtraCosts extra_cost(lattice, scales);
  std::vector<Prefix> prefixes = {{nullptr, 0}};
  using Ranked = std::pair<double, size_t>;
  std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>> queue;
  queue.emplace(0, 0);
  std::vector<int> visits(lattice.num_states());
  std::vector<LatticePath> paths;
  while (!queue.empty() && std::ssize(paths) < count) {
    const auto [total, prefix] = queue.top();
    queue.pop();
    const int state = prefix == 0 ? 0 : prefixes[prefix].last->to;
    if (visits[state]++ >= count) continue;
    for (const LatticeArc& arc : lattice.Arcs(state)) {
      queue.emplace(total + extra_cost(arc), prefixes.size());
      prefixes.push_back({&arc, prefix});
    }
    if (state != lattice.end()) continue;
    LatticePath& path = paths.emplace_back(LatticePath{&lattice, {}});
    for (size_t i = prefix; i != 0; i = prefixes[i].rest) path.arcs.push_back(prefixes[i].last);
    std::reverse(path.arcs.begin(), path.arcs.end());
  }
  return paths;
}

LatticePath RandomPath(const Lattice& lattice, Random& random) {
  return FollowArcs(lattice, [&](std::span<const LatticeArc> arcs) {
    return arcs.begin() + random.Integer(0, static_cast<int>(arcs.size()) - 1);
  });
}

Lattice Prune(const Lattice& lattice, const LatticeScales& scales, double beam) {
  const ExtraCosts extra_cost(lattice, scales);
  // For each state, what the best path through it costs beyond the best of all.
  std::vector<double> state_extra_costs(lattice.num_states(), kInfinity);
  state_extra_costs[0] = 0;
  LatticeBuilder builder;
  const std::vector<int> states = builder.CopyStates(lattice);
  for (const LatticeArc& arc : lattice.arcs()) {
    const double total = state_extra_costs[arc.from] + extra_cost(arc);
    if (total > beam) continue;
    state_extra_costs[arc.to] = std::min(state_extra_costs[arc.to], total);
    builder.AddArc(states[arc.from], states[arc.to], arc.word, arc.costs(), lattice.Tokens(arc));
  }
  return std::move(builder).Build();
}

}  // namespace ossicle
