#pragma once

#include "corpus/batch-plan.h"
#include "corpus/data-loader.h"
#include "parallel/synchronizer.h"
#include "train/batch-trainer.h"

namespace ossicle {

/// Measures a network on a held-out corpus, of which each rank takes a shard.
class Validator {
 public:
  Validator(const Corpus& corpus, const PipelineOptions& pipeline, BatchOptions batches,
            Synchronizer& ranks);

  /// Every rank gets the result of the whole corpus.
  Metrics Run(BatchTrainer& trainer);

 private:
  Synchronizer& ranks_;
  int64_t num_utterances_;
  BatchPlan plan_;
  DataLoader loader_;
};

}  // namespace ossicle
