#pragma once

#include <memory>

#include "cuda/stream.h"
#include "device/communicator.h"

namespace ossicle::cuda {

/// For the device that computes on `stream` of GPU `index`. The first call loads NCCL. Throws an
/// Error if that is absent or too old, or if this plug-in was built without its header.
std::unique_ptr<Communicator> NewNcclCommunicator(int index, const Stream& stream);

}  // namespace ossicle::cuda
