#pragma once

#include <algorithm>
#include <string>

#include "cuda/stream.h"
#include "device/operands.h"

namespace ossicle::cuda {

/// What a GPU is. Asking opens no context on it.
struct Card {
  /// `index` is as the CUDA runtime counts.
  static Card At(int index);

  /// Such as "NVIDIA A100-SXM4-40GB, compute capability 8.0".
  std::string Description() const;

  /// Each throws an Error that names what is lacking. `stream` must be on this card.
  void RequirePrecision(Precision precision) const;
  void RequireKernels(const Stream& stream) const;

  int index;
  std::string name;
  std::string uuid;  ///< as nvidia-smi writes it
  int major;         ///< of the compute capability, as is `minor`
  int minor;
  size_t memory;  ///< in bytes
};

/// What CUDA and cuBLAS may yet take, for the kernels that they load on first use, on a card with
/// so much memory.
constexpr size_t HeadroomOf(size_t memory) { return std::min(memory / 32, size_t{512} << 20); }

/// As --precision spells it.
const char* NameOf(Precision precision);

}  // namespace ossicle::cuda
