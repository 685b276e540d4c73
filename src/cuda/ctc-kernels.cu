#include <algorithm>

#include "cuda/ctc-kernels.h"
#include "cuda/launch.cuh"
#include "cuda/rows.cuh"
#include "cuda/wide-float.cuh"

namespace ossicle::cuda {
namespace {

constexpr int kMaxThreads = 512;

/// The states at one frame that lie on some whole path. No others are computed or stored.
struct Band {
  int begin;
  int end;

  __device__ static Band At(const CtcUtterance& utterance, int frame) {
    const int states = utterance.states();
    const int begin = states - 2 * (utterance.frames - frame);
    const int end = 2 * frame + 2;
    return {begin > 0 ? begin : 0, end < states ? end : states};
  }

  __device__ bool Holds(int state) const { return begin <= state && state < end; }

  __device__ WideFloat Read(const WideFloat* row, int state) const {
    return Holds(state) ? row[state] : WideFloat::Zero();
  }
};

/// One utterance's part of everything.
struct Trellis {
  __device__ Trellis(const CtcBatch& batch, int index, WideFloat* all_cells)
      : utterance(batch.utterances[index]),
        labels(batch.labels + utterance.first_label),
        cells(all_cells + utterance.first_cell) {}

  __device__ WideFloat* Row(int frame) const {
    return cells + static_cast<size_t>(frame) * utterance.states();
  }

  __device__ int Column(int state) const { return state % 2 == 1 ? labels[state / 2].unit : 0; }

  /// The sum over the states in `row` that are one move from `state`: before it if `way` is -1, and
  /// after it if 1. A move may jump over a blank, but not one between equal labels.
  __device__ WideFloat Neighbours(const WideFloat* row, Band band, int state, int way) const {
    const WideFloat sum = band.Read(row, state) + band.Read(row, state + way);
    const int far = state + 2 * way;
    return band.Holds(far) && Column(far) != Column(state) ? sum + row[far] : sum;
  }

  CtcUtterance utterance;
  const CtcLabel* labels;
  WideFloat* cells;
};

void FindLogNormalizers(cudaStream_t stream, ConstTensor logits, LogNormalizer* normalizers) {
  ForEachRow(stream, logits.rows, logits.cols, [=] __device__(Team team, size_t row, bool is_real) {
    const int count = is_real ? logits.cols : 0;
    const LogNormalizer normaliser = LogNormalizer::Of(team, logits.data + row * count, count);
    if (is_real && team.lane == 0) normalizers[row] = normaliser;
  });
}

/// A block takes an utterance forwards and then backwards, its threads striding over the states.
/// It leaves in each cell's mantissa the weight of the paths through it, up to a common factor.
__global__ void __launch_bounds__(kMaxThreads, /*blocks on a multiprocessor=*/1)
    Recurse(CtcBatch batch, ConstTensor logits, const LogNormalizer* normalizers, WideFloat* cells,
            float* losses) {
  const Trellis trellis(batch, static_cast<int>(blockIdx.x), cells);
  const CtcUtterance& utterance = trellis.utterance;
  const int frames = utterance.frames;
  const int states = utterance.states();
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const auto emission = [&](int frame, int state) {
    const size_t row = utterance.start + frame;
    return WideFloat::Exp(normalizers[row](logits.data[row * logits.cols + trellis.Column(state)]));
  };

  for (int t = 0; t < frames; ++t) {
    const Band band = Band::At(utterance, t);
    for (int s = band.begin + thread; s < band.end; s += threads) {
      const WideFloat arriving =
          t == 0 ? WideFloat::One()
                 : trellis.Neighbours(trellis.Row(t - 1), Band::At(utterance, t - 1), s, -1);
      trellis.Row(t)[s] = arriving * emission(t, s);
    }
    __syncthreads();
  }

  // Where the labels do not fit, no path arrives, and the loss comes out as infinity.
  WideFloat total = states == 1 ? WideFloat::One() : WideFloat::Zero();
  if (frames > 0) {
    total = trellis.Neighbours(trellis.Row(frames - 1), Band::At(utterance, frames - 1), states - 1,
                               -1);
  }
  if (thread == 0) losses[blockIdx.x] = 0 - total.Log();
  __syncthreads();

  for (int t = frames - 1; t >= 0; --t) {
    const Band band = Band::At(utterance, t);
    WideFloat* betas = trellis.Row(frames + t % 2);
    const WideFloat* later_betas = trellis.Row(frames + 1 - t % 2);
    for (int s = band.begin + thread; s < band.end; s += threads) {
      const WideFloat leaving =
          t == frames - 1 ? WideFloat::One()
                          : trellis.Neighbours(later_betas, Band::At(utterance, t + 1), s, 1);
      WideFloat& cell = trellis.Row(t)[s];
      const float weight = (cell * leaving).Over(total.exponent);
      betas[s] = leaving * emission(t, s);
      cell.mantissa = weight;
    }
    __syncthreads();
  }
}

/// Each unit's probability, less its share of the frame's weight. Dividing by the frame's own total
/// cancels the rounding that its states have gathered in common.
void Differentiate(cudaStream_t stream, CtcBatch batch, ConstTensor logits,
                   const LogNormalizer* normalizers, WideFloat* cells, const float* losses,
                   Tensor gradient) {
  const int width = std::max(logits.cols, batch.max_states);
  ForEachRow(stream, logits.rows, width, [=] __device__(Team team, size_t row, bool is_real) {
    const int index = SequenceOf(batch.utterances, batch.num_utterances, row);
    const Trellis trellis(batch, index, cells);
    const int frame = static_cast<int>(row) - trellis.utterance.start;
    const bool fits = is_real && losses[index] != INFINITY;
    const Band band = fits ? Band::At(trellis.utterance, frame) : Band{0, 0};
    const WideFloat* weights = trellis.Row(frame);
    const int count = is_real ? logits.cols : 0;
    float* output = gradient.data + row * count;

    float blanks = 0;
    float all = 0;
    for (int s = band.begin + team.lane; s < band.end; s += team.size) {
      all += weights[s].mantissa;
      if (s % 2 == 0) blanks += weights[s].mantissa;
    }
    blanks = team.Sum(blanks);
    all = team.Sum(all);

    for (int i = team.lane; i < count; i += team.size) {
      const float probability = expf(normalizers[row](logits.data[row * count + i]));
      output[i] = !fits ? 0 : i == 0 ? probability - blanks / all : probability;
    }
    __syncwarp();

    for (int first = team.lane; 2 * first + 1 < band.end; first += team.size) {
      if (trellis.labels[first].is_first == 0) continue;
      float sum = 0;
      for (int i = first; i >= 0 && 2 * i + 1 < band.end; i = trellis.labels[i].next) {
        sum += band.Read(weights, 2 * i + 1).mantissa;
      }
      output[trellis.labels[first].unit] -= sum / all;
    }
  });
}

}  // namespace

void SolveCtc(cudaStream_t stream, Workspace& workspace, CtcBatch batch, ConstTensor logits,
              Tensor gradient, Tensor losses) {
  const auto [normalizers, cells] =
      workspace.Partition<LogNormalizer, WideFloat>(logits.rows, batch.num_cells);
  const int threads =
      std::min(int{kMaxThreads}, static_cast<int>(RoundUp(batch.max_states, kWarpSize)));
  FindLogNormalizers(stream, logits, normalizers);
  Launch(Recurse, batch.num_utterances, threads, stream, batch, logits, normalizers, cells,
         losses.data);
  Differentiate(stream, batch, logits, normalizers, cells, losses.data, gradient);
}

}  // namespace ossicle::cuda
