#include <cmath>

#include "device-fixture.h"
#include "reference.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using reference::GradientError;
using reference::Widen;

void ExpectNormalizationMatchesTheReference(DeviceTest& test, NormScope scope, int rows, int cols) {
  SCOPED_TRACE(testing::Message() << static_cast<int>(scope) << ": " << rows << " x " << cols);
  Matrix x = RandomMatrix(rows, cols, 1, /*scale=*/2);
  for (float& value : x.values()) value += 5;
  const Matrix gain = RandomMatrix(1, cols, 2), bias = RandomMatrix(1, cols, 3);
  const Matrix above = RandomMatrix(rows, cols, 4);
  const int groups = scope == NormScope::kFrame ? rows : cols;
  const Matrix mean = RandomMatrix(1, groups, 5), variance(1, groups, std::vector(groups, 9.0F));

  const Tensor means = test.Put(mean), variances = test.Put(variance);
  const NormOperands norm = {scope, test.Put(x), test.Put(gain), test.Put(bias), means, variances};
  if (scope != NormScope::kStored)
    test.device().MeasureMoments(scope, norm.input, means, variances);
  const Tensor y = test.FreshLike(x), dx = test.FreshLike(x);
  const Tensor d_gain = test.FreshLike(gain), d_bias = test.FreshLike(bias);
  test.device().Normalize(norm, y);
  test.device().NormalizeBackward(norm, test.Put(above), dx, d_gain, d_bias);

  const DoubleMatrix x0 = Widen(x), g0 = Widen(gain), b0 = Widen(bias);
  const auto measure = [&](const DoubleMatrix& input) {
    return scope == NormScope::kStored ? reference::Moments{Widen(mean), Widen(variance)}
                                       : reference::Measure(input, scope == NormScope::kFrame);
  };
  const auto run = [&](const DoubleMatrix& input, auto&... weights) {
    return reference::Normalize(input, measure(input), scope == NormScope::kFrame, weights...);
  };
  const auto loss = [&](auto&... operands) { return reference::Dot(run(operands...), above); };
  EXPECT_LT(MaxDifference(test.Get(norm.mean).values(), measure(x0).mean.values()), 1e-5);
  EXPECT_LT(MaxDifference(test.Get(norm.variance).values(), measure(x0).variance.values()), 1e-5);
  EXPECT_LT(MaxDifference(test.Get(y).values(), run(x0, g0, b0).values()), 1e-5);
  EXPECT_LT(GradientError([&](auto& v) { return loss(v, g0, b0); }, x, test.Get(dx)), 1e-4);
  EXPECT_LT(GradientError([&](auto& v) { return loss(x0, v, b0); }, gain, test.Get(d_gain)), 1e-4);
  EXPECT_LT(GradientError([&](auto& v) { return loss(x0, g0, v); }, bias, test.Get(d_bias)), 1e-4);
}

TEST_P(DeviceTest, NormalizationAndItsGradientsMatchTheReference) {
  for (const NormScope scope : {NormScope::kBatch, NormScope::kStored, NormScope::kFrame}) {
    for (const auto& [rows, cols] : {std::pair{1, 1}, {9, 7}, {31, 33}, {10, 1025}}) {
      ExpectNormalizationMatchesTheReference(*this, scope, rows, cols);
    }
  }
}

TEST_P(LargeShapeTest, NormalizationOfMoreRowsThanAGridHas) {
  ExpectNormalizationMatchesTheReference(*this, NormScope::kBatch, 66000, 3);
  ExpectNormalizationMatchesTheReference(*this, NormScope::kFrame, 66000, 9);
}

void ExpectGroupNormMatchesTheReference(DeviceTest& test, int groups, int cols,
                                        const std::vector<int>& lengths) {
  SCOPED_TRACE(testing::Message() << groups << " groups of " << cols);
  const SequenceLayout layout(lengths);
  Matrix x = RandomMatrix(layout.num_frames(), cols, 1, /*scale=*/2);
  for (float& value : x.values()) value += 5;
  const Matrix gain = RandomMatrix(1, cols, 2), bias = RandomMatrix(1, cols, 3);
  const Matrix above = RandomMatrix(x.rows(), cols, 4);
  const GroupNormOperands norm = {groups, test.Put(x), test.Put(gain), test.Put(bias)};
  const Tensor y = test.Put(x), dx = test.FreshLike(x);
  const Tensor d_gain = test.FreshLike(gain), d_bias = test.FreshLike(bias);
  test.device().GroupNormalize(layout, {groups, y, norm.gain, norm.bias}, y);
  test.device().GroupNormalizeBackward(layout, norm, test.Put(above), dx, d_gain, d_bias);

  const DoubleMatrix x0 = Widen(x), g0 = Widen(gain), b0 = Widen(bias);
  const auto run = [&](auto&... operands) {
    return reference::GroupNormalize(groups, lengths, operands...);
  };
  const auto loss = [&](auto&... operands) { return reference::Dot(run(operands...), above); };
  EXPECT_LT(MaxDifference(test.Get(y).values(), run(x0, g0, b0).values()), 1e-5);
  EXPECT_LT(GradientError([&](auto& v) { return loss(v, g0, b0); }, x, test.Get(dx)), 1e-4);
  EXPECT_LT(GradientError([&](auto& v) { return loss(x0, v, b0); }, gain, test.Get(d_gain)), 1e-4);
  EXPECT_LT(GradientError([&](auto& v) { return loss(x0, g0, v); }, bias, test.Get(d_bias)), 1e-4);

  const Tensor only_gain = test.FreshLike(gain);
  test.device().GroupNormalizeBackward(layout, norm, test.Put(above), {}, only_gain, d_bias);
  EXPECT_EQ(test.Get(only_gain), test.Get(d_gain));
}

TEST_P(DeviceTest, GroupNormAndItsGradientsMatchTheReference) {
  ExpectGroupNormMatchesTheReference(*this, 1, 1, {1});
  ExpectGroupNormMatchesTheReference(*this, 2, 4, {0, 0});
  ExpectGroupNormMatchesTheReference(*this, 1, 7, {3, 0, 1, 5});
  ExpectGroupNormMatchesTheReference(*this, 19, 19, {6, 1, 9});
  ExpectGroupNormMatchesTheReference(*this, 3, 153, {2, 7});
  ExpectGroupNormMatchesTheReference(*this, 2, 6, {515, 0, 130});
}

TEST_P(DeviceTest, GroupNormGivesAnUtteranceTheSameBitsInAnyBatch) {
  const Tensor x = Put(RandomMatrix(400, 6, 1)), weights = Put(RandomMatrix(1, 6, 2));
  const Tensor batched = Fresh(400, 6), alone = Fresh(300, 6);
  device().GroupNormalize(SequenceLayout(std::vector{91, 300, 9}), {2, x, weights, weights},
                          batched);
  device().GroupNormalize(SequenceLayout(std::vector{300}),
                          {2, x.Part(91 * 6, 300, 6), weights, weights}, alone);
  EXPECT_EQ(Get(batched.Part(91 * 6, 300, 6)), Get(alone));
}

TEST_P(DeviceTest, VarianceThatOverflowsGivesNanAndNotAPlausibleOutput) {
  const Tensor one = Put(Matrix(1, 1, {1})), y = Fresh(2, 1);
  device().Zero(y);
  const Tensor x = Put(Matrix(2, 1, {1e30F, -1e30F})), mean = Fresh(1, 1), variance = Fresh(1, 1);
  device().MeasureMoments(NormScope::kBatch, x, mean, variance);
  device().Normalize({NormScope::kBatch, x, one, one, mean, variance}, y);
  EXPECT_TRUE(std::isnan(Get(y)(0, 0)));
}

}  // namespace
}  // namespace ossicle
