#include "cuda/formulas.cuh"
#include "cuda/group-norm-kernels.h"
#include "cuda/reductions.h"
#include "cuda/rows.cuh"

namespace ossicle::cuda {
namespace {

/// A batch, and room for its sums. A statistic has a number for each group of each utterance.
struct Groups {
  FrameTiles batch;
  int cols;
  int groups;
  float* tile_sums = nullptr;    ///< [tiles, cols]
  float* column_sums = nullptr;  ///< [utterances, cols]
  float* mean = nullptr;
  float* variance = nullptr;

  // The backward pass's.
  float* mean_d = nullptr;
  float* mean_product = nullptr;
  float* sums_scratch = nullptr;

  constexpr int width() const { return cols / groups; }

  __device__ size_t GroupOf(int sequence, int col) const {
    return static_cast<size_t>(sequence) * groups + col / width();
  }

  __device__ size_t GroupOfElement(size_t i) const {
    const int sequence = SequenceOf(batch.frames, batch.num_sequences, i / cols);
    return GroupOf(sequence, static_cast<int>(i % cols));
  }

  __device__ float Normalized(float x, size_t group) const {
    return (x - mean[group]) * InverseDeviation(variance[group]);
  }
};

template <typename Term>
__global__ void SumTiles(Groups all, Term term) {
  const size_t tile = ThreadIndex() / all.cols;
  if (tile >= static_cast<size_t>(all.batch.num_tiles)) return;
  const int col = static_cast<int>(ThreadIndex() % all.cols);
  const int sequence = SequenceOf(all.batch.tiles, all.batch.num_sequences, tile);
  const Extent frames = all.batch.frames[sequence];
  const int first =
      (static_cast<int>(tile) - all.batch.tiles[sequence].start) * FrameTiles::kFrames;
  const int left = frames.length - first;
  const int count = left < FrameTiles::kFrames ? left : FrameTiles::kFrames;
  const size_t group = all.GroupOf(sequence, col);
  size_t i = static_cast<size_t>(frames.start + first) * all.cols + col;
  float sum = 0;
  for (int t = 0; t < count; ++t, i += all.cols) sum += term(i, group);
  all.tile_sums[ThreadIndex()] = sum;
}

/// Fills `all.column_sums`, and sets `means` to each group's mean of them, weighted by `gain` if
/// that is not null. These sums are few but long, so they are in double precision.
void JoinTiles(cudaStream_t stream, const Groups& all, const float* gain, float* means) {
  const size_t sequences = all.batch.num_sequences;
  ForEach(stream, sequences * all.cols, [=] __device__(size_t i) {
    const Extent tiles = all.batch.tiles[i / all.cols];
    const size_t first = static_cast<size_t>(tiles.start) * all.cols + i % all.cols;
    double sum = 0;
    for (int n = 0; n < tiles.length; ++n) {
      sum += all.tile_sums[first + static_cast<size_t>(n) * all.cols];
    }
    all.column_sums[i] = static_cast<float>(sum);
  });
  ForEach(stream, sequences * all.groups, [=] __device__(size_t group) {
    const int width = all.width();
    const int frames = all.batch.frames[group / all.groups].length;
    const size_t first_col = group % all.groups * width;
    double sum = 0;
    for (int c = 0; c < width; ++c) {
      sum += (gain != nullptr ? gain[first_col + c] : 1) * all.column_sums[group * width + c];
    }
    means[group] = frames > 0 ? static_cast<float>(sum / frames / width) : 0;
  });
}

/// Each group's mean of `term(element, group)`, as JoinTiles gives it.
template <typename Term>
void Average(cudaStream_t stream, const Groups& all, const float* gain, float* means,
             const Term& term) {
  const size_t threads = static_cast<size_t>(all.batch.num_tiles) * all.cols;
  Launch(SumTiles<Term>, GridOf(threads), kBlockSize, stream, all, term);
  JoinTiles(stream, all, gain, means);
}

Groups MeasureGroups(cudaStream_t stream, Workspace& workspace, const FrameTiles& batch,
                     const GroupNormOperands& norm) {
  const size_t cols = norm.input.cols;
  const size_t count = static_cast<size_t>(batch.num_sequences) * norm.groups;
  Groups all = {batch, norm.input.cols, norm.groups};
  std::tie(all.tile_sums, all.column_sums, all.mean, all.variance, all.mean_d, all.mean_product,
           all.sums_scratch) =
      workspace.Partition<float, float, float, float, float, float, float>(
          batch.num_tiles * cols, batch.num_sequences * cols, count, count, count, count,
          kMaxRowRuns * cols);
  const float* x = norm.input.data;
  const float* mean = all.mean;
  Average(stream, all, nullptr, all.mean, [=] __device__(size_t i, size_t) { return x[i]; });
  Average(stream, all, nullptr, all.variance, [=] __device__(size_t i, size_t group) {
    return (x[i] - mean[group]) * (x[i] - mean[group]);
  });
  return all;
}

}  // namespace

void GroupNormalize(cudaStream_t stream, Workspace& workspace, const FrameTiles& batch,
                    const GroupNormOperands& norm, Tensor output) {
  const Groups all = MeasureGroups(stream, workspace, batch, norm);
  ForEach(stream, output.size(), [=] __device__(size_t i) {
    const float normalized = all.Normalized(norm.input.data[i], all.GroupOfElement(i));
    output.data[i] = norm.gain.data[i % all.cols] * normalized + norm.bias.data[i % all.cols];
  });
}

void GroupNormalizeBackward(cudaStream_t stream, Workspace& workspace, const FrameTiles& batch,
                            const GroupNormOperands& norm, ConstTensor output_gradient,
                            Tensor input_gradient, Tensor gain_gradient, Tensor bias_gradient) {
  const Groups all = MeasureGroups(stream, workspace, batch, norm);
  const ConstTensor column_sums = {all.column_sums, batch.num_sequences, all.cols};
  const float* x = norm.input.data;
  const float* gain = norm.gain.data;
  const float* d_output = output_gradient.data;
  Average(stream, all, gain, all.mean_d, [=] __device__(size_t i, size_t) { return d_output[i]; });
  SumRows(stream, column_sums, all.sums_scratch, bias_gradient.data);
  Average(stream, all, gain, all.mean_product, [=] __device__(size_t i, size_t group) {
    return d_output[i] * all.Normalized(x[i], group);
  });
  SumRows(stream, column_sums, all.sums_scratch, gain_gradient.data);
  ForEach(stream, input_gradient.size(), [=] __device__(size_t i) {
    const size_t group = all.GroupOfElement(i);
    input_gradient.data[i] =
        NormBackward(InverseDeviation(all.variance[group]), all.Normalized(x[i], group),
                     gain[i % all.cols] * d_output[i], all.mean_d[group], all.mean_product[group]);
  });
}

}  // namespace ossicle::cuda
