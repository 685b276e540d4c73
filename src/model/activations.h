#pragma once

#include <span>
#include <vector>

#include "device/device.h"
#include "model/weights.h"

namespace ossicle {

/// For each signal, the buffer that it can share with others. A signal holds its slot from the
/// layer that writes it to the last that reads it. Its gradient is needed over the same stretch,
/// backwards. With `in_place`, a last reader that can do so writes its output to the same slot.
std::vector<int> AssignSlots(const Topology& topology, bool in_place = false);

/// The signals of one batch as they pass through a network, in a device's memory.
class Activations {
 public:
  enum class Keep {
    kUntilRead,   ///< enough for a forward pass
    kForBackward  ///< all of them, and what each layer saves
  };

  /// The device and the weights must outlive this.
  Activations(Device& device, const Weights& weights, Keep keep);

  /// Begins a batch. `features` is [frames, input_dim], on the host.
  void Load(const SequenceLayout& layout, std::span<const float> features);

  /// What the layer at `index` reads and writes. It is valid until the next call.
  LayerPass Pass(int index);

  const SequenceLayout& LayoutOf(Signal signal) const { return layouts_[signal]; }
  Tensor ValuesOf(Signal signal);

  /// Gives `buffer` the shape that the signal has in this batch.
  Tensor ShapeLike(Signal signal, Buffer& buffer) const;

 private:
  Device& device_;
  const Weights& weights_;
  Keep keep_;
  std::vector<int> slots_;               ///< by signal
  std::vector<Buffer> values_;           ///< by slot, or for a backward pass by signal
  std::vector<Buffer> saved_;            ///< one for all layers, or for a backward pass by layer
  std::vector<SequenceLayout> layouts_;  ///< by signal
  std::vector<ConstTensor> inputs_;      ///< of the latest pass
};

/// So many empty buffers.
std::vector<Buffer> MakeBuffers(Device& device, size_t count);

}  // namespace ossicle
