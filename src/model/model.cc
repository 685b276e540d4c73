#include "model/model.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "io/input.h"
#include "lang/units.h"
#include "model/eesen-model.h"

namespace ossicle {
namespace {

void RequireSize(std::string_view what, size_t size, size_t wanted) {
  if (size != wanted) throw Error("it has {} {}, but its topology needs {}.", size, what, wanted);
}

}  // namespace

Model Model::Read(const std::string& name) {
  Input input(name);
  return At(input.name(), [&] {
    std::istream& stream = input.stream();
    const Bundle bundle = MayBeEesenModel(stream) ? ReadEesenModel(stream) : Bundle::Read(stream);
    input.Finish();
    return FromBundle(bundle);
  });
}

void Model::Write(const std::string& name, bool binary) const { ToBundle().Write(name, binary); }

Model Model::FromBundle(const Bundle& bundle) {
  Model model;
  model.topology = Topology::Parse(bundle.Text("topology"), "its topology");
  model.pipeline = PipelineOptions::FromConfig(bundle.Text("pipeline"), "its pipeline");
  model.feature_config = bundle.Text("features");
  for (const auto unit : SplitSymbols(bundle.Text("units"))) model.units.emplace_back(unit);
  const std::span<const float> counts = bundle.Floats("label-counts");
  model.label_counts.assign(counts.begin(), counts.end());
  const std::span<const float> variances = bundle.Floats("speaker-variances");
  model.speaker_variances.assign(variances.begin(), variances.end());
  const std::span<const float> weights = bundle.Floats("weights");
  model.weights.assign(weights.begin(), weights.end());

  const int outputs = model.topology.output_dim();
  RequireSize("weights", weights.size(), model.topology.num_values());
  if (!model.units.empty()) RequireSize("units", model.units.size(), outputs - 1);
  if (!counts.empty()) RequireSize("label counts", counts.size(), outputs);
  if (!std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); })) {
    throw Error("some of its weights are not finite. Use an earlier checkpoint.");
  }
  if (std::ranges::any_of(weights.last(model.topology.num_statistics()),
                          [](float variance) { return variance < 0; })) {
    throw Error("some of its batch norm's variances are negative. Use an earlier checkpoint.");
  }
  return model;
}

Bundle Model::ToBundle() const {
  Bundle bundle;
  bundle.AddText("topology", topology.text());
  bundle.AddText("features", feature_config);
  bundle.AddText("pipeline", pipeline.ToConfig());
  bundle.AddText("units", Join(units, "\n"));
  bundle.AddFloats("label-counts", label_counts);
  bundle.AddFloats("speaker-variances", speaker_variances);
  bundle.AddFloats("weights", weights);
  return bundle;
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

std::vector<float> CombineWeights(const Topology& topology,
                                  std::span<const std::vector<float>> models, bool sum) {
  const double share = 1.0 / models.size();
  std::vector<float> result = ScaledSum(models, sum ? 1 : share);
  const int count = topology.num_statistics();
  for (int i = topology.num_weights(); i < topology.num_weights() + count; ++i) {
    double mean = 0;
    double variance = 0;
    for (const std::vector<float>& model : models) mean += share * model[i];
    for (const std::vector<float>& model : models) {
      variance += share * (model[i + count] + (model[i] - mean) * (model[i] - mean));
    }
    result[i] = static_cast<float>(mean);
    result[i + count] = static_cast<float>(variance);
  }
  return result;
}

std::vector<float> ScaledSum(std::span<const std::vector<float>> vectors, double scale) {
  std::vector<float> result(vectors.front().size());
  for (size_t i = 0; i < result.size(); ++i) {
    double sum = 0;
    for (const std::vector<float>& vector : vectors) sum += vector[i];
    result[i] = static_cast<float>(scale * sum);
  }
  return result;
}

}  // namespace ossicle
