// A GPU against the CPU, at the shapes of wav2vec 2.0 and Parakeet on 30 seconds of speech. The
// simulator takes a smaller shape of the same kind, since it would need minutes for these.

#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

#include "cpu/cpu-device.h"
#include "device-fixture.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

template <typename T>
T RealOrSimulated(T real, T simulated) {
  return DeviceTest::GetParam().kind == BackEnd::Kind::kGpu ? real : simulated;
}

/// The tensors of one device. Every device draws the same inputs.
class Operands {
 public:
  explicit Operands(Device& device) : device_(device) {}

  Tensor Input(int rows, int cols, float deviation = 1) {
    const Tensor tensor = buffers_.emplace_back(device_).Resize(rows, cols);
    device_.Upload(RandomMatrix(rows, cols, /*seed=*/buffers_.size(), deviation).values(), tensor);
    return tensor;
  }

  Tensor Output(int rows, int cols) {
    return outputs_.emplace_back(buffers_.emplace_back(device_).Resize(rows, cols));
  }

  size_t num_outputs() const { return outputs_.size(); }

  Matrix Result(size_t index) {
    Matrix result(outputs_[index].rows, outputs_[index].cols);
    device_.Download(outputs_[index], result.values());
    return result;
  }

 private:
  Device& device_;
  std::deque<Buffer> buffers_;
  std::vector<Tensor> outputs_;
};

/// `run(device, operands)` gives the same outputs on both, but for rounding.
template <typename Run>
void ExpectTheResultsOfTheCpu(Device& gpu, const Run& run) {
  const auto cpu = NewCpuDevice(2);
  Operands on_cpu(*cpu), on_gpu(gpu);
  run(*cpu, on_cpu);
  run(gpu, on_gpu);
  for (size_t i = 0; i < on_cpu.num_outputs(); ++i) {
    const Matrix expected = on_cpu.Result(i);
    if (expected.empty()) continue;
    const auto [least, most] = std::ranges::minmax(expected.values());
    EXPECT_LT(MaxDifference(on_gpu.Result(i), expected), 1e-4 * std::max(-least, most)) << i;
  }
}

void ExpectAttention(Device& gpu, int heads, int head_dim, bool has_positions, int longest) {
  SCOPED_TRACE(testing::Message() << heads << " heads of " << head_dim);
  const SequenceLayout layout(std::vector{9, longest});
  const int frames = layout.num_frames(), dim = heads * head_dim, some = has_positions ? 1 : 0;
  ExpectTheResultsOfTheCpu(gpu, [&](Device& device, Operands& all) {
    const AttentionOperands attention = {heads, all.Input(frames, 3 * dim),
                                         all.Input(some * dim, dim, 1 / std::sqrt(1.0F * dim)),
                                         all.Input(some, dim), all.Input(some, dim)};
    const Tensor output = all.Output(frames, dim);
    device.Attend(layout, attention, output);
    device.AttendBackward(layout, attention, output, all.Input(frames, dim),
                          {all.Output(frames, 3 * dim), all.Output(some * dim, dim),
                           all.Output(some, dim), all.Output(some, dim)});
  });
}

void ExpectConvolution(Device& gpu, const Window& window, int filters, int longest) {
  SCOPED_TRACE(window.size());
  const SequenceLayout layout(std::vector{11, longest});
  const int width = window.bins * window.channels, output_width = window.output_bins() * filters;
  const int outputs = window.time.OutputLength(11) + window.time.OutputLength(longest);
  ExpectTheResultsOfTheCpu(gpu, [&](Device& device, Operands& all) {
    const Tensor input = all.Input(layout.num_frames(), width);
    const Tensor weights = all.Input(window.size(), filters), bias = all.Input(1, filters);
    const Tensor above = all.Input(outputs, output_width), d_input = all.Output(input.rows, width);
    const Tensor d_weights = all.Output(weights.rows, filters), d_bias = all.Output(1, filters);
    device.Convolve(window, layout, input, weights, bias, all.Output(outputs, output_width));
    device.ConvolveBackward(window, layout, input, weights, above, d_input, d_weights, d_bias);
  });
}

TEST_P(GpuTest, AttentionOfLargeModelsMatchesTheCpu) {
  ExpectAttention(device(), RealOrSimulated(12, 2), 64, false, RealOrSimulated(1499, 33));
  ExpectAttention(device(), RealOrSimulated(16, 2), 80, false, RealOrSimulated(1499, 33));
  ExpectAttention(device(), RealOrSimulated(8, 2), 128, true, RealOrSimulated(375, 33));
  // More than one block of queries; on a card, so many keys that the blocks shrink.
  ExpectAttention(device(), RealOrSimulated(8, 2), 3, true, RealOrSimulated(4201, 515));
}

TEST_P(GpuTest, ConvolutionsOfLargeModelsMatchTheCpu) {
  const int wide = RealOrSimulated(512, 8), groups = RealOrSimulated(16, 2);
  const Axis halving = Axis::Same(3, 2, 1), position = {128, 1, 1, 64, 63};
  ExpectConvolution(device(), {{10, 5}, {}, 1, 1}, wide, RealOrSimulated(480000, 4800));
  ExpectConvolution(device(), {{3, 2}, {}, 1, wide}, wide, RealOrSimulated(95999, 959));
  ExpectConvolution(device(), {position, {}, 1, 48 * groups, groups}, 48 * groups,
                    RealOrSimulated(1499, 70));
  ExpectConvolution(device(), {halving, halving, 40, wide / 2, wide / 2}, wide / 2,
                    RealOrSimulated(1500, 75));
  ExpectConvolution(device(), {Axis::Same(9, 1, 1), {}, 1, 2 * wide, 2 * wide}, 2 * wide, 375);
}

TEST_P(GpuTest, LargeConvolutionWhoseStripsAreTakenInPartsMatchesTheCpu) {
  ExpectConvolution(device(), {{}, Axis::Same(33, 1, 1), 64, 8}, 8, 1990);
}

TEST_P(GpuTest, GroupNormOfLargeModelsMatchesTheCpu) {
  const SequenceLayout layout(std::vector{77, 95999});
  const int frames = layout.num_frames(), cols = RealOrSimulated(512, 2);
  ExpectTheResultsOfTheCpu(device(), [&](Device& device, Operands& all) {
    const GroupNormOperands norm = {cols, all.Input(frames, cols), all.Input(1, cols),
                                    all.Input(1, cols)};
    const Tensor above = all.Input(frames, cols), d_input = all.Output(frames, cols);
    const Tensor d_gain = all.Output(1, cols), d_bias = all.Output(1, cols);
    device.GroupNormalize(layout, norm, all.Output(frames, cols));
    device.GroupNormalizeBackward(layout, norm, above, d_input, d_gain, d_bias);
  });
}

}  // namespace
}  // namespace ossicle
