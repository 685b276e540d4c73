#include "cpu/matrix-product.h"

#include <cblas.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "cpu/vector-ops.h"

namespace ossicle::cpu {
namespace {

// A multiple of every common BLAS kernel's tile.
constexpr size_t kGrain = 16;

const float* At(const Factor& factor, size_t row, size_t col) {
  return factor.data + (factor.transposed ? col * factor.stride + row : row * factor.stride + col);
}

CBLAS_TRANSPOSE Mode(const Factor& factor) { return factor.transposed ? CblasTrans : CblasNoTrans; }

bool BlasIsTooNarrow() {
  const auto blas_is = [](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, openblas_get_corename()) != names.end();
  };
  const bool without_avx2 = blas_is({"Prescott", "Core2", "Nehalem", "Barcelona", "Sandybridge"});
  const std::string_view ours = InstructionSet();
  if (ours.starts_with("AVX3")) return without_avx2 || blas_is({"Haswell", "Zen"});
  return ours == "AVX2" && without_avx2;
}

void MultiplyWithBlas(Workers& workers, const Factor& a, const Factor& b, const float* bias,
                      Tensor product) {
  const auto multiply_block = [&](int row, int rows, int col, int cols) {
    for (int i = 0; bias != nullptr && i < rows; ++i) {
      std::copy_n(bias + col, cols, product.Row(row + i) + col);
    }
    cblas_sgemm(CblasRowMajor, Mode(a), Mode(b), rows, cols, a.cols, 1, At(a, row, 0), a.stride,
                At(b, 0, col), b.stride, bias != nullptr ? 1 : 0, product.Row(row) + col,
                product.cols);
  };
  // Every thread packs the whole of one factor, so cut the longer side.
  if (product.rows >= product.cols) {
    workers.Share(product.rows, kGrain,
                  [&](int first, int count) { multiply_block(first, count, 0, product.cols); });
  } else {
    workers.Share(product.cols, kGrain,
                  [&](int first, int count) { multiply_block(0, product.rows, first, count); });
  }
}

}  // namespace

Multiplier::Multiplier(Kernels kernels)
    : uses_blas_(kernels == Kernels::kFastest ? !BlasIsTooNarrow() : kernels == Kernels::kBlas) {
  openblas_set_num_threads(1);
}

std::string Multiplier::Description() const {
  const std::string blas = std::string("OpenBLAS for ") + openblas_get_corename();
  return uses_blas_ ? blas : "in place of " + blas;
}

Gathered Multiplier::Offsets::Gather(const Factor& factor) {
  rows.resize(factor.rows);
  cols.resize(factor.cols);
  for (int row = 0; row < factor.rows; ++row) rows[row] = At(factor, row, 0) - factor.data;
  for (int col = 0; col < factor.cols; ++col) cols[col] = At(factor, 0, col) - factor.data;
  return {factor.data, rows, cols};
}

void Multiplier::Multiply(Workers& workers, const Factor& a, const Factor& b, const float* bias,
                          Tensor product) {
  if (uses_blas_) return MultiplyWithBlas(workers, a, b, bias, product);
  workers.Share(product.rows, kGrain, [&](int first, int count) {
    for (int row = first; row < first + count; ++row) {
      if (bias == nullptr) {
        std::fill_n(product.Row(row), product.cols, 0.0F);
      } else {
        std::copy_n(bias, product.cols, product.Row(row));
      }
    }
  });
  own_.AddProduct(workers, left_.Gather(a), right_.Gather(b), product.data,
                  product_.Gather(Factor::Of(product)).rows);
}

}  // namespace ossicle::cpu
