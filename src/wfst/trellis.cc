#include "wfst/trellis.h"

#include <algorithm>

#include "base/error.h"
#include "lang/units.h"
#include "wfst/graph-search-options.h"

namespace ossicle {
namespace {

using Link = Trellis::Link;

constexpr int kNoState = -1;

/// What the best path through a link costs beyond the best of all, given that for each node.
float ExtraCost(const Link& link, std::span<const float> node_extra_costs) {
  return link.extra_cost + node_extra_costs[link.to];
}

/// Lowers each node's extra cost to that of the best epsilon link out of it.
void RelaxEpsilonLinks(std::span<const Link> links, float beam, std::span<float> extra_costs) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t i = links.size(); i-- > 0;) {
      const float extra_cost = ExtraCost(links[i], extra_costs);
      if (extra_cost < extra_costs[links[i].from] && extra_cost <= beam) {
        extra_costs[links[i].from] = extra_cost;
        changed = true;
      }
    }
  }
}

void PruneLinks(std::vector<Link>& links, float beam, std::span<const float> extra_costs) {
  std::erase_if(links, [&](const Link& link) { return ExtraCost(link, extra_costs) > beam; });
  links.shrink_to_fit();
}

/// The last link of a best path into `node`, or null if it is not among these.
const Link* FindBestLink(std::span<const Link> links, uint32_t node) {
  const auto best = std::ranges::find_if(
      links, [&](const Link& link) { return link.to == node && link.extra_cost == 0; });
  return best == links.end() ? nullptr : &*best;
}

}  // namespace

void Trellis::Prune(std::vector<float> extra_costs, float beam, size_t depth) {
  std::vector<float> earlier;
  for (size_t time = columns_.size(); time-- > 0 && depth-- > 0; extra_costs.swap(earlier)) {
    Column& column = columns_[time];
    RelaxEpsilonLinks(column.epsilon, beam, extra_costs);
    PruneLinks(column.epsilon, beam, extra_costs);
    PruneLinks(column.emitting, beam, extra_costs);
    if (time == 0) break;
    earlier.assign(columns_[time - 1].num_nodes, kInfiniteCost);
    for (const Link& link : column.emitting) {
      earlier[link.from] = std::min(earlier[link.from], ExtraCost(link, extra_costs));
    }
  }
}

std::vector<int> Trellis::BestWords(uint32_t node) const {
  std::vector<int> words;
  size_t time = columns_.size() - 1;
  for (size_t epsilons_in_a_row = 0; time > 0 || node != 0;) {
    const Column& column = columns_[time];
    const Link* link = FindBestLink(column.emitting, node);
    if (link) {
      --time;
      epsilons_in_a_row = 0;
    } else if (epsilons_in_a_row++ < column.epsilon.size()) {
      link = FindBestLink(column.epsilon, node);
    }
    if (!link) throw Error("the graph has a cycle of epsilon arcs, which fstrmepsilon removes.");
    if (link->arc->output != 0) words.push_back(link->arc->output);
    node = link->from;
  }
  std::ranges::reverse(words);
  return words;
}

Lattice Trellis::TakeLattice(int num_frames, std::span<const float> final_costs,
                             float word_penalty) {
  struct Node {
    int lattice_state = kNoState;
    int graph_state = kNoState;
  };
  LatticeBuilder builder;
  const auto state_of = [&](Node& node) {
    if (node.lattice_state == kNoState) node.lattice_state = builder.AddState();
    return node.lattice_state;
  };
  const auto add_arc = [&](Node& from, Node& to, const GraphArc& arc, float acoustic_cost,
                           std::span<const int> tokens) {
    const int from_state = state_of(from);
    builder.AddArc(from_state, state_of(to), arc.output,
                   {ArcCost(arc, word_penalty), acoustic_cost}, tokens);
    to.graph_state = arc.next;
  };

  std::vector<Node> nodes;
  std::vector<Node> earlier;
  std::vector<int> tokens;
  int frames_done = 0;
  for (size_t time = 0; time < columns_.size(); ++time) {
    const Column column = std::move(columns_[time]);
    earlier.swap(nodes);
    nodes.assign(column.num_nodes, Node());
    if (time == 0) nodes[0].lattice_state = LatticeBuilder::kStart;
    for (const Link& link : column.emitting) {
      const GraphArc& arc = *link.arc;
      // Skipped frames are blanks, unless those would cut in two a unit that the path only held.
      const bool is_self_loop = arc.next == earlier[link.from].graph_state;
      tokens.assign(column.num_frames - frames_done, is_self_loop ? arc.input : kBlankToken);
      tokens.back() = arc.input;
      add_arc(earlier[link.from], nodes[link.to], arc, -link.score, tokens);
    }
    for (const Link& link : column.epsilon) {
      add_arc(nodes[link.from], nodes[link.to], *link.arc, /*acoustic_cost=*/0, {});
    }
    frames_done = column.num_frames;
  }

  tokens.assign(num_frames - frames_done, kBlankToken);
  for (size_t node = 0; node < nodes.size(); ++node) {
    const int state = nodes[node].lattice_state;
    if (state == kNoState || final_costs[node] == kInfiniteCost) continue;
    builder.AddArc(state, LatticeBuilder::kEnd, 0, {.graph = final_costs[node]}, tokens);
  }
  Clear();
  return std::move(builder).Build();
}

}  // namespace ossicle
