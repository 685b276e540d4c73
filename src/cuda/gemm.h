#pragma once

#include <cstddef>
#include <memory>

#include "cuda/factor.h"
#include "cuda/memory.h"

struct cublasContext;

namespace ossicle::cuda {

/// Where a batch's results go. Distances count elements.
struct Product {
  void* data;
  DataType type;  ///< float32, or that of the factors
  int pitch;
  int64_t batch_stride;
};

/// Matrix products on cuBLAS. Sums are float32 at every precision.
class Gemm {
 public:
  /// `major` is the first number of the card's compute capability.
  Gemm(cudaStream_t stream, Precision precision, int major);

  Precision precision() const { return precision_; }

  /// The scratch space that Convert and FactorOf need: none, where a tensor serves as it is.
  size_t ScratchBytes(const TypedTensor& tensor) const;

  /// `tensor` in the type that the products read: itself, or a rounded copy in `scratch`.
  TypedTensor Convert(const TypedTensor& tensor, std::byte* scratch) const;
  Factor FactorOf(const TypedTensor& tensor, std::byte* scratch) const;

  /// product = a * b + keep * product, where a batch's products lie one after another with no gaps.
  /// With `keep` 0, `product` is not read.
  void Multiply(const Factor& a, const Factor& b, float* product, float keep = 0) const;

  /// The same, where a batch's products lie side by side, in rows that are `pitch` apart.
  void MultiplySideBySide(const Factor& a, const Factor& b, float* product, int pitch,
                          float keep = 0) const;

  /// The same, into a tensor of any type that the products fill.
  void Multiply(const Factor& a, const Factor& b, Tensor product, float keep = 0) const;

  /// The same, anywhere. A `b` that is one matrix serves all of the batch.
  void MultiplyInto(const Factor& a, const Factor& b, const Product& product, float keep = 0) const;

 private:
  struct Destroy {
    void operator()(cublasContext* handle) const;
  };

  cudaStream_t stream_;
  Precision precision_;
  DeviceArray<std::byte> workspace_;
  std::unique_ptr<cublasContext, Destroy> handle_;
};

}  // namespace ossicle::cuda
