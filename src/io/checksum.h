#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ossicle {

/// zlib's CRC-32, continued from `so_far`.
uint32_t Crc32(std::span<const std::byte> bytes, uint32_t so_far = 0);

}  // namespace ossicle
