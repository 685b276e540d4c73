#include "model/activations.h"

#include <algorithm>

#include "base/error.h"

namespace ossicle {

std::vector<int> AssignSlots(const Topology& topology, bool in_place) {
  const int num_layers = static_cast<int>(topology.layers().size());
  std::vector<int> last_reader(num_layers + 1, num_layers);
  for (int i = 0; i < num_layers; ++i) {
    for (const Signal input : topology.layers()[i].inputs) last_reader[input] = i;
  }
  std::vector<int> slots;
  std::vector<int> held_until;  // By slot: the last layer that reads what it holds.
  for (Signal signal = 0; signal <= num_layers; ++signal) {
    const int writer = signal - 1;
    auto slot = std::ranges::find_if(held_until, [&](int reader) { return reader < writer; });
    if (in_place && signal > 0) {
      const Topology::Entry& entry = topology.layers()[writer];
      if (entry.layer->WorksInPlace() && last_reader[entry.inputs[0]] == writer) {
        slot = held_until.begin() + slots[entry.inputs[0]];
      }
    }
    if (slot == held_until.end()) slot = held_until.emplace(slot);
    *slot = last_reader[signal];
    slots.push_back(static_cast<int>(slot - held_until.begin()));
  }
  return slots;
}

std::vector<Buffer> MakeBuffers(Device& device, size_t count) {
  std::vector<Buffer> buffers;
  buffers.reserve(count);
  for (size_t i = 0; i < count; ++i) buffers.emplace_back(device);
  return buffers;
}

Activations::Activations(Device& device, const Weights& weights, Keep keep)
    : device_(device),
      weights_(weights),
      keep_(keep),
      slots_(AssignSlots(weights.topology(), /*in_place=*/true)),
      values_(MakeBuffers(device, slots_.size())),
      saved_(MakeBuffers(device, slots_.size())),
      layouts_(slots_.size()) {}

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
  Buffer& saved = saved_[keep_ == Keep::kForBackward ? index : 0];
  return {.device = device_,
          .layout = layouts_[entry.inputs[0]],
          .inputs = inputs_,
          .weights = weights_.OfLayer(index),
          .output = output,
          .saved = saved.Resize(output.rows, entry.layer->SavedPerFrame())};
}

Tensor Activations::ValuesOf(Signal signal) {
  return ShapeLike(signal, values_[keep_ == Keep::kForBackward ? signal : slots_[signal]]);
}

Tensor Activations::ShapeLike(Signal signal, Buffer& buffer) const {
  return buffer.Resize(layouts_[signal].num_frames(), weights_.topology().DimOf(signal));
}

}  // namespace ossicle
