#pragma once

// The pretend host, as the CUDASIM_* variables describe it. README.md lists them.

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace cudasim {

struct Card {
  int number;  ///< as nvidia-smi would give it
  std::array<unsigned char, 16> uuid;
  int major;
  int minor;
  size_t memory;
  bool exclusive;
  bool prohibited;
  bool is_slice;  ///< of a card that MIG has partitioned
  bool occupied;  ///< by a process that is none of ours
  bool broken;
  bool under_mps;  ///< whose server admits us even in exclusive mode

  std::string UuidText() const;
};

std::vector<Card> InstalledCards();

/// Those that CUDA_VISIBLE_DEVICES names, in its order.
std::vector<Card> VisibleCards();

/// The newest CUDA that the driver supports, such as 12040. 0 stands for no driver.
std::optional<int> DriverVersion();

}  // namespace cudasim
