#pragma once

#include <string>

#include "corpus/corpus.h"
#include "train/trainer-options.h"

namespace ossicle {

/// All that a training program takes on its command line.
struct JobOptions {
  bool cross_validate = false;
  bool binary = true;
  bool ignore_eesen_dropout = false;
  int num_ranks = 0;  ///< that the launcher was asked for; 0 is unknown
  std::string units;
  std::string feature_config;
  std::string segments;
  SpeakerStats speakers;
  CorpusSource validation = {"", "", {"valid-", "", ""}};
  PipelineOptions pipeline;
  CorpusOptions corpus;
  TrainerOptions trainer;

  void Register(Options& options);
};

struct JobFiles {
  std::string features;
  std::string labels;
  std::string model_in;
  std::string model_out;  ///< empty for cross-validation
};

/// Trains or cross-validates, and ends the log with the TOKEN_ACCURACY line that scripts read.
/// `given` tells which pipeline options are set on an untrained input model. Returns false if the
/// run was asked to stop before its end.
bool RunJob(const JobOptions& options, const Options& given, Synchronizer& ranks,
            const JobFiles& files);

}  // namespace ossicle
