#include <cmath>

#include "base/random.h"
#include "cpu/cpu-device.h"
#include "device-fixture.h"
#include "reference.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using reference::GradientError;
using reference::Widen;

TEST_P(DeviceTest, CtcEqualsTheSumOverAllAlignments) {
  const std::vector<std::vector<int>> labels = {{2, 2, 1}, {}, {1}, {1, 2, 1, 2}, {1, 1}, {2}};
  const SequenceLayout layout(std::vector{5, 3, 1, 4, 3, 5});
  const Matrix logits = RandomMatrix(layout.num_frames(), 3, 1, /*scale=*/2);
  const Tensor gradient = FreshLike(logits), losses = Fresh(1, layout.num_sequences());
  device().CtcLoss(Put(logits), layout, Spans(labels), gradient, losses);

  for (int s = 0; s < layout.num_sequences(); ++s) {
    const auto part = [&](Tensor all) {
      return Get(all.Part(layout.start(s) * 3, layout.length(s), 3));
    };
    const auto loss = [&](const DoubleMatrix& x) {
      return reference::EnumeratedCtcLoss(x, labels[s]);
    };
    const Matrix own_logits = part(Put(logits));
    EXPECT_NEAR(Get(losses)(0, s), loss(Widen(own_logits)), 1e-5) << s;
    EXPECT_NEAR(reference::CtcLoss(Widen(own_logits), labels[s]), loss(Widen(own_logits)), 1e-9);
    EXPECT_LT(GradientError(loss, own_logits, part(gradient)), 1e-5) << s;
  }
}

TEST_P(DeviceTest, CtcGivesInfinityAndNoGradientWhereLabelsDoNotFit) {
  const std::vector<int> repeated = {1, 1};
  const std::vector<std::span<const int>> labels = {repeated, repeated};
  const Tensor gradient = Fresh(5, 2), losses = Fresh(1, 2);
  device().CtcLoss(Put(Matrix(5, 2)), SequenceLayout(std::vector{2, 3}), labels, gradient, losses);
  EXPECT_EQ(Get(losses)(0, 0), INFINITY);
  EXPECT_NEAR(Get(losses)(0, 1), std::log(8.0), 1e-6);
  EXPECT_LT(MaxDifference(Get(gradient), Matrix(5, 2, {0, 0, 0, 0, .5, -.5, -.5, .5, .5, -.5})),
            1e-6);
}

struct CtcResult {
  Matrix losses;
  Matrix gradient;
};

CtcResult Solve(Device& device, const Matrix& logits, const std::vector<int>& lengths,
                const std::vector<std::vector<int>>& labels) {
  CtcResult result = {Matrix(1, std::ssize(lengths)), Matrix(logits.rows(), logits.cols())};
  Buffer input(device), gradient(device), losses(device);
  device.Upload(logits.values(), input.Resize(logits.rows(), logits.cols()));
  device.Upload(logits.values(), gradient.Resize(logits.rows(), logits.cols()));
  device.CtcLoss(input.tensor(), SequenceLayout(lengths), Spans(labels), gradient.tensor(),
                 losses.Resize(1, result.losses.cols()));
  device.Download(losses.tensor(), result.losses.values());
  device.Download(gradient.tensor(), result.gradient.values());
  return result;
}

std::vector<int> RandomLabels(int count, int num_units) {
  std::vector<int> labels(count);
  Random random(count);
  for (int& label : labels) label = random.Integer(1, num_units);
  return labels;
}

/// A network that is sure of blanks, as early in training, is the hardest case for scaling.
Matrix SureOfBlanks(int frames) {
  Matrix logits = RandomMatrix(frames, 31, 1, /*scale=*/2);
  for (int t = 0; t < frames; ++t) logits(t, 0) += 12;
  return logits;
}

void ExpectCtcMatchesTheReference(Device& device, const Matrix& logits,
                                  const std::vector<int>& labels) {
  SCOPED_TRACE(labels.size());
  const CtcResult result = Solve(device, logits, {logits.rows()}, {labels});
  const auto loss = [&](const DoubleMatrix& x) { return reference::CtcLoss(x, labels); };
  EXPECT_NEAR(result.losses(0, 0) / loss(Widen(logits)), 1, 1e-6);
  EXPECT_LT(GradientError(loss, logits, result.gradient), 1e-5);
}

TEST_P(DeviceTest, CtcMatchesTheReferenceOnAwkwardShapes) {
  for (const auto& [num_labels, spare_frames, num_units] : {std::tuple{15, 0, 30},
                                                            {16, 1, 32},
                                                            {31, 40, 1},
                                                            {33, 70, 2},
                                                            {300, 400, 5},
                                                            {9, 6, 5000}}) {
    const std::vector<int> labels = RandomLabels(num_labels, num_units);
    ExpectCtcMatchesTheReference(
        device(), RandomMatrix(FramesNeeded(labels) + spare_frames, num_units + 1, 1, 2), labels);
  }
}

// With few frames to spare, most states are on no path.
TEST_P(DeviceTest, CtcMatchesTheReferenceWhereLabelsBarelyFit) {
  for (const int num_labels : {1, 2, 5, 9}) {
    const std::vector<int> labels = RandomLabels(num_labels, 30);
    for (int spare_frames = 0; spare_frames < 6; ++spare_frames) {
      SCOPED_TRACE(spare_frames);
      ExpectCtcMatchesTheReference(
          device(), RandomMatrix(FramesNeeded(labels) + spare_frames, 31, 1, 2), labels);
    }
  }
}

TEST_P(DeviceTest, CtcOfNoFramesIsCertainOnlyOfNoLabels) {
  const CtcResult result = Solve(device(), Matrix(1, 2), {0, 1, 0}, {{}, {1}, {1}});
  EXPECT_EQ(result.losses(0, 0), 0);
  EXPECT_NEAR(result.losses(0, 1), std::log(2.0), 1e-6);
  EXPECT_EQ(result.losses(0, 2), INFINITY);
  EXPECT_LT(MaxDifference(result.gradient, Matrix(1, 2, {.5, -.5})), 1e-6);
}

TEST_P(DeviceTest, CtcTakesLabelsFarLessLikelyThanTheLeastFloat) {
  const CtcResult result = Solve(device(), Matrix(2, 3, {0, -5000, 0, 0, 0, -7000}), {2}, {{1, 2}});
  EXPECT_NEAR(result.losses(0, 0), 12000 + 2 * std::log(2.0), 2e-3);
  EXPECT_LT(MaxDifference(result.gradient, Matrix(2, 3, {.5, -1, .5, .5, .5, -1})), 1e-6);
}

TEST_P(DeviceTest, CtcKeepsANanWithinItsUtterance) {
  Matrix logits(6, 2);
  logits(1, 1) = NAN;
  const CtcResult result = Solve(device(), logits, {3, 3}, {{1}, {1, 1}});
  EXPECT_TRUE(std::isnan(result.losses(0, 0)));
  EXPECT_TRUE(std::isnan(result.gradient(1, 1)));
  EXPECT_NEAR(result.losses(0, 1), std::log(8.0), 1e-6);
  EXPECT_NEAR(result.gradient(3, 1), -0.5, 1e-6);
}

TEST_P(DeviceTest, CtcShowsANanInAnyColumnOfAnEarlyFrame) {
  for (const int column : {0, 5, 32}) {
    Matrix logits(9, 33);
    logits(0, column) = NAN;
    EXPECT_TRUE(std::isnan(Solve(device(), logits, {9}, {{1}}).losses(0, 0))) << column;
  }
}

TEST_P(DeviceTest, CtcIsRightAtOverAThousandLabels) {
  const std::vector<int> many = RandomLabels(1025, 30);
  ExpectCtcMatchesTheReference(device(), SureOfBlanks(FramesNeeded(many) + 200), many);
}

TEST_P(LargeShapeTest, CtcLossIsRightAtThousandsOfLabels) {
  const std::vector<int> more = RandomLabels(3000, 30);
  const Matrix logits = SureOfBlanks(FramesNeeded(more) + 200);
  const float loss = Solve(device(), logits, {logits.rows()}, {more}).losses(0, 0);
  EXPECT_NEAR(loss / reference::CtcLoss(Widen(logits), more), 1, 1e-6);
}

// The CPU works in double precision, and finite differences of this size would take long.
TEST_P(GpuTest, CtcGradientIsTheCpusElementByElementOnLongUtterances) {
  for (const auto& [num_labels, frames] : {std::pair{3000, 3500}, {100, 20000}}) {
    const std::vector<int> labels = RandomLabels(num_labels, 30);
    const Matrix logits = SureOfBlanks(frames);
    const CtcResult expected = Solve(*NewCpuDevice(1), logits, {frames}, {labels});
    const CtcResult result = Solve(device(), logits, {frames}, {labels});
    EXPECT_NEAR(result.losses(0, 0) / expected.losses(0, 0), 1, 1e-6) << num_labels;
    EXPECT_LT(MaxDifference(result.gradient, expected.gradient), 1e-5) << num_labels;
  }
}

TEST_P(GpuTest, CtcRefusesALabelThatHasNoColumn) {
  EXPECT_THROW(Solve(device(), Matrix(3, 4), {3}, {{1, 4}}), Error);
}

TEST_P(LargeShapeTest, CtcOfMoreUtterancesThanAGridHasRows) {
  constexpr int kUtterances = 66000;
  const Matrix logits = RandomMatrix(kUtterances, 3, 1);
  std::vector<std::vector<int>> labels(kUtterances);
  DoubleMatrix losses(1, kUtterances);
  DoubleMatrix gradient = reference::LogSoftmax(Widen(logits));
  for (int s = 0; s < kUtterances; ++s) {
    if (s % 3 != 0) labels[s] = {s % 3};
    losses(0, s) = -gradient(s, s % 3);
    for (double& value : gradient.Row(s)) value = std::exp(value);
    gradient(s, s % 3) -= 1;
  }
  const CtcResult result = Solve(device(), logits, std::vector(kUtterances, 1), labels);
  EXPECT_LT(MaxDifference(result.losses.values(), losses.values()), 1e-5);
  EXPECT_LT(MaxDifference(result.gradient.values(), gradient.values()), 1e-6);
}

}  // namespace
}  // namespace ossicle
