#include "model/adapters.h"

#include <algorithm>

#include "base/error.h"
#include "layers/affine.h"
#include "layers/low-rank.h"

namespace ossicle {
namespace {

Topology WithAdapters(const Topology& topology, int rank) {
  bool has_adapter = false;
  Topology adapted = topology.Rewritten([&](Topology::Entry& entry, bool is_last) {
    if (is_last || entry.frozen) return;
    if (dynamic_cast<const AffineLayer*>(entry.layer.get()) == nullptr) {
      entry.frozen = true;
      return;
    }
    entry.layer = std::make_shared<LowRankLayer>(*entry.layer, rank);
    has_adapter = true;
  });
  if (has_adapter) return adapted;
  throw Error(
      "--adapter-rank needs an affine layer or an attention block that is not frozen, beside the "
      "output layer. Train this network without it.");
}

}  // namespace

Adapters::Adapters(Device& device, const Model& model, int rank, uint64_t seed)
    : device_(device),
      topology_(model.topology),
      original_(device),
      trainable_(model),
      constants_(topology_.layers().size()) {
  const Topology& adapted = trainable_.topology = WithAdapters(topology_, rank);
  device.Upload(model.weights, original_.Resize(1, topology_.num_values()));

  std::vector<float> values = adapted.InitialWeights(seed);
  for (int i = 0; i < std::ssize(constants_); ++i) {
    const Topology::Entry& entry = topology_.layers()[i];
    if (entry.layer == adapted.layers()[i].layer) {
      std::copy_n(model.weights.begin() + entry.first_weight, entry.layer->NumWeights(),
                  values.begin() + adapted.layers()[i].first_weight);
    } else {
      constants_[i] = SliceLayer(topology_, i, ConstTensor(original_.tensor()));
    }
  }
  std::copy(model.weights.begin() + topology_.num_weights(), model.weights.end(),
            values.begin() + adapted.num_weights());
  trainable_.weights = std::move(values);
}

std::vector<float> Adapters::Merge(std::span<const float> values) const {
  const Topology& adapted = trainable_.topology;
  std::vector<float> merged(topology_.num_values());
  device_.Download(original_.tensor(), merged);
  Buffer on_device(device_), sum(device_);
  device_.Upload(values, on_device.Resize(1, adapted.num_values()));
  for (int i = 0; i < std::ssize(constants_); ++i) {
    const Topology::Entry& entry = adapted.layers()[i];
    float* to = merged.data() + topology_.layers()[i].first_weight;
    if (constants_[i].empty()) {
      std::copy_n(values.begin() + entry.first_weight, entry.layer->NumWeights(), to);
      continue;
    }
    const ConstTensor matrix = constants_[i].front();
    const std::vector<Tensor> factors = SliceLayer(adapted, i, on_device.tensor());
    device_.Copy(matrix, sum.Resize(matrix.rows, matrix.cols));
    device_.MatMul({factors[LowRankLayer::kUp]}, {factors[LowRankLayer::kDown]}, sum.tensor(),
                   Accumulate::kYes);
    device_.Download(sum.tensor(), {to, matrix.size()});
  }
  std::ranges::copy(values.subspan(adapted.num_weights()),
                    merged.begin() + topology_.num_weights());
  return merged;
}

}  // namespace ossicle
