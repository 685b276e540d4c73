#pragma once

#include "base/tally.h"
#include "corpus/batch-plan.h"
#include "corpus/loader.h"
#include "parallel/synchronizer.h"
#include "train/learner.h"

namespace ossicle {

/// Measures a network on a held-out corpus, of which each rank takes a share.
class Validator {
 public:
  Validator(const Corpus& corpus, const PipelineOptions& pipeline, BatchOptions batches,
            Synchronizer& ranks)
      : ranks_(ranks),
        num_utterances_(std::ssize(corpus.utterances())),
        loader_(corpus, pipeline, AugmentOptions()) {
    batches.order = BatchOrder::kLength;
    const BatchPlan plan = PlanBatches(corpus.lengths(), batches, Random(0), ranks.size());
    plan_ = ShareOut(plan, corpus.lengths(), ranks.size())[ranks.rank()];
  }

  Statistics Run(Learner& learner) {
    Statistics mine;
    loader_.Start(plan_, Random(0));
    while (const Batch* batch = loader_.Next()) mine += learner.Evaluate(*batch);
    Statistics total;
    for (const Statistics& share : ranks_.Exchange(mine, "to finish validating")) total += share;
    if (total.utterances == 0) {
      throw Error("no utterance could be validated. See the warnings above.");
    }
    RequireFewSkipped(num_utterances_ - total.utterances, num_utterances_, "the validation set");
    return total;
  }

 private:
  Synchronizer& ranks_;
  int64_t num_utterances_;
  BatchPlan plan_;
  Loader loader_;
};

}  // namespace ossicle
