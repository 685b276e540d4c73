#include "model/activations.h"

#include <utility>

#include "base/error.h"
#include "layers/fusion.h"

namespace ossicle {

std::vector<Buffer> MakeBuffers(Device& device, std::span<const int> slots) {
  std::vector<Buffer> buffers;
  for (const int slot : slots) {
    while (std::ssize(buffers) <= slot) buffers.emplace_back(device);
  }
  return buffers;
}

Activations::Activations(Device& device, const Weights& weights, StoragePlan plan)
    : device_(device),
      weights_(weights),
      plan_(std::move(plan)),
      types_(ChooseSignalTypes(weights.topology(), device)),
      values_(MakeBuffers(device, plan_.value_slots)),
      saved_(MakeBuffers(device, plan_.saved_slots)),
      layouts_(plan_.value_slots.size()) {}

void Activations::Load(const SequenceLayout& layout, std::span<const float> features) {
  layouts_[0] = layout;
  Signal output = 0;
  for (const Topology::Entry& entry : weights_.topology().layers()) {
    const SequenceLayout& input = layouts_[entry.inputs[0]];
    layouts_[++output].Clear();
    for (int s = 0; s < input.num_sequences(); ++s) {
      // Equal strides do not make equal lengths where a block pads its branches differently.
      for (const Signal other : entry.inputs) {
        if (layouts_[other].length(s) == input.length(s)) continue;
        throw Error("the inputs of {} have {} and {} frames, and must be equally long.", entry.name,
                    input.length(s), layouts_[other].length(s));
      }
      layouts_[output].Append(entry.layer->OutputLength(input.length(s)));
    }
  }
  device_.Upload(features, ValuesOf(0));
}

LayerPass Activations::Pass(int index) {
  const Topology::Entry& entry = weights_.topology().layers()[index];
  inputs_.clear();
  for (const Signal input : entry.inputs) inputs_.push_back(ValuesOf(input));
  const Tensor output = ValuesOf(index + 1);
  Buffer& saved = saved_[plan_.saved_slots[index]];
  return {.device = device_,
          .layout = layouts_[entry.inputs[0]],
          .inputs = inputs_,
          .weights = weights_.OfLayer(index),
          .output = output,
          .saved = saved.Resize(output.rows, entry.layer->SavedPerFrame())};
}

Tensor Activations::ValuesOf(Signal signal) {
  return ShapeLike(signal, values_[plan_.value_slots[signal]]);
}

Tensor Activations::ShapeLike(Signal signal, Buffer& buffer) const {
  return buffer.Resize(layouts_[signal].num_frames(), weights_.topology().DimOf(signal),
                       types_[signal]);
}

}  // namespace ossicle
