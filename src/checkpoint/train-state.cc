#include "checkpoint/train-state.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace ossicle {

// These names are the file format. docs/formats.md lists them.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Metrics, loss, utterances, labels, errors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LossScale, factor, good_steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankState, updates, loss_scale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EpochPosition, batches_done, used, plan_checksum, first_batch,
                                   set_aside)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainState, identity, settings, epochs_done, position,
                                   steps_done, steps_skipped, metrics_bytes, ranks, this_epoch,
                                   last_epoch, epoch_before_last, validation)

std::string TrainState::ToJson() const { return nlohmann::json(*this).dump(); }

TrainState TrainState::FromJson(std::string_view json) {
  TrainState state;
  try {
    nlohmann::json::parse(json).get_to(state);
  } catch (const nlohmann::json::exception& error) {
    throw Error("its training state cannot be read: {}", error.what());
  }
  if (state.epochs_done < 0 || state.position.batches_done < 0 || state.steps_done < 0 ||
      state.ranks.empty()) {
    throw Error("its position in the data is impossible.");
  }
  return state;
}

}  // namespace ossicle
