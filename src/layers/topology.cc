#include "layers/topology.h"

#include <algorithm>

#include "base/text.h"
#include "layers/attention.h"
#include "layers/recurrent.h"

namespace ossicle {

int Topology::OutputLength(int input_length) const {
  int length = input_length;
  for (const int index : main_path_) length = layers_[index].layer->OutputLength(length);
  return length;
}

std::vector<TensorSpec> Topology::tensors() const {
  std::vector<TensorSpec> tensors;
  int64_t offset = 0;
  const auto append = [&](int layer, const Parameter& tensor, bool is_statistic) {
    if (tensor.size() == 0) return;
    tensors.push_back(
        {layers_[layer].name + "." + tensor.name, tensor.shape, offset, layer, is_statistic});
    offset += tensor.size();
  };
  for (int i = 0; i < std::ssize(layers_); ++i) {
    for (const Parameter& weights : layers_[i].layer->parameters()) {
      append(i, weights, /*is_statistic=*/false);
    }
  }
  for (const char* statistic : {"mean", "variance"}) {
    for (int i = 0; i < std::ssize(layers_); ++i) {
      append(i, {statistic, {layers_[i].layer->NumStatistics()}}, /*is_statistic=*/true);
    }
  }
  return tensors;
}

int64_t Topology::MultiplyAdds() const {
  int64_t count = 0;
  for (const Entry& entry : layers_) count += entry.layer->MultiplyAdds() * stride() / entry.stride;
  return count;
}

bool Topology::SameShape(const Topology& other) const {
  const auto same = [](const Entry& a, const Entry& b) {
    return a.inputs == b.inputs && a.layer->Signature() == b.layer->Signature();
  };
  return input_dim_ == other.input_dim_ && std::ranges::equal(layers_, other.layers_, same);
}

std::vector<float> Topology::InitialWeights(uint64_t seed) const {
  std::vector<float> weights(num_values());
  for (const Entry& entry : layers_) {
    entry.layer->Initialize(
        Random(seed).For(entry.first_weight),
        std::span(weights).subspan(entry.first_weight, entry.layer->NumWeights()));
  }
  std::ranges::fill(std::span(weights).last(num_statistics_), 1.0F);
  return weights;
}

Topology Topology::Rewritten(const std::function<void(Entry&, bool)>& change) const {
  Topology copy = *this;
  copy.num_weights_ = 0;
  for (Entry& entry : copy.layers_) {
    change(entry, &entry == &copy.layers_.back());
    entry.first_weight = copy.num_weights_;
    copy.num_weights_ += static_cast<int>(entry.layer->NumWeights());
  }
  return copy;
}

int Topology::NumFrontEndLines() const {
  const auto found = std::ranges::find_if(layers_, [](const Entry& entry) {
    return dynamic_cast<const AttentionLayer*>(entry.layer.get()) != nullptr ||
           dynamic_cast<const RecurrentLayer*>(entry.layer.get()) != nullptr;
  });
  return found == layers_.end() ? 1 : found->line;
}

void Topology::Freeze(std::string_view lines) {
  if (Trim(lines).empty()) return;
  for (const std::string_view range : Split(lines, ',')) {
    if (Trim(range) == "front-end") {
      const int count = NumFrontEndLines();
      for (Entry& entry : layers_) entry.frozen |= entry.line < count;
      continue;
    }
    const std::vector<std::string_view> ends = Split(range, '-');
    const int first = TryParse<int>(Trim(ends.front())).value_or(0);
    const int last = TryParse<int>(Trim(ends.back())).value_or(0);
    if (ends.size() > 2 || first < 1 || last < first || last > std::ssize(line_markers_)) {
      throw Error(
          "\"{}\" is not a layer from 1 to {}, or a range of them such as 1-2, or front-end. "
          "net-model-info "
          "numbers them.",
          Excerpt(range), line_markers_.size());
    }
    for (Entry& entry : layers_) entry.frozen |= entry.line >= first - 1 && entry.line < last;
  }
}

}  // namespace ossicle
