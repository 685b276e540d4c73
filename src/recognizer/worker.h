#pragma once

#include <memory>

#include "device/device.h"
#include "model/scorer.h"
#include "search/search.h"

namespace ossicle {

/// What one thread computes with. A result does not depend on which worker computed it.
struct Worker {
  std::unique_ptr<Device> device;
  Scorer scorer;
  std::unique_ptr<Search> search;
};

}  // namespace ossicle
