#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "layers/layer.h"

namespace ossicle {

/// A sequence of frames that flows between layers. Signal 0 is the features, and signal i + 1 the
/// output of layer i.
using Signal = int;

/// One named tensor of a model, and its place in the flat buffer.
struct TensorSpec {
  std::string name;  ///< such as layers.3.bias; docs/formats.md lists them
  std::vector<int64_t> shape;
  int64_t offset = 0;
  int layer = 0;              ///< its place in Topology::layers()
  bool is_statistic = false;  ///< batch norm's running mean or variance, which has no gradient

  int64_t size() const { return NumElements(shape); }
};

/// The graph of layers that leads from the features to a softmax, as an nnet.proto describes it.
/// The softmax is not among layers(): training fuses it with CTC, and scoring wants its logarithm.
///
/// A model's numbers are one flat buffer: all the weights, then batch norm's means, then its
/// variances.
class Topology {
 public:
  /// A layer in its place.
  struct Entry {
    std::shared_ptr<const Layer> layer;
    std::string name;  ///< which its tensors' names begin with
    int line;          ///< its place in line_markers(); a block is several layers on one line
    std::vector<Signal> inputs;
    int stride;  ///< the frames of the features to each frame of its output
    int first_weight;
    int first_statistic;  ///< among the means, and among the variances
    bool frozen;

    bool learns() const { return !frozen && layer->NumWeights() > 0; }
  };

  /// `name` is what errors call the text.
  static Topology Parse(std::string_view text, const std::string& name);

  /// The same topology gives the same text, and Parse accepts it.
  const std::string& text() const { return text_; }

  /// What the text asks of training and would not get. No score depends on it.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Each follows those that it reads.
  const std::vector<Entry>& layers() const { return layers_; }

  /// Of the lines before the softmax. Users number them from 1.
  const std::vector<std::string>& line_markers() const { return line_markers_; }

  Signal output_signal() const { return static_cast<Signal>(layers_.size()); }
  FrameShape ShapeOf(Signal signal) const {
    return signal == 0 ? FrameShape{input_dim_} : layers_[signal - 1].layer->output_shape();
  }
  int DimOf(Signal signal) const { return ShapeOf(signal).dim; }
  int StrideOf(Signal signal) const { return signal == 0 ? 1 : layers_[signal - 1].stride; }

  int input_dim() const { return input_dim_; }
  int output_dim() const { return DimOf(output_signal()); }
  int stride() const { return StrideOf(output_signal()); }

  /// The frames of scores that so many frames of input give.
  int OutputLength(int input_length) const;

  int num_weights() const { return num_weights_; }
  int num_statistics() const { return num_statistics_; }  ///< means, or variances
  int num_values() const { return num_weights_ + 2 * num_statistics_; }

  /// All that have elements, in the order of the flat buffer, which they cover.
  std::vector<TensorSpec> tensors() const;

  /// Of scoring, for each output frame.
  int64_t MultiplyAdds() const;

  /// Whether the weights of one can stand for those of the other.
  bool SameShape(const Topology& other) const;

  /// All num_values() of them.
  std::vector<float> InitialWeights(uint64_t seed) const;

  /// Keeps some lines from learning, as in "1-3,5". "front-end" stands for all before the first
  /// with attention or a recurrence, or else for the first. It leaves text() as it is.
  void Freeze(std::string_view lines);

  /// A copy in which `change` may freeze each layer, or exchange it for one of the same shapes. Its
  /// text() no longer describes it.
  Topology Rewritten(const std::function<void(Entry& entry, bool is_last)>& change) const;

 private:
  friend class TopologyBuilder;

  int NumFrontEndLines() const;

  std::string text_;
  std::vector<std::string> warnings_;
  std::vector<Entry> layers_;
  std::vector<std::string> line_markers_;
  std::vector<int> main_path_;  ///< the layers that lead to the output through their first inputs
  int input_dim_ = 0;
  int num_weights_ = 0;
  int num_statistics_ = 0;
};

}  // namespace ossicle
