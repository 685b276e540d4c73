#include "train/speed.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <tuple>
#include <utility>

namespace ossicle {
namespace {

constexpr double kMuchWaiting = 0.15;
constexpr double kMuchSyncing = 0.15;
constexpr double kMuchExcess = 0.15;
constexpr double kMuchOther = 0.25;
// The run's own loader can account for less than this.
constexpr double kMuchQueuing = 0.25;
constexpr double kGoodShareOfPeak = 0.45;
// A GPU gains far more on products than on the rest of a step.
constexpr double kFairShareOfGpuPeak = 0.2;
// Below these, weights are fetched from memory for too little arithmetic.
constexpr double kFewUtterancesPerThread = 4;
constexpr double kFewFrames = 256;
constexpr int64_t kFewMultiplyAdds = 500'000;
// A GPU takes about as long for a time step of this many utterances as for one.
constexpr double kFewUtterancesOnGpu = 16;

std::pair<std::string, std::string> Judge(const Speed& speed, const Effort& effort,
                                          const Yardstick& yardstick) {
  const double other_share = 1 - speed.waiting_share - speed.computing_share - speed.syncing_share;
  const bool contended = !yardstick.on_gpu && yardstick.num_threads <= yardstick.num_cores &&
                         speed.queued_share > kMuchQueuing;
  if (speed.waiting_share > kMuchWaiting && !contended) {
    return {"data",
            fmt::format("slow: {:.0f}% of the time goes in waiting for data. If storage is "
                        "slow, give --cache-dir a local disk; else leave the loader a core.",
                        100 * speed.waiting_share)};
  }
  if (speed.slowest_excess > kMuchExcess) {
    return {"rank",
            fmt::format("slow: rank {} on {} takes {:.0f}% longer than the mean, and all wait for "
                        "it. Check what else uses its device and storage; with few utterances a "
                        "step, raise --num-sequence or --sync-period.",
                        speed.slowest_rank, yardstick.hosts[speed.slowest_rank],
                        100 * speed.slowest_excess)};
  }
  if (contended) {
    return {"contention",
            fmt::format("slow: other processes hold the cores, and {:.0f}% of the time goes in "
                        "waiting for one. Stop them, or ask the scheduler for cores of your own.",
                        100 * speed.queued_share)};
  }
  if (speed.syncing_share > kMuchSyncing) {
    return {"sync",
            fmt::format("slow: {:.0f}% of the time goes in synchronising. Use --sync=average "
                        "with a longer --sync-period, larger batches, or fewer hosts.",
                        100 * speed.syncing_share)};
  }
  if (other_share > kMuchOther) {
    return {
        "overhead",
        fmt::format("slow: {:.0f}% of the time goes in validation and checkpoints. Use a smaller "
                    "validation set, a longer --checkpoint-interval or a faster disk.",
                    100 * other_share)};
  }
  if (!yardstick.on_gpu && yardstick.num_threads > yardstick.num_cores) {
    return {"threads", fmt::format("slow: {} threads share {} cores. Lower --num-threads.",
                                   yardstick.num_threads, yardstick.num_cores)};
  }
  if (speed.share_of_peak >= kGoodShareOfPeak * speed.computing_share) {
    return {"normal", "normal: the arithmetic is what takes the time, near the device's limit."};
  }
  const std::string of_gpu_peak =
      fmt::format("{:.1f}% of the {:.1f} TFLOP/s that this GPU reached on a large matrix product",
                  100 * speed.share_of_peak, yardstick.peak_rate / 1e12);
  if (yardstick.on_gpu && speed.share_of_peak >= kFairShareOfGpuPeak * speed.computing_share) {
    return {"normal", fmt::format("normal: {}.", of_gpu_peak)};
  }
  const double steps = std::max<int64_t>(effort.steps, 1);
  // The two directions give two threads work on the same utterances.
  const int shares = std::max(1, yardstick.num_threads / 2);
  const double few = yardstick.on_gpu ? kFewUtterancesOnGpu : kFewUtterancesPerThread * shares;
  if (effort.utterances / steps < few || effort.frames / steps < kFewFrames * shares) {
    return {"batch",
            fmt::format("slow: a batch of {:.1f} utterances and {:.0f} frames is too small "
                        "for the device. Raise --num-sequence and --frame-limit.",
                        effort.utterances / steps, effort.frames / steps)};
  }
  if (yardstick.on_gpu) {
    return {"device",
            fmt::format("slow: {}. A recurrent or small network needs larger batches to keep a GPU "
                        "busy. Otherwise, check with nvidia-smi whether another job uses it.",
                        of_gpu_peak)};
  }
  if (yardstick.multiply_adds < kFewMultiplyAdds * shares) {
    return {"network", "normal for so small a network, which cannot keep the device busy."};
  }
  return {
      "device",
      "slow, though data and batches are in order. Check whether other jobs use the same cores."};
}

}  // namespace

double SecondsQueued() {
  int64_t running_ns = 0;
  int64_t queued_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> queued_ns;
  return 1e-9 * queued_ns;
}

Effort& Effort::operator+=(const Effort& other) {
  steps += other.steps;
  utterances += other.utterances;
  frames += other.frames;
  stored_frames += other.stored_frames;
  waiting_seconds += other.waiting_seconds;
  computing_seconds += other.computing_seconds;
  syncing_seconds += other.syncing_seconds;
  other_seconds += other.other_seconds;
  queued_seconds += other.queued_seconds;
  return *this;
}

Speed::Speed(std::span<const Effort> efforts, const Yardstick& yardstick) {
  Effort effort;
  for (const Effort& of_rank : efforts) effort += of_rank;
  const double num_ranks = efforts.size();
  const double rank_seconds = std::max(effort.seconds(), 1e-9);
  seconds = rank_seconds / num_ranks;
  frames_per_second = effort.frames / seconds;
  audio_hours_per_hour = effort.stored_frames * yardstick.frame_shift / seconds;
  gflops = 6e-9 * yardstick.multiply_adds * frames_per_second;
  share_of_peak = 1e9 * gflops / (yardstick.peak_rate * num_ranks);
  waiting_share = effort.waiting_seconds / rank_seconds;
  computing_share = effort.computing_seconds / rank_seconds;
  syncing_share = effort.syncing_seconds / rank_seconds;
  queued_share = std::min(effort.queued_seconds / rank_seconds, 1.0);
  const auto slowest = std::ranges::max_element(efforts, {}, &Effort::busy_seconds);
  slowest_rank = static_cast<int>(slowest - efforts.begin());
  slowest_excess = slowest->busy_seconds() * num_ranks / std::max(effort.busy_seconds(), 1e-9) - 1;
  std::tie(diagnosis, verdict) = Judge(*this, effort, yardstick);
}

}  // namespace ossicle
