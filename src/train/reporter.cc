#include "train/reporter.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/text.h"

namespace ossicle {
namespace {

// A speed near a threshold would otherwise change the verdict at every report.
constexpr double kSecondsBetweenVerdicts = 30;

/// The figures of one report.
struct Record {
  const char* kind;
  const TrainingProgress& progress;
  const Metrics& training;
  const std::optional<Metrics>& validation;
  std::span<const Profile> profiles;
  const Throughput& speed;
  double seconds_left;

  std::string ToText() const;
  std::string ToJson() const;
};

std::string Record::ToText() const {
  std::string text = fmt::format("epoch {}/{}", progress.epoch, progress.num_epochs);
  if (progress.share_of_epoch < 1)
    text += fmt::format(" at {:.0f}%", 100 * progress.share_of_epoch);
  text += ": " + Describe(training);
  if (validation) text += "; valid " + Describe(*validation);
  text += fmt::format(
      " | {:.0f} frames/s, {:.0f} h/h, {:.0f} GFLOP/s ({:.0f}% of peak), data {:.0f}%, "
      "compute {:.0f}%",
      speed.frames_per_second, speed.audio_hours_per_hour, speed.gflops, 100 * speed.share_of_peak,
      100 * speed.waiting_share, 100 * speed.computing_share);
  if (profiles.size() > 1) {
    text += fmt::format(", sync {:.0f}%, slowest rank {} (+{:.0f}%)", 100 * speed.syncing_share,
                        speed.slowest_rank, 100 * speed.slowest_excess);
  }
  return text + fmt::format(" | {} left", FormatDuration(seconds_left));
}

std::string Record::ToJson() const {
  nlohmann::ordered_json record = {{"kind", kind},
                                   {"epoch", progress.epoch - 1 + progress.share_of_epoch},
                                   {"step", progress.step},
                                   {"learn_rate", progress.learn_rate},
                                   {"loss", training.LossPerLabel()},
                                   {"token_accuracy", training.TokenAccuracy()},
                                   {"seconds", speed.seconds},
                                   {"frames_per_second", speed.frames_per_second},
                                   {"audio_hours_per_hour", speed.audio_hours_per_hour},
                                   {"gflops", speed.gflops},
                                   {"share_of_peak", speed.share_of_peak},
                                   {"waiting_share", speed.waiting_share},
                                   {"computing_share", speed.computing_share},
                                   {"seconds_left", seconds_left},
                                   {"verdict", speed.verdict},
                                   {"diagnosis", speed.diagnosis}};
  if (validation) {
    record["valid_loss"] = validation->LossPerLabel();
    record["valid_token_accuracy"] = validation->TokenAccuracy();
  }
  if (profiles.size() > 1) {
    record["syncing_share"] = speed.syncing_share;
    record["slowest_rank"] = speed.slowest_rank;
    for (const Profile& profile : profiles) {
      record["ranks"].push_back({{"frames", profile.frames},
                                 {"waiting_seconds", profile.waiting_seconds},
                                 {"computing_seconds", profile.computing_seconds},
                                 {"syncing_seconds", profile.syncing_seconds}});
    }
  }
  return record.dump();
}

}  // namespace

std::string Describe(const Metrics& metrics) {
  return fmt::format("loss {:.3f}, accuracy {:.1f}%", metrics.LossPerLabel(),
                     metrics.TokenAccuracy());
}

void ReportOptions::Register(Options& options) {
  options.Add(
      "report-step", &step,
      "Report after so many utterances, as well as after each epoch; 0 is only the latter.");
  options.Add("metrics", &metrics_name, "Also write each report to this JSON Lines file.");
  options.Add("frame-shift", &frame_shift_ms,
              "Milliseconds between stored frames, to report hours of audio. With 0, those of "
              "the model's features, or else 10.");
}

Reporter::Reporter(ReportOptions options, Device& device, const ThroughputReference& reference,
                   int64_t metrics_bytes, double share_done)
    : options_(std::move(options)),
      device_(device),
      reference_(reference),
      share_at_start_(share_done),
      recent_(reference.hosts.size()),
      epoch_(recent_),
      run_(recent_) {
  const std::string& name = options_.metrics_name;
  if (name.empty()) return;
  metrics_file_.open(name, std::ios::app);
  if (!metrics_file_) throw Error("cannot write to --metrics={}: {}.", name, std::strerror(errno));
  if (std::filesystem::is_regular_file(name) && !name.starts_with("/dev/")) {
    metrics_bytes_ = std::min<int64_t>(metrics_bytes, std::filesystem::file_size(name));
    std::filesystem::resize_file(name, metrics_bytes_);
  }
}

void Reporter::AddSteps(const TrainingProgress& progress, const Metrics& metrics,
                        std::span<const Profile> profiles) {
  recent_metrics_ += metrics;
  int64_t utterances = 0;
  for (size_t rank = 0; rank < profiles.size(); ++rank) {
    for (std::vector<Profile>* sums : {&recent_, &epoch_, &run_}) (*sums)[rank] += profiles[rank];
    utterances += recent_[rank].utterances;
  }
  if (bar_.Due()) {
    bar_.Show(progress.ShareOfRun(),
              fmt::format("epoch {}/{}, loss {:.3f}", progress.epoch, progress.num_epochs,
                          recent_metrics_.LossPerLabel()));
  }
  if (options_.step > 0 && utterances >= options_.step && progress.share_of_epoch < 1) {
    Report("progress", progress, recent_metrics_, std::nullopt, recent_);
  }
}

void Reporter::AddOtherTime(double seconds) {
  for (Profile& profile : epoch_) profile.other_seconds += seconds;
  for (Profile& profile : run_) profile.other_seconds += seconds;
}

void Reporter::EndEpoch(const TrainingProgress& progress, const Metrics& training,
                        const std::optional<Metrics>& validation) {
  Report("epoch", progress, training, validation, epoch_);
  std::ranges::fill(epoch_, Profile());
}

void Reporter::EndRun() {
  const Throughput speed(run_, reference_);
  Log("trained for {} at {:.0f} frames/s and {:.0f}% of the device's peak. The speed was {}",
      FormatDuration(speed.seconds), speed.frames_per_second, 100 * speed.share_of_peak,
      speed.verdict);
}

void Reporter::Report(const char* kind, const TrainingProgress& progress, const Metrics& training,
                      const std::optional<Metrics>& validation, std::span<const Profile> profiles) {
  if (!reference_.on_gpu && Throughput(profiles, reference_).share_of_peak > 1) {
    // Something else was using the device when its peak was measured.
    reference_.peak_rate = std::max(reference_.peak_rate, device_.MeasurePeakRate());
  }
  const Throughput speed(profiles, reference_);
  const Record record = {
      kind, progress, training, validation, profiles, speed, SecondsLeft(progress)};
  Log("{}", record.ToText());
  LogVerdictIfChanged(speed);
  if (metrics_file_.is_open()) AppendToMetricsFile(record.ToJson() + "\n");
  std::ranges::fill(recent_, Profile());
  recent_metrics_ = {};
}

double Reporter::SecondsLeft(const TrainingProgress& progress) const {
  const double done = progress.ShareOfRun();
  if (done <= share_at_start_) return 0;
  return run_[0].seconds() * (1 - done) / (done - share_at_start_);
}

void Reporter::LogVerdictIfChanged(const Throughput& speed) {
  const bool settled = since_verdict_.Seconds() >= kSecondsBetweenVerdicts;
  if (diagnosis_.empty() || (diagnosis_ != speed.diagnosis && settled)) {
    diagnosis_ = speed.diagnosis;
    since_verdict_.Restart();
    Log("the speed is {}", speed.verdict);
  }
}

void Reporter::AppendToMetricsFile(const std::string& line) {
  if (!(metrics_file_ << line << std::flush)) {
    throw Error("cannot write to {}: {}.", options_.metrics_name, std::strerror(errno));
  }
  metrics_bytes_ += std::ssize(line);
}

}  // namespace ossicle
