#pragma once

#include <map>
#include <string>

#include "corpus/feature-index.h"
#include "feat/feature-stream.h"
#include "feat/pauses.h"
#include "parallel/synchronizer.h"

namespace ossicle {

struct AudioIndexOptions {
  std::string recordings;  ///< rspecifier
  std::string segments;    ///< a file; without it, each recording is an utterance
  std::string utt2spk;     ///< rspecifier; with it, the speakers' CMVN statistics are summed
  FeatureOptions features;
  PauseDetector pauses;
  double max_seconds;  ///< a longer utterance is skipped, and not decoded
  bool copy_all;
  int num_threads;
};

struct AudioIndex {
  FeatureIndex utterances;  ///< with the shapes that their features will have
  /// Of the recordings as they are stored, the segments and the speakers. Samples and features
  /// would not do, since their last digits depend on the processor.
  uint32_t checksum = 0;
  std::map<std::string, DoubleMatrix> speaker_stats;  ///< as compute-cmvn-stats gives them
};

/// Computes each utterance's features once, so that all faults show before the first step. The
/// ranks share that work, and the root gets the result. A recording that cannot be read is an
/// Error, unless the table is permissive.
///
/// An utterance that could only be had by reading all of its recording again is copied to
/// `scratch`. An archive that comes through a pipe is copied to `spool`.
AudioIndex IndexAudio(const AudioIndexOptions& options, ScratchArchive& scratch,
                      ScratchArchive& spool, Synchronizer& ranks);

/// The samples of an entry of such an index, at the features' rate.
Samples ReadSamples(const FeatureEntry& entry, double sample_rate);

/// What compute-model-feats makes of them.
Matrix ComputeFeatures(const std::string& key, const Samples& samples, FeatureStream& stream);

}  // namespace ossicle
