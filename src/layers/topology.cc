#include "layers/topology.h"

#include <algorithm>

#include "base/text.h"

namespace ossicle {

int64_t Topology::MultiplyAdds() const {
  int64_t count = 0;
  for (const Entry& entry : layers_) count += entry.layer->MultiplyAdds() * stride() / entry.stride;
  return count;
}

bool Topology::SameShape(const Topology& other) const {
  const auto same = [](const Entry& a, const Entry& b) {
    return a.marker == b.marker && a.input == b.input && a.shortcut == b.shortcut &&
           a.layer->output_dim() == b.layer->output_dim() &&
           a.layer->SlidingWindow() == b.layer->SlidingWindow() &&
           a.layer->NumWeights() == b.layer->NumWeights();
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

void Topology::Freeze(std::string_view lines) {
  if (Trim(lines).empty()) return;
  for (const std::string_view range : Split(lines, ',')) {
    const std::vector<std::string_view> ends = Split(range, '-');
    const int first = TryParse<int>(Trim(ends.front())).value_or(0);
    const int last = TryParse<int>(Trim(ends.back())).value_or(0);
    if (ends.size() > 2 || first < 1 || last < first || last > std::ssize(line_markers_)) {
      throw Error(
          "\"{}\" is not a layer from 1 to {}, or a range of them such as 1-2. net-model-info "
          "numbers them.",
          Excerpt(range), line_markers_.size());
    }
    for (Entry& entry : layers_) entry.frozen |= entry.line >= first - 1 && entry.line < last;
  }
}

}  // namespace ossicle
