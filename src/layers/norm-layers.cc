// Batch norm and layer norm.

#include <algorithm>

#include "layers/layer.h"

namespace ossicle {
namespace {

/// What the two share: a gain and a bias for each column that is normalised.
class NormLayer : public Layer {
 public:
  void Initialize(Random /*random*/, std::span<float> weights) const override {
    std::ranges::fill(weights.first(cols_), 1.0F);
    std::ranges::fill(weights.last(cols_), 0.0F);
  }

  void Forward(const LayerPass& pass) const override {
    pass.device.Normalize(Operands(pass), ByColumns(pass.output));
  }

  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override {
    pass.device.NormalizeBackward(Operands(pass), ByColumns(gradients.output),
                                  ByColumns(gradients.input), TensorOf(gradients.weights, kGain),
                                  TensorOf(gradients.weights, kBias));
  }

 protected:
  /// `channels` is the number of columns, or 0 for all of a frame.
  NormLayer(LayerLine& line, int channels)
      : Layer(line), cols_(channels > 0 ? channels : input_dim()) {
    KeepShape(line);
    TakeLearningSettings(line);
    AddTensor(1, cols_);
    AddTensor(1, cols_);
  }

  int cols() const { return cols_; }
  virtual std::pair<NormScope, ChannelStatistics> Statistics(const LayerPass& pass) const = 0;

 private:
  enum { kGain, kBias };

  template <typename T>
  BasicTensor<T> ByColumns(BasicTensor<T> frames) const {
    return frames.Part(0, frames.size() / cols_, cols_);
  }

  NormOperands Operands(const LayerPass& pass) const {
    const auto [scope, statistics] = Statistics(pass);
    return {.scope = scope,
            .input = ByColumns(pass.input),
            .gain = TensorOf(pass.weights, kGain),
            .bias = TensorOf(pass.weights, kBias),
            .mean = statistics.mean,
            .variance = statistics.variance};
  }

  int cols_;
};

/// After a 2-D convolution, a channel's statistics are taken over all of its bins.
class BatchNormLayer final : public NormLayer {
 public:
  explicit BatchNormLayer(LayerLine& line) : NormLayer(line, line.input_channels()) {}

  int NumStatistics() const override { return cols(); }

 private:
  std::pair<NormScope, ChannelStatistics> Statistics(const LayerPass& pass) const override {
    return {pass.learning ? NormScope::kBatch : NormScope::kStored, pass.statistics};
  }
};

class LayerNormLayer final : public NormLayer {
 public:
  explicit LayerNormLayer(LayerLine& line) : NormLayer(line, /*channels=*/0) {}

  int MemoryPerFrame() const override { return 2; }

 private:
  std::pair<NormScope, ChannelStatistics> Statistics(const LayerPass& pass) const override {
    const int frames = pass.input.rows;
    return {NormScope::kFrame,
            {pass.memory.Part(0, 1, frames), pass.memory.Part(frames, 1, frames)}};
  }
};

}  // namespace

std::unique_ptr<Layer> NewBatchNormLayer(LayerLine& line) {
  return std::make_unique<BatchNormLayer>(line);
}

std::unique_ptr<Layer> NewLayerNormLayer(LayerLine& line) {
  return std::make_unique<LayerNormLayer>(line);
}

}  // namespace ossicle
