#pragma once

#include <memory>
#include <vector>

#include "augment/augment-options.h"
#include "corpus/batch-plan.h"
#include "corpus/corpus.h"
#include "train/batch-trainer.h"

namespace ossicle {

/// A corpus, and how it will be batched.
struct Workload {
  const Corpus& corpus;
  BatchOptions batches;
  AugmentOptions augment;
};

/// A trainer that has made a dry run of batches as large in every way as any that the workloads can
/// give one rank, and so will need no more memory. If they do not fit, the Error gives a
/// --frame-limit that was tried and does.
std::unique_ptr<BatchTrainer> NewPreallocatedTrainer(Device& device, const Model& model,
                                                     const OptimizerOptions& options,
                                                     const StepSetup& setup,
                                                     const std::vector<Workload>& workloads,
                                                     int num_ranks);

}  // namespace ossicle
