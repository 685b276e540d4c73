#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/random.h"
#include "device/device.h"
#include "layers/layer-line.h"

namespace ossicle {

/// Of batch norm's channels. Each is [1, NumStatistics()].
struct ChannelStatistics {
  Tensor mean;
  Tensor variance;
};

/// What one layer sees of one batch.
struct LayerPass {
  Device& device;
  const SequenceLayout& layout;            ///< of the input
  std::span<const uint32_t> dropout_keys;  ///< one for each utterance; empty outside training
  int layer_index;
  bool learning;                 ///< false outside training, and in a frozen layer
  ConstTensor weights;           ///< [1, NumWeights()]
  ChannelStatistics statistics;  ///< the batch's, to be set, while learning; else the stored ones
  ConstTensor input;             ///< [frames, input_dim()]
  ConstTensor shortcut;          ///< the second input of <Add>
  Tensor output;                 ///< [frames after the stride, output_dim()]
  Tensor memory;                 ///< [the same, MemoryPerFrame()], kept from Forward to Backward
};

struct LayerGradients {
  ConstTensor output;
  Tensor input;  ///< empty if no earlier layer learns; never for a layer without weights
  Tensor weights;
};

/// Of one layer, and of all together.
inline constexpr int kLongestStride = 64;

/// The <ParamRange> of those layers that EESEN has, where none is given.
inline constexpr float kEesenRange = 0.02F;

/// How a layer's weights start and learn.
struct WeightSettings {
  float range = 0;            ///< <ParamRange>: initial weights are uniform within this
  float learn_rate_coef = 1;  ///< <LearnRateCoef>
  float max_grad = 0;         ///< <MaxGrad>: see UpdateRule::max_element
};

/// A layer is a shape and two functions. It holds no weights and belongs to no device.
class Layer {
 public:
  /// One of the tensors that a layer's weights are made of.
  struct WeightTensor {
    int64_t first, rows, cols;
  };

  virtual ~Layer() = default;

  int input_dim() const { return input_dim_; }
  int output_dim() const { return output_dim_; }
  const WeightSettings& settings() const { return settings_; }
  const std::vector<WeightTensor>& tensors() const { return tensors_; }
  int64_t NumWeights() const { return num_weights_; }

  /// As LayerLine::input_channels, for the layer that follows.
  int output_channels() const { return output_channels_; }

  /// For a layer that slides along the frames.
  virtual Window SlidingWindow() const { return {}; }

  /// For each output frame.
  virtual int64_t MultiplyAdds() const { return NumWeights(); }
  virtual int MemoryPerFrame() const { return 0; }

  /// The channels whose mean and variance the model stores.
  virtual int NumStatistics() const { return 0; }

  virtual void Initialize(Random random, std::span<float> weights) const;
  virtual void Forward(const LayerPass& pass) const = 0;

  /// Follows one Forward, and may spoil `pass.memory`.
  virtual void Backward(const LayerPass& pass, const LayerGradients& gradients) const = 0;

 protected:
  explicit Layer(LayerLine& line, const std::string& output_key = "<OutputDim>");

  /// For a layer whose output is shaped as its input.
  void KeepShape(const LayerLine& line);
  void SetOutputChannels(int channels) { output_channels_ = channels; }

  void TakeRange(LayerLine& line, float otherwise);
  void TakeLearningSettings(LayerLine& line);

  /// Tensors are numbered from 0 in the order of these calls, and may be empty.
  void AddTensor(int64_t rows, int64_t cols);

  /// Picks one out of a layer's weights, or out of their gradient.
  template <typename T>
  BasicTensor<T> TensorOf(BasicTensor<T> flat, int index) const {
    const auto& [first, rows, cols] = tensors_[index];
    return flat.Part(first, rows, cols);
  }

 private:
  int input_dim_;
  int output_dim_;
  int output_channels_ = 0;
  WeightSettings settings_;
  std::vector<WeightTensor> tensors_;
  int64_t num_weights_ = 0;
};

std::unique_ptr<Layer> NewAffineLayer(LayerLine& line);
std::unique_ptr<Layer> NewActivationLayer(LayerLine& line, Activation activation);
std::unique_ptr<Layer> NewClippedReluLayer(LayerLine& line);
std::unique_ptr<Layer> NewDropoutLayer(LayerLine& line);
std::unique_ptr<Layer> NewAddLayer(LayerLine& line);
std::unique_ptr<Layer> NewRecurrentLayer(LayerLine& line, Cell cell, int num_directions);
std::unique_ptr<Layer> NewSpliceLayer(LayerLine& line);
std::unique_ptr<Layer> NewConv1dLayer(LayerLine& line);
std::unique_ptr<Layer> NewConv2dLayer(LayerLine& line);
std::unique_ptr<Layer> NewBatchNormLayer(LayerLine& line);
std::unique_ptr<Layer> NewLayerNormLayer(LayerLine& line);

/// For the layers that cannot change their input's width.
void RequireSameDims(const std::string& marker, int input_dim, int output_dim);

}  // namespace ossicle
