#pragma once

// What spares a GPU passes over its memory: signals in 16 bits, and several layers in one kernel.

#include <cstdint>
#include <optional>
#include <span>

#include "device/operands.h"
#include "device/sequence-layout.h"

namespace ossicle {

/// The columns of a narrow tensor and of a chain are a multiple of this, and their rows start on
/// 16 bytes, which is what a thread reads at a time.
inline constexpr int kVectorSize = 8;

/// Layers that follow one another, and take each element by itself but for a norm's moments:
///
///   output = factor * dropout(activation(norm(input) + early addend)) + late addend
///
/// Each is optional. Nothing between the input and the output is stored, or rounded.
struct Chain {
  const SequenceLayout& layout;  ///< a frame may be several rows, as after a 2-D convolution
  /// Without a gain, the input only has the bias added, if there is one. With NormScope::kFrame,
  /// the moments are `frame_moments`.
  NormOperands norm;
  Tensor frame_moments = {};  ///< [rows, 2], which RunChain measures
  ConstTensor addend = {};
  bool adds_early = false;
  std::optional<Activation> activation = {};
  float dropout_rate = 0;  ///< as in Device::Dropout, like the next two
  std::span<const uint32_t> dropout_keys = {};
  uint32_t dropout_salt = 0;
  float factor = 1;
};

/// Any but the first may be empty where it is not wanted.
struct ChainGradients {
  ConstTensor output;
  Tensor input = {};  ///< may be the chain's input itself
  Tensor addend = {};
  Accumulate adds_to_input = Accumulate::kNo;
};

/// A device that has these also takes narrow tensors as the inputs and outputs, and as their
/// gradients, of Add, MatMul, Affine, Convolve, Glu, a batch's MeasureMoments and those operations'
/// backward passes. Its Affine may do without a bias.
class FusedOperations {
 public:
  /// The type that matrix products read. Unless it is float32, it is that of narrow tensors.
  virtual DataType narrow_type() const = 0;

  virtual void RunChain(const Chain& chain, Tensor output) = 0;

  /// Computes the chain again. It reads the input only for a norm or an activation, and the addend
  /// only if an activation follows it. With NormScope::kBatch, it leaves the gradients of those two
  /// to BatchNormChainBackward.
  virtual void ChainBackward(const Chain& chain, const ChainGradients& gradients,
                             Tensor gain_gradient, Tensor bias_gradient) = 0;

  /// As Device::SyncBatchNormBackward.
  virtual void BatchNormChainBackward(const Chain& chain, int64_t batch_rows,
                                      ConstTensor gain_gradient, ConstTensor bias_gradient,
                                      const ChainGradients& gradients) = 0;

 protected:
  ~FusedOperations() = default;
};

}  // namespace ossicle
