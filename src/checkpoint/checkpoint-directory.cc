#include "checkpoint/checkpoint-directory.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/file-guard.h"
#include "base/log.h"
#include "checkpoint/checkpoint-part.h"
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

/// Whether `rest`, after a checkpoint's name, makes that of a part. A user's ".rank-0.gz" does not.
bool IsPartSuffix(std::string_view rest) {
  return rest.starts_with(kPartMark) &&
         rest.find_first_not_of("0123456789", kPartMark.size()) == std::string_view::npos;
}

/// Where a checkpoint waits for its parts.
std::string StagedPath(const std::string& path) {
  return fmt::format("{}{}staged", path, kPartialMark);
}

}  // namespace

std::string CheckpointPath(const std::string& dir, const TrainState& state) {
  return fs::path(dir) / NameFor(state.epochs_done, state.position.batches_done);
}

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
  lock_.emplace(options_.dir + "/.lock", options_.dir, options_.lock_patience);
  RemoveLeftovers();
  const TemporaryFile write_probe(CheckpointPath(options_.dir, {}));
}

void CheckpointDirectory::RemoveLeftovers() const {
  const size_t name_size = NameFor(0, 0).size();
  for (const fs::directory_entry& entry : fs::directory_iterator(options_.dir)) {
    const std::string name = entry.path().filename();
    const std::string owner = name.substr(0, name_size);
    if (!IsCheckpointName(owner)) continue;
    const std::string_view rest = std::string_view(name).substr(name_size);
    const bool is_orphan = IsPartSuffix(rest) && !fs::exists(fs::path(options_.dir) / owner);
    if (is_orphan || rest.find(kPartialMark) != std::string::npos) fs::remove(entry);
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

std::optional<StoredCheckpoint> CheckpointDirectory::LoadNewest(const std::string& before) const {
  if (!enabled()) return std::nullopt;
  std::vector<std::string> paths = List();
  std::ranges::reverse(paths);
  for (const std::string& path : paths) {
    if (!before.empty() && path >= before) continue;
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
  if (!before.empty()) {
    throw Error(
        "no checkpoint in {} has all its parts. Put its {}* files beside it. To go on from its "
        "weights alone, give it as the input model, with a new --checkpoint-dir.",
        options_.dir, kPartMark);
  }
  throw Error("no checkpoint in {} can be read. Remove them to start afresh.", options_.dir);
}

void CheckpointDirectory::Write(const Checkpoint& checkpoint) const {
  const std::string path = CheckpointPath(options_.dir, checkpoint.state);
  AllowReplacing(path);  // If there is one, it was read and passed over as damaged.
  checkpoint.ToFile().Write(checkpoint.parts_id.empty() ? path : StagedPath(path), /*binary=*/true);
}

void CheckpointDirectory::Commit(const std::string& path, bool remove_old) const {
  std::error_code failure;
  if (fs::exists(StagedPath(path))) fs::rename(StagedPath(path), path, failure);
  if (failure) throw Error("cannot write to {}: {}.", path, failure.message());

  // One with a later name is damaged, or of an epoch that has since been started again.
  for (const std::string& other : List()) {
    if (other > path) fs::remove(other);
  }
  const std::vector<std::string> paths = List();
  for (int i = 0; remove_old && i < std::ssize(paths) - options_.num_kept; ++i) {
    fs::remove(paths[i]);
  }
  RemoveLeftovers();
}

}  // namespace ossicle
