#pragma once

// What net-copy and net-import share: writing a model again, with the changes that options ask for.

#include <string>

#include "base/options.h"
#include "import/open-model.h"

namespace ossicle {

struct CopyModelOptions {
  bool binary = true;
  std::string units;
  std::string feature_config;
  std::string search_defaults;
  std::string graph;
  float prior_scale = 0;
  std::string eesen_dir;
  PipelineOptions pipeline;

  void Register(Options& options);
};

struct SourceModel {
  explicit SourceModel(std::string input_name, bool allow_no_head = false)
      : name(std::move(input_name)),
        model(allow_no_head ? OpenModelToTune(name, &type) : OpenModel(name, &type)) {}

  std::string name;
  ModelFileType type{};
  Model model;
};

/// An option that `given` does not mention leaves the model's value as it is.
void CopyModel(const CopyModelOptions& options, const Options& given, const SourceModel& source,
               const std::string& output_name);

}  // namespace ossicle
