#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "device/communicator.h"
#include "device/device.h"
#include "parallel/sync-options.h"
#include "parallel/synchronizer.h"

namespace ossicle {

/// Sums a device's tensors over the ranks: from GPU to GPU with NCCL, or else in host memory. Every
/// rank gets the same bits. From a Sum or Start until the next Wait, the time-out runs, and the
/// Synchronizer must not be used.
class AllReducer {
 public:
  /// The ranks agree on the way, and so must make theirs together.
  AllReducer(Device& device, Synchronizer& ranks, UseNccl use_nccl = UseNccl::kNo);
  ~AllReducer();

  Synchronizer& ranks() const { return ranks_; }

  /// Completes "the ranks sum ...".
  const std::string& description() const { return description_; }

  /// Whether a sum that is started runs beside the device's other operations.
  bool overlaps() const { return communicator_ != nullptr; }

  /// Replaces `values` by their sum, in order with the device's operations.
  void Sum(Tensor values, std::string_view purpose);

  /// The same, but the operations from Start to Finish must not touch `values`.
  void Start(Tensor values, std::string_view purpose);
  void Finish();

  /// Waits for the sums that are finished, and throws an Error if they have failed. Returns the
  /// seconds for which they have kept the device from computing, since the last Wait.
  double Wait();

 private:
  /// Returns why the ranks cannot all use NCCL, or nothing once they are connected.
  std::string TryToConnect();
  void SumOnHost(Tensor values, std::string_view purpose);

  Device& device_;
  Synchronizer& ranks_;
  std::string description_ = "with MPI";
  std::unique_ptr<Communicator> communicator_;
  std::vector<float> staging_;  ///< a chunk of a GPU's tensor
  double host_seconds_ = 0;
};

}  // namespace ossicle
