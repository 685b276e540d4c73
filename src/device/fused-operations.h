#pragma once

// What spares a GPU passes over its memory: signals in 16 bits, and several layers in one kernel.

#include "device/tensor.h"

namespace ossicle {

class FusedOperations {
 public:
  /// The type that matrix products read.
  virtual DataType narrow_type() const = 0;

 protected:
  ~FusedOperations() = default;
};

}  // namespace ossicle
