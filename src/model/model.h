#pragma once

#include <span>
#include <string>
#include <vector>

#include "feat/pipeline.h"
#include "layers/topology.h"
#include "model/model-file.h"

namespace ossicle {

/// A network's weights, with all that is known about how to use them. Copies share the weights.
/// OpenModel, in import/, reads one.
struct Model {
  static constexpr float kLargestPriorScale = 100;

  Topology topology;
  SharedFloats weights;  ///< topology.num_values() of them, as topology.tensors() lays them out
  PipelineOptions pipeline;
  std::string feature_config;       ///< how the features were computed; may be empty
  std::vector<std::string> units;   ///< of columns 1 to N; may be empty
  std::vector<float> label_counts;  ///< of columns 0 to N in the training labels; may be empty
  /// Of each feature within a training speaker, for audio that has no speaker; may be empty.
  std::vector<float> speaker_variances;
  /// The power of the priors that its scores are divided by, unless the user says otherwise.
  float prior_scale = 0;
  std::string search_defaults;  ///< as search-defaults.h describes; may be empty

  /// Refuses weights that do not fit the topology or are not finite. The weights are a view of the
  /// file's tensors if those lie in order, as ours do, and otherwise a copy.
  static Model FromFile(const ModelFile& file);
  ModelFile ToFile() const;
  void Write(const std::string& name, bool binary) const { ToFile().Write(name, binary); }

  /// Of the topology and the weights alone, in hexadecimal.
  std::string WeightsChecksum() const;

  /// Whether its weights have learnt from features, as its label counts show.
  bool trained() const { return !label_counts.empty(); }

  /// Whether its WER can be trusted to hold in bf16 and int8. That has been measured for networks
  /// with attention, whose norms and residual connections keep rounding errors from growing.
  bool SurvivesRounding() const;

  /// Takes the units from a units.txt. Throws if they contradict the model.
  void AdoptUnits(const std::string& units_name, const std::string& model_name);

  /// Throws, with both numbers, unless the pipeline makes the network's input from such features.
  void RequireFeatureDim(int dim) const;

  /// The features' frames to each frame of scores: the pipeline's share, and the layers' strides.
  int Subsampling() const { return pipeline.subsample * topology.stride(); }
  int OutputFrames(int feature_frames) const {
    return topology.OutputLength((feature_frames + pipeline.subsample - 1) / pipeline.subsample);
  }
};

/// The mean of several models' weights, or their sum. Either way, batch norm's statistics become
/// those of all the models' data together, whose variance includes the spread of their means.
std::vector<float> CombineWeights(const Topology& topology, std::span<const SharedFloats> models,
                                  bool sum = false);

/// `scale` times the sum of equally long vectors, added in double precision.
std::vector<float> ScaledSum(std::span<const SharedFloats> vectors, double scale);

}  // namespace ossicle
