// How much of a model the CPU copies. The rest must stay in the caller's memory, a mapped file.

#include <gtest/gtest.h>
#include <malloc.h>

#include <vector>

#include "cpu/cpu-device.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

Tensor View(Matrix& matrix) { return {matrix.values().data(), matrix.rows(), matrix.cols()}; }

int64_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

/// A sanitizer has its own allocator, of which mallinfo2 knows nothing.
bool CanMeasureHeap() {
  const int64_t before = HeapBytes();
  const Matrix probe(1024, 1024);
  return HeapBytes() > before;
}

TEST(CpuPrepareTest, PacksWhatFitsInEightMebibytesAndLeavesTheRestInPlace) {
  using enum WeightRole;
  Matrix large(8 * 288, 288), small(8 * 16, 16);  // 2.5 MiB and 8 KiB
  for (const WeightRole role : {kElementwise, kAffine, kConvolution, kRecurrent, kBiRecurrent}) {
    const auto device = NewCpuDevice(1);
    std::vector<bool> copied;
    for (Matrix* weights : {&large, &large, &large, &large, &small}) {
      copied.push_back(device->Prepare(role, View(*weights)).tensor().data != View(*weights).data);
    }
    const bool packs = role != kElementwise;
    EXPECT_EQ(copied, (std::vector{packs, packs, packs, false, packs}));
  }
}

TEST(CpuPrepareTest, HugeRecurrentWeightsAreReadInPlaceAndGiveTheSameBits) {
  constexpr int kCells = 1030;
  // More utterances than a panel has columns, and then fewer.
  std::vector<int> lengths(50, 2);
  lengths[7] = 3;
  const SequenceLayout layout(lengths);
  Matrix weights = RandomMatrix(8 * kCells, kCells, 1, 0.03);
  const auto device = NewCpuDevice(1);
  const auto run = [&](TypedTensor recurrent) {
    Matrix gates = RandomMatrix(layout.num_frames(), 8 * kCells, 2);
    Matrix cells(gates.rows(), 2 * kCells), output(gates.rows(), 2 * kCells);
    device->Recur(layout, {Cell::kLstm, recurrent, {}, View(gates), View(cells), View(output)});
    return output;
  };
  const int64_t before = HeapBytes();
  const PreparedTensor prepared = device->Prepare(WeightRole::kBiRecurrent, View(weights));
  const Matrix output = run(prepared.tensor());
  const int64_t growth = HeapBytes() - before;
  EXPECT_EQ(output, run(View(weights)));
  if (!CanMeasureHeap()) GTEST_SKIP() << "the bits are the same, but the heap cannot be measured";
  EXPECT_LT(growth, 8 << 20);
}

TEST(CpuPrepareTest, AProductsWorkspaceDoesNotGrowWithTheWeights) {
  if (!CanMeasureHeap()) GTEST_SKIP() << "the heap cannot be measured";
  constexpr int kSize = 2048;
  Matrix weights(kSize, kSize), input(300, kSize), bias(1, kSize), output(300, kSize);
  const auto device = NewCpuDevice(1);
  const int64_t before = HeapBytes();
  device->Affine(View(input), View(weights), View(bias), View(output));
  device->Convolve({{}, {}, 1, kSize}, SequenceLayout(std::vector{3}),
                   View(input).Part(0, 3, kSize), View(weights), {},
                   View(output).Part(0, 3, kSize));
  EXPECT_LT(HeapBytes() - before, 4 << 20);
}

}  // namespace
}  // namespace ossicle
