#include "checkpoint/train-state.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace ossicle {
namespace {

std::string WeightsSection(int epoch) { return fmt::format("weights-of-epoch-{}", epoch); }

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics, loss, utterances, labels, errors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LossScale, factor, good_steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pace, updates, loss_scale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, batches_done, used, plan_checksum, first_batch, set_aside)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainState, identity, settings, epochs_done, paces, steps_done,
                                   steps_skipped, metrics_bytes, this_epoch, last_epoch,
                                   epoch_before, validation)

void TrainState::AddTo(Bundle& bundle) const {
  nlohmann::json json = *this;
  json.update(nlohmann::json(place));
  bundle.AddText("training", json.dump());
  for (const auto& [epoch, weights] : best_weights)
    bundle.AddFloats(WeightsSection(epoch), weights);
}

TrainState TrainState::From(const Bundle& bundle) {
  if (bundle.Text("training").empty()) throw Error("it is a model, and not a checkpoint.");
  TrainState state;
  try {
    const nlohmann::json saved = nlohmann::json::parse(bundle.Text("training"));
    // These may be absent.
    nlohmann::json json = Place();
    json["paces"] = std::vector<Pace>{{saved.at("steps_done").get<int64_t>(), {}}};
    json["epoch_before"] = Statistics();
    json.update(saved);
    json.get_to(state);
    json.get_to(state.place);
  } catch (const nlohmann::json::exception& error) {
    throw Error("its training state cannot be read: {}", error.what());
  }
  if (state.epochs_done < 0 || state.place.batches_done < 0 || state.steps_done < 0 ||
      state.paces.empty()) {
    throw Error("its position in the data is impossible.");
  }
  for (int epoch = 1; epoch <= std::ssize(state.validation); ++epoch) {
    const std::span<const float> weights = bundle.Floats(WeightsSection(epoch));
    if (weights.empty()) continue;
    if (weights.size() != bundle.Floats("weights").size()) {
      throw Error("its weights of epoch {} have the wrong size.", epoch);
    }
    state.best_weights[epoch].assign(weights.begin(), weights.end());
  }
  return state;
}

}  // namespace ossicle
