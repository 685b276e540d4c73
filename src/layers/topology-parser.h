#pragma once

#include <map>
#include <string>
#include <vector>

#include "layers/topology.h"

namespace ossicle {

/// Builds a Topology line by line. Topology::Parse is the way to use it.
class TopologyParser {
 public:
  /// `place` is what a later error calls this line.
  void Append(LayerLine line, const std::string& place);

  /// `name` is what errors call the whole text.
  Topology Finish(const std::string& name) &&;

 private:
  int LastSignal() const { return static_cast<int>(topology_.layers_.size()); }
  int FindSignal(const std::string& key, const std::string& name) const;

  /// The signal that the line reads, which is checked against its <InputDim>.
  int TakeInput(LayerLine& line);

  /// These return the new signal.
  int AddLayer(LayerLine& line, int input, int shortcut = Topology::kNoSignal);
  int AddLayer(std::string_view marker, int input, int output_dim, std::string_view settings = "",
               int shortcut = Topology::kNoSignal);

  void AddDropout(float rate);
  void TakeEesenDropout(LayerLine& line, const std::string& place);
  void AddConvBlock(LayerLine& line, int input);

  Topology topology_;
  std::vector<std::string> places_;  ///< by line
  std::map<std::string, int> names_ = {{"input", 0}};
  std::vector<int> residual_inputs_;  ///< the signals that blocks with a residual have read
  bool ended_ = false;
};

}  // namespace ossicle
