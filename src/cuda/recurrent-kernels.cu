#include <algorithm>

#include "cuda/cooperative.cuh"
#include "cuda/recurrent-cells.cuh"
#include "cuda/recurrent-kernels.h"
#include "cuda/tensor-cores.cuh"

namespace ossicle::cuda {
namespace {

template <typename Step>
__global__ void OneStep(RecurrentPass pass, RecurrentStep step) {
  const int j = static_cast<int>(ThreadIndex() % pass.num_cells);
  const int state = static_cast<int>(ThreadIndex() / pass.num_cells);
  const int rank = state / pass.num_directions;
  if (rank >= step.running) return;
  const CellPlace at(pass, pass.sequences[rank], rank, state % pass.num_directions, j, step.time);
  Step cell;
  cell.Load(pass, at);
  float product[Step::kProducts] = {};
  if (rank < step.running_before) {
    const size_t row = static_cast<size_t>(at.direction) * step.running_before + rank;
#pragma unroll
    for (int i = 0; i < Step::kProducts; ++i) {
      product[i] = step.product[at.Index(row * Step::kProducts + i)];
    }
  }
  cell.Finish(pass, at, product, step.messages);
}

// In the persistent kernel, a block has 16 cells of one direction, and takes a few tiles of 16
// sequences in turn, with a thread to each cell of each. Each of its warps makes one tile of the
// recurrent product over a share of the message, and the threads add those shares in order.

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;
static_assert(kThreads == kTile * kTile);

/// With more, a step's product is large enough for cuBLAS to make up for its launch.
constexpr int kMaxTilesPerBlock = 4;

/// Rows are read in units of 16 bytes. Four neighbouring lanes read a chunk.
using Unit = uint4;
constexpr int kUnitsPerChunk = 4;

/// The weights follow it in shared memory.
struct alignas(Unit) BlockMemory {
  float shares[kWarps][kTile * kTile];
  Extent sequences[kMaxTilesPerBlock * kTile];
};

/// One warp's share of messages * weights', for 16 rows of each. A product is the same if both
/// factors have their columns in another order, so each lane just takes a unit of both.
struct WarpProduct {
  const Unit* messages;
  int message_pitch;
  int message_units;  ///< the weights go on with zeros, to the end of a chunk
  const Unit* weights;
  int weight_pitch;
  int first_chunk;
  int end_chunk;

  /// Calls `visit(unit, upper, lower)` with this lane's units of its two rows of messages.
  template <int kAhead, typename Visit>
  __device__ void ForEachUnit(const Visit& visit) const {
    const Unit* row = messages + Sums::Row(0) * message_pitch;
    for (int chunk = first_chunk; chunk < end_chunk; chunk += kAhead) {
      const int first = chunk * kUnitsPerChunk + Lane() % kUnitsPerChunk;
      Unit upper[kAhead] = {};
      Unit lower[kAhead] = {};
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        const int unit = first + i * kUnitsPerChunk;
        if (chunk + i >= end_chunk || unit >= message_units) continue;
        upper[i] = row[unit];
        lower[i] = row[8 * message_pitch + unit];
      }
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        if (chunk + i < end_chunk) visit(first + i * kUnitsPerChunk, upper[i], lower[i]);
      }
    }
  }

  template <Precision precision>
  __device__ Sums OnTensorCores() const {
    Sums sums;
    const Unit* row = weights + Sums::Row(0) * weight_pitch;
    ForEachUnit<5>([&](int unit, Unit upper, Unit lower) {
      const Unit first = row[unit];
      const Unit second = row[8 * weight_pitch + unit];
      MultiplyAdd<precision>({{upper.x, lower.x, upper.y, lower.y}},
                             {{first.x, first.y, second.x, second.y}}, sums);
      MultiplyAdd<precision>({{upper.z, lower.z, upper.w, lower.w}},
                             {{first.z, first.w, second.z, second.w}}, sums);
    });
    return sums;
  }

  __device__ static float AddDot(float sum, Unit a, Unit b) {
    sum = __fmaf_rn(__uint_as_float(a.x), __uint_as_float(b.x), sum);
    sum = __fmaf_rn(__uint_as_float(a.y), __uint_as_float(b.y), sum);
    sum = __fmaf_rn(__uint_as_float(a.z), __uint_as_float(b.z), sum);
    return __fmaf_rn(__uint_as_float(a.w), __uint_as_float(b.w), sum);
  }

  __device__ Sums InFloat32() const {
    // Sum i is for column i ^ own. Two exchanges then leave a lane with its columns of Sums.
    const int own = Sums::Col(0);
    float sums[2][kTile] = {};
    ForEachUnit<3>([&](int unit, Unit upper, Unit lower) {
#pragma unroll
      for (int i = 0; i < kTile; ++i) {
        const Unit weight = weights[(i ^ own) * weight_pitch + unit];
        sums[0][i] = AddDot(sums[0][i], upper, weight);
        sums[1][i] = AddDot(sums[1][i], lower, weight);
      }
    });
    Sums result;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const float* row = sums[i / 2 % 2] + i % 2 + i / 4 * 8;
      const float kept = row[0] + __shfl_xor_sync(kAllLanes, row[4], 2);
      const float given = row[2] + __shfl_xor_sync(kAllLanes, row[6], 2);
      result.values[i] = kept + __shfl_xor_sync(kAllLanes, given, 1);
    }
    return result;
  }

  __device__ Sums At(Precision precision) const {
    if (first_chunk == end_chunk) return {};
    if (precision == Precision::kBf16) return OnTensorCores<Precision::kBf16>();
    return precision == Precision::kFp16 ? OnTensorCores<Precision::kFp16>() : InFloat32();
  }
};

struct PersistentOperands {
  Precision weight_precision;
  Factor weights;
  /// Two sets, which the steps write in turn. Its precision is that of the recurrent product.
  FactorRows messages;
  int rows_per_set;

  constexpr int UnitsOf(int cols) const {
    return static_cast<int>(FactorRows::Bytes(messages.precision, 1, cols) / sizeof(Unit));
  }
  constexpr int num_chunks() const {
    return static_cast<int>(DivideUp(UnitsOf(messages.cols), kUnitsPerChunk));
  }

  /// Of a block's weights, in units. An odd number of chunks keeps two rows on different banks.
  constexpr int weight_pitch() const { return (num_chunks() | 1) * kUnitsPerChunk; }
};

/// Gives the block a row of weights for each element of the product that its cells need.
template <typename Step>
__device__ void CopyWeights(const RecurrentPass& pass, const PersistentOperands& operands,
                            Unit* units) {
  const Precision precision = operands.messages.precision;
  const int cols =
      operands.weight_pitch() * static_cast<int>(sizeof(Unit) / ElementSize(precision));
  const FactorRows copy = {precision, reinterpret_cast<std::byte*>(units), cols};
  // Neighbouring threads read neighbouring weights, though the backward pass transposes them.
  const int cell = static_cast<int>(Step::kIsBackward ? threadIdx.x % kTile : threadIdx.x / kTile);
  const int first = static_cast<int>(Step::kIsBackward ? threadIdx.x / kTile : threadIdx.x % kTile);
  const int j = static_cast<int>(blockIdx.x) * kTile + cell;
  const size_t first_row = size_t{blockIdx.y} * pass.num_gates();
  for (int col = first; col < cols; col += kTile) {
    const bool is_real = j < pass.num_cells && col < operands.messages.cols;
    float values[Step::kProducts] = {};
#pragma unroll
    for (int i = 0; i < Step::kProducts; ++i) {
      const size_t row = first_row + (Step::kIsBackward ? col : i * pass.num_cells + j);
      if (!is_real) continue;
      values[i] =
          Load(operands.weight_precision, operands.weights, row, Step::kIsBackward ? j : col);
    }
#pragma unroll
    for (int i = 0; i < Step::kProducts; ++i) Store(copy, i * kTile + cell, col, values[i]);
  }
}

/// The grid is the slices of cells, by the directions, by the blocks that share out the sequences.
template <typename Step>
__global__ void __launch_bounds__(kThreads, 1)
    AllSteps(RecurrentPass pass, PersistentOperands operands) {
  constexpr int kShares = kWarps / Step::kProducts;
  BlockMemory& shared = SharedAs<BlockMemory>();
  Unit* weights = reinterpret_cast<Unit*>(&shared + 1);
  const int thread = static_cast<int>(threadIdx.x);
  const int j = static_cast<int>(blockIdx.x) * kTile + thread % kTile;
  const int direction = static_cast<int>(blockIdx.y);
  const auto first_rank = [](int turn) {
    return static_cast<int>(blockIdx.z + turn * gridDim.z) * kTile;
  };

  CopyWeights<Step>(pass, operands, weights);
  if (thread < kMaxTilesPerBlock * kTile) {
    const int rank = first_rank(thread / kTile) + thread % kTile;
    shared.sequences[thread] = rank < pass.num_sequences ? pass.sequences[rank] : Extent{};
  }
  __syncthreads();

  const FactorRows& messages = operands.messages;
  const int message_units = operands.UnitsOf(messages.cols);
  const int share = Warp() % kShares;
  WarpProduct product = {nullptr,
                         pass.num_directions * message_units,
                         message_units,
                         weights + Warp() / kShares * kTile * operands.weight_pitch(),
                         operands.weight_pitch(),
                         operands.num_chunks() * share / kShares,
                         operands.num_chunks() * (share + 1) / kShares};
  const auto set_of = [&](int count) {
    return reinterpret_cast<Unit*>(messages.data) +
           static_cast<size_t>(count % 2) * operands.rows_per_set * message_units;
  };

  const int longest = pass.sequences[0].length;
  for (int count = 0; count < longest; ++count) {
    const int time = Step::kIsBackward ? longest - 1 - count : count;
    // Every block takes its first turn, if only to meet the others.
    for (int turn = 0; turn < kMaxTilesPerBlock; ++turn) {
      const bool is_running = time < shared.sequences[turn * kTile].length;
      if (turn > 0 && !is_running) break;
      const Extent sequence = shared.sequences[turn * kTile + thread / kTile];
      const CellPlace at(pass, sequence, first_rank(turn) + thread / kTile, direction, j, time);
      const bool is_real = time < sequence.length && j < pass.num_cells;
      Step cell = {};
      if (is_real) cell.Load(pass, at);

      if (count > 0) {
        if (turn == 0) {
          SyncGrid();
        } else {
          __syncthreads();  // The last turn's shares have been read.
        }
        // The rows of sequences that are not running hold anything, and spoil only their own sums.
        if (is_running && Warp() < kShares * Step::kProducts) {
          product.messages =
              set_of(count - 1) +
              (static_cast<size_t>(first_rank(turn)) * pass.num_directions + direction) *
                  message_units;
          product.At(messages.precision).Store(shared.shares[Warp()], kTile);
        }
        __syncthreads();
      }
      if (!is_real) continue;

      float sums[Step::kProducts] = {};
      if (!(Step::kIsBackward ? at.is_last : at.is_first)) {
#pragma unroll
        for (int i = 0; i < kShares * Step::kProducts; ++i) {
          sums[i / kShares] += shared.shares[i][thread];
        }
      }
      const FactorRows sent = {messages.precision, reinterpret_cast<std::byte*>(set_of(count)),
                               messages.cols};
      cell.Finish(pass, at, sums, sent);
      if (j > 0) continue;
      for (int col = sent.cols; col < FactorRows::Pitch(sent.cols); ++col) {
        Store(sent, at.state, col, 0);
      }
    }
  }
}

int NumTiles(const RecurrentPass& pass) {
  return static_cast<int>(DivideUp(pass.num_sequences, kTile));
}

}  // namespace

size_t NumMessageRows(const RecurrentPass& pass) {
  return size_t{2} * NumTiles(pass) * kTile * pass.num_directions;
}

bool RunAllSteps(cudaStream_t stream, const RecurrentPass& pass, Precision precision,
                 const Factor& weights, std::byte* messages) {
  const auto kernel = ForStepOf(pass, [](auto step) { return &AllSteps<decltype(step)>; });
  // Where the tensor cores have no instruction for `precision`, float32 serves.
  const bool uses_tiles = ElementSize(precision) == sizeof(Narrow) && HasTileInstructions(kernel);
  const PersistentOperands operands = {
      precision,
      weights,
      {uses_tiles ? precision : Precision::kFp32, messages, pass.message_size()},
      static_cast<int>(NumMessageRows(pass) / 2)};
  const size_t weight_rows = size_t{kTile} * (pass.product_size() / pass.num_cells);
  const size_t bytes = sizeof(BlockMemory) + weight_rows * operands.weight_pitch() * sizeof(Unit);

  const int slices = static_cast<int>(DivideUp(pass.num_cells, kTile));
  const int copies = std::min(NumTiles(pass), CountResidentBlocks(kernel, kThreads, bytes) /
                                                  (slices * pass.num_directions));
  if (copies * kMaxTilesPerBlock < NumTiles(pass)) return false;
  return TryLaunchCooperative(kernel, dim3(slices, pass.num_directions, copies), kThreads, bytes,
                              stream, pass, operands);
}

void RunStep(cudaStream_t stream, const RecurrentPass& pass, const RecurrentStep& step) {
  Launch(ForStepOf(pass, [](auto cell) { return &OneStep<decltype(cell)>; }),
         GridOf(static_cast<size_t>(step.running) * pass.num_directions * pass.num_cells),
         kBlockSize, stream, pass, step);
}

}  // namespace ossicle::cuda
