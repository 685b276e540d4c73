#include "cuda/ctc.h"

#include <algorithm>

#include "base/error.h"

namespace ossicle::cuda {

void CtcPlanner::AppendChained(std::span<const int> labels) {
  const int first = static_cast<int>(labels_.size());
  for (const int unit : labels) {
    // On the GPU, this would be a stray write that names nobody.
    if (unit < 1 || unit >= std::ssize(latest_)) {
      throw Error("the label {} is not one of the network's {} units.", unit, latest_.size() - 1);
    }
    const int place = static_cast<int>(labels_.size());
    const int previous = std::exchange(latest_[unit], place);
    if (previous >= first) labels_[previous].next = place - first;
    labels_.push_back({.unit = unit, .next = -1, .is_first = previous < first ? 1 : 0});
  }
}

CtcBatch CtcPlanner::Plan(Queue& queue, const SequenceLayout& layout, Labels labels,
                          int num_columns) {
  utterances_.clear();
  labels_.clear();
  latest_.assign(num_columns, -1);
  CtcBatch batch = {.num_utterances = layout.num_sequences()};
  for (int s = 0; s < layout.num_sequences(); ++s) {
    const CtcUtterance utterance = {.start = layout.start(s),
                                    .frames = layout.length(s),
                                    .first_label = static_cast<int>(labels_.size()),
                                    .num_labels = static_cast<int>(labels[s].size()),
                                    .first_cell = batch.num_cells};
    utterances_.push_back(utterance);
    AppendChained(labels[s]);
    batch.max_states = std::max(batch.max_states, utterance.states());
    batch.num_cells += utterance.num_cells();
  }
  batch.utterances = utterance_table_.Set(queue, utterances_);
  batch.labels = label_table_.Set(queue, labels_);
  return batch;
}

}  // namespace ossicle::cuda
