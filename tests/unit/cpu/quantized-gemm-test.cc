#include "cpu/quantized-gemm.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "cpu/cpu-device.h"
#include "cpu/gemm.h"
#include "cpu/quantizer.h"
#include "cpu/strip-kernel-inl.h"
#include "support/matrices.h"
#include "tile-model.h"
// The order matters.
#include "cpu/amx-kernel-inl.h"

namespace ossicle::cpu {
namespace {

using enum DataType;

Tensor View(Matrix& matrix) { return {matrix.values().data(), matrix.rows(), matrix.cols()}; }
ConstTensor View(const Matrix& matrix) {
  return {matrix.values().data(), matrix.rows(), matrix.cols()};
}

Matrix Transposed(const Matrix& matrix) {
  Matrix transposed(matrix.cols(), matrix.rows());
  for (int r = 0; r < matrix.rows(); ++r) {
    for (int c = 0; c < matrix.cols(); ++c) transposed(c, r) = matrix(r, c);
  }
  return transposed;
}

/// `weights` is [cols, depth].
Matrix NaiveProduct(const Matrix& a, const Matrix& weights, const Matrix& bias) {
  Matrix product(a.rows(), weights.rows());
  for (int r = 0; r < a.rows(); ++r) {
    for (int c = 0; c < weights.rows(); ++c) {
      const float *x = View(a).Row(r), *w = View(weights).Row(c);
      double sum = bias(0, c);
      for (int k = 0, depth = a.cols(); k < depth; ++k) sum += double{x[k]} * w[k];
      product(r, c) = static_cast<float>(sum);
    }
  }
  return product;
}

double RelativeError(const Matrix& actual, const Matrix& expected) {
  double error = 0, total = 0;
  for (size_t i = 0; i < expected.values().size(); ++i) {
    error += std::pow(actual.values()[i] - expected.values()[i], 2);
    total += std::pow(expected.values()[i], 2);
  }
  return std::sqrt(error / total);
}

/// bf16 has 8 significant bits.
Matrix RoundedToBf16(Matrix matrix) {
  for (float& value : matrix.values()) {
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    value = static_cast<float>(std::ldexp(std::nearbyint(fraction * 256) / 256, exponent));
  }
  return matrix;
}

template <typename SumsType>
struct ModelOps : Vectors<4> {
  using Sums = SumsType;
};
const StripKernel kModelInt8 = {"AMX model", kInt8,
                                AmxKernel<TileModel, ModelOps<Vectors<4>::Ints>>::Multiply};
const StripKernel kModelBf16 = {"AMX model", kBFloat16,
                                AmxKernel<TileModel, ModelOps<Vectors<4>::Floats>>::Multiply};

struct Variant {
  const char* kernel;
  DataType type;
  int64_t quantizer;  ///< Highway's target
};

class QuantizedGemmTest : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override {
    const auto [name, type, target] = GetParam();
    std::vector<const StripKernel*> kernels = SupportedKernels(type);
    kernels.push_back(type == kInt8 ? &kModelInt8 : &kModelBf16);
    for (const StripKernel* kernel : kernels) {
      if (std::string(kernel->name) == name) kernel_ = kernel;
    }
    if (kernel_ == nullptr) GTEST_SKIP() << "the processor lacks it";
    hwy::SetSupportedTargetsForTest(target);
  }
  void TearDown() override {
    hwy::SetSupportedTargetsForTest(0);
    EXPECT_FALSE(TileModel::InUse());
  }

  /// Columns outside [first, end) stay NaN.
  Matrix Product(int num_threads, const Matrix& a, const StridedMatrix& b, const Matrix& bias,
                 int first, int end) const {
    Workers workers(num_threads);
    AlignedFloats memory(QuantizedWeights::Bytes(kernel_->type, b.rows, b.cols) / 4, NAN);
    const auto* weights =
        QuantizedWeights::Make(workers, *kernel_, OffsetTables().Index(b), memory.data());
    Matrix product(a.rows(), b.cols);
    std::ranges::fill(product.values(), NAN);
    std::vector<int64_t> rows;
    SetMultiples(rows, a.rows(), b.cols);
    const GemmOutput output = {product.values().data(), rows.data(), bias.values().data()};
    QuantizedGemm().Multiply(workers, OffsetTables().Index(StridedMatrix::Of(View(a))), *weights,
                             first, end - first, output.From(0, first));
    return product;
  }

  Matrix Product(int num_threads, const Matrix& a, const Matrix& weights,
                 const Matrix& bias) const {
    return Product(num_threads, a, StridedMatrix::Of(View(weights)).Transposed(), bias, 0,
                   weights.rows());
  }

  /// The largest of n Gaussian values is about sqrt(2 ln n) deviations. It takes level 127, and
  /// rounding has a deviation of 1 / sqrt(12) levels. Each factor adds that variance, and weights
  /// for a kernel that saturates add it twice.
  void ExpectRight(const Matrix& product, const Matrix& a, const Matrix& weights,
                   const Matrix& bias) const {
    if (kernel_->type == kInt8) {
      const double variance = 2 * std::log(a.cols()) / (127 * 127 * 12);
      EXPECT_LT(RelativeError(product, NaiveProduct(a, weights, bias)),
                1.2 * std::sqrt((kernel_->saturates ? 3 : 2) * variance));
    } else {
      const Matrix expected = NaiveProduct(RoundedToBf16(a), RoundedToBf16(weights), bias);
      EXPECT_LT(RelativeError(product, expected), 1e-5);
    }
  }

  const StripKernel* kernel_ = nullptr;
};

std::string NameOf(const testing::TestParamInfo<Variant>& info) {
  std::string name = info.param.kernel;
  std::erase_if(name, [](char c) { return c == ' ' || c == '-'; });
  return name + (info.param.type == kInt8 ? "_int8" : "_bf16");
}

INSTANTIATE_TEST_SUITE_P(
    cpu, QuantizedGemmTest,
    testing::Values(Variant{"AMX", kInt8, HWY_AVX3}, Variant{"AMX", kBFloat16, HWY_AVX3},
                    Variant{"AMX model", kInt8, 0}, Variant{"AMX model", kBFloat16, 0},
                    Variant{"AVX-512 VNNI", kInt8, HWY_AVX3},
                    Variant{"AVX-512 BF16", kBFloat16, HWY_AVX3},
                    Variant{"AVX-VNNI", kInt8, HWY_AVX2}, Variant{"AVX2", kInt8, HWY_AVX2},
                    Variant{"AVX2", kBFloat16, HWY_AVX2},
                    Variant{"portable", kInt8, HWY_STATIC_TARGET},
                    Variant{"portable", kBFloat16, HWY_STATIC_TARGET}),
    NameOf);

class Bf16GemmTest : public QuantizedGemmTest {};

INSTANTIATE_TEST_SUITE_P(cpu, Bf16GemmTest,
                         testing::Values(Variant{"AMX", kBFloat16, HWY_AVX3},
                                         Variant{"AVX-512 BF16", kBFloat16, HWY_AVX3},
                                         Variant{"AVX2", kBFloat16, HWY_AVX2},
                                         Variant{"AMX model", kBFloat16, HWY_STATIC_TARGET}),
                         NameOf);

TEST_P(Bf16GemmTest, BothFactorsMayLieEitherWayAndTheProductMayAccumulate) {
  // Each ends within a band and a line. The second is two blocks deep, and the third two long.
  for (const auto& [rows, depth, cols] : {std::tuple{19, 48, 64}, {17, 777, 16}, {197, 33, 16}}) {
    Matrix a = RandomMatrix(rows, depth, 1);
    const Matrix weights = RandomMatrix(cols, depth, 2), bias = RandomMatrix(1, cols, 3);
    const Matrix flipped_a = Transposed(a), flipped_weights = Transposed(weights);
    const auto multiply = [&](int threads, int flip, const float* added, Matrix product) {
      Workers workers(threads);
      const auto lying = [](const Matrix& matrix, const Matrix& flipped, bool use_flipped) {
        return use_flipped ? StridedMatrix::Of(View(flipped)).Transposed()
                           : StridedMatrix::Of(View(matrix));
      };
      std::vector<int64_t> offsets;
      SetMultiples(offsets, product.rows(), product.cols());
      Bf16Gemm(*kernel_).Multiply(
          workers, OffsetTables().Index(lying(a, flipped_a, flip & 1)),
          OffsetTables().Index(lying(weights, flipped_weights, flip & 2).Transposed()),
          {product.values().data(), offsets.data(), added});
      return product;
    };
    const Matrix product = multiply(1, 0, bias.values().data(), Matrix(rows, cols));
    ExpectRight(product, a, weights, bias);
    Matrix biases(rows, cols);
    for (int r = 0; r < rows; ++r) std::ranges::copy(bias.values(), biases.Row(r).begin());
    EXPECT_EQ(multiply(3, 1, nullptr, biases), product);
    EXPECT_EQ(multiply(2, 2, nullptr, biases), product);

    a(5, 3) = std::bit_cast<float>(0x7FFFFFFF);
    EXPECT_TRUE(std::isnan(multiply(1, 0, nullptr, biases)(5, 9)));
  }
}

TEST_P(QuantizedGemmTest, MatchesSumsInDoublePrecisionWithAnyThreadsOrLayout) {
  // The sizes end inside tiles, strips and lines, and the last has several blocks of rows.
  for (const auto& [rows, depth, cols] :
       {std::tuple{1, 128, 80}, {3, 5, 33}, {43, 333, 113}, {70, 64, 32}, {37, 12300, 3}}) {
    SCOPED_TRACE(testing::Message() << rows << " x " << depth << " x " << cols);
    const Matrix a = RandomMatrix(rows, depth, 1), weights = RandomMatrix(cols, depth, 2);
    const Matrix bias = RandomMatrix(1, cols, 3, 5);
    const Matrix product = Product(1, a, weights, bias);
    ExpectRight(product, a, weights, bias);
    const Matrix filters = Transposed(weights);
    EXPECT_EQ(Product(3, a, StridedMatrix::Of(View(filters)), bias, 0, cols), product);
  }
}

TEST_P(QuantizedGemmTest, ARowsBitsDoNotDependOnItsBatchNorAColumnsOnItsRange) {
  const Matrix a = RandomMatrix(17, 70, 1), weights = RandomMatrix(67, 70, 2);
  const Matrix bias = RandomMatrix(1, 67, 3);
  const Matrix whole = Product(1, a, weights, bias);
  for (int rows = 1; rows <= 9; ++rows) {
    Matrix last(rows, a.cols());
    std::copy_n(View(a).Row(a.rows() - rows), last.values().size(), last.values().begin());
    const int first = 3 * rows, end = 70 - 4 * rows;
    const Matrix part =
        Product(2, last, StridedMatrix::Of(View(weights)).Transposed(), bias, first, end);
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < weights.rows(); ++c) {
        ASSERT_TRUE(c < first || c >= end ? std::isnan(part(r, c))
                                          : part(r, c) == whole(a.rows() - rows + r, c))
            << rows << " rows, at " << r << ", " << c;
      }
    }
  }
}

TEST_P(QuantizedGemmTest, AnOutlierChannelOrAnOffsetDoesNotDrownTheRest) {
  Matrix a = RandomMatrix(8, 256, 1), weights = RandomMatrix(32, 256, 2);
  for (int r = 0; r < a.rows(); ++r) {
    for (int k = 0; k < a.cols(); ++k) a(r, k) = (a(r, k) + 3) * std::pow(10.0F, r - 4);
    a(r, 7) *= 20;
  }
  for (int c = 0; c < weights.rows(); ++c) weights(c, 9) *= 20;
  const Matrix bias(1, 32);
  ExpectRight(Product(1, a, weights, bias), a, weights, bias);
}

TEST_P(QuantizedGemmTest, TheLargestLevelsDoNotSaturate) {
  // Rotated, a lone value is as large in every channel, and its square has every term positive.
  Matrix a(64, 64);
  for (int k = 0; k < 64; ++k) a(k, k) = k % 2 == 0 ? 1 : -1;
  const Matrix bias(1, 64);
  EXPECT_LT(MaxDifference(Product(1, a, a, bias), NaiveProduct(a, a, bias)), 0.01);
}

TEST_P(QuantizedGemmTest, WhatIsNotFiniteSpoilsItsOwnRowOrColumnAndZerosGiveTheBias) {
  Matrix a = RandomMatrix(6, 300, 1), weights = RandomMatrix(20, 300, 2);
  a(0, 299) = NAN;
  a(1, 3) = -INFINITY;
  a(2, 40) = std::bit_cast<float>(0xFFFFFFFF);
  std::fill_n(View(a).Row(3), 300, 0.0F);
  weights(17, 100) = NAN;
  const Matrix bias = RandomMatrix(1, 20, 3);
  const Matrix product = Product(1, a, weights, bias);
  for (int c = 0; c < 20; ++c) {
    for (int r = 0; r < 6; ++r) EXPECT_EQ(std::isfinite(product(r, c)), r > 2 && c != 17);
    EXPECT_TRUE(c == 17 || product(3, c) == bias(0, c));
  }
}

TEST(QuantizerTest, Bf16TiesGoToEven) {
  std::array<float, kDepthUnit> values = {0x1.01p0F, 0x1.03p0F, 0x1.0101p0F, -0x1.01p0F};
  std::array<uint16_t, kDepthUnit> halves{};
  RoundToBf16(values.data(), values.size(), reinterpret_cast<uint8_t*>(halves.data()), kLineBytes);
  EXPECT_EQ(halves, (decltype(halves){0x3F80, 0x3F82, 0x3F81, 0xBF80}));
}

TEST(QuantizedDeviceTest, QuantisesOnlyLargeProductsThatAreNotRecurrent) {
  using enum WeightRole;
  const Matrix tall(128, 64), wide(64, 128), shallow(512, 127);
  const auto device = NewCpuDevice(1, Precision::kInt8)->Clone();
  const auto type = [&](WeightRole role, const Matrix& weights) {
    return device->Prepare(role, View(weights)).tensor().type;
  };
  EXPECT_EQ(type(kAffine, wide), kInt8);
  EXPECT_EQ(type(kConvolution, tall), kInt8);
  EXPECT_EQ(type(kAffine, shallow), kFloat32);
  EXPECT_EQ(type(kAffine, Matrix(63, 512)), kFloat32);
  EXPECT_EQ(type(kConvolution, wide), kFloat32);
  EXPECT_EQ(type(kRecurrent, Matrix(512, 128)), kFloat32);
  EXPECT_EQ(type(kElementwise, wide), kFloat32);
}

TEST(QuantizedDeviceTest, AffineAndConvolveStayNearFp32WithoutTheOriginalWeights) {
  const SequenceLayout layout(std::vector{9, 14});
  const Matrix input = RandomMatrix(23, 144, 1), bias = RandomMatrix(1, 72, 2);
  const auto run = [&](Precision precision, int groups) {
    const Window window = {Axis::Same(3, 2, 2), {}, 1, 144, std::max(groups, 1)};
    Matrix weights = groups == 0 ? RandomMatrix(72, 144, 3) : RandomMatrix(window.size(), 72, 3);
    Matrix output(groups == 0 ? 23 : 5 + 7, 72);
    // The weights outlive the device that prepared them, and another device reads them.
    const PreparedTensor prepared =
        NewCpuDevice(2, precision)
            ->Prepare(groups == 0 ? WeightRole::kAffine : WeightRole::kConvolution, View(weights));
    if (precision != Precision::kFp32) std::ranges::fill(weights.values(), NAN);
    const auto device = NewCpuDevice(2, precision);
    if (groups == 0) {
      device->Affine(View(input), prepared.tensor(), View(bias), View(output));
    } else {
      device->Convolve(window, layout, View(input), prepared.tensor(), View(bias), View(output));
    }
    return output;
  };
  for (const int groups : {0, 1, 3}) {
    SCOPED_TRACE(groups);
    const Matrix exact = run(Precision::kFp32, groups);
    EXPECT_LT(RelativeError(run(Precision::kInt8, groups), exact), 0.017);
    EXPECT_LT(RelativeError(run(Precision::kBf16, groups), exact), 0.004);
  }
}

}  // namespace
}  // namespace ossicle::cpu
