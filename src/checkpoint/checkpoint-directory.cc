#include "checkpoint/checkpoint-directory.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

#include "base/file-guard.h"
#include "base/log.h"
#include "import/open-model.h"
#include "io/temporary-file.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "epoch-";
constexpr std::string_view kSuffix = ".ckpt";

/// Names sort as their positions do.
std::string NameFor(int epochs_done, int batches_done) {
  return fmt::format("{}{:05}-batch-{:08}{}", kPrefix, epochs_done, batches_done, kSuffix);
}

/// Copies that a user made under other names are not ours to load or remove.
bool IsCheckpointName(std::string_view name) {
  return std::ranges::equal(name, NameFor(0, 0), [](char c, char pattern) {
    return pattern == '0' ? c >= '0' && c <= '9' : c == pattern;
  });
}

}  // namespace

void CheckpointOptions::Register(Options& options) {
  options.Add("checkpoint-dir", &dir,
              "Save checkpoints here after each epoch and by time, and carry on from the newest.");
  options.Add("checkpoint-interval", &interval_seconds, "Seconds between checkpoints in an epoch.");
  options.Add("keep-checkpoints", &num_kept, "How many of the newest to keep.");
}

void CheckpointOptions::Check() const {
  RequireAtLeast("--checkpoint-interval", interval_seconds, 0);
  RequireAtLeast("--keep-checkpoints", num_kept, 1);
}

CheckpointDirectory::CheckpointDirectory(CheckpointOptions options) : options_(std::move(options)) {
  if (!enabled()) return;
  std::error_code failure;
  fs::create_directories(options_.dir, failure);
  if (failure) throw Error("cannot make --checkpoint-dir={}: {}.", options_.dir, failure.message());
  lock_.emplace(options_.dir + "/.lock", options_.dir);
  const TemporaryFile write_probe(fs::path(options_.dir) / NameFor(0, 0));

  for (const fs::directory_entry& entry : fs::directory_iterator(options_.dir)) {
    const std::string name = entry.path().filename();
    const size_t mark = name.find(kPartialMark);
    if (mark != std::string::npos && IsCheckpointName(name.substr(0, mark))) fs::remove(entry);
  }
}

std::vector<std::string> CheckpointDirectory::List() const {
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(options_.dir)) {
    if (IsCheckpointName(entry.path().filename().string())) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::optional<StoredCheckpoint> CheckpointDirectory::LoadNewest() const {
  if (!enabled()) return std::nullopt;
  std::vector<std::string> paths = List();
  std::ranges::reverse(paths);
  for (const std::string& path : paths) {
    ModelFile file;
    try {
      file = OpenModelFile(path);
    } catch (const Error& error) {
      Warn("passing over {}", error.what());
      continue;
    }
    return StoredCheckpoint{path, At(path, [&] { return Checkpoint::FromFile(file); })};
  }
  if (paths.empty()) return std::nullopt;
  throw Error("no checkpoint in {} can be read. Remove them to start afresh.", options_.dir);
}

void CheckpointDirectory::StartSaving(Checkpoint checkpoint, bool remove_old) {
  since_save_.Restart();
  saving_ = std::async(std::launch::async, [=, this, checkpoint = std::move(checkpoint)]() mutable {
    // The future keeps this closure, so the tensors are taken out of it to be freed when written.
    Save(std::exchange(checkpoint, {}), remove_old);
  });
}

void CheckpointDirectory::FinishSaving() {
  if (saving_.valid()) saving_.get();
}

void CheckpointDirectory::PollSaving() {
  if (saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    saving_.get();
  }
}

void CheckpointDirectory::Save(const Checkpoint& checkpoint, bool remove_old) const {
  const TrainState& state = checkpoint.state;
  const std::string latest =
      fs::path(options_.dir) / NameFor(state.epochs_done, state.position.batches_done);
  AllowReplacing(latest);  // If there is one, it was read and passed over as damaged.
  checkpoint.ToFile().Write(latest, /*binary=*/true);
  // One with a later name is damaged, or of an epoch that has since been started again.
  for (const std::string& path : List()) {
    if (path > latest) fs::remove(path);
  }
  if (!remove_old) return;
  const std::vector<std::string> paths = List();
  for (int i = 0; i < std::ssize(paths) - options_.num_kept; ++i) fs::remove(paths[i]);
}

}  // namespace ossicle
