#include "train/throughput.h"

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

/// Returns the diagnosis and the verdict. The first cause that applies is the one to cure first.
std::pair<std::string, std::string> FindBottleneck(const Throughput& speed, const Profile& profile,
                                                   const ThroughputReference& reference) {
  const double other_share = 1 - speed.waiting_share - speed.computing_share - speed.syncing_share;
  const bool contended = !reference.on_gpu && reference.num_threads <= reference.num_cores &&
                         speed.run_queue_share > kMuchQueuing;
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
                        speed.slowest_rank, reference.hosts[speed.slowest_rank],
                        100 * speed.slowest_excess)};
  }
  if (contended) {
    return {"contention",
            fmt::format("slow: other processes hold the cores, and {:.0f}% of the time goes in "
                        "waiting for one. Stop them, or ask the scheduler for cores of your own.",
                        100 * speed.run_queue_share)};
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
  if (!reference.on_gpu && reference.num_threads > reference.num_cores) {
    return {"threads", fmt::format("slow: {} threads share {} cores. Lower --num-threads.",
                                   reference.num_threads, reference.num_cores)};
  }
  if (speed.share_of_peak >= kGoodShareOfPeak * speed.computing_share) {
    return {"normal", "normal: the arithmetic is what takes the time, near the device's limit."};
  }
  const std::string of_gpu_peak =
      fmt::format("{:.1f}% of the {:.1f} TFLOP/s that this GPU reached on a large matrix product",
                  100 * speed.share_of_peak, reference.peak_rate / 1e12);
  if (reference.on_gpu && speed.share_of_peak >= kFairShareOfGpuPeak * speed.computing_share) {
    return {"normal", fmt::format("normal: {}.", of_gpu_peak)};
  }
  const double steps = std::max<int64_t>(profile.steps, 1);
  // The two directions give two threads work on the same utterances.
  const int shares = std::max(1, reference.num_threads / 2);
  const double few = reference.on_gpu ? kFewUtterancesOnGpu : kFewUtterancesPerThread * shares;
  if (profile.utterances / steps < few || profile.frames / steps < kFewFrames * shares) {
    return {"batch",
            fmt::format("slow: a batch of {:.1f} utterances and {:.0f} frames is too small "
                        "for the device. Raise --num-sequence and --frame-limit.",
                        profile.utterances / steps, profile.frames / steps)};
  }
  if (reference.on_gpu) {
    return {"device",
            fmt::format("slow: {}. A recurrent or small network needs larger batches to keep a GPU "
                        "busy. Otherwise, check with nvidia-smi whether another job uses it.",
                        of_gpu_peak)};
  }
  if (reference.multiply_adds < kFewMultiplyAdds * shares) {
    return {"network", "normal for so small a network, which cannot keep the device busy."};
  }
  return {
      "device",
      "slow, though data and batches are in order. Check whether other jobs use the same cores."};
}

}  // namespace

double RunQueueSeconds() {
  int64_t running_ns = 0;
  int64_t queued_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> queued_ns;
  return 1e-9 * queued_ns;
}

Profile& Profile::operator+=(const Profile& other) {
  steps += other.steps;
  utterances += other.utterances;
  frames += other.frames;
  stored_frames += other.stored_frames;
  waiting_seconds += other.waiting_seconds;
  computing_seconds += other.computing_seconds;
  syncing_seconds += other.syncing_seconds;
  other_seconds += other.other_seconds;
  run_queue_seconds += other.run_queue_seconds;
  return *this;
}

Throughput::Throughput(std::span<const Profile> profiles, const ThroughputReference& reference) {
  Profile profile;
  for (const Profile& of_rank : profiles) profile += of_rank;
  const double num_ranks = profiles.size();
  const double rank_seconds = std::max(profile.seconds(), 1e-9);
  seconds = rank_seconds / num_ranks;
  frames_per_second = profile.frames / seconds;
  audio_hours_per_hour = profile.stored_frames * reference.frame_shift / seconds;
  gflops = 6e-9 * reference.multiply_adds * frames_per_second;
  share_of_peak = 1e9 * gflops / (reference.peak_rate * num_ranks);
  waiting_share = profile.waiting_seconds / rank_seconds;
  computing_share = profile.computing_seconds / rank_seconds;
  syncing_share = profile.syncing_seconds / rank_seconds;
  run_queue_share = std::min(profile.run_queue_seconds / rank_seconds, 1.0);
  const auto slowest = std::ranges::max_element(profiles, {}, &Profile::busy_seconds);
  slowest_rank = static_cast<int>(slowest - profiles.begin());
  slowest_excess = slowest->busy_seconds() * num_ranks / std::max(profile.busy_seconds(), 1e-9) - 1;
  std::tie(diagnosis, verdict) = FindBottleneck(*this, profile, reference);
}

}  // namespace ossicle
