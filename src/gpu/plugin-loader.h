#pragma once

#include <string>

#include "device/gpu-plugin.h"

namespace ossicle {

/// Loads a plug-in for good. Throws an Error that tells a missing plug-in from a missing cuBLAS.
const GpuPlugin& LoadGpuPlugin(const std::string& path);

/// Loads $OSSICLE_CUDA_PLUGIN, or else ../lib/libossicle-cuda.so as seen from the folder of the
/// file that holds this code, be that a program in bin or a library that another program has
/// loaded.
const GpuPlugin& LoadGpuPlugin();

}  // namespace ossicle
