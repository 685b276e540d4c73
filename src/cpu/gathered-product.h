#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cpu/host-memory.h"
#include "cpu/workers.h"

namespace ossicle::cpu {

/// A matrix whose element (r, c) is data[rows[r] + cols[c]]. Its rows may overlap, as a
/// convolution's windows do, which BLAS could take only as a copy many times the input's size.
struct Gathered {
  const float* data;
  std::span<const int64_t> rows;
  std::span<const int64_t> cols;

  Gathered Transposed() const { return {data, cols, rows}; }
};

/// Products that read their left factor in place.
class GatheredMultiplier {
 public:
  /// Adds row r of a * b to the numbers from product[product_rows[r]] on.
  void AddProduct(Workers& workers, const Gathered& a, const Gathered& b, float* product,
                  std::span<const int64_t> product_rows);

 private:
  std::vector<AlignedFloats> panels_;  ///< each thread's copy of a part of b
};

}  // namespace ossicle::cpu
