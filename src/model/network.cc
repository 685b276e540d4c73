#include "model/network.h"

#include <algorithm>
#include <utility>

namespace ossicle {
namespace {

Buffer Uploaded(Device& device, std::span<const float> values) {
  Buffer buffer(device);
  device.Upload(values, buffer.Resize(1, static_cast<int>(values.size())));
  return buffer;
}

std::vector<bool> FindSignalsNeedingGradients(const Topology& topology) {
  std::vector<bool> needed = {false};
  for (const Topology::Entry& entry : topology.layers()) {
    needed.push_back(entry.learns() || std::ranges::any_of(entry.inputs, [&](Signal input) {
                       return needed[input];
                     }));
  }
  return needed;
}

}  // namespace

Network::Network(Device& device, Topology topology, std::span<const float> values)
    : device_(device),
      values_(Uploaded(device, values)),
      weights_(std::move(topology), values_.tensor()),
      activations_(device, weights_, Activations::Keep::kForBackward),
      gradient_(device),
      needs_gradient_(FindSignalsNeedingGradients(weights_.topology())),
      slots_(AssignSlots(weights_.topology())),
      signal_gradients_(MakeBuffers(device, slots_.size())) {
  device.Zero(gradient_.Resize(1, weights_.topology().num_values()));
  for (int i = 0; i < num_layers(); ++i) {
    layer_gradients_.push_back(SliceLayer(weights_.topology(), i, gradient()));
    const size_t num_inputs = weights_.topology().layers()[i].inputs.size();
    while (addends_.size() < num_inputs) addends_.emplace_back(device);
  }
}

double Network::TrainingFloatsPerFrame(const Topology& topology) {
  const auto per_output_frame = [&](Signal signal, int floats) {
    return 1.0 * topology.stride() / topology.StrideOf(signal) * floats;
  };
  const std::vector<int> slots = AssignSlots(topology);
  // By slot, and last the logits', which the loss holds.
  std::vector<double> gradients(slots.size());
  double total = per_output_frame(0, topology.input_dim());
  for (Signal signal = 1; signal <= topology.output_signal(); ++signal) {
    const Layer& layer = *topology.layers()[signal - 1].layer;
    total += per_output_frame(signal, layer.output_dim() + layer.SavedPerFrame());
    double& gradient =
        signal < topology.output_signal() ? gradients[slots[signal]] : gradients.back();
    gradient = std::max(gradient, per_output_frame(signal, layer.output_dim()));
  }
  for (const double gradient : gradients) total += gradient;
  return total;
}

std::vector<float> Network::DownloadWeights() const {
  std::vector<float> values(topology().num_values());
  device_.Download(weights(), values);
  return values;
}

Tensor Network::Score(const SequenceLayout& layout, std::span<const float> features) {
  activations_.Load(layout, features);
  for (int i = 0; i < num_layers(); ++i)
    topology().layers()[i].layer->Forward(activations_.Pass(i));
  return activations_.ValuesOf(topology().output_signal());
}

Tensor Network::Forward(const SequenceLayout& layout, std::span<const float> features,
                        std::span<const uint32_t> dropout_keys) {
  dropout_keys_.assign(dropout_keys.begin(), dropout_keys.end());
  activations_.Load(layout, features);
  for (int i = 0; i < num_layers(); ++i) topology().layers()[i].layer->Forward(TrainingPass(i));
  return activations_.ValuesOf(topology().output_signal());
}

void Network::Backward(ConstTensor logit_gradient) {
  has_gradient_.assign(num_layers() + 1, false);
  for (Signal output = topology().output_signal(); output > 0; --output) {
    if (!needs_gradient_[output]) continue;
    BackwardLayer(output - 1,
                  output == topology().output_signal() ? logit_gradient : GradientOf(output));
  }
}

LayerPass Network::TrainingPass(int index) {
  const Topology::Entry& entry = topology().layers()[index];
  LayerPass pass = activations_.Pass(index);
  pass.dropout_keys = dropout_keys_;
  pass.dropout_salt = index;
  if (entry.layer->NumStatistics() > 0 && !entry.frozen) {
    const std::span<const Tensor> statistics = std::span(layer_gradients_[index]).last(2);
    pass.batch_mean = statistics[0];
    pass.batch_variance = statistics[1];
  }
  return pass;
}

void Network::BackwardLayer(int index, ConstTensor output_gradient) {
  const Topology::Entry& entry = topology().layers()[index];

  // A signal's first reader writes its gradient in place. What the others find is added to that.
  input_gradients_.assign(entry.inputs.size(), Tensor());
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    const Signal input = entry.inputs[i];
    if (!needs_gradient_[input]) continue;
    input_gradients_[i] =
        has_gradient_[input] ? activations_.ShapeLike(input, addends_[i]) : GradientOf(input);
    has_gradient_[input] = true;
  }
  entry.layer->Backward(TrainingPass(index),
                        {output_gradient, input_gradients_, layer_gradients_[index]});
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    if (input_gradients_[i].empty()) continue;
    const Tensor sum = GradientOf(entry.inputs[i]);
    if (input_gradients_[i].data != sum.data) device_.Add(sum, input_gradients_[i], sum);
  }
  if (entry.frozen) device_.Zero(gradient().Part(entry.first_weight, 1, entry.layer->NumWeights()));
}

Tensor Network::GradientOf(Signal signal) {
  return activations_.ShapeLike(signal, signal_gradients_[slots_[signal]]);
}

}  // namespace ossicle
