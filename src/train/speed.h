#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ossicle {

/// One rank's work in a stretch of training, and where its time went.
struct Effort {
  int64_t steps = 0;
  int64_t utterances = 0;
  int64_t frames = 0;         ///< of the network's output; there is no padding
  int64_t stored_frames = 0;  ///< as on the disk
  double waiting_seconds = 0;
  double computing_seconds = 0;
  double syncing_seconds = 0;  ///< waiting for other ranks, and exchanging numbers
  double other_seconds = 0;    ///< validation and checkpoints
  double queued_seconds = 0;   ///< the part of all those in which it waited for a core

  double busy_seconds() const { return waiting_seconds + computing_seconds; }
  double seconds() const { return busy_seconds() + syncing_seconds + other_seconds; }
  Effort& operator+=(const Effort& other);
};

/// How long this thread has been ready to run but without a core; 0 if the kernel does not say.
double SecondsQueued();

/// What an Effort is measured against.
struct Yardstick {
  int64_t multiply_adds = 0;  ///< to score a frame
  double peak_rate = 0;       ///< one device's operations a second on a large matrix product
  double frame_shift = 0;
  int num_threads = 1;
  int num_cores = 1;
  bool on_gpu = false;
  std::vector<std::string> hosts = {""};  ///< by rank
};

/// The efforts of all ranks as rates and shares. Arithmetic counts as six operations for each
/// multiply-add of scoring.
struct Speed {
  Speed(std::span<const Effort> efforts, const Yardstick& yardstick);

  double seconds;
  double frames_per_second;
  double audio_hours_per_hour;
  double gflops;
  double share_of_peak;
  double waiting_share;
  double computing_share;
  double syncing_share;
  double queued_share;
  int slowest_rank;
  double slowest_excess;  ///< by what share it is busy for longer than the mean

  std::string diagnosis;  ///< one word, such as "normal" or "data"
  std::string verdict;    ///< the same as a sentence, with the cure
};

}  // namespace ossicle
