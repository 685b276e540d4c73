#pragma once

// Single-threaded loops over arrays, vectorised for the instruction set found at run time.

#include <cstddef>
#include <cstdint>
#include <span>

#include "device/operands.h"

namespace ossicle::cpu {

/// The name of that instruction set.
const char* InstructionSet();

void Add(const float* a, const float* b, float* sums, size_t count);
inline void AddTo(const float* values, float* sums, size_t count) {
  Add(sums, values, sums, count);
}

/// Adds every row to `sums`.
void AddRows(ConstTensor rows, float* sums);

void Multiply(const float* a, const float* b, float* products, size_t count);
void Scale(float factor, const float* values, float* products, size_t count);
double SumOfSquares(const float* values, size_t count);

struct ArrayPair {
  const float* a;
  const float* b;
};

/// sums = addend + the sum of a * b over the pairs, element by element. `addend` may be null.
void SumProducts(std::span<const ArrayPair> pairs, const float* addend, float* sums, size_t count);

/// `stream` is as in DropoutMask, and the elements are numbered from `first`.
void Dropout(float rate, uint32_t stream, size_t first, const float* input, float* output,
             size_t count);

/// Writes the softmax, and returns the log of the sum of e^logit.
float Softmax(const float* logits, float* output, size_t count);
void LogSoftmax(const float* logits, float* output, size_t count);

/// output = log(e^a + e^b + e^(c + c_offset)). Not in place.
void LogSumOfThree(const double* a, const double* b, const double* c, const double* c_offset,
                   double* output, size_t count);

/// output = e^(a + b + offset). Not in place.
void ExpOfSum(const double* a, const double* b, double offset, double* output, size_t count);

/// NovoGrad's: `own_norm` is that of the tensor's gradient, and `norm` that of the whole.
void UpdateSharedMoment(const UpdateRule& rule, float norm, float own_norm, float* second);

/// `second` may be null for SGD. NovoGrad's is one number, which this only reads.
void Update(const UpdateRule& rule, float norm, const float* gradient, float* weights, float* first,
            float* second, size_t count);

}  // namespace ossicle::cpu
