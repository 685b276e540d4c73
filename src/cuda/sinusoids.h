#pragma once

#include <map>

#include "cuda/queue.h"
#include "device/tensor.h"

namespace ossicle::cuda {

/// The encodings r(d) of AttentionOperands, which all layers of one width share. The host computes
/// them, since the angles need double precision and a kernel's sine would need local memory.
class Sinusoids {
 public:
  /// [2 * reach, dim], whose row p is r(reach - p). It lasts until the next call.
  ConstTensor Get(Queue& queue, int dim, int reach);

  void Release() noexcept { by_dim_.clear(); }

 private:
  struct Table {
    DeviceArray<float> values;
    int reach = 0;
  };

  std::map<int, Table> by_dim_;
};

}  // namespace ossicle::cuda
