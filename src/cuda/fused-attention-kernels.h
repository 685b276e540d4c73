#pragma once

// Attention whose scores never leave the multiprocessor, in the manner of FlashAttention. It is for
// bf16 and fp16. A block makes the scores of 64 queries with 64 keys at a time, and every sum has
// one owner, which adds in a fixed order.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>

#include "cuda/extent.h"
#include "cuda/factor.h"
#include "device/operands.h"

namespace ossicle::cuda {

/// Up to kFrames consecutive frames of an utterance.
struct FrameRun {
  static constexpr int kFrames = 64;

  Extent utterance;
  int first;  ///< counted from the utterance's start

  bool operator==(const FrameRun&) const = default;
};

/// A batch's frames as factors, [frames, heads, Pitch(head_dim)], with zeros in the padding.
struct PackedHeads {
  uint16_t* content_queries;   ///< q + u
  uint16_t* position_queries;  ///< q + v; unused without relative positions
  uint16_t* keys;
  uint16_t* values;
  uint16_t* output_gradient;  ///< unused in the forward pass
};

struct FusedOperands {
  Precision precision;
  int heads;
  int head_dim;
  float scale;
  const FrameRun* runs;  ///< they cover the batch
  int num_runs;
  PackedHeads packed;
  /// Packed likewise, with a row for each distance from `reach` down to 1 - reach; or null.
  /// `reach` is a multiple of FrameRun::kFrames, and no less than the longest utterance.
  const uint16_t* positions;
  int reach;

  constexpr int dim() const { return heads * head_dim; }
  constexpr int head_pitch() const { return FactorRows::Pitch(head_dim); }
  constexpr int packed_pitch() const { return heads * head_pitch(); }
};

/// Whether the current card can run the kernels below on such heads.
bool CanFuseAttention(Precision precision, int head_dim, bool has_positions, bool backward);

/// Fills `fused.packed`. `output_gradient` may be null.
void PackHeads(cudaStream_t stream, const FusedOperands& fused, const AttentionOperands& attention,
               const float* output_gradient);

/// Between [rows, dim] and the layout of PackedHeads.
void Pack(cudaStream_t stream, const FusedOperands& fused, ConstTensor rows, uint16_t* packed);
void Unpack(cudaStream_t stream, const FusedOperands& fused, const uint16_t* packed, Tensor rows);

void AttendFused(cudaStream_t stream, const FusedOperands& fused, float* output);

struct FusedGradients {
  /// So many rows of bias_sums come from each run.
  static constexpr int kSumsPerRun = 4;

  const float* output;
  float* input;        ///< the gradient
  float2* statistics;  ///< [frames, heads], which the first kernel leaves for the others
  /// With relative positions, their rows add up to the gradients of u and v.
  float* content_bias_sums;
  float* position_bias_sums;
};

/// Two kernels: the gradient of the queries, and then those of the keys and the values.
void AttendFusedBackward(cudaStream_t stream, const FusedOperands& fused,
                         const FusedGradients& gradients);

/// The pairs of runs that are equally far apart share a band of distances. A block sums one band's
/// gradient over one share of the runs.
struct DistanceBands {
  static constexpr int kDistances = 2 * FrameRun::kFrames;
  /// Enough to fill a large card twice over. Each block costs a band of sums in memory.
  static constexpr int kWantedBlocks = 512;

  static DistanceBands For(const FusedOperands& fused, int longest);

  int farthest;  ///< in runs, either way
  int shares;
  float* sums = nullptr;  ///< [count(), shares, kDistances, dim]

  constexpr int count() const { return 2 * farthest + 1; }

  /// A bound on the rows of `sums` that is no less for a longer utterance, whatever the batch.
  constexpr size_t MostRows(int heads) const {
    return size_t{kDistances} * std::max(count(), kWantedBlocks / heads);
  }
};

/// Follows AttendFusedBackward. `gradient` is that of the positions: [2 * reach, dim].
void SumPositionGradient(cudaStream_t stream, const FusedOperands& fused, const float2* statistics,
                         const DistanceBands& bands, FactorRows gradient);

}  // namespace ossicle::cuda
