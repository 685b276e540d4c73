#include "train/learning-check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ossicle {
namespace {

// A run is judged after the first of these if it has come to a halt, and else after the second.
constexpr int kFewestEpochs = 3;
constexpr int kSeveralEpochs = 5;
constexpr double kStalledLossRatio = 0.98;

bool IsGuessing(const Metrics& result, double entropy) {
  // With few units, guessing alone gets a good many labels right, and only the loss tells.
  return result.TokenAccuracy() < 10 ||
         (result.TokenAccuracy() < 50 && result.LossPerLabel() > 0.9 * entropy);
}

std::string LikelyCure(const TrainState& state, const Model& model, const ScheduleOptions& schedule,
                       bool stopped_early) {
  constexpr int kFewUpdates = 1000;
  const double loss = state.last_epoch.LossPerLabel();
  const double loss_before = state.epoch_before_last.LossPerLabel();
  std::string cure;
  if (stopped_early) cure += "Raise --min-epochs and --halving-after-epoch, to give it longer. ";
  if (loss < kStalledLossRatio * loss_before) {
    cure += "Its loss is still falling, so raise --num-epochs. ";
  } else if (loss_before > 0 && kStalledLossRatio * loss > loss_before) {
    cure += fmt::format("Its loss is rising, so lower --learn-rate={} and set --clip-norm. ",
                        schedule.learn_rate);
  } else {
    cure += fmt::format("Try a third of --learn-rate={}, or three times it. ", schedule.learn_rate);
  }
  if (const int64_t updates = state.ranks.front().updates; updates < kFewUpdates) {
    cure +=
        fmt::format("It has made only {} updates; a lower --num-sequence gives more. ", updates);
  }
  if (model.pipeline.cmvn == CmvnScope::kNone) cure += "Normalise the features, as --cmvn does. ";
  return cure + "Check that the transcripts belong to the audio.";
}

}  // namespace

double LabelEntropy(std::span<const float> label_counts) {
  const std::span<const float> counts = label_counts.subspan(1);
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  double entropy = 0;
  for (const float count : counts) {
    if (count > 0) entropy -= count / total * std::log(count / total);
  }
  return entropy;
}

std::string DiagnoseLearning(const TrainState& state, const Model& model,
                             const ScheduleOptions& schedule, bool stopped_early) {
  const Metrics& last = state.last_epoch;
  const bool stalled =
      state.epoch_before_last.labels > 0 &&
      last.LossPerLabel() > kStalledLossRatio * state.epoch_before_last.LossPerLabel();
  if (state.epochs_done < (stalled || stopped_early ? kFewestEpochs : kSeveralEpochs)) return "";

  const double entropy = LabelEntropy(model.label_counts);
  const auto guessing = [&](const Metrics& result) { return IsGuessing(result, entropy); };
  if (!guessing(last) || !std::ranges::all_of(state.validation, guessing)) return "";
  return fmt::format(
      "the network has learnt nothing in {} epochs: its accuracy is {:.1f}%, and its loss is "
      "{:.2f} where guessing gives about {:.2f}. {}",
      state.epochs_done, last.TokenAccuracy(), last.LossPerLabel(), entropy,
      LikelyCure(state, model, schedule, stopped_early));
}

}  // namespace ossicle
