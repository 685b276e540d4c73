#pragma once

#include <cuda_runtime_api.h>

#include "cuda/extent.h"
#include "cuda/memory.h"
#include "device/tensor.h"
#include "device/unit-graph.h"

namespace ossicle::cuda {

/// A UnitGraph and a batch's utterances, on the GPU.
struct GraphBatch {
  struct Arcs {
    const int* first;
    const UnitGraph::Arc* arcs;
  };

  Arcs incoming;
  Arcs outgoing;
  const int* first_of_column;
  const int* columns;  ///< of each state
  int num_states;
  const Extent* utterances;
  int num_utterances;
};

/// Device::AddGraphLogSum, in three launches.
void AddGraphLogSum(cudaStream_t stream, Workspace& workspace, GraphBatch batch, ConstTensor logits,
                    Tensor gradient, Tensor losses);

}  // namespace ossicle::cuda
