#pragma once

// For test programs that link ossicle_simulator.

#include <cstdlib>

#include "base/error.h"
#include "cudasim/control.h"
#include "gpu/plugin-loader.h"

namespace ossicle {

/// Begins the reason for skipping all of a back end's tests. CTest looks for it.
constexpr const char* kNoBackEnd = "No such back end: ";

/// The CUDA plug-in as built for the simulator. Throws an Error if this build has none.
inline const GpuPlugin& SimulatedPlugin([[maybe_unused]] cudasim::Order order) {
#ifdef OSSICLE_SIMULATED_PLUGIN
  cudasim::SetOrder(order);
  const char* moved = std::getenv("OSSICLE_SIMULATED_PLUGIN");
  return LoadGpuPlugin(moved != nullptr ? moved : OSSICLE_SIMULATED_PLUGIN);
#else
  throw Error("the simulator was not built.");
#endif
}

}  // namespace ossicle
