#pragma once

#include <functional>
#include <optional>

#include "base/options.h"
#include "gpu/gpu-chooser.h"

namespace ossicle {

enum class UseGpu { kNo, kOptional, kYes };

struct GpuOptions {
  UseGpu use_gpu = UseGpu::kNo;
  bool share_gpu = false;
  /// Not an option: this process's place among those of its job on this host, where MPI knows it.
  std::optional<int> local_rank = {};

  void Register(Options& options) { Register(options, &use_gpu, &share_gpu); }
  static void Register(Options& options, UseGpu* use_gpu, bool* share_gpu);
};

/// Calls `use` with this process's GPU, and says whether that went well. The first call chooses and
/// locks the GPU, and logs why. Once a `use` has gone well, the lock and CUDA's context last as
/// long as the process. Until then an Error gives both up, so `use` must then leave nothing on the
/// GPU.
///
/// An Error, from the choice or from `use`, is thrown under --use-gpu=yes. Under
/// --use-gpu=optional it is logged, and the caller should turn to the CPU.
bool TryGpu(const GpuOptions& options, const std::function<void(const ChosenGpu&)>& use);

}  // namespace ossicle
