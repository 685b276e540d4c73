#include "checkpoint/checkpoint.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace ossicle {
namespace {

constexpr const char* kStateKey = "training";
constexpr const char* kAdaptedName = "training.adapted_values";
constexpr const char* kVelocityName = "training.block_velocity";

std::string BestWeightsName(int epoch) { return fmt::format("training.best_weights.{}", epoch); }

/// Empty if the file has no such tensor.
SharedFloats FloatsOfSize(const ModelFile& file, const std::string& name, size_t size) {
  SharedFloats values = file.Floats(name);
  if (values.empty() || values.size() == size) return values;
  throw Error("its tensor {} has {} values, but needs {}. Use an earlier checkpoint.", name,
              values.size(), size);
}

}  // namespace

std::string MomentsName(size_t rank) { return fmt::format("training.moments.{}", rank); }

ModelFile Checkpoint::ToFile() const {
  ModelFile file = model.ToFile();
  file.AddText(kStateKey, state.ToJson());
  file.AddText(kPartsIdKey, parts_id);
  for (size_t rank = 0; rank < moments.size(); ++rank) {
    file.AddFloats(MomentsName(rank), moments[rank]);
  }
  file.AddFloats(kAdaptedName, adapted_values);
  file.AddFloats(kVelocityName, block_velocity);
  for (const auto& [epoch, weights] : best_weights) file.AddFloats(BestWeightsName(epoch), weights);
  return file;
}

Checkpoint Checkpoint::FromFile(const ModelFile& file) {
  if (file.Text(kStateKey).empty()) throw Error("it is a model, and not a checkpoint.");
  Checkpoint checkpoint;
  checkpoint.model = Model::FromFile(file);
  checkpoint.state = TrainState::FromJson(file.Text(kStateKey));
  checkpoint.adapted_values = file.Floats(kAdaptedName);
  const Topology& topology = checkpoint.model.topology;
  const size_t num_values =
      checkpoint.adapted_values.empty() ? topology.num_values() : checkpoint.adapted_values.size();

  const size_t num_moments = file.Floats(MomentsName(0)).size();
  checkpoint.parts_id = Trim(file.Text(kPartsIdKey));
  if (num_moments == 0 && checkpoint.parts_id.empty()) {
    throw Error("it lacks {}. Use an earlier checkpoint.", MomentsName(0));
  }
  for (size_t rank = 0; !file.Floats(MomentsName(rank)).empty(); ++rank) {
    checkpoint.moments.push_back(FloatsOfSize(file, MomentsName(rank), num_moments));
  }
  checkpoint.block_velocity =
      FloatsOfSize(file, kVelocityName, num_values - 2 * topology.num_statistics());
  for (int epoch = 1; epoch <= std::ssize(checkpoint.state.validation); ++epoch) {
    const SharedFloats weights = FloatsOfSize(file, BestWeightsName(epoch), num_values);
    if (!weights.empty()) checkpoint.best_weights[epoch] = weights;
  }
  return checkpoint;
}

void Checkpoint::AdaptToRanks(int num_ranks, bool averaging) {
  const bool each_has_moments = !parts_id.empty() || std::ssize(moments) == num_ranks;
  if (averaging && each_has_moments && std::ssize(state.ranks) == num_ranks) return;
  if (moments.size() > 1) moments = {ScaledSum(moments, 1.0 / moments.size())};
  block_velocity = {};
  const RankState furthest = std::ranges::max(state.ranks, {}, &RankState::updates);
  state.ranks.assign(num_ranks, furthest);
}

}  // namespace ossicle
