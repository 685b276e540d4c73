#include <algorithm>
#include <cmath>

#include "device-fixture.h"
#include "reference.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using reference::Dot;
using reference::GradientError;
using reference::Widen;

struct ConvolutionCase {
  Window window;
  int filters;
  bool has_bias;
  std::vector<int> lengths;
};

void ExpectConvolutionMatchesTheReference(DeviceTest& test, const ConvolutionCase& shape) {
  const Window& window = shape.window;
  SCOPED_TRACE(window.size());
  const SequenceLayout layout(shape.lengths);
  const Matrix x = RandomMatrix(layout.num_frames(), window.bins * window.channels, 1);
  const Matrix w = RandomMatrix(window.size(), shape.filters, 2, 1 / std::sqrt(window.size()));
  const Matrix b = RandomMatrix(shape.has_bias ? 1 : 0, shape.filters, 3);
  const auto run = [&](const auto&... operands) {
    return reference::Convolve(window, shape.lengths, operands...);
  };
  const DoubleMatrix x0 = Widen(x), w0 = Widen(w), b0 = Widen(b), expected = run(x0, w0, b0);
  const Matrix above = RandomMatrix(expected.rows(), expected.cols(), 4);

  const Tensor y = test.FreshLike(above), dx = test.FreshLike(x), dw = test.FreshLike(w);
  const Tensor db = test.FreshLike(b), input = test.Put(x), weights = test.Put(w);
  test.device().Convolve(window, layout, input, weights, test.Put(b), y);
  test.device().ConvolveBackward(window, layout, input, weights, test.Put(above), dx, dw, db);

  // The bounds are those of Affine.
  const DoubleMatrix sizes =
      run(reference::Magnitudes(x0), reference::Magnitudes(w0), DoubleMatrix());
  const double forward = 1e-5 + 2 * DeviceTest::Rounding() * std::ranges::max(sizes.values());
  const double backward = 1e-4 + 4 * DeviceTest::Rounding();
  const auto loss = [&](auto&... operands) { return Dot(run(operands...), above); };
  EXPECT_LT(MaxDifference(test.Get(y).values(), expected.values()), forward);
  EXPECT_LT(GradientError([&](auto& v) { return loss(v, w0, b0); }, x, test.Get(dx)), backward);
  EXPECT_LT(GradientError([&](auto& v) { return loss(x0, v, b0); }, w, test.Get(dw)), backward);
  EXPECT_LT(GradientError([&](auto& v) { return loss(x0, w0, v); }, b, test.Get(db)), 1e-4);
}

// An Axis is its kernel, stride, dilation, and padding before and after.
TEST_P(ProductTest, ConvolutionAndItsGradientsMatchTheReference) {
  for (const ConvolutionCase& shape :
       {ConvolutionCase{{{}, {}, 1, 1}, 1, true, {1}},
        {{{3, 1, 1, 1, 1}, {}, 1, 31}, 33, true, {7, 1, 12}},
        {{{11, 2, 1, 5, 5}, {}, 1, 32}, 16, false, {5, 0, 14, 3}},
        {{{4, 3, 2, 3, 3}, {}, 1, 2}, 3, true, {10, 2, 9}},
        {{{3, 2, 2, 2, 2}, {}, 1, 3}, 2, false, {8, 5}},
        {{{1, 4, 1, 0, 0}, {}, 1, 5}, 2, true, {9, 4}},
        {{{3, 2, 1, 1, 1}, {5, 2, 1, 2, 2}, 9, 1}, 4, true, {6, 3}},
        {{{3, 1, 2, 2, 2}, {4, 3, 2, 3, 3}, 8, 3}, 5, false, {4, 1, 5}},
        {{{2, 1, 1, 0, 1}, {7, 4, 1, 3, 3}, 2, 2}, 1, true, {3, 2}}}) {
    ExpectConvolutionMatchesTheReference(*this, shape);
  }
}

TEST_P(ProductTest, ConvolutionTakesAnyPadding) {
  const Axis valid = {5, 2, 1, 0, 0}, causal = {3, 1, 2, 4, 0}, ample = {2, 3, 1, 4, 7};
  for (const Axis& time : {valid, causal, ample}) {
    ExpectConvolutionMatchesTheReference(*this, {{time, {}, 1, 3}, 4, true, {12, 4, 0, 5, 2}});
    for (const Axis& frequency : {valid, ample}) {
      ExpectConvolutionMatchesTheReference(*this, {{time, frequency, 8, 2}, 3, true, {1, 8, 3}});
    }
  }
}

// A Window is its two axes, bins, channels and groups.
TEST_P(ProductTest, GroupedConvolutionAndItsGradientsMatchTheReference) {
  for (const ConvolutionCase& shape :
       {ConvolutionCase{{{8, 1, 1, 4, 3}, {}, 1, 12, 4}, 20, true, {9, 0, 1, 5}},
        {{{3, 2, 1, 0, 0}, {}, 1, 34, 2}, 2, false, {8, 2, 7}},
        {{{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}, 5, 6, 2}, 4, true, {6, 3}}}) {
    ExpectConvolutionMatchesTheReference(*this, shape);
  }
}

// With whole vectors of channels and of filters, a GPU lays out no windows.
TEST_P(ProductTest, ConvolutionOfWholeVectorsAndItsGradientsMatchTheReference) {
  const Axis valid = {5, 2, 1, 0, 0}, causal = {3, 1, 2, 4, 0}, ample = {2, 3, 1, 4, 7};
  const Axis two_phases = {3, 3, 2, 2, 2}, three_phases = {4, 4, 6, 9, 3}, sparse = {.stride = 2};
  for (const Axis& time : {Axis(), valid, causal, ample, two_phases, three_phases, sparse}) {
    ExpectConvolutionMatchesTheReference(*this, {{time, {}, 1, 24}, 8, true, {0, 23, 4, 0, 1}});
  }
  for (const ConvolutionCase& shape :
       {ConvolutionCase{{{8, 1, 1, 4, 3}, {}, 1, 16, 2}, 32, false, {9, 0, 1, 5}},
        {{{}, {}, 3, 8}, 24, false, {6, 3}},
        {{{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}, 5, 8}, 8, true, {6, 3}},
        {{causal, {2, 3, 2, 3, 1}, 4, 16, 2}, 16, true, {2, 5}},
        {{{9, 1, 1, 4, 4}, {}, 1, 24, 24}, 24, true, {37, 0, 1, 5}},
        {{{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}, 5, 24, 24}, 24, false, {7, 1}}}) {
    ExpectConvolutionMatchesTheReference(*this, shape);
  }
}

TEST_P(ProductTest, DepthwiseConvolutionAndItsGradientsMatchTheReference) {
  for (const ConvolutionCase& shape :
       {ConvolutionCase{{{9, 1, 1, 4, 4}, {}, 1, 151, 151}, 151, true, {37, 0, 1, 5}},
        {{{3, 2, 2, 0, 0}, {}, 1, 3, 3}, 6, false, {12, 4, 5}},
        {{{2, 3, 1, 4, 7}, {}, 1, 2, 2}, 2, true, {1, 6}},
        {{{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}, 8, 19, 19}, 19, true, {19, 1, 4}},
        {{{3, 1, 2, 4, 0}, {4, 3, 2, 3, 3}, 7, 2, 2}, 6, false, {4, 5}}}) {
    ExpectConvolutionMatchesTheReference(*this, shape);
  }
}

TEST_P(ProductTest, PreparedGroupedWeightsGiveTheBitsOfUploadedOnes) {
  const SequenceLayout layout(std::vector{7, 4});
  const Tensor x = Put(RandomMatrix(layout.num_frames(), 18, 1));
  for (const int groups : {2, 3, 18}) {
    const Window window = {Axis::Same(5, 1, 1), {}, 1, x.cols, groups};
    const Matrix w = RandomMatrix(window.size(), 90, 2);
    const PreparedTensor prepared =
        device().Prepare(WeightRole::kConvolution, {w.values().data(), w.rows(), w.cols()});
    const Tensor expected = Fresh(x.rows, w.cols()), y = Fresh(x.rows, w.cols());
    device().Convolve(window, layout, x, Put(w), {}, expected);
    device().Convolve(window, layout, x, prepared.tensor(), {}, y);
    EXPECT_EQ(Get(y), Get(expected)) << groups;
  }
}

TEST_P(DeviceTest, ConvolutionOfUtterancesShorterThanItsWindowHasZeroGradients) {
  const Tensor dx = Fresh(3, 2), dw = Fresh(10, 4), db = Fresh(1, 4);
  device().ConvolveBackward({{.kernel = 5}, {}, 1, 2}, SequenceLayout(std::vector{3}),
                            Put(RandomMatrix(3, 2, 1)), Put(RandomMatrix(10, 4, 2)), Fresh(0, 4),
                            dx, dw, db);
  for (const Tensor& gradient : {dx, dw, db}) {
    EXPECT_EQ(Get(gradient), Matrix(gradient.rows, gradient.cols));
  }
}

TEST_P(LargeShapeTest, ConvolutionOfMoreRowsThanAGridHas) {
  ExpectConvolutionMatchesTheReference(*this, {{{3, 1, 1, 1, 1}, {}, 1, 1}, 2, true, {66000, 3}});
}

TEST_P(LargeShapeTest, ConvolutionWhoseWindowsAGpuTakesInParts) {
  ExpectConvolutionMatchesTheReference(*this,
                                       {{{33, 2, 1, 16, 16}, {}, 1, 1025}, 1, true, {901, 1200}});
}

TEST_P(DeviceTest, SpliceSetsFramesSideBySideAndGathersTheirGradient) {
  const Axis time = {.kernel = 3, .stride = 2, .pad_before = 1, .pad_after = 1};
  const SequenceLayout layout(std::vector{3, 0, 2});
  const Tensor y = Fresh(3, 6), dx = Fresh(5, 2);
  device().Splice(time, layout, Put(Matrix(5, 2, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10})), y);
  EXPECT_EQ(Get(y), Matrix(3, 6, {0, 0, 1, 2, 3, 4, 3, 4, 5, 6, 0, 0, 0, 0, 7, 8, 9, 10}));
  device().SpliceBackward(time, layout, y, dx);
  EXPECT_EQ(Get(dx), Matrix(5, 2, {1, 2, 6, 8, 5, 6, 7, 8, 9, 10}));
}

}  // namespace
}  // namespace ossicle
