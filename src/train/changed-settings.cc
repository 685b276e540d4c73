#include "train/changed-settings.h"

#include <algorithm>
#include <map>

#include "base/log.h"
#include "base/text.h"

namespace ossicle {
namespace {

/// These change no more than the rounding.
constexpr std::string_view kRoundingOptions[] = {"--num-threads", "--valid-num-sequence",
                                                 "--use-nccl", "--bucket-size"};

/// These fit a run to its machine, which may be another when it resumes.
constexpr std::string_view kHardwareOptions[] = {
    "--num-sequence", "--frame-limit", "--batch-size",     "--accumulate",
    "--sync",         "--sync-period", "--block-momentum", "--precision"};

/// These say when it ends.
constexpr std::string_view kStoppingOptions[] = {"--num-epochs", "--min-epochs", "--patience",
                                                 "--end-halving-inc"};

bool IsAmong(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::map<std::string_view, std::string_view> ValuesByName(std::string_view settings) {
  std::map<std::string_view, std::string_view> values;
  for (const std::string_view line : Split(settings, '\n')) {
    if (line.empty()) continue;
    const size_t equals = line.find('=');
    values[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return values;
}

/// auto-gpu is fp32 on the CPU, and a run may always move to another device.
bool IsMoveFromFp32ToDefault(std::string_view name, std::string_view from, std::string_view to) {
  return name == "--precision" && from == "fp32" && to == "auto-gpu";
}

/// Whether a run with this schedule would have ended before it came as far as `saved`.
bool EndsSooner(const TrainState& saved, const ScheduleOptions& options) {
  std::vector<Metrics> history;
  const Schedule schedule(options, history);
  const int epochs_begun = saved.epochs_done + (saved.position.batches_done > 0 ? 1 : 0);
  for (int epoch = 1; epoch < epochs_begun; ++epoch) {
    if (epoch <= std::ssize(saved.validation)) history.push_back(saved.validation[epoch - 1]);
    if (!schedule.ReasonToStop(epoch).empty()) return true;
  }
  return false;
}

bool MayChange(std::string_view name, std::string_view old_value, const TrainState& saved,
               const TrainerOptions& options) {
  const ScheduleOptions& schedule = options.schedule;
  const bool has_epochs_left =
      Schedule(schedule, saved.validation).ReasonToStop(saved.epochs_done).empty();
  // A checkpoint has the weights of no more epochs than it was to average.
  if (name == "--average-best") return schedule.average_best < TryParse<int>(old_value);
  if (IsAmong(kStoppingOptions, name)) {
    const bool shapes_rate = name == "--num-epochs" && schedule.decay == Decay::kCosine;
    return has_epochs_left || (!shapes_rate && !EndsSooner(saved, schedule));
  }
  return has_epochs_left && (options.allow_changed_settings || IsAmong(kHardwareOptions, name));
}

}  // namespace

void CheckChangedSettings(const TrainState& saved, const TrainerOptions& options) {
  const std::string settings = options.Settings();
  const auto values = ValuesByName(settings);
  // A run had the defaults of the options that its release lacked.
  const std::string old_settings =
      saved.settings.empty() ? "" : TrainerOptions().Settings() + saved.settings;
  for (const auto& [name, old_value] : ValuesByName(old_settings)) {
    const auto now = values.find(name);
    if (now == values.end() || now->second == old_value) continue;
    if (IsMoveFromFp32ToDefault(name, old_value, now->second)) continue;
    // Whoever moves back wants fp32, and must hear that the epochs so far may not have had it.
    const bool only_rounds =
        IsAmong(kRoundingOptions, name) || IsMoveFromFp32ToDefault(name, now->second, old_value);
    if (!only_rounds && !MayChange(name, old_value, saved, options)) {
      throw Error(
          "it is of a run with {0}={1}, and this one has {0}={2}. To train afresh, use a new "
          "--checkpoint-dir, or remove the old checkpoints. To apply the change to further epochs "
          "alone, give --allow-changed-settings.",
          name, old_value, now->second);
    }
    Warn("{0}={1} applies only from here on; the checkpoint was made with {0}={2}.", name,
         now->second, old_value);
  }
}

}  // namespace ossicle
