#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ossicle {

/// One rank's work in a stretch of training, and where its time went.
struct Profile {
  int64_t steps = 0;
  int64_t utterances = 0;
  int64_t frames = 0;         ///< of the network's output; there is no padding
  int64_t stored_frames = 0;  ///< as on the disk
  double waiting_seconds = 0;
  double computing_seconds = 0;
  double syncing_seconds = 0;    ///< waiting for other ranks, and exchanging numbers
  double other_seconds = 0;      ///< validation and checkpoints
  double run_queue_seconds = 0;  ///< the part of all those in which it waited for a core

  double busy_seconds() const { return waiting_seconds + computing_seconds; }
  double seconds() const { return busy_seconds() + syncing_seconds + other_seconds; }
  Profile& operator+=(const Profile& other);
};

/// How long this thread has been ready to run but without a core; 0 if the kernel does not say.
double RunQueueSeconds();

/// The network and the hardware, against which a throughput is judged.
struct ThroughputReference {
  int64_t multiply_adds = 0;  ///< to score a frame
  double peak_rate = 0;       ///< of one device, as Device::MeasurePeakRate gives it
  double frame_shift = 0;
  int num_threads = 1;
  int num_cores = 1;
  bool on_gpu = false;
  std::vector<std::string> hosts = {""};  ///< by rank
};

/// The profiles of all ranks as rates and shares, and the bottleneck that they show. Arithmetic
/// counts as six operations for each multiply-add of scoring.
struct Throughput {
  Throughput(std::span<const Profile> profiles, const ThroughputReference& reference);

  double seconds;
  double frames_per_second;
  double audio_hours_per_hour;
  double gflops;
  double share_of_peak;
  double waiting_share;
  double computing_share;
  double syncing_share;
  double run_queue_share;
  int slowest_rank;
  double slowest_excess;  ///< by what share it is busy for longer than the mean

  std::string diagnosis;  ///< one word, such as "normal" or "data"
  std::string verdict;    ///< the same as a sentence, with the cure
};

}  // namespace ossicle
