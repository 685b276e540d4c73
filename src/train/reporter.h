#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/progress.h"
#include "checkpoint/statistics.h"
#include "device/device.h"
#include "train/speed.h"

namespace ossicle {

struct ReportOptions {
  int step = 100;
  std::string metrics_name;
  float frame_shift_ms = 10;

  void Register(Options& options);
};

/// A moment of training.
struct Position {
  int epoch;  ///< from 1
  int num_epochs;
  double share_of_epoch;
  int64_t step;
  float learn_rate;

  double ShareOfRun() const { return (epoch - 1 + share_of_epoch) / num_epochs; }
};

/// Tells how training goes and whether its speed is normal: in the log, in a bar on a terminal, and
/// in a JSON Lines file.
class Reporter {
 public:
  /// The metrics file is cut back to `metrics_bytes`, so that what a resumed run repeats stands in
  /// it once. `share_done` is that of the whole run.
  Reporter(ReportOptions options, Device& device, const Yardstick& yardstick, int64_t metrics_bytes,
           double share_done);

  /// `efforts` are by rank.
  void AddSteps(const Position& position, const Statistics& statistics,
                std::span<const Effort> efforts);

  /// Time in validation or a checkpoint.
  void AddOtherTime(double seconds);

  void EndEpoch(const Position& position, const Statistics& training,
                const std::optional<Statistics>& validation);

  /// Gives the verdict on all that this process did.
  void EndRun();

  int64_t metrics_bytes() const { return metrics_bytes_; }

 private:
  void Report(const char* kind, const Position& position, const Statistics& training,
              const std::optional<Statistics>& validation, std::span<const Effort> efforts);

  ReportOptions options_;
  Device& device_;
  Yardstick yardstick_;
  std::ofstream metrics_;
  int64_t metrics_bytes_ = 0;
  double share_at_start_;
  Progress bar_{Progress::Lines::kLeaveToCaller};
  std::string diagnosis_;
  Timer since_verdict_;

  Statistics recent_statistics_;
  // By rank.
  std::vector<Effort> recent_;
  std::vector<Effort> epoch_;
  std::vector<Effort> run_;
};

}  // namespace ossicle
