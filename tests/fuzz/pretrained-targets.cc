// The files of a model as transformers saves it. The bytes take the place of one file in a tiny,
// sound model, so that they reach all the checks that lie between its files.

#include <filesystem>
#include <initializer_list>
#include <vector>

#include "base/log.h"
#include "base/shell-word.h"
#include "cpu/cpu-device.h"
#include "feat/feature-config.h"
#include "feat/feature-stream.h"
#include "fuzz/target.h"
#include "import/pretrained-model.h"
#include "io/input.h"
#include "lang/tokenizer.h"
#include "model/model-info.h"
#include "model/scorer.h"

namespace ossicle::fuzz {
namespace {

struct Place {
  std::string kind;  ///< of model, as write-tiny-model.pl takes it
  std::string file;
  std::string language = {};  ///< with its colon
};

/// Returns the model's name. Each place has a folder of its own, so no file needs restoring.
std::string PutInPlace(std::string_view bytes, const Place& place) {
  const std::string folder = place.kind + "-" + place.file;
  if (!std::filesystem::exists(Scratch().Path(folder))) {
    Surely([&] {
      return ReadAll(fmt::format("{} --shards {} {} |", ShellQuoted(OSSICLE_TINY_MODEL_WRITER),
                                 place.kind, ShellQuoted(Scratch().Path(folder))));
    });
  }
  Scratch().Write(folder + "/" + place.file, bytes);
  return Scratch().Path(folder) + place.language;
}

void Score(const Model& model, const FeatureOptions& options) {
  static const std::unique_ptr<Device> device = NewCpuDevice(1);
  std::vector<float> samples(1000);
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = static_cast<float>(i * i % 1009);
  FeatureStream stream(options);
  stream.Begin("u");
  stream.Accept(samples);
  const Matrix features = stream.Finish();
  const Weights weights(*device, model);
  try {
    const Matrix scores = Scorer(*device, weights, model).Score("u", features);
    Require(scores.rows() == model.OutputFrames(features.rows()), "the strides give the frames");
  } catch (const Skip& skip) {
    LogDetail("not scored: {}", skip.what());
  }
}

/// Only the values of its weights may still be wrong with a model that was converted.
void Use(const ModelFile& file) {
  for (const ModelFile::Tensor& tensor : file.tensors()) {
    if (!file.IsFinite(tensor.name)) throw Error("{} is not finite.", tensor.name);
  }
  Surely([&] {
    const Model model = Model::FromFile(ModelFile::FromBytes(file.ToBytes()));
    DescribeModel(model, {});
    Require(Tokenizer(model.units).num_units() + 1 == model.topology.output_dim(),
            "each output but the blank has a unit");
    const FeatureOptions options = ParseFeatureConfig(model.feature_config, "its features");
    options.Check();
    model.RequireFeatureDim(options.Dim());
    Score(model, options);
  });
}

/// Refuses the bytes if every place does.
void TryPlaces(std::string_view bytes, std::initializer_list<Place> places) {
  bool accepted = false;
  for (const Place& place : places) {
    try {
      Use(ConvertPretrainedModel(PutInPlace(bytes, place)));
      accepted = true;
    } catch (const Error& error) {
      LogDetail("refused: {}", error.what());
    }
  }
  if (!accepted) throw Error("it fits no model.");
}

}  // namespace

void PretrainedConfig(std::string_view bytes) {
  TryPlaces(
      bytes,
      {{"wav2vec2", "config.json"}, {"mms", "config.json", ":fra"}, {"parakeet", "config.json"}});
}

void PretrainedExtractor(std::string_view bytes) {
  TryPlaces(bytes, {{"wav2vec2", "preprocessor_config.json"},
                    {"wav2vec2", "processor_config.json"},
                    {"parakeet", "preprocessor_config.json"},
                    {"parakeet", "processor_config.json"}});
}

void PretrainedTokens(std::string_view bytes) {
  TryPlaces(bytes, {{"wav2vec2", "vocab.json"},
                    {"wav2vec2", "special_tokens_map.json"},
                    {"wav2vec2", "added_tokens.json"},
                    {"mms", "vocab.json", ":fra"},
                    {"mms", "tokenizer_config.json"},
                    {"parakeet", "tokenizer.json"}});
}

void PretrainedIndex(std::string_view bytes) {
  TryPlaces(bytes, {{"wav2vec2", "model.safetensors.index.json"}});
}

void PretrainedWeights(std::string_view bytes) {
  TryPlaces(bytes, {{"wav2vec2", "model-00001-of-00002.safetensors"},
                    {"mms", "adapter.fra.safetensors", ":fra"}});
}

}  // namespace ossicle::fuzz
