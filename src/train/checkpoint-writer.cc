#include "train/checkpoint-writer.h"

#include <chrono>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/host.h"
#include "checkpoint/checkpoint-part.h"
#include "io/checksum.h"
#include "io/temporary-file.h"

namespace ossicle {
namespace {

constexpr std::string_view kPurpose = "to write a checkpoint";

/// The state holds the losses so far, so two runs that share it have the same moments too.
std::string IdOf(const TrainState& state) {
  const std::string json = state.ToJson();
  return fmt::format("{:08x}", Crc32(std::as_bytes(std::span(json))));
}

}  // namespace

CheckpointWriter::CheckpointWriter(const CheckpointOptions& options,
                                   const CheckpointDirectory& directory, Synchronizer& ranks,
                                   bool in_parts)
    : options_(options), directory_(directory), ranks_(ranks), in_parts_(in_parts) {
  if (in_parts && !options.dir.empty()) RequireSharedFolder();
}

/// On a disk that each host has to itself, the parts would be lost to a job on other hosts.
void CheckpointWriter::RequireSharedFolder() {
  const std::string path = CheckpointPath(options_.dir, {});
  std::optional<TemporaryFile> probe;
  if (ranks_.is_root()) probe.emplace(path);
  const std::string roots_probe = ranks_.Broadcast(probe ? probe->path() : "", kPurpose);
  if (!std::filesystem::exists(roots_probe)) {
    throw Error(
        "--checkpoint-dir={} is not the same folder on {} as on the host of rank 0. Each rank "
        "writes a part of a checkpoint, so give a folder that all hosts share.",
        options_.dir, HostName());
  }
  if (!probe) probe.emplace(path);
  ranks_.Barrier(kPurpose);
}

bool CheckpointWriter::Due() const {
  return directory_.enabled() && since_start_.Seconds() >= options_.interval_seconds;
}

void CheckpointWriter::Start(Checkpoint checkpoint, bool remove_old) {
  since_start_.Restart();
  const std::string path = CheckpointPath(options_.dir, checkpoint.state);
  if (in_parts_) {
    checkpoint.parts_id =
        ranks_.Broadcast(ranks_.is_root() ? IdOf(checkpoint.state) : "", kPurpose);
    pending_ = {path, remove_old};
  }
  const auto write = [this, path, remove_old, rank = ranks_.rank()](Checkpoint mine) {
    if (in_parts_) {
      CheckpointParts{path, mine.parts_id}.Write(rank, std::exchange(mine.moments, {}).front());
    }
    if (rank > 0) return;
    directory_.Write(mine);
    if (!in_parts_) directory_.Commit(path, remove_old);
  };
  // As an argument, the tensors are freed once they are written.
  work_ = std::async(std::launch::async, write, std::move(checkpoint));
}

bool CheckpointWriter::IsBusy() {
  if (!work_.valid()) return false;
  if (work_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return true;
  work_.get();
  return false;
}

void CheckpointWriter::Commit() {
  const std::optional<Pending> pending = std::exchange(pending_, std::nullopt);
  if (!pending || !ranks_.is_root()) return;
  work_ = std::async(std::launch::async,
                     [this, whole = *pending] { directory_.Commit(whole.path, whole.remove_old); });
}

void CheckpointWriter::Finish() {
  WaitForAllRanks();
  if (!pending_) return;
  Commit();
  WaitForAllRanks();
}

void CheckpointWriter::WaitForAllRanks() {
  ranks_.RunWithHeartbeat(kPurpose, [&] {
    if (work_.valid()) work_.get();
  });
}

}  // namespace ossicle
