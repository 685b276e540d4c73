#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "corpus/feature-index.h"
#include "feat/pauses.h"
#include "feat/pipeline.h"
#include "model/model.h"
#include "parallel/synchronizer.h"

namespace ossicle {

struct CorpusSource {
  std::string features;  ///< rspecifier
  std::string labels;    ///< rspecifier
  SpeakerStats speakers;
};

struct CorpusOptions {
  int min_frames = 0;
  int max_frames = 12000;
  std::string cache_dir;
  std::string shared_dir = ".";  ///< where every rank can read what the root copies from a pipe

  void Register(Options& options);
};

struct Utterance {
  FeatureEntry entry;
  std::vector<int> labels;
  int min_frames = 0;  ///< the fewest stored frames that its labels would fit

  const std::string& key() const { return entry.key; }
  int stored_frames() const { return entry.shape.rows; }
};

/// The utterances that a model can learn from. All that can be checked without reading the
/// features is checked here, before the first step: a fault of one utterance skips it by name.
/// Too many such, or a mismatch with the model, is an Error.
class Corpus {
 public:
  /// No utterance will have more than `frame_limit` frames of scores. The root reads the tables for
  /// all ranks.
  Corpus(CorpusSource source, const CorpusOptions& options, const Model& model, int frame_limit,
         Synchronizer& ranks);

  const SpeakerStats& speakers() const { return source_.speakers; }
  const std::vector<Utterance>& utterances() const { return utterances_; }

  const PauseDetector& pauses() const { return pauses_; }

  /// Of each utterance, with its pauses, after subsampling and strides.
  std::span<const int> lengths() const { return lengths_; }

  int64_t StoredFrames() const;

  /// How often each of `num_columns` occurs in the labels, with L + 1 blanks for L labels. One
  /// that never does counts once, as in analyze-counts.
  std::vector<float> CountLabels(int num_columns) const;

  /// Each feature's variance within an utterance's speaker, as a mean over the utterances. Only the
  /// root has them, and only with CMVN by speaker.
  std::vector<float> SpeakerVariances() const;

  /// Changes with the ids, lengths, labels and first utterance's features, and not when files move.
  uint32_t Fingerprint() const;

  /// Changes with any feature or speaker's statistic. The ranks share the reading, and the root
  /// gets the result.
  uint32_t ChecksumFeatures(Synchronizer& ranks) const;

 private:
  void SelectUtterances(const FeatureIndex& index, const CorpusOptions& options, const Model& model,
                        int frame_limit);
  void AddSpeakerVariances(const DoubleMatrix& stats);
  void BroadcastUtterances(Synchronizer& ranks);
  void CacheOnEachHost(Synchronizer& ranks);

  CorpusSource source_;
  PauseDetector pauses_;
  ScratchArchive scratch_;     ///< features that cannot be read in place
  ScratchArchive host_cache_;  ///< with several ranks, this host's copy in --cache-dir
  std::vector<Utterance> utterances_;
  std::vector<int> lengths_;
  std::vector<double> variance_sums_;
  int64_t num_variances_ = 0;
  uint32_t stats_checksum_ = 0;
};

}  // namespace ossicle
