#include "device-fixture.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

TEST_P(ProductTest, MatMulTakesEitherFactorTransposedAndCanAccumulate) {
  constexpr int kRows = 7, kDepth = 16, kCols = 131;
  for (const int transposed : {0, 1, 2, 3}) {
    const bool left = (transposed & 1) != 0, right = (transposed & 2) != 0;
    const Matrix a = RandomMatrix(left ? kDepth : kRows, left ? kRows : kDepth, 1);
    const Matrix b = RandomMatrix(right ? kCols : kDepth, right ? kDepth : kCols, 2);
    Matrix expected(kRows, kCols);
    for (int i = 0; i < kRows * kCols * kDepth; ++i) {
      const int r = i % kRows, c = i / kRows % kCols, k = i / (kRows * kCols);
      expected(r, c) += (left ? a(k, r) : a(r, k)) * (right ? b(c, k) : b(k, c));
    }
    const Tensor product = FreshLike(expected);
    for (const Accumulate accumulate : {Accumulate::kNo, Accumulate::kYes}) {
      device().MatMul({Put(a), left}, {Put(b), right}, product, accumulate);
      EXPECT_LT(MaxDifference(Get(product), expected), 2e-5 + 4 * kDepth * Rounding())
          << transposed;
      for (float& value : expected.values()) value *= 2;
    }
  }
}

}  // namespace
}  // namespace ossicle
