#pragma once

// What each launch, product and copy asks of a GPU. This needs none of CUDA's headers.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace cudasim {

/// What does the arithmetic: the ordinary cores, or the tensor cores at 32 or at 16 bits.
enum Unit { kCudaCores, kTensorCores32, kTensorCores16, kNumUnits };

/// Operations by Unit. A multiply-add is two.
using Arithmetic = std::array<double, kNumUnits>;

struct Work {
  /// kLibrary is a call of cuBLAS or the like. kCopy stays on the device, and may be a memset.
  enum class Kind { kKernel, kLibrary, kCopy, kUpload, kDownload };

  Kind kind;
  /// Those that are read plus those that are written, each once, as if the cache began empty and
  /// never filled. A kernel's are 0 unless its source was compiled by cudasim_measure.
  double bytes = 0;
  Arithmetic arithmetic = {};
  std::string operation = {};  ///< from NameOperation
};

/// All but the first compute nonsense, and serve to count a step that would take hours.
enum class Execution {
  kAll,
  /// Products and large copies are left out, and memory reads as zeros. A kernel runs some of its
  /// blocks, and is counted as if the rest did as much.
  kSample,
  kNone,  ///< No kernel runs either, so only its launch is counted.
};

/// Holds for the allocations and the work that follow.
void SetExecution(Execution execution);

/// Only one thread may use the simulator between these. The second waits for all work.
void StartRecording();
std::vector<Work> StopRecording();

/// Labels this thread's work from now on. `name` must last.
void NameOperation(const char* name);

/// The running kernel's so far. An intrinsic that multiplies and adds counts itself here.
extern Arithmetic kernel_arithmetic;

/// Notes a load or a store of the running kernel. Any memory but the device's is passed over.
void NoteAccess(const void* address, size_t size, bool is_store);

}  // namespace cudasim
