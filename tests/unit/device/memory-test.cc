#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "device-fixture.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

TEST_P(DeviceTest, CopyScaleAndZeroTouchOnlyTheirPart) {
  const Tensor all = Put(Matrix(1, 7, {1, 2, 3, 4, 5, 6, 7}));
  device().Copy(all.Part(0, 1, 2), all.Part(3, 1, 2));
  device().Scale(-0.5, all.Part(1, 3, 1));
  device().Zero(all.Part(5, 1, 1));
  EXPECT_EQ(Get(all), Matrix(1, 7, {1, -1, -1.5, -0.5, 2, 0, 7}));
}

TEST_P(DeviceTest, AddScaledRoundsItsProductBeforeTheSum) {
  // The square is 1 + 2^-12 + 2^-26, whose last term only a fused operation would keep.
  constexpr float kFactor = 1 + 0x1p-13F;
  const Tensor y = Put(Matrix(1, 2, {-1, 2}));
  device().AddScaled(kFactor, Put(Matrix(1, 2, {kFactor, -2})), y);
  EXPECT_EQ(Get(y), Matrix(1, 2, {0x1p-12F, -0x1p-12F}));
}

TEST_P(DeviceTest, MultiplyGoesElementByElementAndMayWorkInPlace) {
  const Tensor a = Put(Matrix(2, 2, {1, 2, 3, 4}));
  device().Multiply(a, Put(Matrix(2, 2, {5, -6, 0, 0.5})), a);
  EXPECT_EQ(Get(a), Matrix(2, 2, {5, -12, 0, 2}));
}

TEST_P(DeviceTest, SourceMayChangeAsSoonAsUploadReturns) {
  // Together these outgrow a GPU's staging memory, more than once.
  Matrix source(1, 50001);
  std::vector<Tensor> tensors;
  for (int i = 0; i < 12; ++i) {
    std::ranges::fill(source.values(), i);
    tensors.push_back(Put(source));
  }
  for (int i = 0; i < 12; ++i) {
    std::ranges::fill(source.values(), i);
    EXPECT_EQ(Get(tensors[i]), source);
  }
}

TEST_P(DeviceTest, PrefetchChangesNoUpload) {
  Matrix a = RandomMatrix(33, 31, 1);
  const Matrix b = RandomMatrix(33, 31, 2), larger = RandomMatrix(99, 31, 3);
  std::vector<std::pair<Tensor, Matrix>> uploads;
  const auto upload = [&](const Matrix& matrix) { uploads.emplace_back(Put(matrix), matrix); };

  device().Prefetch(a.values());
  upload(b);
  upload(a);
  a(0, 0) = 1;  // Its Upload is over, so this must arrive.
  upload(a);

  device().Prefetch(a.values());
  device().Prefetch(b.values());
  a(0, 0) = 2;  // Another Prefetch has taken its place.
  upload(a);
  upload(b);

  // Nothing waits between these, so only the device's own ordering keeps them apart.
  for (const Matrix* next : {&std::as_const(a), &b, &larger, &b}) {
    device().Prefetch(next->values());
    upload(*next);
  }
  device().Prefetch({});
  for (const auto& [tensor, expected] : uploads) EXPECT_EQ(Get(tensor), expected);
}

TEST_P(GpuTest, OperationsOnNoFramesGiveZeroGradients) {
  const SequenceLayout layout;
  const Tensor none = Fresh(0, 2), gates = Fresh(0, 8), weights = Put(RandomMatrix(8, 2, 1));
  const Tensor dw = Fresh(8, 2), db = Fresh(1, 8), dr = Fresh(8, 2), dp = Fresh(3, 2);
  const RecurrentOperands lstm = {Cell::kLstm, weights, Put(RandomMatrix(3, 2, 2)),
                                  gates,       none,    none};
  device().Affine(none, weights, db, gates);
  device().Recur(layout, lstm);
  device().Dropout(0.5, layout, {}, 1, none, none);
  device().LogSoftmax(none, none);
  device().AddConsistencyGradient(1, none, none);
  device().CtcLoss(none, layout, {}, none, Fresh(1, 0));
  device().RecurBackward(layout, lstm, none, dr, dp);
  device().AffineBackward(none, weights, gates, none, dw, db);
  const Window window = {{.kernel = 4}, {}, 1, 2};
  const Tensor filters = Fresh(8, 2), offsets = Fresh(1, 2), gains = Fresh(1, 2);
  device().Convolve(window, layout, none, weights, offsets, none);
  device().ConvolveBackward(window, layout, none, weights, none, none, filters, offsets);
  const Tensor mean = Fresh(1, 2), variance = Fresh(1, 2);
  const NormOperands norm = {NormScope::kBatch, none, offsets, offsets, mean, variance};
  device().MeasureMoments(norm.scope, none, mean, variance);
  device().Normalize(norm, none);
  device().NormalizeBackward(norm, none, none, gains, Fresh(1, 2));
  for (const Tensor& gradient : {dw, db, dr, dp, filters, offsets, gains}) {
    EXPECT_EQ(Get(gradient), Matrix(gradient.rows, gradient.cols));
  }
}

TEST_P(GpuTest, StillWorksAfterRunningOutOfMemory) {
  const Tensor values = Put(Matrix(1, 2, {3, 4})), norm = Fresh(1, 1);
  device().Norm(values, norm);
  EXPECT_THROW(device().Allocate(size_t{1} << 40), std::bad_alloc);
  device().Scale(2, values);
  device().Norm(values, norm);
  EXPECT_EQ(Get(norm)(0, 0), 10);
}

TEST_P(GpuTest, StillWorksAfterAnOperationRanOutOfMemory) {
  // The trellis of this one utterance would take 2.5 TB.
  constexpr int kLength = 400000;
  const Tensor logits = Put(Matrix(kLength, 2)), gradient = Fresh(kLength, 2), loss = Fresh(1, 1);
  EXPECT_THROW(device().CtcLoss(logits, SequenceLayout(std::vector{kLength}),
                                Spans({std::vector(kLength, 1)}), gradient, loss),
               std::bad_alloc);
  device().CtcLoss(logits.Part(0, 1, 2), SequenceLayout(std::vector{1}), Spans({{1}}),
                   gradient.Part(0, 1, 2), loss);
  EXPECT_NEAR(Get(loss)(0, 0), std::log(2.0), 1e-6);
}

}  // namespace
}  // namespace ossicle
