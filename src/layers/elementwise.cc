#include "layers/elementwise.h"

#include <fmt/format.h>

namespace ossicle {
namespace {

void CopyUnlessInPlace(Device& device, ConstTensor from, Tensor to) {
  if (from.data != to.data) device.Copy(from, to);
}

}  // namespace

std::string ActivationLayer::Signature() const {
  return fmt::format("activation {} up to {}", static_cast<int>(activation_.kind),
                     activation_.ceiling);
}

BackwardReads ActivationLayer::backward_reads() const {
  const bool from_input = IsDifferentiatedFromInput(activation_);
  return {.inputs = from_input, .output = !from_input};
}

void ActivationLayer::Forward(const LayerPass& pass) const {
  pass.device.Activate(activation_, pass.inputs[0], pass.output);
}

void ActivationLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  pass.device.ActivateBackward(activation_, pass.inputs[0], pass.output, gradients.output,
                               gradients.inputs[0]);
}

void GluLayer::Forward(const LayerPass& pass) const {
  pass.device.Glu(pass.inputs[0], pass.output);
}

void GluLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  pass.device.GluBackward(pass.inputs[0], gradients.output, gradients.inputs[0]);
}

void DropoutLayer::Forward(const LayerPass& pass) const { Mask(pass, pass.inputs[0], pass.output); }

void DropoutLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  Mask(pass, gradients.output, gradients.inputs[0]);
}

void DropoutLayer::Mask(const LayerPass& pass, ConstTensor from, Tensor to) const {
  if (pass.dropout_keys.empty()) return CopyUnlessInPlace(pass.device, from, to);
  pass.device.Dropout(rate_, pass.layout, pass.dropout_keys, pass.dropout_salt, from, to);
}

std::string AddLayer::Signature() const { return fmt::format("add {} times", factor_); }

void AddLayer::Forward(const LayerPass& pass) const {
  if (factor_ == 1) return pass.device.Add(pass.inputs[0], pass.inputs[1], pass.output);
  CopyUnlessInPlace(pass.device, pass.inputs[0], pass.output);
  pass.device.AddScaled(factor_, pass.inputs[1], pass.output);
}

void AddLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  for (const Tensor input : gradients.inputs) {
    if (!input.empty()) pass.device.Copy(gradients.output, input);
  }
  if (factor_ != 1 && !gradients.inputs[1].empty()) pass.device.Scale(factor_, gradients.inputs[1]);
}

}  // namespace ossicle
