#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "device/gpu-plugin.h"
#include "gpu/gpu-assignment.h"
#include "gpu/gpu-lock.h"

namespace ossicle {

struct ChosenGpu {
  const GpuPlugin* plugin;
  GpuInfo info;
  std::string reason;  ///< completes "since"
};

struct TakenGpu {
  ChosenGpu gpu;
  GpuLock lock;
};

/// There are GPUs, and none can be had. The message says why, for each.
class NoFreeGpu : public Error {
 public:
  using Error::Error;
};

/// Finds a process a GPU of its own. docs/gpu-selection.md gives the rules.
class GpuChooser {
 public:
  /// With `share`, a GPU that is in use will do when none is free. `local_rank` overrules the
  /// launcher's. Throws an Error if there are no GPUs to choose from.
  GpuChooser(const GpuPlugin& plugin, bool share, std::optional<int> local_rank);

  const GpuAssignment& assignment() const { return assignment_; }

  /// Who is using `gpu`, or nothing if it is free.
  std::string Occupant(const GpuInfo& gpu) const { return WhyUnavailable(gpu, 0); }

  bool CouldTake(const GpuInfo& gpu) const;

  /// What Take would do now. Takes no lock and opens no context.
  ChosenGpu Predict() const;

  /// Locks a GPU and opens its context.
  TakenGpu Take() const;

 private:
  /// Returns what prevented it, or nothing.
  using Attempt = std::function<std::string(const GpuInfo& gpu, int slot)>;

  ChosenGpu Choose(const Attempt& attempt) const;
  std::string WhyUnavailable(const GpuInfo& gpu, int slot) const;
  std::string WhyChosen(int passed_over, int slot) const;
  std::string Remedy() const;

  const GpuPlugin* plugin_;
  GpuAssignment assignment_;
  std::optional<int> local_rank_;
  int num_slots_;
};

}  // namespace ossicle
