#include "model/network.h"

#include <algorithm>
#include <utility>

namespace ossicle {
namespace {

std::vector<Buffer> MakeBuffers(Device& device, int count) {
  std::vector<Buffer> buffers;
  buffers.reserve(count);
  for (int i = 0; i < count; ++i) buffers.emplace_back(device);
  return buffers;
}

/// A signal holds its slot from the layer that writes it to the last that reads it. Its gradient
/// is needed over the same stretch, backwards.
std::vector<int> AssignSlots(const Topology& topology) {
  const std::vector<Topology::Entry>& layers = topology.layers();
  std::vector<int> last_reader(layers.size() + 1, std::ssize(layers));
  for (int i = 0; i < std::ssize(layers); ++i) {
    last_reader[layers[i].input] = i;
    if (layers[i].shortcut != Topology::kNoSignal) last_reader[layers[i].shortcut] = i;
  }
  std::vector<int> slots;
  std::vector<int> held_until;
  for (int signal = 0; signal <= std::ssize(layers); ++signal) {
    const auto is_free = [&](int reader) { return reader < signal - 1; };
    slots.push_back(std::ranges::find_if(held_until, is_free) - held_until.begin());
    if (slots.back() == std::ssize(held_until)) held_until.emplace_back();
    held_until[slots.back()] = last_reader[signal];
  }
  return slots;
}

std::vector<bool> FindLearners(const Topology& topology) {
  std::vector<bool> has_learner = {false};
  for (const Topology::Entry& entry : topology.layers()) {
    has_learner.push_back(entry.learns() || has_learner[entry.input] ||
                          (entry.shortcut != Topology::kNoSignal && has_learner[entry.shortcut]));
  }
  return has_learner;
}

Tensor WeightsOf(Tensor flat, const Topology::Entry& entry) {
  return flat.Part(entry.first_weight, 1, static_cast<int>(entry.layer->NumWeights()));
}

}  // namespace

Network::Network(Device& device, Topology topology, std::span<const float> weights, Use use)
    : device_(device),
      topology_(std::move(topology)),
      use_(use),
      slots_(AssignSlots(topology_)),
      has_learner_(FindLearners(topology_)),
      weights_(device),
      gradient_(device),
      signals_(MakeBuffers(device, num_layers() + 1)),
      memories_(MakeBuffers(device, num_layers())),
      gradients_(MakeBuffers(device, std::ranges::max(slots_) + 1)),
      share_(device) {
  device.Upload(weights, weights_.Resize(1, topology_.num_values()));
  if (use == Use::kTraining) device.Zero(gradient_.Resize(1, topology_.num_values()));
}

double Network::TrainingFloatsPerFrame(const Topology& topology) {
  const std::vector<int> slots = AssignSlots(topology);
  std::vector<double> gradients(slots.size());
  double floats = 0;
  for (int signal = 0; signal < std::ssize(slots); ++signal) {
    const double frames = 1.0 * topology.stride() / topology.StrideOf(signal);
    floats += frames * topology.DimOf(signal);
    if (signal == 0) continue;
    floats += frames * topology.layers()[signal - 1].layer->MemoryPerFrame();
    double& gradient = signal + 1 < std::ssize(slots) ? gradients[slots[signal]] : gradients.back();
    gradient = std::max(gradient, frames * topology.DimOf(signal));
  }
  for (const double gradient : gradients) floats += gradient;
  return floats;
}

std::vector<float> Network::DownloadWeights() const {
  std::vector<float> values(topology_.num_values());
  device_.Download(weights(), values);
  return values;
}

Tensor Network::Shaped(Buffer& buffer, int signal) const {
  return buffer.Resize(layouts_.at(topology_.StrideOf(signal)).num_frames(),
                       topology_.DimOf(signal));
}

Tensor Network::Signal(int signal) {
  return Shaped(signals_[use_ == Use::kTraining ? signal : slots_[signal]], signal);
}

Tensor Network::GradientOf(int signal) { return Shaped(gradients_[slots_[signal]], signal); }

LayerPass Network::Pass(int index) {
  const Topology::Entry& entry = topology_.layers()[index];
  const bool learning = training_ && !entry.frozen;
  const Tensor flat = learning ? gradient() : weights();
  const int means = topology_.num_weights() + entry.first_statistic;
  const int count = entry.layer->NumStatistics();
  const Tensor output = Signal(index + 1);
  Buffer& memory = memories_[use_ == Use::kTraining ? index : 0];
  return {.device = device_,
          .layout = layouts_.at(topology_.StrideOf(entry.input)),
          .dropout_keys = dropout_keys_,
          .layer_index = index,
          .learning = learning,
          .weights = WeightsOf(weights(), entry),
          .statistics = {flat.Part(means, 1, count),
                         flat.Part(means + topology_.num_statistics(), 1, count)},
          .input = Signal(entry.input),
          .shortcut = entry.shortcut == Topology::kNoSignal ? Tensor() : Signal(entry.shortcut),
          .output = output,
          .memory = memory.Resize(output.rows, entry.layer->MemoryPerFrame())};
}

Tensor Network::Run(const SequenceLayout& layout, std::span<const float> features) {
  layouts_[1] = layout;
  for (const Topology::Entry& entry : topology_.layers()) layouts_.try_emplace(entry.stride);
  for (auto& [stride, strided] : layouts_) {
    if (stride == 1) continue;
    strided.Clear();
    for (int s = 0; s < layout.num_sequences(); ++s) {
      strided.Append(Axis{.stride = stride}.Places(layout.length(s)));
    }
  }
  device_.Upload(features, Signal(0));
  for (int i = 0; i < num_layers(); ++i) topology_.layers()[i].layer->Forward(Pass(i));
  return Signal(num_layers());
}

Tensor Network::Score(const SequenceLayout& layout, std::span<const float> features) {
  training_ = false;
  dropout_keys_.clear();
  return Run(layout, features);
}

Tensor Network::Forward(const SequenceLayout& layout, std::span<const float> features,
                        std::span<const uint32_t> dropout_keys) {
  training_ = true;
  dropout_keys_.assign(dropout_keys.begin(), dropout_keys.end());
  return Run(layout, features);
}

void Network::Contribute(ConstTensor share, int signal) {
  const Tensor sum = GradientOf(signal);
  if (has_gradient_[signal]) {
    device_.Add(sum, share, sum);
  } else if (share.data != sum.data) {
    device_.Copy(share, sum);
  }
  has_gradient_[signal] = true;
}

void Network::Backward(ConstTensor logit_gradient) {
  has_gradient_.assign(num_layers() + 1, false);
  for (int i = num_layers() - 1; i >= 0; --i) {
    const Topology::Entry& entry = topology_.layers()[i];
    if (!has_learner_[i + 1]) continue;
    const ConstTensor from_above = i + 1 == num_layers() ? logit_gradient : GradientOf(i + 1);
    const bool passes_on = has_learner_[entry.input];
    Tensor to_below;
    if (passes_on) {
      to_below = has_gradient_[entry.input] ? Shaped(share_, entry.input) : GradientOf(entry.input);
    }
    const Tensor own = WeightsOf(gradient(), entry);
    if (passes_on || entry.learns()) entry.layer->Backward(Pass(i), {from_above, to_below, own});
    if (entry.frozen) device_.Zero(own);
    if (passes_on) Contribute(to_below, entry.input);
    if (entry.shortcut != Topology::kNoSignal && has_learner_[entry.shortcut]) {
      Contribute(from_above, entry.shortcut);
    }
  }
}

}  // namespace ossicle
