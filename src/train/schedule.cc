#include "train/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace ossicle {

void ScheduleOptions::Register(Options& options) {
  options.Add("num-epochs", &num_epochs, "The most passes over the data.");
  options.Add("learn-rate", &learn_rate, "The learning rate, at its peak.");
  options.AddChoice(
      "schedule", &decay,
      {{"constant", Decay::kConstant}, {"halving", Decay::kHalving}, {"cosine", Decay::kCosine}},
      "How the rate falls. Halving follows the validation accuracy, as in EESEN.");
  options.Add("warmup-epochs", &warmup_epochs, "Epochs over which the rate first rises from 0.");
  options.Add("freeze-epochs", &freeze_epochs,
              "Only the output layer learns in the first so many epochs. The others then warm up.");
  options.Add("final-rate-share", &final_rate_share,
              "Where the cosine ends, as a share of the peak.");
  options.Add("start-halving-inc", &start_halving_gain,
              "Start halving when an epoch gains fewer points of accuracy than this.");
  options.Add("end-halving-inc", &end_halving_gain,
              "Once halving, stop when an epoch gains fewer points than this.");
  options.Add("halving-factor", &halving_factor,
              "Once halving, the factor on the rate each epoch.");
  options.Add("halving-after-epoch", &halving_after_epoch, "Only later epochs can start halving.");
  options.Add("patience", &patience,
              "Stop after so many epochs without a new best on the validation set; 0 is never.");
  options.Add("min-epochs", &min_epochs, "Neither halving nor --patience stops training sooner.");
  options.AddChoice("best-by", &criterion,
                    {{"loss", Criterion::kLoss}, {"accuracy", Criterion::kAccuracy}},
                    "What makes an epoch the best on the validation set.");
  options.Add("average-best", &average_best,
              "The final model is the mean of so many best epochs, or the best alone if that is "
              "better. With 0, or without a validation set, it is the last.");
}

void ScheduleOptions::Check(bool has_validation) const {
  RequireAtLeast("--num-epochs", num_epochs, 1);
  RequireInRange("--learn-rate", learn_rate, 0, 1e30);
  RequireAtLeast("--warmup-epochs", warmup_epochs, 0);
  RequireAtLeast("--freeze-epochs", freeze_epochs, 0);
  RequireInRange("--final-rate-share", final_rate_share, 0, 1);
  RequireInRange("--halving-factor", halving_factor, 0, 1);
  RequireAtLeast("--patience", patience, 0);
  RequireAtLeast("--average-best", average_best, 0);
  const auto require_validation = [&](std::string_view option) {
    if (has_validation) return;
    throw Error("{} needs a validation set. Give --valid-feats and --valid-labels.", option);
  };
  if (decay == Decay::kHalving) require_validation("--schedule=halving");
  if (patience > 0) require_validation("--patience");
  if (average_best > 1) require_validation("--average-best");
}

Schedule::Halving Schedule::ReplayHalving() const {
  Halving halving;
  double previous = 0;
  for (int epoch = 1; epoch <= std::ssize(history_); ++epoch) {
    const double accuracy = history_[epoch - 1].TokenAccuracy();
    const double gain = accuracy - std::exchange(previous, accuracy);
    halving.ended = halving.times > 0 && gain < options_.end_halving_gain;
    const bool may_start = epoch > options_.halving_after_epoch && epoch > options_.freeze_epochs;
    if (halving.times > 0 || (gain < options_.start_halving_gain && may_start)) {
      ++halving.times;
    }
  }
  return halving;
}

float Schedule::LearnRate(double epochs) const {
  double share = 1;
  if (epochs < options_.warmup_epochs) {
    share = epochs / options_.warmup_epochs;
  } else if (options_.decay == Decay::kCosine && options_.num_epochs > options_.warmup_epochs) {
    const double done =
        (epochs - options_.warmup_epochs) / (options_.num_epochs - options_.warmup_epochs);
    const double height = (1 + std::cos(std::numbers::pi * done)) / 2;
    share = options_.final_rate_share + (1 - options_.final_rate_share) * height;
  }
  if (options_.decay == Decay::kHalving) {
    share *= std::pow(options_.halving_factor, ReplayHalving().times);
  }
  return static_cast<float>(options_.learn_rate * share);
}

Thaw Schedule::ThawAt(double epochs) const {
  if (options_.freeze_epochs == 0) return {};
  const double thawed = epochs - options_.freeze_epochs;
  if (thawed <= 0) return {.rate_factor = 0, .share_of_steps = 0};
  // LearnRate has the warm-up from the start, which this exchanges for one from the thaw.
  const double warmup = options_.warmup_epochs;
  return {
      .rate_factor = thawed >= warmup ? 1 : static_cast<float>(thawed / std::min(epochs, warmup)),
      .share_of_steps = thawed / epochs};
}

std::string Schedule::ReasonToStop(int epochs_done) const {
  if (epochs_done >= options_.num_epochs) {
    return fmt::format("epoch {} was the last; raise --num-epochs to go on", epochs_done);
  }
  if (epochs_done < options_.min_epochs || history_.empty()) return "";
  if (options_.decay == Decay::kHalving && ReplayHalving().ended) {
    return fmt::format("epoch {} gained under {} points of accuracy; raise --min-epochs to go on",
                       epochs_done, options_.end_halving_gain);
  }
  const int best = RankEpochs(1).front();
  const float waited = epochs_done - std::max<float>(best, options_.freeze_epochs);
  if (options_.patience > 0 && waited >= options_.patience) {
    return fmt::format("nothing has beaten epoch {} in {} epochs; raise --patience to go on", best,
                       epochs_done - best);
  }
  return "";
}

bool Schedule::IsBetter(const Metrics& a, const Metrics& b) const {
  const auto cost = [&](const Metrics& result) {
    const bool by_accuracy = options_.criterion == Criterion::kAccuracy;
    return std::pair(by_accuracy ? -result.TokenAccuracy() : 0, result.LossPerLabel());
  };
  return cost(a) < cost(b);
}

bool Schedule::PrefersMean(const Metrics& mean, const Metrics& best) const {
  if (!IsBetter(best, mean)) return true;
  // The most accurate of many epochs was partly lucky. A lead within the standard error of its
  // count of errors is a tie.
  return mean.LossPerLabel() < best.LossPerLabel() &&
         mean.errors - best.errors <= std::sqrt(best.errors);
}

std::vector<int> Schedule::RankEpochs(int count) const {
  std::vector<int> epochs(history_.size());
  std::iota(epochs.begin(), epochs.end(), 1);
  std::ranges::stable_sort(
      epochs, [&](int a, int b) { return IsBetter(history_[a - 1], history_[b - 1]); });
  epochs.resize(std::min<size_t>(epochs.size(), count));
  return epochs;
}

}  // namespace ossicle
