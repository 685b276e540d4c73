#include "checkpoint/snapshot.h"

#include <algorithm>

#include "base/log.h"

namespace ossicle {
namespace {

constexpr std::string_view kVelocitySection = "block-velocity";

std::string MomentsSection(size_t rank) {
  return rank == 0 ? "moments" : fmt::format("moments-of-rank-{}", rank);
}

std::vector<float> CopyOf(const Bundle& bundle, std::string_view section) {
  const std::span<const float> values = bundle.Floats(section);
  return {values.begin(), values.end()};
}

std::vector<std::vector<float>> MomentsIn(const Bundle& checkpoint) {
  std::vector<std::vector<float>> all = {CopyOf(checkpoint, MomentsSection(0))};
  while (!checkpoint.Floats(MomentsSection(all.size())).empty()) {
    all.push_back(CopyOf(checkpoint, MomentsSection(all.size())));
    if (all.back().size() != all.front().size()) throw Error("its ranks' moments differ in size.");
  }
  return all;
}

}  // namespace

Bundle Snapshot::Collect(Model model, const TrainState& state, Synchronizer& ranks) && {
  std::vector<std::vector<float>> all;
  if (block_velocity.empty()) {
    all.push_back(std::move(moments));
  } else {
    all = ranks.Gather(std::move(moments), "to take a checkpoint");
  }
  if (!ranks.leads()) return {};

  model.weights = std::move(weights);
  Bundle bundle = model.ToBundle();
  for (size_t rank = 0; rank < all.size(); ++rank) {
    bundle.AddFloats(MomentsSection(rank), std::move(all[rank]));
  }
  bundle.AddFloats(std::string(kVelocitySection), std::move(block_velocity));
  state.AddTo(bundle);
  return bundle;
}

Snapshot Snapshot::Distribute(const Bundle& checkpoint, Synchronizer& ranks, bool averaging,
                              TrainState* state) {
  constexpr std::string_view kPurpose = "to share the checkpoint";
  std::string bytes;
  std::vector<std::vector<float>> moments;
  if (ranks.leads()) {
    *state = TrainState::From(checkpoint);
    std::vector<Pace>& paces = state->paces;
    if (std::ssize(paces) != ranks.size()) {
      Log("the checkpoint is of {} ranks, and this run has {}.", paces.size(), ranks.size());
    }
    Bundle common;
    moments = MomentsIn(checkpoint);
    if (averaging && std::ssize(moments) == ranks.size() && paces.size() == moments.size()) {
      common.AddFloats(std::string(kVelocitySection), CopyOf(checkpoint, kVelocitySection));
    } else {
      common.AddFloats(MomentsSection(0), ScaledSum(moments, 1.0 / moments.size()));
      paces.assign(ranks.size(), std::ranges::max(paces, {}, &Pace::updates));
    }
    common.AddFloats("weights", CopyOf(checkpoint, "weights"));
    state->AddTo(common);
    bytes = common.ToBytes();
  }
  ranks.Broadcast(bytes, kPurpose);

  const Bundle common = Bundle::FromBytes(bytes);
  *state = TrainState::From(common);
  Snapshot snapshot = {CopyOf(common, "weights"), CopyOf(common, kVelocitySection),
                       CopyOf(common, MomentsSection(0))};
  if (snapshot.moments.empty()) snapshot.moments = ranks.Scatter(std::move(moments), kPurpose);
  return snapshot;
}

}  // namespace ossicle
