#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "layers/topology.h"

namespace ossicle {

/// Makes a Topology of typed layers. A block is a function that adds several.
///
///   TopologyBuilder builder(/*input_dim=*/40);
///   builder.BeginLine("<Residual>");
///   const Signal hidden = builder.Add<AffineLayer>({0}, {.output_dim = 40});
///   builder.Add<AddLayer>({hidden, 0}, {});
class TopologyBuilder {
 public:
  explicit TopologyBuilder(int input_dim) { topology_.input_dim_ = input_dim; }

  /// As it stands so far.
  const Topology& topology() const { return topology_; }

  /// The layers that follow make one line, which users count, freeze and see in net-model-info.
  void BeginLine(std::string marker) { topology_.line_markers_.push_back(std::move(marker)); }

  /// Returns the new layer's output. The inputs must have one frame rate. Where several layers of a
  /// line have weights, `name` tells their tensors apart.
  template <typename LayerType>
  Signal Add(std::vector<Signal> inputs, const typename LayerType::Options& options,
             std::string_view name = "") {
    auto layer = std::make_shared<const LayerType>(topology_.ShapeOf(inputs.at(0)), options);
    return Append(std::move(layer), std::move(inputs), name);
  }

  /// The last layer gives the logits. `text` and `warnings` are as Topology returns them.
  Topology Build(std::string text = "", std::vector<std::string> warnings = {}) &&;

 private:
  Signal Append(std::shared_ptr<const Layer> layer, std::vector<Signal> inputs,
                std::string_view name);

  Topology topology_;
};

}  // namespace ossicle
