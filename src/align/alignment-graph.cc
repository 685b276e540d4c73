#include "align/alignment-graph.h"

#include <array>
#include <utility>

namespace ossicle {

AlignmentGraph::AlignmentGraph(std::span<const int> units) {
  if (!units.empty()) Append(std::array{Alternative{units}}, /*tag=*/0);
}

void AlignmentGraph::Append(std::span<const Alternative> alternatives, int tag, Slot slot) {
  const State blank{.tag = tag};
  std::vector<int> ends;
  for (const auto& [units, log_prob] : alternatives) {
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

int AlignmentGraph::Add(const State& state, std::span<const int> predecessors) {
  for (const int predecessor : predecessors) {
    // With no blank between them, two equal units would be one.
    if (states_[predecessor].column != state.column) predecessors_.push_back(predecessor);
  }
  first_predecessors_.push_back(static_cast<int>(predecessors_.size()));
  states_.push_back(state);
  return size() - 1;
}

}  // namespace ossicle
