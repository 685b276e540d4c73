#pragma once

#include <memory>
#include <vector>

#include "device/device.h"
#include "model/scorer.h"
#include "search/search.h"

namespace ossicle {

/// What one thread computes with. A result does not depend on which worker computed it.
struct Worker {
  std::unique_ptr<Device> device;
  Scorer scorer;
  std::unique_ptr<Search> search;

  /// Scorer::Forward, with an Error that names the cure if the device runs out of memory.
  std::vector<Matrix> Forward(std::vector<Matrix> normalized);
  Matrix Forward(Matrix normalized);
};

}  // namespace ossicle
