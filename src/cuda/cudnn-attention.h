#pragma once

// All that Ossicle asks of cuDNN, which is optional and loaded at run time.

#include <cstdint>
#include <memory>
#include <string>

#include "cuda/queue.h"
#include "device/operands.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Such as "cuDNN 9.19.0", or else why there is none to use.
std::string DescribeCudnn();

/// The forward pass of attention without relative positions, on packed utterances.
///
/// The backward pass is left out on purpose. For packed utterances, cuDNN's repeats to the bit on
/// only some cards, and on Hopper then takes memory that is quadratic in the frames.
class CudnnAttention {
 public:
  struct Plan;

  /// So many rows must follow the last frame of each operand, with finite numbers in the inputs.
  /// Some stand for utterances that fill a call up, and cuDNN may read 256 past those.
  static constexpr int kRowsOverrun = 288;

  /// Each matrix is [frames, heads, head_dim], at the precision, and starts on 16 bytes.
  struct Operands {
    const uint16_t* queries;
    const uint16_t* keys;
    const uint16_t* values;
    uint16_t* output;
    float scale;
  };

  CudnnAttention(Queue& queue, Precision precision);
  ~CudnnAttention();

  /// Null if there is no cuDNN, OSSICLE_CUDNN is 0, or it declines. The first call for a shape
  /// compiles a kernel, so all batches of ordinary lengths share one shape.
  const Plan* Find(int heads, int head_dim, int longest);

  static size_t ScratchBytes(const Plan& plan);
  void Run(const Plan& plan, const SequenceLayout& layout, const Operands& operands,
           std::byte* scratch);

 private:
  struct Session;

  // A build without cuDNN uses none of these.
  [[maybe_unused]] Queue& queue_;
  [[maybe_unused]] Precision precision_;
  [[maybe_unused]] bool is_wanted_;
  std::unique_ptr<Session> session_;
};

}  // namespace ossicle::cuda
