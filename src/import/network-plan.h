#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "import/pretrained-tensors.h"
#include "layers/topology.h"

namespace ossicle {

/// A topology, and how each of its tensors is made from PyTorch's. It is drawn up from a
/// configuration alone, so a model can be refused before its weights are fetched or read.
///
/// The functions that map tensors act on the latest line. `ours` names a part of that line, and is
/// empty if it has only one. `theirs` names a PyTorch module, as in `theirs`.weight.
class NetworkPlan {
 public:
  using Shape = std::vector<int64_t>;

  /// Changes a tensor's values, and may change their number.
  using Step = std::function<void(std::vector<float>&)>;

  explicit NetworkPlan(int input_dim) : dim_(input_dim) {}

  /// The width of the latest line's output.
  int dim() const { return dim_; }

  void AddLine(std::string_view marker, int output_dim, std::string_view settings = "");
  void AddDropout(double rate);  ///< adds nothing for a rate of 0
  void NameLine(std::string_view name);

  /// The last two lines: an affine one with the row `blank` moved to the top, and the softmax.
  /// A head of the blank alone is zeros, and none of theirs.
  void AddCtcHead(const std::string& theirs, const Shape& shape, int blank);

  /// Our tensor is theirs, each of the given shape, one after another. With none, it is zeros.
  void Map(const std::string& ours, const std::vector<std::string>& theirs, const Shape& shape);
  void MapNorm(const std::string& ours, const std::string& theirs, int dim);
  void MapBatchNorm(const std::string& ours, const std::string& theirs, int dim);

  /// `shape` is PyTorch's: [outputs, inputs], with a further 1 for a convolution of kernel 1.
  void MapAffine(const std::string& ours, const std::vector<std::string>& theirs,
                 const Shape& shape, bool has_bias = true);

  /// `shape` is PyTorch's: [filters, channels / groups, kernel...]. The bias is not included.
  void MapKernel(const std::string& ours, const std::string& theirs, const Shape& shape);

  /// The same for a 1-D kernel that is stored as a direction, and a norm for each tap.
  void MapNormalizedKernel(const std::string& theirs, const Shape& shape);

  /// Adds a step to a tensor that is mapped.
  void Then(const std::string& ours, Step step);

  /// Allows a tensor that no score depends on.
  void Ignore(const std::string& theirs) { ignored_.push_back(theirs); }

  Topology BuildTopology() const;

  /// Throws an Error if a tensor is missing, extra or misshapen.
  void Check(const PretrainedTensors& tensors) const;

  /// One of the topology's tensors, from `tensors` that have passed Check.
  void Compute(const TensorSpec& wanted, const PretrainedTensors& tensors,
               std::vector<float>& values) const;

 private:
  struct Source {
    std::string name;
    Shape shape;
  };
  struct Rule {
    std::vector<Source> sources;
    std::vector<Step> steps;
  };

  Rule& RuleOf(const std::string& ours);

  int dim_;
  std::vector<std::string> lines_;
  std::map<std::string, Rule> rules_;
  std::vector<std::string> ignored_;
  std::string head_;
};

/// Axis i of the result is axis `axes[i]` of the values, which have the given shape.
NetworkPlan::Step Transpose(NetworkPlan::Shape shape, std::vector<int> axes);

NetworkPlan::Step Scale(float factor);

}  // namespace ossicle
