#include "import/pretrained-families.h"

#include <fmt/format.h>

namespace ossicle {

ActivationNames ReadActivation(const JsonObject& config, const std::string& key,
                               const std::string& otherwise) {
  const std::string name = config.Text(key, otherwise);
  // The other kinds of GELU are approximations, with other values.
  if (name == "gelu" || name == "gelu_python") return {"<Gelu>", "gelu"};
  if (name == "silu" || name == "swish") return {"<Silu>", "silu"};
  if (name == "relu") return {"<Relu>", "relu"};
  config.Refuse(key, "Ossicle implements only gelu, relu and silu.");
}

double ReadDropoutRate(const JsonObject& config, const std::string& key, double otherwise) {
  const double rate = config.Number(key, otherwise);
  if (rate < 0 || rate >= 1) config.Refuse(key, "it must be at least 0 and less than 1.");
  return rate;
}

int ReadDivisor(const JsonObject& config, const std::string& key, int otherwise, int dim) {
  const int count = config.Int(key, otherwise, 1, kWidestLayer);
  if (dim % count != 0) config.Refuse(key, fmt::format("it must divide hidden_size, {}.", dim));
  return count;
}

int ReadSampleRate(const JsonObject& extractor) {
  return extractor.Int("sampling_rate", 16000, 1000, 192'000);
}

void RequireExtractorType(const JsonObject& extractor, const std::string& type) {
  extractor.RequireOff("auto_map");
  if (extractor.Text("feature_extractor_type", type) != type) {
    extractor.Refuse("feature_extractor_type", fmt::format("this model needs {}.", type));
  }
}

void RequirePlainConfig(const JsonObject& config) {
  for (const char* key : {"auto_map", "is_causal", "per_layer_config", "pruned_heads",
                          "quantization_config", "transformers_weights"}) {
    config.RequireOff(key);
  }
}

}  // namespace ossicle
