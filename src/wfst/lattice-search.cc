#include "wfst/lattice-search.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "search/blank-skip.h"

namespace ossicle {
namespace {

// Steps of a loop that pass while a fetch from memory is under way.
constexpr size_t kLookAhead = 8;

}  // namespace

void LatticeSearchOptions::Register(Options& options) {
  search.Register(options);
  options.Add("lattice-beam", &lattice_beam,
              "Keep the paths that cost at most this much more than the best. Wider is larger.");
  options.Add("prune-interval", &prune_interval,
              "Frames between prunings of the growing lattice. It does not change the result.");
}

void LatticeSearchOptions::Check() const {
  search.Check();
  if (!(lattice_beam > 0)) throw Error("--lattice-beam must be above 0, not {}.", lattice_beam);
  RequireAtLeast("--prune-interval", prune_interval, 1);
}

LatticeSearch::LatticeSearch(const FlatGraph& graph, const LatticeSearchOptions& options)
    : graph_(graph),
      options_(options),
      node_of_state_(graph.num_states()),
      cost_of_input_(graph.largest_input() + 1) {
  options_.Check();
}

std::optional<LatticeSearch::Result> LatticeSearch::Decode(const Matrix& scores) {
  RequireColumns(graph_, scores);
  trellis_.Clear();
  nodes_.clear();
  nodes_[NodeOf(graph_.start())].cost = 0;
  FinishColumn({}, kInfiniteCost);

  const std::vector<int> frames = FramesToSearch(scores, options_.search.blank_skip);
  const size_t interval = options_.prune_interval;
  for (size_t done = 1; done <= frames.size(); ++done) {
    Advance(scores.Row(frames[done - 1]));
    if (nodes_.empty()) return std::nullopt;
    if (done % interval != 0) continue;
    // Any active node may yet win. Reaching twice as far back half as often thins out the distant
    // past too, and visits a column a logarithmic number of times.
    trellis_.Prune(std::vector<float>(nodes_.size()), options_.lattice_beam,
                   2 * interval << std::countr_zero(done / interval));
  }
  return Finish(scores, frames);
}

void LatticeSearch::Advance(std::span<const float> frame) {
  SetInputCosts(frame, options_.search.acoustic_scale, cost_of_input_);
  const Node best = std::ranges::min(nodes_, {}, &Node::cost);
  const Pruning pruning = pruner_.Choose(std::span(nodes_), best.cost, options_.search);
  float cutoff = kInfiniteCost;
  const std::span<Trellis::Link> links = FollowEmittingArcs(best, pruning, cutoff);
  nodes_.clear();
  FinishColumn(links, cutoff);
}

// Until FinishColumn, a link's `to` is a state and its `detour` is the cost of its whole path.
std::span<Trellis::Link> LatticeSearch::FollowEmittingArcs(const Node& best, Pruning pruning,
                                                           float& cutoff) {
  const float* const cost_of_input = cost_of_input_.data();
  float bound = kInfiniteCost;
  for (const GraphArc& arc : graph_.EmittingArcs(best.state)) {
    bound = std::min(bound, arc.cost + cost_of_input[arc.input] + pruning.beam);
  }
  size_t count = 0;
  for (uint32_t from = 0; from < nodes_.size(); ++from) {
    const Node& later = nodes_[std::min(from + kLookAhead, nodes_.size() - 1)];
    __builtin_prefetch(graph_.EmittingArcs(later.state).data());
    const Node node = nodes_[from];
    if (node.cost >= pruning.cutoff) continue;
    const std::span<const GraphArc> arcs = graph_.EmittingArcs(node.state);
    if (count + arcs.size() > emitting_.size()) emitting_.resize(2 * (count + arcs.size()));
    Trellis::Link* const links = emitting_.data();
    for (const GraphArc& arc : arcs) {
      const float cost = (node.cost - best.cost) + arc.cost + cost_of_input[arc.input];
      // Written whether it is wanted or not, since a branch here would be a toss of a coin.
      links[count] = {&arc, from, static_cast<uint32_t>(arc.next), cost, arc.next == node.state};
      count += cost < bound;
      bound = std::min(bound, cost + pruning.beam);
    }
  }
  cutoff = bound;
  return std::span(emitting_).first(count);
}

uint32_t LatticeSearch::NodeOf(int32_t state) {
  uint32_t& index = node_of_state_[state];
  if (index >= nodes_.size() || nodes_[index].state != state) {
    index = nodes_.size();
    nodes_.push_back({state, kInfiniteCost});
  }
  return index;
}

void LatticeSearch::FinishColumn(std::span<Trellis::Link> emitting, float cutoff) {
  size_t count = 0;
  for (size_t i = 0; i < emitting.size(); ++i) {
    const uint32_t later = emitting[std::min(i + kLookAhead, emitting.size() - 1)].to;
    __builtin_prefetch(&node_of_state_[later]);
    __builtin_prefetch(&graph_.states()[later]);
    Trellis::Link link = emitting[i];
    if (link.detour >= cutoff) continue;
    link.to = NodeOf(static_cast<int32_t>(link.to));
    nodes_[link.to].cost = std::min(nodes_[link.to].cost, link.detour);
    emitting[count++] = link;
  }
  FollowEpsilonArcs(cutoff);

  const auto keep_close = [&](std::span<Trellis::Link> links) {
    size_t kept = 0;
    for (Trellis::Link link : links) {
      link.detour = std::max(0.0F, link.detour - nodes_[link.to].cost);
      links[kept] = link;
      kept += link.detour <= options_.lattice_beam;
    }
    return std::vector(links.data(), links.data() + kept);
  };
  trellis_.Add({nodes_.size(), keep_close(emitting.first(count)), keep_close(epsilon_)});
}

// Bellman-Ford, since a back-off arc can have a negative cost. Links are made once costs are final.
void LatticeSearch::FollowEpsilonArcs(float cutoff) {
  const auto for_each_arc = [&](uint32_t from, const auto& action) {
    const Node node = nodes_[from];
    for (const GraphArc& arc : graph_.EpsilonArcs(node.state)) {
      if (node.cost + arc.cost < cutoff && arc.next != node.state) {
        action(arc, NodeOf(arc.next), node.cost + arc.cost);
      }
    }
  };
  improved_.resize(nodes_.size());
  std::iota(improved_.begin(), improved_.end(), 0);
  for (size_t round = 0; !improved_.empty() && round <= nodes_.size(); ++round) {
    next_improved_.clear();
    for (const uint32_t from : improved_) {
      for_each_arc(from, [&](const GraphArc& /*arc*/, uint32_t to, float cost) {
        if (cost >= nodes_[to].cost) return;
        nodes_[to].cost = cost;
        next_improved_.push_back(to);
      });
    }
    improved_.swap(next_improved_);
  }
  epsilon_.clear();
  for (uint32_t from = 0; from < nodes_.size(); ++from) {
    for_each_arc(from, [&](const GraphArc& arc, uint32_t to, float cost) {
      epsilon_.push_back({&arc, from, to, cost, false});
    });
  }
}

LatticeSearch::Result LatticeSearch::Finish(const Matrix& scores, std::span<const int> frames) {
  std::vector<float> final_costs;
  final_costs.reserve(nodes_.size());
  for (const Node& node : nodes_) final_costs.push_back(graph_.FinalCost(node.state));
  const bool reached_final = std::ranges::min(final_costs) < kInfiniteCost;
  if (!reached_final) std::ranges::fill(final_costs, 0);

  std::vector<float> excesses;
  excesses.reserve(nodes_.size());
  for (size_t i = 0; i < nodes_.size(); ++i) excesses.push_back(nodes_[i].cost + final_costs[i]);
  const float best = std::ranges::min(excesses);
  for (size_t i = 0; i < nodes_.size(); ++i) {
    excesses[i] -= best;
    if (excesses[i] > options_.lattice_beam) final_costs[i] = kInfiniteCost;
  }
  trellis_.Prune(std::move(excesses), options_.lattice_beam, frames.size() + 1);
  return {trellis_.TakeLattice(scores, frames, final_costs), reached_final};
}

}  // namespace ossicle
