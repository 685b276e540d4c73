#pragma once

#include <span>
#include <string>
#include <vector>

#include "feat/pipeline.h"
#include "model/model.h"
#include "model/network.h"

namespace ossicle {

/// Turns utterances' features into scores, through the model's own pipeline.
class Scorer {
 public:
  /// `offsets` are added to each frame's scores, and may be empty. `model` must outlive this.
  Scorer(Device& device, const Model& model, const SpeakerStats& speakers,
         std::vector<float> offsets);

  /// For utterances whose speakers are unknown. Each is normalised by itself.
  Scorer(Device& device, const Model& model, std::vector<float> offsets);

  /// Log-posteriors plus the offsets, [frames, units + 1]. Throws a Skip for unusable features.
  Matrix Score(const std::string& utterance, Matrix features);

  // The same in three steps, of which the second is faster for many utterances than for each alone.

  /// CMVN. Throws a Skip for unusable features.
  Matrix Normalize(const std::string& utterance, Matrix features);

  /// The log-posteriors of each utterance or segment. None affects another's, beyond rounding.
  std::vector<Matrix> Forward(std::vector<Matrix> normalized);

  /// Adds the offsets. Throws a Skip if the network overflowed.
  Matrix Finish(Matrix log_posteriors) const;

 private:
  Device& device_;
  const Model& model_;
  FeaturePipeline pipeline_;
  Network network_;
  std::vector<float> offsets_;
};

}  // namespace ossicle
