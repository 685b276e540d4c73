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
  std::string features;       ///< rspecifier, of recordings if the corpus is from audio
  std::string labels;         ///< rspecifier
  SpeakerStats speakers;      ///< from audio, the statistics are computed if they are not given
  std::string segments = {};  ///< a file, for audio; may be empty
};

struct CorpusOptions {
  bool from_audio = false;
  int min_frames = 0;
  int max_frames = 12000;
  std::string cache_dir;
  std::string shared_dir = ".";  ///< where every rank can read what the root copies from a pipe
  int channel = -1;              ///< of the recordings; -1 mixes them all
  int num_threads = 1;           ///< that read audio

  void Register(Options& options);
};

struct Utterance {
  FeatureEntry entry;
  std::vector<int> labels;
  int min_frames = 0;  ///< the fewest stored frames that its labels would fit

  const std::string& key() const { return entry.key; }
  int stored_frames() const { return entry.shape.rows; }
};

/// The utterances that a model can learn from, as stored features or as audio. All that can be
/// checked without reading stored features is checked here, before the first step: a fault of one
/// utterance skips it by name. Too many such, or a mismatch with the model, is an Error.
class Corpus {
 public:
  /// No utterance will have more than `frame_limit` frames of scores. The root reads the tables for
  /// all ranks.
  Corpus(CorpusSource source, const CorpusOptions& options, const Model& model, int frame_limit,
         Synchronizer& ranks);

  const SpeakerStats& speakers() const { return source_.speakers; }
  const std::vector<Utterance>& utterances() const { return utterances_; }

  bool from_audio() const { return options_.from_audio; }
  int num_threads() const { return options_.num_threads; }

  /// The model's, or a default filterbank's if it has none.
  const FeatureOptions& feature_options() const { return feature_options_; }

  /// The frames of an utterance's features that are no pause; or nothing, if it is to keep them
  /// all.
  std::vector<int> FramesToKeep(const Utterance& utterance, const Matrix& features) const;

  /// Of each utterance, with its pauses, after subsampling and strides.
  std::span<const int> lengths() const { return lengths_; }

  int64_t StoredFrames() const;

  /// How often each of `num_columns` occurs in the labels, with L + 1 blanks for L labels. One
  /// that never does counts once, as in analyze-counts.
  std::vector<float> CountLabels(int num_columns) const;

  /// Each feature's variance within an utterance's speaker, as a mean over the utterances. Only the
  /// root has them, and only with CMVN by speaker.
  std::vector<float> SpeakerVariances() const;

  /// Changes with the ids, lengths, labels and the first stored features, and not when files move.
  uint32_t Fingerprint() const;

  /// Changes with any feature, recording or speaker's statistic. The ranks share the reading, and
  /// the root gets the result.
  uint32_t ChecksumFeatures(Synchronizer& ranks) const;

 private:
  FeatureIndex ReadAudio(const Model& model, bool copy_all, Synchronizer& ranks);
  void SelectUtterances(const FeatureIndex& index, const Model& model, int frame_limit);
  void AddSpeakerVariances(const DoubleMatrix& stats);
  void BroadcastUtterances(Synchronizer& ranks);
  Matrix ReadStored(const Utterance& utterance, LocationOpener& opener) const;
  void CacheOnEachHost(Synchronizer& ranks);

  CorpusSource source_;
  CorpusOptions options_;
  FeatureOptions feature_options_;
  PauseDetector pauses_;
  ScratchArchive scratch_;         ///< features or samples that cannot be read in place
  ScratchArchive spool_;           ///< an archive of audio that came through a pipe
  ScratchArchive computed_stats_;  ///< of the speakers, from audio
  ScratchArchive host_cache_;      ///< with several ranks, this host's copy in --cache-dir
  std::vector<Utterance> utterances_;
  std::vector<int> lengths_;
  std::vector<double> variance_sums_;
  int64_t num_variances_ = 0;
  uint32_t stats_checksum_ = 0;  ///< of those that are given
  uint32_t audio_checksum_ = 0;
};

}  // namespace ossicle
