#pragma once

// How the ranks of a simulated NCCL communicator reach each other: through a file that all map. It
// is in the current folder, which simulated hosts share, and is removed once all have it open.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace cudasim {

class Clique {
 public:
  static constexpr int kMostRanks = 64;

  /// Makes the file, and returns its name. Empty if that fails.
  static std::string NewName();

  /// Returns once all ranks have come. `gpu` is this one's UUID.
  Clique(const std::string& name, int rank, int size, const std::string& gpu);
  ~Clique();
  Clique(const Clique&) = delete;
  Clique& operator=(const Clique&) = delete;

  bool HasDuplicateGpu() const;

  /// False if a rank has left, and then `output` is undefined. It may be `input`. A rank that is
  /// merely stopped is waited for without end.
  bool Sum(std::span<const float> input, float* output);

 private:
  struct Seat;

  bool Barrier();
  bool HasLeft(int rank) const;

  int rank_;
  int size_;
  int descriptor_;
  Seat* seats_ = nullptr;
  int64_t turn_ = 0;
};

}  // namespace cudasim
