#include "cuda/attention.h"

#include <cmath>
#include <utility>

#include "cuda/reductions.h"

namespace ossicle::cuda {
namespace {

int Longest(const SequenceLayout& layout) { return layout.length(layout.by_length().front()); }

size_t PackedSize(const FusedOperands& fused, int rows) {
  return static_cast<size_t>(rows) * fused.packed_pitch();
}

}  // namespace

FusedOperands Attention::Plan(const SequenceLayout& layout, const AttentionOperands& attention) {
  runs_.clear();
  // The longest utterances' blocks take longest, so they start first.
  for (const int s : layout.by_length()) {
    for (int first = 0; first < layout.length(s); first += FrameRun::kFrames) {
      runs_.push_back({{layout.start(s), layout.length(s)}, first});
    }
  }
  return {.precision = gemm_.precision(),
          .heads = attention.heads,
          .head_dim = attention.head_dim(),
          .scale = static_cast<float>(1 / std::sqrt(attention.head_dim())),
          .runs = table_.Set(queue_, runs_),
          .num_runs = static_cast<int>(runs_.size()),
          .packed = {},
          .positions = nullptr,
          .reach = RelativePositions::ReachOf(attention, Longest(layout))};
}

size_t Attention::PackingBytes(const AttentionOperands& attention, const FusedOperands& fused,
                               bool backward) const {
  const size_t matrices = 3 + (attention.has_positions() ? 1 : 0) + (backward ? 1 : 0);
  const size_t size =
      matrices * PackedSize(fused, attention.input.rows) + PackedSize(fused, 2 * fused.reach);
  return RoundUp(positions_.ScratchBytes(attention, fused.reach), kAlignment) +
         size * sizeof(uint16_t);
}

ProjectedPositions Attention::PackAll(const AttentionOperands& attention,
                                      const float* output_gradient, std::byte* scratch,
                                      FusedOperands& fused) {
  auto* next = reinterpret_cast<uint16_t*>(
      scratch + RoundUp(positions_.ScratchBytes(attention, fused.reach), kAlignment));
  const auto take = [&](bool is_wanted = true) {
    return is_wanted ? std::exchange(next, next + PackedSize(fused, attention.input.rows))
                     : nullptr;
  };
  fused.packed = {take(), take(attention.has_positions()), take(), take(),
                  take(output_gradient != nullptr)};
  PackHeads(queue_.stream(), fused, attention, output_gradient);
  const ProjectedPositions projected = positions_.Project(attention, fused.reach, scratch);
  if (attention.has_positions()) {
    Pack(queue_.stream(), fused, projected.values, next);
    fused.positions = next;
  }
  return projected;
}

bool Attention::TryCudnn(const SequenceLayout& layout, const AttentionOperands& attention,
                         Tensor output) {
  // cuDNN could take relative positions only as a bias for every pair of frames.
  if (attention.has_positions()) return false;
  const CudnnAttention::Plan* plan =
      cudnn_.Find(attention.heads, FactorRows::Pitch(attention.head_dim()), Longest(layout));
  if (plan == nullptr) return false;

  FusedOperands fused = Plan(layout, attention);
  const size_t packing_bytes = PackingBytes(attention, fused, /*backward=*/false);
  const size_t tail_bytes = PackedSize(fused, CudnnAttention::kRowsOverrun) * sizeof(uint16_t);
  const auto [scratch, packed_output, own_scratch] =
      workspace_.Partition<std::byte, uint16_t, std::byte>(
          packing_bytes + tail_bytes, PackedSize(fused, output.rows + CudnnAttention::kRowsOverrun),
          CudnnAttention::ScratchBytes(*plan));
  // The queries are followed by the keys, those by the values, and those by this.
  queue_.stream().Fill(scratch + packing_bytes, 0, tail_bytes);
  PackAll(attention, nullptr, scratch, fused);
  cudnn_.Run(*plan, layout,
             {fused.packed.content_queries, fused.packed.keys, fused.packed.values, packed_output,
              fused.scale},
             own_scratch);
  Unpack(queue_.stream(), fused, packed_output, output);
  return true;
}

void Attention::Forward(const SequenceLayout& layout, const AttentionOperands& attention,
                        Tensor output) {
  if (layout.num_frames() == 0 || TryCudnn(layout, attention, output)) return;
  if (!CanFuseAttention(gemm_.precision(), attention.head_dim(), attention.has_positions(),
                        /*backward=*/false)) {
    unfused_.Forward(layout, attention, output);
    return;
  }
  FusedOperands fused = Plan(layout, attention);
  const auto [scratch] =
      workspace_.Partition<std::byte>(PackingBytes(attention, fused, /*backward=*/false));
  PackAll(attention, nullptr, scratch, fused);
  AttendFused(queue_.stream(), fused, output.data);
}

void Attention::Backward(const SequenceLayout& layout, const AttentionOperands& attention,
                         ConstTensor output, ConstTensor output_gradient,
                         const AttentionGradients& gradients) {
  if (layout.num_frames() == 0) {
    for (const Tensor sum :
         {gradients.position_weights, gradients.content_bias, gradients.position_bias}) {
      queue_.stream().Fill(sum.data, 0, sum.size() * sizeof(float));
    }
  } else if (CanFuseAttention(gemm_.precision(), attention.head_dim(), attention.has_positions(),
                              /*backward=*/true)) {
    FusedBackward(layout, attention, output, output_gradient, gradients);
  } else {
    unfused_.Backward(layout, attention, output_gradient, gradients);
  }
}

void Attention::FusedBackward(const SequenceLayout& layout, const AttentionOperands& attention,
                              ConstTensor output, ConstTensor output_gradient,
                              const AttentionGradients& gradients) {
  const Stream& stream = queue_.stream();
  FusedOperands fused = Plan(layout, attention);
  DistanceBands bands = DistanceBands::For(fused, Longest(layout));
  const int dim = attention.dim();
  const size_t sum_cols = attention.has_positions() ? dim : 0;
  const int bias_rows = FusedGradients::kSumsPerRun * fused.num_runs;
  const auto [scratch, statistics, content_sums, position_sums, sums_scratch, band_sums] =
      workspace_.Partition<std::byte, float2, float, float, float, float>(
          PackingBytes(attention, fused, /*backward=*/true),
          static_cast<size_t>(output.rows) * attention.heads, bias_rows * sum_cols,
          bias_rows * sum_cols, kMaxRowRuns * sum_cols, bands.MostRows(attention.heads) * sum_cols);
  const ProjectedPositions projected = PackAll(attention, output_gradient.data, scratch, fused);
  AttendFusedBackward(stream, fused,
                      {output.data, gradients.input.data, statistics, content_sums, position_sums});
  if (!attention.has_positions()) return;

  SumRows(stream, {content_sums, bias_rows, dim}, sums_scratch, gradients.content_bias.data);
  SumRows(stream, {position_sums, bias_rows, dim}, sums_scratch, gradients.position_bias.data);
  // The float32 positions have been packed, and have at least the room of their gradient.
  const FactorRows d_positions = {fused.precision,
                                  reinterpret_cast<std::byte*>(projected.values.data), dim};
  bands.sums = band_sums;
  SumPositionGradient(stream, fused, statistics, bands, d_positions);
  gemm_.Multiply(d_positions.Interleaved(1, projected.values.rows).Transposed(),
                 projected.sinusoids, gradients.position_weights.data);
}

}  // namespace ossicle::cuda
