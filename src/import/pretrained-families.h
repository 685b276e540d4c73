#pragma once

// The architectures of transformers that can be imported. Each function reads the keys that decide
// the output, with transformers' defaults, and refuses by name those that ask for what we lack.

#include <string>

#include "feat/pipeline.h"
#include "import/json-object.h"
#include "import/network-plan.h"

namespace ossicle {

/// The columns of the CTC head, and which of them is the blank. A model that was published
/// without a head has only the blank.
struct CtcHead {
  int outputs = 0;
  int blank = 0;
};

/// All of a model but its units.
struct ModelPlan {
  std::string feature_config;
  PipelineOptions pipeline;
  NetworkPlan network;
};

/// `config` is config.json, and `extractor` the feature extractor's settings.
ModelPlan PlanWav2Vec2(const JsonObject& config, const JsonObject& extractor, CtcHead head);
ModelPlan PlanHubert(const JsonObject& config, const JsonObject& extractor, CtcHead head);
ModelPlan PlanParakeet(const JsonObject& config, const JsonObject& extractor, CtcHead head);

// What the families share.

/// Limits far beyond any published model's, which keep all arithmetic on sizes from overflowing.
inline constexpr int kMostBlocks = 500;
inline constexpr int kWidestLayer = 1 << 16;
inline constexpr int kLongestKernel = 512;

/// These models were trained on speech with its natural pauses, so they hear those up to this long.
inline constexpr float kNaturalPauseSeconds = 3;

struct ActivationNames {
  const char* marker;   ///< of a line of its own
  const char* setting;  ///< of a block's <Activation>
};

ActivationNames ReadActivation(const JsonObject& config, const std::string& key,
                               const std::string& otherwise);
double ReadDropoutRate(const JsonObject& config, const std::string& key, double otherwise);

/// A number of heads or groups, which must divide `dim`.
int ReadDivisor(const JsonObject& config, const std::string& key, int otherwise, int dim);

int ReadSampleRate(const JsonObject& extractor);
void RequireExtractorType(const JsonObject& extractor, const std::string& type);

/// Refuses the keys that change the output of any architecture.
void RequirePlainConfig(const JsonObject& config);

}  // namespace ossicle
