#pragma once

#include <span>
#include <vector>

#include "device/device.h"
#include "layers/topology.h"
#include "model/model.h"

namespace ossicle {

/// By layer: tensors on a device that follow its parameters in LayerPass::weights.
using LayerConstants = std::vector<std::vector<ConstTensor>>;

/// A network's weights, where and as a device computes with them. Nothing here changes after it is
/// made, so the Executors of any number of threads share one copy.
class Weights {
 public:
  /// Prepares them once, for `device` and its clones. On the CPU most stay in the model's own
  /// memory, which this keeps alive.
  Weights(Device& device, const Model& model);

  /// A view of a flat buffer on a device, [1, num_values()], which training updates in place.
  Weights(Topology topology, ConstTensor flat, const LayerConstants* constants = nullptr);

  const Topology& topology() const { return topology_; }

  /// As LayerPass::weights, for the layer at that place in topology().layers().
  std::span<const TypedTensor> OfLayer(int index) const { return tensors_[index]; }

 private:
  Topology topology_;
  std::shared_ptr<const void> host_values_;
  std::vector<PreparedTensor> prepared_;
  std::vector<std::vector<TypedTensor>> tensors_;  ///< by layer
};

/// A layer's parts of a flat buffer, of weights or of their gradient: one for each of its
/// parameters, and then any mean and variance.
template <typename T>
std::vector<BasicTensor<T>> SliceLayer(const Topology& topology, int index, BasicTensor<T> flat) {
  const Topology::Entry& entry = topology.layers()[index];
  std::vector<BasicTensor<T>> parts;
  size_t offset = entry.first_weight;
  for (const Parameter& parameter : entry.layer->parameters()) {
    const int cols = static_cast<int>(parameter.shape.back());
    parts.push_back(flat.Part(offset, cols == 0 ? 0 : parameter.size() / cols, cols));
    offset += parameter.size();
  }
  if (const int count = entry.layer->NumStatistics(); count > 0) {
    const size_t mean = topology.num_weights() + entry.first_statistic;
    parts.push_back(flat.Part(mean, 1, count));
    parts.push_back(flat.Part(mean + topology.num_statistics(), 1, count));
  }
  return parts;
}

}  // namespace ossicle
