#include "train/validator.h"

#include "base/tally.h"

namespace ossicle {

Validator::Validator(const Corpus& corpus, const PipelineOptions& pipeline, BatchOptions batches,
                     Synchronizer& ranks)
    : ranks_(ranks),
      num_utterances_(std::ssize(corpus.utterances())),
      loader_(corpus, pipeline, AugmentOptions()) {
  batches.order = BatchOrder::kLength;
  const BatchPlan plan = PlanBatches(corpus.lengths(), batches, Random(0), ranks.size());
  plan_ = ShardBatches(plan, corpus.lengths(), ranks.size())[ranks.rank()];
}

Metrics Validator::Run(BatchTrainer& trainer) {
  Metrics mine;
  loader_.Start(plan_, Random(0));
  while (const Batch* batch = loader_.Next()) mine += trainer.Evaluate(*batch);
  Metrics total;
  for (const Metrics& shard : ranks_.AllGather(mine, "to finish validating")) total += shard;
  if (total.utterances == 0) {
    throw Error("no utterance could be validated. See the warnings above.");
  }
  RequireFewSkipped(num_utterances_ - total.utterances, num_utterances_, "the validation set");
  return total;
}

}  // namespace ossicle
