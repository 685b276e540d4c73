#include "train/checkpoint-reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "checkpoint/checkpoint-part.h"

namespace ossicle {
namespace {

constexpr std::string_view kPurpose = "to read a checkpoint";

/// Runs `read` on every rank. Returns the first of their Errors, or nothing.
std::string FirstFailure(Synchronizer& ranks, const std::function<void()>& read) {
  std::string mine;
  ranks.RunWithHeartbeat(kPurpose, [&] {
    try {
      read();
    } catch (const Error& error) {
      mine = error.what();
    }
  });
  for (const std::string& failure : ranks.AllGather(mine, kPurpose)) {
    if (!failure.empty()) return failure;
  }
  return "";
}

/// This rank's terms of the mean of the parts. Empty if there are fewer parts than its number.
std::vector<float> ReadShareOfMean(const CheckpointParts& parts, int num_parts,
                                   const Synchronizer& ranks) {
  std::vector<float> sum;
  for (int part = ranks.rank(); part < num_parts; part += ranks.size()) {
    const SharedFloats moments = parts.Read(part);
    if (sum.empty()) sum.resize(moments.size());
    if (moments.size() != sum.size()) throw Error("its parts differ in size.");
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += moments[i] / num_parts;
  }
  return sum;
}

/// Sets `moments`. Returns what is wrong with the parts, or nothing, alike on all ranks.
std::string ReadParts(const CheckpointParts& parts, int num_parts, Synchronizer& ranks,
                      bool averaging, SharedFloats& moments) {
  if (averaging && num_parts == ranks.size()) {
    return FirstFailure(ranks, [&] { moments = parts.Read(ranks.rank()); });
  }
  std::vector<float> mean;
  std::string failure =
      FirstFailure(ranks, [&] { mean = ReadShareOfMean(parts, num_parts, ranks); });
  if (!failure.empty()) return failure;
  mean.resize(ranks.Broadcast(mean.size(), kPurpose));
  ranks.AllReduce(mean, kPurpose);
  moments = std::move(mean);
  return "";
}

}  // namespace

NewestCheckpoint ReadNewestCheckpoint(const CheckpointDirectory& directory, Synchronizer& ranks,
                                      bool averaging) {
  for (std::string passed_over;;) {
    NewestCheckpoint newest;
    ranks.RunWithHeartbeat(kPurpose, [&] { newest.stored = directory.LoadNewest(passed_over); });

    const Checkpoint* checkpoint = newest.stored ? &newest.stored->checkpoint : nullptr;
    const std::string id = ranks.Broadcast(checkpoint ? checkpoint->parts_id : "", kPurpose);
    if (id.empty()) return newest;
    const std::string path = ranks.Broadcast(checkpoint ? newest.stored->path : "", kPurpose);
    const size_t num_parts =
        ranks.Broadcast(checkpoint ? checkpoint->state.ranks.size() : 0, kPurpose);

    const std::string failure =
        ReadParts({path, id}, static_cast<int>(num_parts), ranks, averaging, newest.moments);
    if (failure.empty()) return newest;
    if (ranks.is_root()) Warn("passing over {}: {}", path, failure);
    passed_over = path;
  }
}

}  // namespace ossicle
