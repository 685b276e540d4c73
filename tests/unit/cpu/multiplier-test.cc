#include <gtest/gtest.h>

#include <vector>

#include "cpu/matrix-product.h"
#include "support/matrices.h"

namespace ossicle::cpu {
namespace {

Factor FactorOf(const Matrix& stored, bool transposed) {
  // The last column is left out, so that the stride differs from the width.
  const Factor factor{stored.values().data(), stored.rows(), stored.cols() - 1, stored.cols()};
  return transposed ? factor.Transposed() : factor;
}

TEST(MultiplierTest, OurKernelsGiveWhatBlasDoes) {
  // Each size ends in the middle of a block, a panel and a tile.
  constexpr int kRows = 203;
  constexpr int kDepth = 261;
  constexpr int kCols = 135;
  Workers workers(2);
  const Matrix bias = RandomMatrix(1, kCols, /*seed=*/3);
  for (const bool left : {false, true}) {
    for (const bool right : {false, true}) {
      const Matrix a = RandomMatrix(left ? kDepth : kRows, (left ? kRows : kDepth) + 1, 1);
      const Matrix b = RandomMatrix(right ? kCols : kDepth, (right ? kDepth : kCols) + 1, 2);
      const auto product = [&](Multiplier::Kernels kernels) {
        Matrix result = RandomMatrix(kRows, kCols, /*seed=*/4);
        Multiplier(kernels).Multiply(workers, FactorOf(a, left), FactorOf(b, right),
                                     right ? bias.values().data() : nullptr,
                                     {result.values().data(), kRows, kCols});
        return result;
      };
      EXPECT_LT(
          MaxDifference(product(Multiplier::Kernels::kOurs), product(Multiplier::Kernels::kBlas)),
          2e-4)
          << "transposed: " << left << right;
    }
  }
}

}  // namespace
}  // namespace ossicle::cpu
