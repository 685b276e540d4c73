#include "cuda/gemm.h"

#include <cublas_v2.h>

#include <new>

#include "base/error.h"
#include "cuda/card.h"
#include "cuda/element-ops.h"

namespace ossicle::cuda {
namespace {

bool MemoryIsShort() {
  size_t free = 0;
  size_t total = 0;
  Check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free < HeadroomOf(total);
}

void CheckBlas(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  cudaGetLastError();
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  // After a kernel's fault every call fails, and only the runtime says why.
  Check(cudaDeviceSynchronize(), call);
  // These are also what cuBLAS says when it has no room to load its kernels.
  if ((status == CUBLAS_STATUS_NOT_INITIALIZED || status == CUBLAS_STATUS_EXECUTION_FAILED) &&
      MemoryIsShort()) {
    throw std::bad_alloc();
  }
  throw Error("cuBLAS reported \"{}\" at {}. See whether nvidia-smi shows free memory on the GPU.",
              cublasGetStatusString(status), call);
}

cudaDataType ElementType(Precision precision) {
  return precision == Precision::kFp16   ? CUDA_R_16F
         : precision == Precision::kBf16 ? CUDA_R_16BF
                                         : CUDA_R_32F;
}

cublasOperation_t Mode(const Factor& factor) {
  return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

void Gemm::Destroy::operator()(cublasContext* handle) const { cublasDestroy(handle); }

Gemm::Gemm(cudaStream_t stream, Precision precision, int major)
    : stream_(stream), precision_(precision) {
  // With a workspace of the size that its manual asks for, cuBLAS allocates none as it goes.
  workspace_.Reserve(size_t{major >= 9 ? 32U : 4U} << 20);
  cublasHandle_t handle = nullptr;
  CheckBlas(cublasCreate(&handle), "cublasCreate");
  handle_.reset(handle);
  // In this order, because setting the stream takes the workspace away.
  CheckBlas(cublasSetStream(handle, stream), "cublasSetStream");
  CheckBlas(cublasSetWorkspace(handle, workspace_.data(), workspace_.capacity()),
            "cublasSetWorkspace");
  // Otherwise the parts of a long sum may be added up in the type of a narrow result.
  CheckBlas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
            "cublasSetMathMode");
}

size_t Gemm::ScratchBytes(const TypedTensor& tensor) const {
  if (tensor.type == StorageType(precision_)) return 0;
  return FactorRows::Bytes(precision_, tensor.rows, tensor.cols);
}

TypedTensor Gemm::Convert(const TypedTensor& tensor, std::byte* scratch) const {
  if (ScratchBytes(tensor) == 0) return tensor;
  ConvertRows(stream_, tensor.floats(), {precision_, scratch, tensor.cols});
  return {scratch, StorageType(precision_), Packing::kPaddedRows, tensor.rows, tensor.cols};
}

Factor Gemm::FactorOf(const TypedTensor& tensor, std::byte* scratch) const {
  const auto [data, type, packing, rows, cols, source] = Convert(tensor, scratch);
  return {data, rows, cols, packing == Packing::kPaddedRows ? FactorRows::Pitch(cols) : cols};
}

void Gemm::Multiply(const Factor& a, const Factor& b, float* product, float keep) const {
  MultiplyInto(a, b, {product, DataType::kFloat32, b.cols, int64_t{a.rows} * b.cols}, keep);
}

void Gemm::MultiplySideBySide(const Factor& a, const Factor& b, float* product, int pitch,
                              float keep) const {
  MultiplyInto(a, b, {product, DataType::kFloat32, pitch, b.cols}, keep);
}

void Gemm::Multiply(const Factor& a, const Factor& b, Tensor product, float keep) const {
  MultiplyInto(a, b, {product.data, product.type, product.cols, b.cols}, keep);
}

void Gemm::MultiplyInto(const Factor& a, const Factor& b, const Product& product,
                        float keep) const {
  if (a.rows == 0 || b.cols == 0) return;
  const float one = 1;
  const cudaDataType type = ElementType(precision_);
  const cudaDataType product_type = product.type == DataType::kFloat32 ? CUDA_R_32F : type;
  const cublasComputeType_t compute =
      precision_ == Precision::kTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  // cuBLAS goes by columns, so it sees each matrix transposed, and is asked for b' * a'.
  if (a.batch == 1) {
    CheckBlas(cublasGemmEx(handle_.get(), Mode(b), Mode(a), b.cols, a.rows, a.cols, &one, b.data,
                           type, b.pitch, a.data, type, a.pitch, &keep, product.data, product_type,
                           product.pitch, compute, CUBLAS_GEMM_DEFAULT),
              "cublasGemmEx");
  } else {
    CheckBlas(
        cublasGemmStridedBatchedEx(handle_.get(), Mode(b), Mode(a), b.cols, a.rows, a.cols, &one,
                                   b.data, type, b.pitch, b.batch_stride, a.data, type, a.pitch,
                                   a.batch_stride, &keep, product.data, product_type, product.pitch,
                                   product.batch_stride, a.batch, compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
  }
}

}  // namespace ossicle::cuda
