#include "wfst/trellis.h"

#include <algorithm>
#include <utility>

#include "lang/units.h"

namespace ossicle {
namespace {

constexpr int kNoState = -1;

}  // namespace

void Trellis::Prune(std::vector<float> excesses, float beam, size_t depth) {
  const auto excess_of = [&](const Link& link) { return link.detour + excesses[link.to]; };
  const auto trim = [&](std::vector<Link>& links) {
    std::erase_if(links, [&](const Link& link) { return excess_of(link) > beam; });
    links.shrink_to_fit();
  };
  std::vector<float> earlier;
  for (size_t time = columns_.size(); time-- > 0 && depth-- > 0; excesses.swap(earlier)) {
    Column& column = columns_[time];
    for (bool changed = true; std::exchange(changed, false);) {
      for (size_t i = column.epsilon.size(); i-- > 0;) {
        const Link& link = column.epsilon[i];
        if (const float excess = excess_of(link); excess < excesses[link.from] && excess <= beam) {
          excesses[link.from] = excess;
          changed = true;
        }
      }
    }
    trim(column.epsilon);
    trim(column.emitting);
    if (time == 0) break;
    earlier.assign(columns_[time - 1].num_nodes, kInfiniteCost);
    for (const Link& link : column.emitting) {
      earlier[link.from] = std::min(earlier[link.from], excess_of(link));
    }
  }
}

Lattice Trellis::TakeLattice(const Matrix& scores, std::span<const int> frames,
                             std::span<const float> final_costs) {
  LatticeBuilder builder;
  const auto number = [&](int& state) {
    return state == kNoState ? state = builder.AddState() : state;
  };
  std::vector<int> states;
  std::vector<int> earlier;
  std::vector<int> tokens;
  int first_untold = 0;
  for (size_t time = 0; time < columns_.size(); ++time) {
    const Column column = std::move(columns_[time]);
    earlier.swap(states);
    states.assign(column.num_nodes, kNoState);
    if (time == 0) states[0] = LatticeBuilder::kStart;
    for (const Link& link : column.emitting) {
      const GraphArc& arc = *link.arc;
      const int frame = frames[time - 1];
      // Skipped frames are blanks, unless those would cut in two a unit that the path only held.
      tokens.assign(frame - first_untold, link.is_loop ? arc.input : kBlankToken);
      tokens.push_back(arc.input);
      const int from = number(earlier[link.from]);
      builder.AddArc(from, number(states[link.to]), arc.output,
                     {arc.cost, -scores(frame, arc.input - 1)}, tokens);
    }
    for (const Link& link : column.epsilon) {
      const int from = number(states[link.from]);
      builder.AddArc(from, number(states[link.to]), link.arc->output, {.graph = link.arc->cost});
    }
    if (time > 0) first_untold = frames[time - 1] + 1;
  }
  tokens.assign(scores.rows() - first_untold, kBlankToken);
  for (size_t node = 0; node < states.size(); ++node) {
    if (states[node] == kNoState || final_costs[node] == kInfiniteCost) continue;
    builder.AddArc(states[node], LatticeBuilder::kEnd, 0, {.graph = final_costs[node]}, tokens);
  }
  Clear();
  return std::move(builder).Build();
}

}  // namespace ossicle
