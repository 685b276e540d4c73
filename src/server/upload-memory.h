#pragma once

#include <cstdint>
#include <functional>

#include "audio/confinement.h"
#include "server/quota.h"

namespace ossicle {

/// What one upload, and all that is decoded from it, holds of the memory for clients. Bytes count
/// as they arrive, so a client cannot hold any by announcing them.
class UploadMemory {
 public:
  /// `check` is called whenever more is wanted, and throws to abandon the upload and its decoding.
  UploadMemory(
      Quota& memory, double max_seconds, std::function<void()> check = [] {},
      std::counting_semaphore<>* ffmpeg_turns = nullptr);

  /// For the upload's ByteStore, which then throws a Refusal when there is no room.
  const Confinement* confinement() const { return &confinement_; }

 private:
  void Reserve(int64_t bytes);

  const int64_t most_;
  const std::function<void()> check_;
  Quota::Share share_;
  Confinement confinement_;
};

}  // namespace ossicle
