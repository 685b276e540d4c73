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

}  // namespace

void ReportOptions::Register(Options& options) {
  options.Add(
      "report-step", &step,
      "Report after so many utterances, as well as after each epoch; 0 is only the latter.");
  options.Add("metrics", &metrics_name, "Also write each report to this JSON Lines file.");
  options.Add("frame-shift", &frame_shift_ms,
              "Milliseconds between stored frames, to report hours of audio.");
}

Reporter::Reporter(ReportOptions options, Device& device, const Yardstick& yardstick,
                   int64_t metrics_bytes, double share_done)
    : options_(std::move(options)),
      device_(device),
      yardstick_(yardstick),
      share_at_start_(share_done),
      recent_(yardstick.hosts.size()),
      epoch_(recent_),
      run_(recent_) {
  const std::string& name = options_.metrics_name;
  if (name.empty()) return;
  metrics_.open(name, std::ios::app);
  if (!metrics_) throw Error("cannot write to --metrics={}: {}.", name, std::strerror(errno));
  if (std::filesystem::is_regular_file(name) && !name.starts_with("/dev/")) {
    metrics_bytes_ = std::min<int64_t>(metrics_bytes, std::filesystem::file_size(name));
    std::filesystem::resize_file(name, metrics_bytes_);
  }
}

void Reporter::AddSteps(const Position& position, const Statistics& statistics,
                        std::span<const Effort> efforts) {
  recent_statistics_ += statistics;
  int64_t utterances = 0;
  for (size_t rank = 0; rank < efforts.size(); ++rank) {
    for (std::vector<Effort>* sums : {&recent_, &epoch_, &run_}) (*sums)[rank] += efforts[rank];
    utterances += recent_[rank].utterances;
  }
  if (bar_.Due()) {
    bar_.Show(position.ShareOfRun(),
              fmt::format("epoch {}/{}, loss {:.3f}", position.epoch, position.num_epochs,
                          recent_statistics_.LossPerLabel()));
  }
  if (options_.step > 0 && utterances >= options_.step && position.share_of_epoch < 1) {
    Report("progress", position, recent_statistics_, std::nullopt, recent_);
  }
}

void Reporter::AddOtherTime(double seconds) {
  for (Effort& effort : epoch_) effort.other_seconds += seconds;
  for (Effort& effort : run_) effort.other_seconds += seconds;
}

void Reporter::EndEpoch(const Position& position, const Statistics& training,
                        const std::optional<Statistics>& validation) {
  Report("epoch", position, training, validation, epoch_);
  std::ranges::fill(epoch_, Effort());
}

void Reporter::EndRun() {
  const Speed speed(run_, yardstick_);
  Log("trained for {} at {:.0f} frames/s and {:.0f}% of the device's peak. The speed was {}",
      FormatDuration(speed.seconds), speed.frames_per_second, 100 * speed.share_of_peak,
      speed.verdict);
}

void Reporter::Report(const char* kind, const Position& position, const Statistics& training,
                      const std::optional<Statistics>& validation,
                      std::span<const Effort> efforts) {
  if (!yardstick_.on_gpu && Speed(efforts, yardstick_).share_of_peak > 1) {
    // Something else was using the device when its peak was measured.
    yardstick_.peak_rate = std::max(yardstick_.peak_rate, MeasurePeakRate(device_));
  }
  const Speed speed(efforts, yardstick_);
  const double done = position.ShareOfRun();
  const double seconds_left =
      done > share_at_start_ ? run_[0].seconds() * (1 - done) / (done - share_at_start_) : 0;

  const auto quality = [](const Statistics& statistics) {
    return fmt::format("loss {:.3f}, accuracy {:.1f}%", statistics.LossPerLabel(),
                       statistics.TokenAccuracy());
  };
  const std::string of_ranks =
      efforts.size() == 1
          ? ""
          : fmt::format(", sync {:.0f}%, slowest rank {} (+{:.0f}%)", 100 * speed.syncing_share,
                        speed.slowest_rank, 100 * speed.slowest_excess);
  Log("epoch {}/{}{}: {}{} | {:.0f} frames/s, {:.0f} h/h, {:.0f} GFLOP/s ({:.0f}% of peak), data "
      "{:.0f}%, compute {:.0f}%{} | {} left",
      position.epoch, position.num_epochs,
      position.share_of_epoch < 1 ? fmt::format(" at {:.0f}%", 100 * position.share_of_epoch) : "",
      quality(training), validation ? "; valid " + quality(*validation) : "",
      speed.frames_per_second, speed.audio_hours_per_hour, speed.gflops, 100 * speed.share_of_peak,
      100 * speed.waiting_share, 100 * speed.computing_share, of_ranks,
      FormatDuration(seconds_left));
  const bool settled = since_verdict_.Seconds() >= kSecondsBetweenVerdicts;
  if (diagnosis_.empty() || (diagnosis_ != speed.diagnosis && settled)) {
    diagnosis_ = speed.diagnosis;
    since_verdict_.Restart();
    Log("the speed is {}", speed.verdict);
  }

  if (metrics_.is_open()) {
    nlohmann::ordered_json record = {{"kind", kind},
                                     {"epoch", position.epoch - 1 + position.share_of_epoch},
                                     {"step", position.step},
                                     {"learn_rate", position.learn_rate},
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
    if (efforts.size() > 1) {
      record["syncing_share"] = speed.syncing_share;
      record["slowest_rank"] = speed.slowest_rank;
      for (const Effort& effort : efforts) {
        record["ranks"].push_back({{"frames", effort.frames},
                                   {"waiting_seconds", effort.waiting_seconds},
                                   {"computing_seconds", effort.computing_seconds},
                                   {"syncing_seconds", effort.syncing_seconds}});
      }
    }
    const std::string line = record.dump() + "\n";
    if (!(metrics_ << line << std::flush)) {
      throw Error("cannot write to {}: {}.", options_.metrics_name, std::strerror(errno));
    }
    metrics_bytes_ += std::ssize(line);
  }
  std::ranges::fill(recent_, Effort());
  recent_statistics_ = {};
}

}  // namespace ossicle
