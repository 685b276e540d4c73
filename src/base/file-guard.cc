#include "base/file-guard.h"

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>

#include "base/error.h"

namespace ossicle {
namespace {

/// The time is there because a new file may get the inode of one that was removed.
using FileId = std::tuple<dev_t, ino_t, int64_t, int64_t>;

std::optional<FileId> IdOf(const struct stat& status) {
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return FileId{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::optional<FileId> IdOf(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? IdOf(status) : std::nullopt;
}

struct FileRegistry {
  std::mutex mutex;
  bool guarded = false;
  std::set<FileId> inputs;
  std::set<FileId> replaceable;
  std::map<std::string, std::optional<FileId>> outputs;  ///< what each would replace, by real path
};

FileRegistry& Registry() {
  static FileRegistry files;
  return files;
}

[[noreturn]] void Refuse(const std::string& name) {
  throw Error(
      "{} is both an input and an output of this command, and what it holds would be lost. Give "
      "the output another name.",
      name);
}

void Protect(const std::optional<FileId>& id, const std::string& name) {
  FileRegistry& files = Registry();
  const std::lock_guard guard(files.mutex);
  if (!files.guarded || !id || files.replaceable.contains(*id)) return;
  files.inputs.insert(*id);
  for (const auto& [path, replaced] : files.outputs) {
    if (replaced == id) Refuse(name);
  }
}

}  // namespace

FileGuard::FileGuard() {
  const std::lock_guard guard(Registry().mutex);
  Registry().guarded = true;
}

FileGuard::~FileGuard() {
  FileRegistry& files = Registry();
  const std::lock_guard guard(files.mutex);
  files.guarded = false;
  files.inputs.clear();
  files.replaceable.clear();
}

void ProtectInput(const std::string& path) { Protect(IdOf(path), path); }

void ProtectInput(int descriptor, const std::string& name) {
  struct stat status {};
  if (fstat(descriptor, &status) == 0) Protect(IdOf(status), name);
}

void AllowReplacing(const std::string& path) {
  const std::optional<FileId> id = IdOf(path);
  FileRegistry& files = Registry();
  const std::lock_guard guard(files.mutex);
  if (!files.guarded || !id) return;
  files.inputs.erase(*id);
  files.replaceable.insert(*id);
}

void RequireNotInput(const std::string& path) {
  const std::optional<FileId> id = IdOf(path);
  const std::lock_guard guard(Registry().mutex);
  if (id && Registry().inputs.contains(*id)) Refuse(path);
}

OutputClaim::OutputClaim(const std::string& path) : path_(path) {
  RequireNotInput(path);
  std::error_code ignored;  // Writing will say what is wrong.
  const std::string real_path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  const std::optional<FileId> replaced = IdOf(path);
  FileRegistry& files = Registry();
  const std::lock_guard guard(files.mutex);
  if (!files.guarded || real_path.empty()) return;
  if (!files.outputs.emplace(real_path, replaced).second) {
    throw Error("two outputs of this command would be written to {}. Give each its own name.",
                path);
  }
  real_path_ = real_path;
}

OutputClaim::~OutputClaim() {
  const std::lock_guard guard(Registry().mutex);
  Registry().outputs.erase(real_path_);
}

}  // namespace ossicle
