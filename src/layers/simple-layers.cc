// The layers that look at one frame at a time.

#include "base/error.h"
#include "layers/layer.h"

namespace ossicle {
namespace {

class AffineLayer final : public Layer {
 public:
  explicit AffineLayer(LayerLine& line) : Layer(line) {
    TakeRange(line, kEesenRange);
    TakeLearningSettings(line);
    AddTensor(output_dim(), input_dim());
    AddTensor(1, output_dim());
  }

  void Forward(const LayerPass& pass) const override {
    pass.device.Affine(pass.input, TensorOf(pass.weights, kMatrix), TensorOf(pass.weights, kBias),
                       pass.output);
  }

  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override {
    pass.device.AffineBackward(pass.input, TensorOf(pass.weights, kMatrix), gradients.output,
                               gradients.input, TensorOf(gradients.weights, kMatrix),
                               TensorOf(gradients.weights, kBias));
  }

 private:
  enum { kMatrix, kBias };
};

class ActivationLayer final : public Layer {
 public:
  ActivationLayer(LayerLine& line, Activation activation) : Layer(line), activation_(activation) {
    KeepShape(line);
  }

  void Forward(const LayerPass& pass) const override {
    pass.device.Activate(activation_, pass.input, pass.output);
  }

  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override {
    pass.device.ActivateBackward(activation_, pass.output, gradients.output, gradients.input);
  }

 private:
  Activation activation_;
};

class DropoutLayer final : public Layer {
 public:
  explicit DropoutLayer(LayerLine& line)
      : Layer(line), rate_(line.TakeNumber("<DropoutRate>", 0.5F)) {
    KeepShape(line);
    if (rate_ < 0 || rate_ >= 1) {
      throw Error("<DropoutRate> must be at least 0 and less than 1, not {}.", rate_);
    }
  }

  void Forward(const LayerPass& pass) const override { Mask(pass, pass.input, pass.output); }

  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override {
    Mask(pass, gradients.output, gradients.input);
  }

 private:
  void Mask(const LayerPass& pass, ConstTensor from, Tensor to) const {
    if (pass.dropout_keys.empty()) return pass.device.Copy(from, to);
    pass.device.Dropout(rate_, pass.layout, pass.dropout_keys, pass.layer_index, from, to);
  }

  float rate_;
};

/// The network hands the same gradient to the shortcut.
class AddLayer final : public Layer {
 public:
  explicit AddLayer(LayerLine& line) : Layer(line) { KeepShape(line); }

  void Forward(const LayerPass& pass) const override {
    pass.device.Add(pass.input, pass.shortcut, pass.output);
  }

  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override {
    pass.device.Copy(gradients.output, gradients.input);
  }
};

}  // namespace

std::unique_ptr<Layer> NewAffineLayer(LayerLine& line) {
  return std::make_unique<AffineLayer>(line);
}

std::unique_ptr<Layer> NewActivationLayer(LayerLine& line, Activation activation) {
  return std::make_unique<ActivationLayer>(line, activation);
}

std::unique_ptr<Layer> NewClippedReluLayer(LayerLine& line) {
  const float ceiling = line.TakeNumber("<Ceiling>", 20);
  if (ceiling <= 0) throw Error("<Ceiling> must be above 0, not {}.", ceiling);
  return NewActivationLayer(line, {Activation::kRelu, ceiling});
}

std::unique_ptr<Layer> NewAddLayer(LayerLine& line) { return std::make_unique<AddLayer>(line); }

std::unique_ptr<Layer> NewDropoutLayer(LayerLine& line) {
  return std::make_unique<DropoutLayer>(line);
}

}  // namespace ossicle
