#include "model/model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "lang/units.h"
#include "layers/attention.h"

namespace ossicle {
namespace {

/// Begins the name of each tensor that a topology has. A checkpoint has others too.
constexpr std::string_view kLayerPrefix = "layers.";

void RequireSize(std::string_view what, size_t size, size_t wanted) {
  if (size != wanted) throw Error("it has {} {}, but its topology needs {}.", size, what, wanted);
}

std::string FormatNumbers(std::span<const float> values) {
  return fmt::format("{}", fmt::join(values, " "));
}

std::vector<float> ParseNumbers(std::string_view text, std::string_view what) {
  std::vector<float> values;
  for (const std::string_view field : SplitFields(text))
    values.push_back(Parse<float>(field, what));
  return values;
}

/// The file's tensors, in the order of the flat buffer.
std::vector<SharedFloats> FindTensors(const ModelFile& file, const Topology& topology) {
  std::vector<SharedFloats> found;
  std::set<std::string> names;
  for (const TensorSpec& wanted : topology.tensors()) {
    const ModelFile::Tensor* tensor = file.FindTensor(wanted.name);
    if (tensor == nullptr) {
      throw Error("it lacks the tensor {}, which its topology needs.", wanted.name);
    }
    if (tensor->shape != wanted.shape) {
      throw Error("its tensor {} has the shape {}, but its topology needs {}.", wanted.name,
                  Excerpt(fmt::format("{}", tensor->shape)), wanted.shape);
    }
    if (!file.IsFinite(wanted.name)) {
      throw Error("some of its weights are not finite. Use an earlier checkpoint.");
    }
    found.push_back(tensor->values);
    names.insert(wanted.name);
  }
  for (const ModelFile::Tensor& tensor : file.tensors()) {
    if (tensor.name.starts_with(kLayerPrefix) && !names.contains(tensor.name)) {
      throw Error("its topology has no place for the tensor {}.", Excerpt(tensor.name));
    }
  }
  return found;
}

/// Copies nothing if the parts already lie one after another.
SharedFloats Concatenate(std::span<const SharedFloats> parts) {
  if (parts.empty()) return {};
  const auto apart = [](const SharedFloats& a, const SharedFloats& b) {
    return a.owner() != b.owner() || a.end() != b.begin();
  };
  if (std::ranges::adjacent_find(parts, apart) == parts.end()) {
    return {{parts.front().begin(), parts.back().end()}, parts.front().owner()};
  }
  size_t size = 0;
  for (const SharedFloats& part : parts) size += part.size();
  std::vector<float> whole;
  whole.reserve(size);
  for (const SharedFloats& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

void Check(const Model& model) {
  const int outputs = model.topology.output_dim();
  if (!model.units.empty()) RequireSize("units", model.units.size(), outputs - 1);
  if (model.trained()) RequireSize("label counts", model.label_counts.size(), outputs);
  RequireInRange("its prior-scale", model.prior_scale, 0, Model::kLargestPriorScale);
  if (std::ranges::any_of(model.weights.span().last(model.topology.num_statistics()),
                          [](float variance) { return variance < 0; })) {
    throw Error("some of its batch norm's variances are negative. Use an earlier checkpoint.");
  }
}

ModelFile NetworkAsFile(const Topology& topology, const SharedFloats& weights) {
  RequireSize("weights", weights.size(), topology.num_values());
  ModelFile file;
  file.AddText("topology", topology.text());
  for (const TensorSpec& tensor : topology.tensors()) {
    file.AddTensor({tensor.name, tensor.shape, weights.Slice(tensor.offset, tensor.size())});
  }
  return file;
}

}  // namespace

Model Model::FromFile(const ModelFile& file) {
  Model model;
  model.topology = Topology::Parse(file.Text("topology"), "its topology");
  model.weights = Concatenate(FindTensors(file, model.topology));
  model.pipeline = PipelineOptions::FromConfig(file.Text("pipeline"), "its pipeline");
  model.feature_config = file.Text("features");
  for (const auto unit : SplitSymbols(file.Text("units"))) model.units.emplace_back(unit);
  model.label_counts = ParseNumbers(file.Text("label-counts"), "each label count");
  model.speaker_variances = ParseNumbers(file.Text("speaker-variances"), "each speaker variance");
  if (const std::string_view scale = Trim(file.Text("prior-scale")); !scale.empty()) {
    model.prior_scale = Parse<float>(scale, "its prior-scale");
  }
  model.search_defaults = file.Text("search-defaults");
  Check(model);
  return model;
}

ModelFile Model::ToFile() const {
  ModelFile file = NetworkAsFile(topology, weights);
  file.AddText("pipeline", pipeline.ToConfig());
  file.AddText("features", feature_config);
  file.AddText("units", Join(units, "\n"));
  file.AddText("label-counts", FormatNumbers(label_counts));
  file.AddText("speaker-variances", FormatNumbers(speaker_variances));
  file.AddText("prior-scale", fmt::format("{}", prior_scale));
  file.AddText("search-defaults", search_defaults);
  return file;
}

std::string Model::WeightsChecksum() const { return NetworkAsFile(topology, weights).Checksum(); }

bool Model::SurvivesRounding() const {
  return std::ranges::any_of(topology.layers(), [](const Topology::Entry& entry) {
    return dynamic_cast<const AttentionLayer*>(entry.layer.get()) != nullptr;
  });
}

void Model::AdoptUnits(const std::string& units_name, const std::string& model_name) {
  std::vector<std::string> listed = ReadUnits(units_name);
  if (!units.empty()) RequireSameUnits(units, model_name, listed, units_name);
  if (listed.size() + 1 != static_cast<size_t>(topology.output_dim())) {
    throw Error("{} lists {} units, which need {} outputs with the blank, but {} has {}.",
                units_name, listed.size(), listed.size() + 1, model_name, topology.output_dim());
  }
  units = std::move(listed);
}

void Model::RequireFeatureDim(int dim) const {
  const int64_t made = pipeline.OutputDim(dim);
  if (made == topology.input_dim()) return;
  if (made == dim) {
    throw Error(
        "the features have {} columns, but the network takes {}. Use the features that it was made "
        "for, or correct its <InputDim>.",
        dim, topology.input_dim());
  }
  throw Error(
      "the features have {} columns, which context and deltas make {}, but the network takes {}. "
      "Give features without those, or correct its <InputDim>.",
      dim, made, topology.input_dim());
}

std::vector<float> CombineWeights(const Topology& topology, std::span<const SharedFloats> models,
                                  bool sum) {
  const double share = 1.0 / models.size();
  std::vector<float> result = ScaledSum(models, sum ? 1 : share);
  const int count = topology.num_statistics();
  for (int i = topology.num_weights(); i < topology.num_weights() + count; ++i) {
    double mean = 0;
    double variance = 0;
    for (const SharedFloats& model : models) mean += share * model[i];
    for (const SharedFloats& model : models) {
      variance += share * (model[i + count] + (model[i] - mean) * (model[i] - mean));
    }
    result[i] = static_cast<float>(mean);
    result[i + count] = static_cast<float>(variance);
  }
  return result;
}

std::vector<float> ScaledSum(std::span<const SharedFloats> vectors, double scale) {
  std::vector<float> result(vectors.front().size());
  for (size_t i = 0; i < result.size(); ++i) {
    double sum = 0;
    for (const SharedFloats& vector : vectors) sum += vector[i];
    result[i] = static_cast<float>(scale * sum);
  }
  return result;
}

}  // namespace ossicle
