#include <thread>
#include <vector>

#include "device-fixture.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

ConstTensor OnHost(const Matrix& matrix) {
  return {matrix.values().data(), matrix.rows(), matrix.cols()};
}

/// Applies `weights` [4 * directions * cells, cells], in that role, to three random utterances.
Matrix Apply(Device& device, WeightRole role, const TypedTensor& weights) {
  const SequenceLayout layout(std::vector{4, 1, 6});
  const int frames = layout.num_frames();
  std::vector<Buffer> buffers;
  const auto random = [&](int rows, int cols) {
    const Tensor tensor = buffers.emplace_back(device).Resize(rows, cols);
    device.Upload(RandomMatrix(rows, cols, /*seed=*/buffers.size()).values(), tensor);
    return tensor;
  };
  const Tensor wide = random(frames, weights.rows), narrow = random(frames, weights.cols);
  Tensor output;
  if (role == WeightRole::kAffine) {
    device.Affine(narrow, weights, random(1, weights.rows), output = wide);
  } else if (role == WeightRole::kConvolution) {
    const Window window = {Axis::Same(4, 1, 1), {}, 1, weights.rows / 4};
    device.Convolve(window, layout, random(frames, window.channels), weights, {}, output = narrow);
  } else {
    output = random(frames, weights.rows / 4);
    device.Recur(layout, {Cell::kLstm, weights, {}, wide, random(frames, output.cols), output});
  }
  Matrix result(output.rows, output.cols);
  device.Download(output, result.values());
  return result;
}

// The sizes fill neither whole vectors nor a GPU's aligned rows.
constexpr int kCells = 27;

TEST_P(ProductTest, PreparedWeightsGiveTheBitsOfUploadedOnes) {
  using enum WeightRole;
  for (const WeightRole role : {kAffine, kConvolution, kRecurrent, kBiRecurrent}) {
    const Matrix weights = RandomMatrix((role == kBiRecurrent ? 8 : 4) * kCells, kCells, 9, 0.2);
    EXPECT_EQ(Apply(device(), role, device().Prepare(role, OnHost(weights)).tensor()),
              Apply(device(), role, Put(weights)))
        << static_cast<int>(role);
  }
}

TEST_P(ProductTest, ElementwiseWeightsStayFloats) {
  for (const Matrix& bias : {RandomMatrix(1, kCells, 1), Matrix(0, kCells)}) {
    EXPECT_EQ(Get(device().Prepare(WeightRole::kElementwise, OnHost(bias)).tensor().floats()),
              bias);
  }
}

TEST_P(ProductTest, ClonesInSeveralThreadsShareThePreparedWeights) {
  using enum WeightRole;
  const Matrix weights = RandomMatrix(8 * kCells, kCells, 9, 0.2);
  for (const WeightRole role : {kAffine, kConvolution, kBiRecurrent}) {
    const Matrix expected = Apply(device(), role, Put(weights));
    const PreparedTensor prepared = device().Prepare(role, OnHost(weights));
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back(
          [&] { EXPECT_EQ(Apply(*device().Clone(), role, prepared.tensor()), expected); });
    }
  }
}

}  // namespace
}  // namespace ossicle
