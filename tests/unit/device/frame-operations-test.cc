#include <algorithm>
#include <cmath>

#include "device-fixture.h"
#include "device/dropout-mask.h"
#include "reference.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using reference::Dot;
using reference::GradientError;
using reference::Magnitudes;
using reference::Widen;

TEST_P(ProductTest, AffineAndItsGradientsMatchTheReference) {
  for (const auto& [frames, in, out] :
       {std::tuple{1, 1, 1}, {33, 5, 31}, {2, 1025, 70}, {1030, 3, 2}, {66000, 1, 1}}) {
    SCOPED_TRACE(frames);
    const Matrix x = RandomMatrix(frames, in, 1);
    const Matrix w = RandomMatrix(out, in, 2, 1 / std::sqrt(in + 0.0F));
    const Matrix b = RandomMatrix(1, out, 3);
    const Matrix above = RandomMatrix(frames, out, 4);
    const Tensor y = FreshLike(above), dx = FreshLike(x), dw = FreshLike(w), db = FreshLike(b);
    device().Affine(Put(x), Put(w), Put(b), y);
    device().AffineBackward(Put(x), Put(w), Put(above), dx, dw, db);

    const DoubleMatrix x0 = Widen(x), w0 = Widen(w), b0 = Widen(b);
    const auto loss = [&](auto&... operands) { return Dot(reference::Affine(operands...), above); };
    // Each term of a sum has two rounded factors. A gradient is judged along random directions,
    // which can double its error.
    const DoubleMatrix sizes = reference::Affine(Magnitudes(x0), Magnitudes(w0), {1, out});
    const double forward = 1e-5 + 2 * Rounding() * std::ranges::max(sizes.values());
    const double backward = 1e-4 + 4 * Rounding();
    EXPECT_LT(MaxDifference(Get(y).values(), reference::Affine(x0, w0, b0).values()), forward);
    EXPECT_LT(GradientError([&](auto& v) { return loss(v, w0, b0); }, x, Get(dx)), backward);
    EXPECT_LT(GradientError([&](auto& v) { return loss(x0, v, b0); }, w, Get(dw)), backward);
    EXPECT_LT(GradientError([&](auto& v) { return loss(x0, w0, v); }, b, Get(db)), 1e-4);
  }
}

TEST_P(ProductTest, FactorsKeepAsManyBitsAsThePrecisionSays) {
  // Each is 1 plus a last bit. A precision loses the bits below its own last.
  const Matrix x(3, 1, {1 + 0x1p-7F, 1 + 0x1p-10F, 1 + 0x1p-20F});
  const Tensor y = FreshLike(x);
  device().Affine(Put(x), Put(Matrix(1, 1, {1})), Put(Matrix(1, 1)), y);
  const Matrix kept = Get(y);
  const Precision precision = GetParam().precision;
  EXPECT_EQ(kept(0, 0), x(0, 0));
  EXPECT_EQ(kept(1, 0), precision == Precision::kBf16 ? 1 : x(1, 0));
  // tf32 is a permission, which a real cuBLAS need not use on so small a product.
  if (precision == Precision::kTf32 && GetParam().kind == BackEnd::Kind::kGpu) return;
  EXPECT_EQ(kept(2, 0), precision == Precision::kFp32 ? x(2, 0) : 1);
}

TEST_P(ProductTest, OnlyFp16OverflowsOnAGradientThatIsScaledTooFar) {
  const Tensor dw = Fresh(1, 1), db = Fresh(1, 1), one = Put(Matrix(1, 1, {1}));
  device().AffineBackward(one, one, Put(Matrix(1, 1, {0x1p16F})), {}, dw, db);
  EXPECT_EQ(Get(dw)(0, 0), GetParam().precision == Precision::kFp16 ? INFINITY : 0x1p16F);
  EXPECT_EQ(Get(db)(0, 0), 0x1p16F);
}

TEST_P(DeviceTest, ActivationsAndTheirGradientsMatchTheReference) {
  const std::pair<Activation, double (*)(double)> cases[] = {
      {{Activation::kSigmoid}, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {{Activation::kTanh}, [](double x) { return std::tanh(x); }},
      {{Activation::kRelu}, [](double x) { return std::max(x, 0.0); }},
      {{Activation::kRelu, 3}, [](double x) { return std::clamp(x, 0.0, 3.0); }}};
  Matrix x = RandomMatrix(3, 2001, 1, /*scale=*/4);
  x(0, 0) = 1e4;
  x(0, 1) = -1e4;
  const Matrix above = RandomMatrix(x.rows(), x.cols(), 2);
  for (const auto& test : cases) {
    const auto apply = [&](DoubleMatrix values) {
      for (double& value : values.values()) value = test.second(value);
      return values;
    };
    const Tensor y = FreshLike(x), dx = FreshLike(x);
    device().Activate(test.first, Put(x), y);
    device().ActivateBackward(test.first, Put(x), y, Put(above), dx);
    EXPECT_LT(MaxDifference(Get(y).values(), apply(Widen(x)).values()), 1e-6);
    EXPECT_LT(GradientError([&](auto& v) { return Dot(apply(v), above); }, x, Get(dx)), 1e-5);
  }
}

TEST_P(DeviceTest, GeluAndSiluAndTheirGradientsMatchTheReference) {
  const std::pair<Activation, double (*)(double)> cases[] = {
      {{Activation::kGelu}, [](double x) { return x * std::erfc(-x / std::sqrt(2.0)) / 2; }},
      {{Activation::kSilu}, [](double x) { return x / (1 + std::exp(-x)); }}};
  Matrix x(3, 2001);
  for (int i = 0; float& value : x.values()) value = static_cast<float>(i++ - 3000) / 200;
  x(0, 0) = 1e4;
  x(0, 1) = -1e4;
  const Matrix above = RandomMatrix(x.rows(), x.cols(), 2);
  for (const auto& test : cases) {
    const auto apply = [&](DoubleMatrix values) {
      for (double& value : values.values()) value = test.second(value);
      return values;
    };
    const Tensor y = Put(x), dx = FreshLike(x);
    device().Activate(test.first, y, y);
    device().ActivateBackward(test.first, Put(x), y, Put(above), dx);
    // They are unbounded, so the error of a large output is relative.
    Matrix errors = Get(y);
    for (size_t i = 0; float& error : errors.values()) {
      const double expected = test.second(x.values()[i++]);
      error = static_cast<float>((error - expected) / std::max(expected, 1.0));
    }
    EXPECT_LT(MaxDifference(errors, Matrix(x.rows(), x.cols())), 5e-7);
    EXPECT_LT(GradientError([&](auto& v) { return Dot(apply(v), above); }, x, Get(dx)), 1e-5);
  }
}

TEST_P(DeviceTest, GluAndItsGradientMatchTheReference) {
  for (const auto& [rows, cols] : {std::pair{0, 3}, {1, 1}, {35, 19}, {2, 1025}}) {
    Matrix x = RandomMatrix(rows, 2 * cols, 1, /*scale=*/2);
    for (int row = 0; row + 1 < rows; row += 33) x(row, cols) = row == 0 ? -1e4 : 1e4;
    const Matrix above = RandomMatrix(rows, cols, 2);
    const Tensor y = FreshLike(above), dx = FreshLike(x);
    device().Glu(Put(x), y);
    device().GluBackward(Put(x), Put(above), dx);
    EXPECT_LT(MaxDifference(Get(y).values(), reference::Glu(Widen(x)).values()), 2e-6);
    EXPECT_LT(GradientError([&](auto& v) { return Dot(reference::Glu(v), above); }, x, Get(dx)),
              1e-5);
  }
}

TEST_P(DeviceTest, AddWorksInPlace) {
  const Matrix a = RandomMatrix(3, 3001, 1), b = RandomMatrix(3, 3001, 2);
  Matrix expected = a;
  std::ranges::transform(a.values(), b.values(), expected.values().begin(), std::plus<>());
  const Tensor sum = Put(a);
  device().Add(sum, Put(b), sum);
  EXPECT_EQ(Get(sum), expected);
}

TEST_P(DeviceTest, LogSoftmaxMatchesTheReferenceInPlaceAndAtLargeLogits) {
  for (const int cols : {1, 5, 31, 33, 4001}) {
    Matrix logits = RandomMatrix(35, cols, 1, /*scale=*/5);
    for (float& logit : logits.Row(0)) logit += 500;
    const Tensor scores = Put(logits);
    device().LogSoftmax(scores, scores);
    EXPECT_LT(MaxDifference(Get(scores).values(), reference::LogSoftmax(Widen(logits)).values()),
              1e-5);
  }
}

TEST_P(DeviceTest, ConsistencyPullsEachFrameTowardsItsTwin) {
  constexpr int kHalf = 33;
  for (const int cols : {1, 5, 31, 33, 1025}) {
    const Matrix logits = RandomMatrix(2 * kHalf, cols, 1, /*scale=*/5);
    const Matrix before = RandomMatrix(2 * kHalf, cols, 2);
    const DoubleMatrix scores = reference::LogSoftmax(Widen(logits));
    DoubleMatrix expected = Widen(before);
    for (int row = 0; row < 2 * kHalf; ++row) {
      const int twin = (row + kHalf) % (2 * kHalf);
      for (int col = 0; col < cols; ++col) {
        expected(row, col) += 0.25 * (std::exp(scores(row, col)) - std::exp(scores(twin, col)));
      }
    }
    const Tensor gradient = Put(before);
    device().AddConsistencyGradient(0.25F, Put(logits), gradient);
    EXPECT_LT(MaxDifference(Get(gradient).values(), expected.values()), 1e-6) << cols;
  }
}

TEST_P(DeviceTest, ArgMaxTakesTheFirstOfEquals) {
  const Tensor columns = Fresh(1, 3);
  device().ArgMax(Put(Matrix(3, 3, {1, 0, 0, -3, -1, -1, 0, 1, 2})), columns);
  EXPECT_EQ(Get(columns), Matrix(1, 3, {0, 1, 2}));
}

void ExpectArgMaxOfTies(DeviceTest& test, int rows, int cols) {
  Matrix scores = RandomMatrix(rows, cols, 1);
  Matrix expected(1, rows);
  for (int row = 0; row < rows; ++row) {
    const std::span<float> values = scores.Row(row);
    for (float& score : values) score = row == 0 ? -INFINITY : std::round(score) - 9;
    expected(0, row) = std::ranges::max_element(values) - values.begin();
  }
  const Tensor columns = test.FreshLike(expected);
  test.device().ArgMax(test.Put(scores), columns);
  EXPECT_EQ(test.Get(columns), expected) << cols;
}

TEST_P(DeviceTest, ArgMaxTakesTheFirstOfEqualsThatLieFarApart) {
  for (const int cols : {1, 31, 33, 1025}) ExpectArgMaxOfTies(*this, 33, cols);
}

void ExpectOwnMasks(DeviceTest& test, const std::vector<int>& lengths,
                    const std::vector<uint32_t>& keys, int cols) {
  constexpr float kRate = 0.25;
  constexpr uint32_t kSalt = 3;
  const SequenceLayout layout(lengths);
  const Matrix x = RandomMatrix(layout.num_frames(), cols, 1);
  const Tensor y = test.FreshLike(x);
  test.device().Dropout(kRate, layout, keys, kSalt, test.Put(x), y);

  Matrix expected = x;
  double dropped = 0;
  for (int s = 0; s < layout.num_sequences(); ++s) {
    for (int n = 0; n < layout.length(s) * x.cols(); ++n) {
      const uint32_t draw =
          DropoutMask::Hash(DropoutMask::Hash(n) + DropoutMask::Stream(keys[s], kSalt));
      float& value = expected.values()[layout.start(s) * x.cols() + n];
      value = draw < kRate * 0x1p32 ? 0 : value / (1 - kRate);
      dropped += value == 0 ? 1 : 0;
    }
  }
  EXPECT_LT(MaxDifference(test.Get(y), expected), 1e-6);
  EXPECT_NEAR(dropped / x.values().size(), kRate, 0.02);
}

TEST_P(DeviceTest, DropoutFollowsEachUtterancesOwnMask) {
  ExpectOwnMasks(*this, {100, 233}, {7, 0xFFFFFFF0}, 31);
  ExpectOwnMasks(*this, {100, 233}, {7, 8}, 31);
  ExpectOwnMasks(*this, {0, 1, 0, 0, 200, 33, 0}, {1, 2, 3, 4, 5, 6, 7}, 33);
}

TEST_P(LargeShapeTest, RowOperationsOnMoreRowsThanAGridHas) {
  constexpr int kRows = 66000;
  const Matrix logits = RandomMatrix(kRows, 5, 1);
  const Tensor scores = FreshLike(logits);
  device().LogSoftmax(Put(logits), scores);
  EXPECT_LT(MaxDifference(Get(scores).values(), reference::LogSoftmax(Widen(logits)).values()),
            1e-5);
  ExpectArgMaxOfTies(*this, kRows, 5);
  ExpectOwnMasks(*this, {kRows, 1}, {1, 2}, 1);
}

}  // namespace
}  // namespace ossicle
