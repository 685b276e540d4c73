#pragma once

#include <optional>
#include <string>
#include <utility>

namespace ossicle {

/// A slot on a GPU, which one process of this host can hold. Slot 0 is for sole use.
///
/// It is a name among Linux's abstract sockets, which the kernel drops when its process dies. A
/// lock file would need a folder that all users can write and all jobs can see, and Slurm can give
/// each job a /tmp and a /dev/shm of its own. Processes whose OSSICLE_GPU_LOCKS differ do not meet.
class GpuLock {
 public:
  /// Nothing if the slot is taken. Programs that this process starts do not inherit it.
  static std::optional<GpuLock> TryTake(const std::string& uuid, int slot);

  /// Such as "process 4242 of ada", or nothing if the slot is free. Asking does not take it.
  static std::optional<std::string> Holder(const std::string& uuid, int slot);

  GpuLock(GpuLock&& other) noexcept : socket_(std::exchange(other.socket_, -1)) {}
  GpuLock& operator=(GpuLock&&) = delete;
  ~GpuLock();

  /// Holds the slot until the process ends.
  void Keep() && { socket_ = -1; }

 private:
  GpuLock();

  int socket_;
};

}  // namespace ossicle
