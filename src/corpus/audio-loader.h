#pragma once

#include <span>
#include <vector>

#include "augment/distorter.h"
#include "base/thread-pool.h"
#include "corpus/corpus.h"
#include "feat/feature-stream.h"

namespace ossicle {

/// The features of each view of an utterance, without its pauses, and not yet normalised.
using Views = std::vector<Matrix>;

/// The part of loading that only a corpus of audio has: decoding, a change of speed, distortion,
/// and the model's front end. It has threads of its own, whose number does not affect the result.
class AudioLoader {
 public:
  AudioLoader(const Corpus& corpus, const PipelineOptions& pipeline, const AugmentOptions& augment);

  /// An utterance's random draws depend only on `random` and its id. Its views share their speed.
  std::vector<Views> Load(std::span<const int> indices, Random random);

 private:
  Views LoadUtterance(int index, Random random, FeatureStream& stream);
  SharedSamples Read(int index, SampleCache& cache) const;
  Samples DrawTalker(int listener, size_t size, Random random);

  const Corpus& corpus_;
  PipelineOptions pipeline_;
  AugmentOptions augment_;
  Distorter distorter_;
  SampleCache utterances_;
  SampleCache talkers_;
  ThreadPool pool_;
  std::vector<FeatureStream> streams_;  ///< by thread
};

}  // namespace ossicle
