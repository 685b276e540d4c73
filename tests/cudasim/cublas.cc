// cuBLAS's matrix products, column-major as they are, over CBLAS.

#include <cblas.h>
#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <vector>

#include "cudasim/fault.h"
#include "cudasim/narrow-floats.h"
#include "cudasim/simulator.h"

// cuBLAS's header names this type and leaves it undefined.
struct cublasContext {  // NOLINT(readability-identifier-naming)
  int device;
  cudaStream_t stream = nullptr;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

namespace cudasim {
namespace {

/// Ten bits of mantissa, to the nearest, with ties away from zero.
float RoundToTf32(float x) {
  return std::isfinite(x) ? std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x1000) & ~0x1FFFU)
                          : x;
}

/// A batch of matrices, as stored.
struct Operand {
  size_t ElementSize() const { return type == CUDA_R_32F ? 4 : 2; }

  template <typename T>
  T* Column(int batch, int col) const {
    return static_cast<T*>(const_cast<void*>(data)) + batch * stride + int64_t{col} * leading;
  }

  const char* name;
  const void* data;
  cudaDataType type;
  int rows;
  int cols;
  int leading;
  int64_t stride;
};

struct FloatMatrix {
  float* data;
  int leading;
};

/// One matrix of the batch as the multiplier sees it: in place, or else in `scratch`.
FloatMatrix Load(const Operand& operand, int batch, bool tf32, std::vector<float>& scratch) {
  if (operand.type == CUDA_R_32F && !tf32)
    return {operand.Column<float>(batch, 0), operand.leading};
  scratch.resize(static_cast<size_t>(operand.rows) * operand.cols);
  const auto convert = [&]<typename T>(T, auto to_float) {
    for (int col = 0; col < operand.cols; ++col) {
      const T* column = operand.Column<T>(batch, col);
      std::transform(column, column + operand.rows, scratch.begin() + int64_t{col} * operand.rows,
                     to_float);
    }
  };
  if (operand.type == CUDA_R_32F) {
    convert(float{}, RoundToTf32);
  } else if (operand.type == CUDA_R_16F) {
    convert(uint16_t{}, [values = HalfValues()](uint16_t bits) { return values[bits]; });
  } else {
    convert(uint16_t{}, [](uint16_t bits) { return Bf16Value(bits); });
  }
  return {scratch.data(), std::max(operand.rows, 1)};
}

void StoreNarrow(const float* values, const Operand& operand, int batch) {
  for (int col = 0; col < operand.cols; ++col) {
    for (int row = 0; row < operand.rows; ++row, ++values) {
      if (operand.type == CUDA_R_16F) {
        operand.Column<__half>(batch, col)[row] = __float2half_rn(*values);
      } else {
        operand.Column<__nv_bfloat16>(batch, col)[row] = __float2bfloat16_rn(*values);
      }
    }
  }
}

struct Product {
  void operator()() const {
    static std::vector<float> scratch[3];
    for (int batch = 0; batch < count; ++batch) {
      const FloatMatrix left = Load(a, batch, tf32, scratch[0]);
      const FloatMatrix right = Load(b, batch, tf32, scratch[1]);
      const FloatMatrix result = Load(c, batch, false, scratch[2]);
      cblas_sgemm(CblasColMajor, transpose_a ? CblasTrans : CblasNoTrans,
                  transpose_b ? CblasTrans : CblasNoTrans, c.rows, c.cols,
                  transpose_a ? a.rows : a.cols, alpha, left.data, left.leading, right.data,
                  right.leading, beta, result.data, result.leading);
      if (c.type != CUDA_R_32F) StoreNarrow(result.data, c, batch);
    }
  }

  Operand a, b, c;
  bool transpose_a, transpose_b;
  float alpha, beta;
  int count;
  bool tf32 = false;
};

/// The matrices of a batch may overlap, or all be one.
double BytesOf(const Operand& operand, int count) {
  const double apart = 1.0 * count * operand.rows * operand.cols;
  const double spanned =
      (count - 1.0) * std::abs(operand.stride) + 1.0 * operand.cols * operand.leading;
  return std::min(apart, spanned) * operand.ElementSize();
}

Work WorkOf(const Product& product) {
  const auto& [a, b, c] = std::tie(product.a, product.b, product.c);
  const int count = product.count;
  Work work = {Work::Kind::kLibrary, BytesOf(a, count) + BytesOf(b, count) +
                                         (product.beta != 0 ? 2 : 1) * BytesOf(c, count)};
  const Unit unit = a.type != CUDA_R_32F ? kTensorCores16
                    : product.tf32       ? kTensorCores32
                                         : kCudaCores;
  work.arithmetic[unit] = 2.0 * count * c.rows * c.cols * (product.transpose_a ? a.rows : a.cols);
  return work;
}

void RequireInBounds(const Memory& memory, int device, const Operand& operand, int count) {
  if (operand.rows == 0 || operand.cols == 0) return;
  const int64_t size = static_cast<int64_t>(operand.ElementSize());
  const int64_t last = (count - 1) * operand.stride;
  const int64_t elements = int64_t{operand.cols - 1} * operand.leading + operand.rows;
  memory.Require(device, static_cast<const char*>(operand.data) + std::min<int64_t>(last, 0) * size,
                 (std::abs(last) + elements) * size, operand.name);
}

/// The products of a batch run at the same time, so no two may write one element.
void RequireDisjoint(const Operand& c, int count) {
  for (int apart = 1; apart < count; ++apart) {
    const int64_t cols = std::abs(apart * c.stride) / c.leading;
    const int64_t rows = std::abs(apart * c.stride) % c.leading;
    if ((rows < c.rows && cols < c.cols) || (c.leading - rows < c.rows && cols + 1 < c.cols)) {
      Fault("the results of a batched product overlap");
    }
  }
}

/// cuBLAS loads its kernels late, and does not say so when they do not fit.
void ExpectRoomForKernels(Simulator& simulator) {
  constexpr size_t kKernelBytes = 64 << 10;
  const Gpu& gpu = simulator.OpenCurrent();
  Expect(simulator.memory.BytesInUse(gpu.index) + kKernelBytes <= gpu.card.memory,
         cudaErrorMemoryAllocation);
}

cublasStatus_t Multiply(const cublasContext& handle, Product product, cublasComputeType_t compute) {
  const auto& [a, b, c] = std::tie(product.a, product.b, product.c);
  if (std::min({c.rows, c.cols, a.rows, a.cols, product.count}) < 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  for (const Operand& operand : {a, b, c}) {
    if (operand.leading >= std::max(operand.rows, 1)) continue;
    Complain(fmt::format("{} has {} rows, but a leading dimension of {}", operand.name,
                         operand.rows, operand.leading));
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const bool known_type = a.type == CUDA_R_32F || a.type == CUDA_R_16F || a.type == CUDA_R_16BF;
  const bool fast_tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32 && a.type == CUDA_R_32F;
  if (!known_type || b.type != a.type || (c.type != a.type && c.type != CUDA_R_32F) ||
      !(fast_tf32 || compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_PEDANTIC)) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (c.rows == 0 || c.cols == 0 || product.count == 0) return CUBLAS_STATUS_SUCCESS;

  cublasStatus_t status = CUBLAS_STATUS_ARCH_MISMATCH;
  const cudaError_t error = Call([&](Simulator& simulator) {
    Stream& stream = simulator.ResolveHere(handle.stream);
    Expect(stream.device == handle.device, cudaErrorInvalidResourceHandle);
    ExpectRoomForKernels(simulator);
    const bool ampere = simulator.GpuAt(handle.device).card.major >= 8;
    if (product.a.type == CUDA_R_16BF && !ampere) return;
    const bool by_mode =
        compute == CUBLAS_COMPUTE_32F && (handle.math & 0xF) == CUBLAS_TF32_TENSOR_OP_MATH;
    product.tf32 = ampere && (fast_tf32 || by_mode);
    for (const Operand& operand : {product.a, product.b, product.c}) {
      RequireInBounds(simulator.memory, handle.device, operand, product.count);
    }
    RequireDisjoint(product.c, product.count);
    ++simulator.counters.products;
    simulator.Enqueue(stream, WorkOf(product), {product});
    status = CUBLAS_STATUS_SUCCESS;
  });
  return error == cudaSuccess ? status : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace
}  // namespace cudasim

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  openblas_set_num_threads(1);
  const cudaError_t error = cudasim::Call([&](cudasim::Simulator& simulator) {
    cudasim::ExpectRoomForKernels(simulator);
    const int device = simulator.OpenCurrent().index;
    *handle = new cublasContext{device};
  });
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->math = mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t size) {
  if (reinterpret_cast<uintptr_t>(workspace) % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
  if (size > 0) cudasim::Access()->memory.Require(handle->device, workspace, size, "a workspace");
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS:
      return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED:
      return "the library was not initialized";
    case CUBLAS_STATUS_INVALID_VALUE:
      return "an invalid value";
    case CUBLAS_STATUS_ARCH_MISMATCH:
      return "the device lacks a feature";
    case CUBLAS_STATUS_NOT_SUPPORTED:
      return "not supported";
    default:
      return "the function failed to launch";
  }
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a,
                                          cublasOperation_t op_b, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int lda, long long a_stride, const void* b,
                                          cudaDataType b_type, int ldb, long long b_stride,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count,
                                          cublasComputeType_t compute, cublasGemmAlgo_t) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const bool turn_a = op_a != CUBLAS_OP_N;
  const bool turn_b = op_b != CUBLAS_OP_N;
  return cudasim::Multiply(*handle,
                           {{"matrix A", a, a_type, turn_a ? k : m, turn_a ? m : k, lda, a_stride},
                            {"matrix B", b, b_type, turn_b ? n : k, turn_b ? k : n, ldb, b_stride},
                            {"matrix C", c, c_type, m, n, ldc, c_stride},
                            turn_a,
                            turn_b,
                            *static_cast<const float*>(alpha),
                            *static_cast<const float*>(beta),
                            count},
                           compute);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                    b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}
