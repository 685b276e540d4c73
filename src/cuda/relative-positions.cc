#include "cuda/relative-positions.h"

namespace ossicle::cuda {
namespace {

/// So many distances are projected by one product, whatever the batch's longest utterance is. One
/// chunk is centred on 0, and the others adjoin it.
constexpr int kDistancesPerChunk = 256;

/// Room for the sinusoids at any precision, or for their projection.
size_t TableBytes(const AttentionOperands& attention, int reach) {
  return RoundUp(FactorRows::Bytes(Precision::kFp32, size_t{2} * reach, attention.dim()),
                 kAlignment);
}

}  // namespace

int RelativePositions::ReachOf(const AttentionOperands& attention, int longest) {
  if (!attention.has_positions()) return 0;
  constexpr int kHalf = kDistancesPerChunk / 2;
  constexpr int kMaxPadding = FactorRows::Pitch(1) - 1;
  return static_cast<int>(RoundUp(longest + kMaxPadding + kHalf, kDistancesPerChunk)) - kHalf;
}

size_t RelativePositions::ScratchBytes(const AttentionOperands& attention, int reach) const {
  return 2 * TableBytes(attention, reach) + gemm_.ScratchBytes(attention.position_weights);
}

ProjectedPositions RelativePositions::Project(const AttentionOperands& attention, int reach,
                                              std::byte* scratch) {
  if (reach == 0) return {};
  const int dim = attention.dim();
  const size_t table_bytes = TableBytes(attention, reach);
  const ProjectedPositions projected = {
      gemm_.FactorOf(sinusoids_.Get(queue_, dim, reach), scratch + table_bytes),
      {reinterpret_cast<float*>(scratch), 2 * reach, dim}};
  const Factor weights = gemm_.FactorOf(attention.position_weights, scratch + 2 * table_bytes);
  for (int first = 0; first < 2 * reach; first += kDistancesPerChunk) {
    gemm_.Multiply(projected.sinusoids.Rows(gemm_.precision(), first, kDistancesPerChunk),
                   weights.Transposed(), projected.values.Row(first));
  }
  return projected;
}

}  // namespace ossicle::cuda
