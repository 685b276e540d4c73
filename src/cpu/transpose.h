#pragma once

#include <cstddef>
#include <span>

namespace ossicle::cpu {

/// to[k * pitch + r] = rows[r][k], for rows of `length` numbers.
void Transpose(std::span<const float* const> rows, size_t length, float* to, size_t pitch);

}  // namespace ossicle::cpu
