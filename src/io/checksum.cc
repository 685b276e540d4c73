#include "io/checksum.h"

#include <zlib.h>

namespace ossicle {

uint32_t Crc32(std::span<const std::byte> bytes, uint32_t so_far) {
  if (bytes.empty()) return so_far;  // zlib takes a null pointer as a request to start again.
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace ossicle
