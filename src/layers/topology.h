#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "layers/layer.h"

namespace ossicle {

/// Layers that lead from the features to a softmax, as an nnet.proto describes them. The softmax is
/// not among layers(): training fuses it with CTC, and scoring wants its logarithm.
///
/// Signal 0 is the features, and signal i + 1 the output of layer i. A model's numbers are one flat
/// buffer: all the weights, then batch norm's means, then its variances.
class Topology {
 public:
  static constexpr int kNoSignal = -1;

  struct Entry {
    std::shared_ptr<const Layer> layer;
    std::string marker;
    int line;      ///< its place in line_markers(); a block is several layers on one line
    int input;     ///< a signal
    int shortcut;  ///< the signal that <Add> adds, or kNoSignal
    int stride;    ///< the frames of the features to each frame of its output
    int first_weight;
    int first_statistic;
    bool frozen;

    bool learns() const { return !frozen && layer->NumWeights() > 0; }
  };

  /// `name` is what errors call the text.
  static Topology Parse(std::string_view text, const std::string& name);

  /// The same topology gives the same text, and Parse accepts it.
  const std::string& text() const { return text_; }

  /// What the text asks of training and would not get. No score depends on it.
  const std::vector<std::string>& warnings() const { return warnings_; }

  const std::vector<Entry>& layers() const { return layers_; }

  /// Of the lines before the softmax. Users number them from 1.
  const std::vector<std::string>& line_markers() const { return line_markers_; }

  int DimOf(int signal) const {
    return signal == 0 ? input_dim_ : layers_[signal - 1].layer->output_dim();
  }
  int StrideOf(int signal) const { return signal == 0 ? 1 : layers_[signal - 1].stride; }

  int input_dim() const { return input_dim_; }
  int output_dim() const { return DimOf(std::ssize(layers_)); }
  int stride() const { return StrideOf(std::ssize(layers_)); }

  int num_weights() const { return num_weights_; }
  int num_statistics() const { return num_statistics_; }  ///< means, or variances
  int num_values() const { return num_weights_ + 2 * num_statistics_; }

  /// Of scoring, for each output frame.
  int64_t MultiplyAdds() const;

  /// Whether the weights of one can stand for those of the other.
  bool SameShape(const Topology& other) const;

  /// All num_values() of them.
  std::vector<float> InitialWeights(uint64_t seed) const;

  /// Keeps some lines from learning, as in "1-3,5". It leaves text() as it is.
  void Freeze(std::string_view lines);

 private:
  friend class TopologyParser;

  std::string text_;
  std::vector<std::string> warnings_;
  std::vector<Entry> layers_;
  std::vector<std::string> line_markers_;
  int input_dim_ = 0;
  int num_weights_ = 0;
  int num_statistics_ = 0;
};

}  // namespace ossicle
