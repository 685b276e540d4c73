#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/progress.h"
#include "checkpoint/metrics.h"
#include "device/device.h"
#include "train/throughput.h"

namespace ossicle {

struct ReportOptions {
  int step = 100;
  std::string metrics_name;
  float frame_shift_ms = 0;  ///< or 0 for that of the model's features

  void Register(Options& options);
};

/// For a log, as in "loss 0.175, accuracy 94.9%".
std::string Describe(const Metrics& metrics);

struct TrainingProgress {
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
  Reporter(ReportOptions options, Device& device, const ThroughputReference& reference,
           int64_t metrics_bytes, double share_done);

  /// `profiles` are by rank.
  void AddSteps(const TrainingProgress& progress, const Metrics& metrics,
                std::span<const Profile> profiles);

  /// Time in validation or a checkpoint.
  void AddOtherTime(double seconds);

  void EndEpoch(const TrainingProgress& progress, const Metrics& training,
                const std::optional<Metrics>& validation);

  /// Gives the verdict on all that this process did.
  void EndRun();

  int64_t metrics_bytes() const { return metrics_bytes_; }

 private:
  void Report(const char* kind, const TrainingProgress& progress, const Metrics& training,
              const std::optional<Metrics>& validation, std::span<const Profile> profiles);
  double SecondsLeft(const TrainingProgress& progress) const;
  void LogVerdictIfChanged(const Throughput& speed);
  void AppendToMetricsFile(const std::string& line);

  ReportOptions options_;
  Device& device_;
  ThroughputReference reference_;
  std::ofstream metrics_file_;
  int64_t metrics_bytes_ = 0;
  double share_at_start_;
  Progress bar_{Progress::Lines::kLeaveToCaller};
  std::string diagnosis_;
  Timer since_verdict_;

  Metrics recent_metrics_;
  // By rank.
  std::vector<Profile> recent_;
  std::vector<Profile> epoch_;
  std::vector<Profile> run_;
};

}  // namespace ossicle
