#include "cudasim/nccl-clique.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <set>

#include "cudasim/fault.h"

namespace cudasim {
namespace {

constexpr size_t kChunk = 1 << 16;

/// A rank holds the lock on its byte of the file for as long as it lives.
struct flock LockOf(int rank) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1, .l_pid = 0};
}

}  // namespace

/// What one rank writes and the others read. It begins as zeros.
struct Clique::Seat {
  std::atomic<int64_t> turn;  ///< the barriers that it has come to
  int size;
  char gpu[64];
  size_t count;
  float terms[kChunk];
};

std::string Clique::NewName() {
  std::string name = ".cudasim-nccl-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) return "";
  const bool made = ftruncate(descriptor, kMostRanks * sizeof(Seat)) == 0;
  close(descriptor);
  return made ? name : "";
}

Clique::Clique(const std::string& name, int rank, int size, const std::string& gpu)
    : rank_(rank), size_(size), descriptor_(open(name.c_str(), O_RDWR | O_CLOEXEC)) {
  if (descriptor_ < 0) Fault("ncclCommInitRank needs an unused id from ncclGetUniqueId");
  struct flock lock = LockOf(rank);
  if (fcntl(descriptor_, F_OFD_SETLK, &lock) != 0) Fault("NCCL has two ranks numbered {}", rank);
  void* memory =
      mmap(nullptr, size * sizeof(Seat), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) Fault("cannot map {}", name);
  seats_ = static_cast<Seat*>(memory);
  seats_[rank].size = size;
  gpu.copy(seats_[rank].gpu, sizeof(Seat::gpu) - 1);
  Barrier();
  unlink(name.c_str());
  for (const Seat& seat : std::span(seats_, size)) {
    if (seat.size != size) Fault("NCCL's ranks think that they are {} and {}", size, seat.size);
  }
}

Clique::~Clique() {
  munmap(seats_, size_ * sizeof(Seat));
  close(descriptor_);
}

bool Clique::HasDuplicateGpu() const {
  std::set<std::string> gpus;
  for (const Seat& seat : std::span(seats_, size_)) gpus.insert(seat.gpu);
  return std::ssize(gpus) < size_;
}

bool Clique::Sum(std::span<const float> input, float* output) {
  size_t first = 0;
  do {
    const size_t count = std::min(kChunk, input.size() - first);
    seats_[rank_].count = input.size();
    std::ranges::copy(input.subspan(first, count), seats_[rank_].terms);
    if (!Barrier()) return false;
    std::fill_n(output + first, count, 0.0F);
    // Backwards, since NCCL promises no order, and least of all MPI's.
    for (int rank = size_ - 1; rank >= 0; --rank) {
      if (seats_[rank].count != input.size()) {
        Fault("ncclAllReduce has a count of {} on rank {}, and of {} on rank {}", input.size(),
              rank_, seats_[rank].count, rank);
      }
      for (size_t i = 0; i < count; ++i) output[first + i] += seats_[rank].terms[i];
    }
    if (!Barrier()) return false;
    first += count;
  } while (first < input.size());
  return true;
}

bool Clique::Barrier() {
  seats_[rank_].turn = ++turn_;
  for (int rank = 0; rank < size_; ++rank) {
    while (seats_[rank].turn < turn_) {
      if (HasLeft(rank) && seats_[rank].turn < turn_) return false;
      usleep(200);
    }
  }
  return true;
}

bool Clique::HasLeft(int rank) const {
  struct flock lock = LockOf(rank);
  const bool has_come = seats_[rank].turn > 0;
  return has_come && fcntl(descriptor_, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

}  // namespace cudasim
