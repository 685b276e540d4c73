#pragma once

// What each marker of a topology means: the keys that it takes, and the layers that it adds.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "layers/layer-line.h"
#include "layers/topology-builder.h"

namespace ossicle {

/// What the lines so far have left for the next one.
struct ParseState {
  explicit ParseState(int input_dim) : builder(input_dim) {}

  /// Throws unless an earlier line has that <Name>. `key` is the one that refers to it.
  Signal FindSignal(std::string_view key, const std::string& name) const;

  TopologyBuilder builder;
  std::map<std::string, Signal> names = {{"input", 0}};
  std::vector<Signal> residual_inputs;  ///< those of the blocks with a residual, for dense ones
  std::string place;                    ///< of the current line, as in nnet.proto:3
  std::vector<std::string> warnings;
};

struct LayerSyntax {
  std::string_view marker;

  /// Takes the line's own keys, and adds its layers after `input`.
  void (*parse)(LayerLine& line, Signal input, ParseState& state);
};

/// Throws, with the list of markers, for an unknown one. <Softmax> is not among them.
const LayerSyntax& FindLayerSyntax(std::string_view marker);

/// For the layers that cannot change their input's width.
void RequireSameDims(LayerLine& line);

}  // namespace ossicle
