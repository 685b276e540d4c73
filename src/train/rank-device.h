#pragma once

#include <memory>

#include "gpu/select-device.h"
#include "parallel/synchronizer.h"

namespace ossicle {

/// SelectTrainingDevice for one of several ranks. Throws if only some ranks have a GPU, or if two
/// have the same one without --share-gpu.
std::unique_ptr<Device> SelectRankDevice(DeviceOptions options, Synchronizer& ranks);

}  // namespace ossicle
