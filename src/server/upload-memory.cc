#include "server/upload-memory.h"

#include <utility>

#include "server/http.h"

namespace ossicle {

UploadMemory::UploadMemory(Quota& memory, double max_seconds, std::function<void()> check,
                           std::counting_semaphore<>* ffmpeg_turns)
    : most_(memory.most_for_one()),
      check_(std::move(check)),
      share_(memory),
      confinement_{max_seconds, [this](int64_t bytes) { Reserve(bytes); }, ffmpeg_turns} {}

void UploadMemory::Reserve(int64_t bytes) {
  check_();
  if (bytes == 0 || share_.TryGrowFairly(bytes)) return;
  if (share_.size() + bytes > most_) {
    throw Refusal({413, "file_too_large", "file"},
                  "the file and its decoded samples need over {:g} MB of memory. Split it, or send "
                  "it as FLAC or MP3, which are decoded piece by piece.",
                  static_cast<double>(most_) / 1e6);
  }
  throw Refusal({503, "out_of_memory"}, "other clients fill the server's memory. Try again soon.");
}

}  // namespace ossicle
