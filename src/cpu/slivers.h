#pragma once

#include "cpu/attention-kernel.h"
#include "cpu/gemm.h"
#include "cpu/host-memory.h"

namespace ossicle::cpu {

/// Each copies a matrix with contiguous rows, or its transpose, into slivers padded with zeros.
Slivers PackSlivers(const StridedMatrix& matrix, AlignedFloats& storage);
Slivers PackTransposedSlivers(const StridedMatrix& matrix, AlignedFloats& storage);

/// The same, to room for WholeSlivers(matrix.rows) * matrix.cols numbers.
Slivers PackTransposedSlivers(const StridedMatrix& matrix, float* to);

}  // namespace ossicle::cpu
