#pragma once

#include <span>
#include <vector>

#include "device/device.h"
#include "model/storage-plan.h"
#include "model/weights.h"

namespace ossicle {

/// The signals of one batch as they pass through a network, in a device's memory.
class Activations {
 public:
  /// The device and the weights must outlive this.
  Activations(Device& device, const Weights& weights, StoragePlan plan);

  const StoragePlan& plan() const { return plan_; }

  /// Begins a batch. `features` is [frames, input_dim], on the host.
  void Load(const SequenceLayout& layout, std::span<const float> features);

  /// What the layer at `index` reads and writes. It is valid until the next call.
  LayerPass Pass(int index);

  const SequenceLayout& LayoutOf(Signal signal) const { return layouts_[signal]; }
  Tensor ValuesOf(Signal signal);

  /// Gives `buffer` the shape and the type that the signal has in this batch.
  Tensor ShapeLike(Signal signal, Buffer& buffer) const;

 private:
  Device& device_;
  const Weights& weights_;
  StoragePlan plan_;
  std::vector<DataType> types_;          ///< by signal
  std::vector<Buffer> values_;           ///< by slot
  std::vector<Buffer> saved_;            ///< by slot
  std::vector<SequenceLayout> layouts_;  ///< by signal
  std::vector<ConstTensor> inputs_;      ///< of the latest pass
};

/// An empty buffer for each number up to the highest of `slots`.
std::vector<Buffer> MakeBuffers(Device& device, std::span<const int> slots);

}  // namespace ossicle
