#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "device/tensor.h"

namespace ossicle {

/// Sums a GPU's tensors with those of other processes' GPUs, and not through the host. All ranks
/// make the same calls in the same order, with the same sizes. Any call may wait for ever for a
/// rank that has died, and so may the device's own until Wait has returned: the caller keeps time.
class Communicator {
 public:
  virtual ~Communicator() = default;

  /// The library and its version, such as "NCCL 2.28.9".
  virtual std::string Description() const = 0;

  /// One rank makes an id, and all connect with it. No two of them may have the same GPU.
  virtual std::string NewId() = 0;
  virtual void Connect(std::string_view id, int rank, int num_ranks) = 0;

  /// Begins to replace `values`, as the device's operations so far leave them, by their sum over
  /// the ranks. It runs beside later operations, which must not touch `values` before FinishSums.
  virtual void StartSum(Tensor values) = 0;

  /// Holds back the device's later operations, but not the host, until the sums are done.
  virtual void FinishSums() = 0;

  /// Follows FinishSums, and waits for the sums, calling `meanwhile` over and over. Throws an Error
  /// if they have failed. Returns the seconds for which they have held the device back since the
  /// last Wait.
  virtual double Wait(const std::function<void()>& meanwhile) = 0;
};

}  // namespace ossicle
