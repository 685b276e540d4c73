#include "cpu/gemm.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <tuple>

#include "support/matrices.h"

namespace ossicle::cpu {
namespace {

/// A [rows, cols] matrix that lies in a wider one, perhaps transposed.
struct Operand {
  Operand(int rows, int cols, bool transposed, int seed)
      : stored(RandomMatrix(transposed ? cols : rows, (transposed ? rows : cols) + 1, seed)),
        view{stored.values().data(), stored.rows(), stored.cols() - 1, stored.cols()} {
    if (transposed) view = view.Transposed();
  }

  double operator()(int r, int c) const {
    return view.data[r * view.row_stride + c * view.col_stride];
  }

  Matrix stored;
  StridedMatrix view;
};

Matrix Product(int num_threads, const Operand& a, const Operand& b, const float* bias) {
  Workers workers(num_threads);
  Matrix product(a.view.rows, b.view.cols);
  std::ranges::fill(product.values(), NAN);
  Gemm().Multiply(workers, a.view, b.view, bias,
                  {product.values().data(), product.rows(), product.cols()});
  return product;
}

/// Runs with each instruction set that this machine has, since their tiles differ.
class GemmTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    if ((hwy::SupportedTargets() & GetParam()) == 0) GTEST_SKIP() << "the processor lacks it";
    hwy::SetSupportedTargetsForTest(GetParam());
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(cpu, GemmTest,
                         testing::Values(HWY_AVX3, HWY_AVX2, HWY_SSE4, HWY_STATIC_TARGET));

TEST_P(GemmTest, MatchesSumsInDoublePrecisionWithAnyThreadsOrPacking) {
  // Each size ends in the middle of a tile, and of a second block or slab.
  for (const auto& [rows, depth, cols] : {std::tuple{1, 1, 1},
                                          {3, 0, 5},
                                          {293, 261, 135},
                                          {9, 1031, 113},
                                          {293, 3, 977},
                                          {13, 272, 131},
                                          {491, 16, 176}}) {
    for (const int transposed : {0, 1, 2, 3}) {
      SCOPED_TRACE(testing::Message()
                   << rows << " x " << depth << " x " << cols << ", " << transposed);
      const Operand a(rows, depth, transposed & 1, 1);
      Operand b(depth, cols, transposed & 2, 2);
      const Matrix bias = RandomMatrix(1, cols, 3);
      const float* added = transposed & 2 ? bias.values().data() : nullptr;
      Matrix expected(rows, cols);
      for (int r = 0; r < rows; ++r) {
        for (int c = 0; c < cols; ++c) {
          double sum = added != nullptr ? added[c] : 0;
          for (int k = 0; k < depth; ++k) sum += a(r, k) * b(k, c);
          expected(r, c) = static_cast<float>(sum);
        }
      }
      const Matrix product = Product(1, a, b, added);
      EXPECT_LT(MaxDifference(product, expected), 2e-4);
      EXPECT_EQ(Product(3, a, b, added), product);

      AlignedFloats packed(PackedSize(depth, cols));
      PackRightFactor(OffsetTables().Index(b.view), packed.data());
      b.view.data = packed.data();
      b.view.packed = true;
      EXPECT_EQ(Product(3, a, b, added), product);
    }
  }
}

}  // namespace
}  // namespace ossicle::cpu
