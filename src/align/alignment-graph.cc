#include "align/alignment-graph.h"

#include <array>
#include <utility>

namespace ossicle {

AlignmentGraph::AlignmentGraph(std::span<const int> units) {
  if (!units.empty()) Append(std::array{Choice{units}}, /*tag=*/0);
}

void AlignmentGraph::Append(std::span<const Choice> choices, int tag, Slot slot) {
  const State blank{.tag = tag};
  std::vector<int> ends;
  for (const auto& [units, log_prob] : choices) {
    std::vector<int> previous = finals_;
    for (size_t i = 0; i < units.size(); ++i) {
      if (i > 0) previous.push_back(Add(blank, previous));
      const State unit{units[i], tag, i == 0 ? log_prob : 0, slot == Slot::kWildcard};
      previous = {Add(unit, previous)};
    }
    ends.push_back(previous.front());
  }
  ends.push_back(Add(blank, ends));
  if (slot == Slot::kOptional) ends.insert(ends.end(), finals_.begin(), finals_.end());
  finals_ = std::move(ends);
}

int AlignmentGraph::Add(const State& state, std::span<const int> sources) {
  for (const int source : sources) {
    // With no blank between them, two equal units would be one.
    if (states_[source].column != state.column) sources_.push_back(source);
  }
  first_sources_.push_back(static_cast<int>(sources_.size()));
  states_.push_back(state);
  return size() - 1;
}

}  // namespace ossicle
