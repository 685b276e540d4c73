#include "layers/topology-builder.h"

#include <algorithm>
#include <limits>

#include "base/error.h"

namespace ossicle {
namespace {

constexpr int kMaxLayers = 100'000;

// Four seconds of samples at 16 kHz. It only keeps counts of frames from overflowing.
constexpr int kMaxTotalStride = 1 << 16;

}  // namespace

Signal TopologyBuilder::Append(std::shared_ptr<const Layer> layer, std::vector<Signal> inputs,
                               std::string_view name) {
  const int input_stride = topology_.StrideOf(inputs[0]);
  for (const Signal other : inputs) {
    if (topology_.StrideOf(other) == input_stride) continue;
    throw Error("the strides before this layer come to {}, but those before its <From> to {}.",
                input_stride, topology_.StrideOf(other));
  }
  const int64_t stride = int64_t{input_stride} * layer->Stride();
  if (stride > kMaxTotalStride) {
    throw Error("the strides come to {}, and {} is the most.", stride, kMaxTotalStride);
  }
  const int64_t num_weights = layer->NumWeights();
  const int num_statistics = layer->NumStatistics();
  if (topology_.num_values() + num_weights + 2 * num_statistics > std::numeric_limits<int>::max()) {
    throw Error("the network has more than 2^31 weights. Make its layers narrower.");
  }
  if (topology_.layers_.size() == kMaxLayers) {
    throw Error("the network has over {} layers.", kMaxLayers);
  }

  const int line_number = static_cast<int>(topology_.line_markers_.size());
  const bool frozen = layer->settings().learn_rate_coef == 0;
  topology_.layers_.push_back(
      {.layer = std::move(layer),
       .name = fmt::format("layers.{}{}{}", line_number, name.empty() ? "" : ".", name),
       .line = line_number - 1,
       .inputs = std::move(inputs),
       .stride = static_cast<int>(stride),
       .first_weight = topology_.num_weights_,
       .first_statistic = topology_.num_statistics_,
       .frozen = frozen});
  topology_.num_weights_ += static_cast<int>(num_weights);
  topology_.num_statistics_ += num_statistics;
  return topology_.output_signal();
}

Topology TopologyBuilder::Build(std::string text, std::vector<std::string> warnings) && {
  topology_.text_ = std::move(text);
  topology_.warnings_ = std::move(warnings);
  for (Signal signal = topology_.output_signal(); signal != 0;
       signal = topology_.layers_[signal - 1].inputs[0]) {
    topology_.main_path_.push_back(signal - 1);
  }
  std::ranges::reverse(topology_.main_path_);
  return std::move(topology_);
}

}  // namespace ossicle
