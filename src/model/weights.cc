#include "model/weights.h"

#include <utility>

#include "io/mapped-file.h"
#include "layers/fusion.h"

namespace ossicle {

Weights::Weights(Topology topology, ConstTensor flat, const LayerConstants* constants)
    : topology_(std::move(topology)) {
  for (int i = 0; i < std::ssize(topology_.layers()); ++i) {
    const std::vector<ConstTensor> parts = SliceLayer(topology_, i, flat);
    tensors_.emplace_back(parts.begin(), parts.end());
    if (constants == nullptr) continue;
    for (const ConstTensor constant : (*constants)[i]) tensors_.back().emplace_back(constant);
  }
}

Weights::Weights(Device& device, const Model& model)
    : Weights(FuseLayers(model.topology, device),
              {model.weights.data(), 1, model.topology.num_values()}) {
  host_values_ = model.weights.owner();
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const std::vector<Parameter>& parameters = topology_.layers()[i].layer->parameters();
    for (size_t t = 0; t < tensors_[i].size(); ++t) {
      const WeightRole role = t < parameters.size() ? parameters[t].role : WeightRole::kElementwise;
      TypedTensor& tensor = tensors_[i][t];
      const ConstTensor stored = tensor.floats();
      tensor = prepared_.emplace_back(device.Prepare(role, stored)).tensor();
      if (tensor.data != stored.data) {
        ReleaseMappedPages(std::as_bytes(std::span(stored.data, stored.size())));
      }
    }
  }
}

}  // namespace ossicle
