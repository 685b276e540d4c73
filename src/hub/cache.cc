#include "hub/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "hub/name.h"
#include "io/temporary-file.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

fs::path WithFolder(fs::path path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) throw CacheWriteError(path.parent_path(), error.value());
  return path;
}

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

}  // namespace

Error CacheWriteError(const std::string& path, int error_number) {
  const bool full = error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG;
  return Error("cannot write to {}: {}. {}", path, std::strerror(error_number),
               full ? "Make room, and the download will go on from where it stopped; or set "
                      "HF_HUB_CACHE to a folder on another disk."
                    : "Set HF_HUB_CACHE to a folder that you can write to.");
}

CacheLock::CacheLock(const std::string& path, const std::string& what) {
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor_ < 0) descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  const Timer timer;
  bool announced = false;
  while (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (!announced && timer.Seconds() > 2) {
      Log("Waiting for another process, which is fetching {}.", what);
      announced = true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(announced ? 250 : 10));
  }
}

CacheLock::~CacheLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

HubCache::HubCache(const std::string& root, const std::string& id) {
  std::string name = "models--" + id;
  name.replace(name.find('/'), 1, "--");
  folder_ = fs::absolute(root) / name;
  locks_ = fs::absolute(root) / ".locks" / name;
}

std::optional<std::string> HubCache::ReadRef(const std::string& revision) const {
  std::ifstream file(folder_ / "refs" / revision);
  std::string line;
  std::getline(file, line);
  const std::string_view commit = Trim(line);
  return IsCommit(commit) ? std::optional<std::string>(commit) : std::nullopt;
}

void HubCache::WriteRef(const std::string& revision, const std::string& commit) {
  const std::string path = WithFolder(folder_ / "refs" / revision);
  TemporaryFile file(path);
  // With no line break, which huggingface_hub would take for a part of the commit.
  if (write(file.descriptor(), commit.data(), commit.size()) != std::ssize(commit)) {
    throw CacheWriteError(path, errno);
  }
  file.Rename();
}

std::string HubCache::ClaimRef(const std::string& revision, const std::string& commit) {
  const CacheLock lock(LockPath("refs"), revision);
  if (const std::optional<std::string> claimed = ReadRef(revision)) return *claimed;
  WriteRef(revision, commit);
  return commit;
}

std::optional<std::string> HubCache::Find(const std::string& commit,
                                          const std::string& file) const {
  const fs::path path = folder_ / "snapshots" / commit / file;
  return IsFile(path) ? std::optional<std::string>(path) : std::nullopt;
}

bool HubCache::HasWeights(const std::string& commit) const {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_ / "snapshots" / commit, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("model") && name.ends_with(".safetensors") && IsFile(entry)) return true;
  }
  return false;
}

bool HubCache::IsMarkedAbsent(const std::string& commit, const std::string& file) const {
  return IsFile(folder_ / ".no_exist" / commit / file);
}

void HubCache::MarkAbsent(const std::string& commit, const std::string& file) {
  // Failing costs only a request next time.
  const fs::path path = folder_ / ".no_exist" / commit / file;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const std::ofstream mark(path, std::ios::app);
}

std::string HubCache::BlobPath(const std::string& name) {
  return WithFolder(folder_ / "blobs" / name);
}

std::string HubCache::LockPath(const std::string& name) {
  return WithFolder(locks_ / (name + ".lock"));
}

std::string HubCache::Link(const std::string& commit, const std::string& file,
                           const std::string& blob) {
  const fs::path path = WithFolder(folder_ / "snapshots" / commit / file);
  const fs::path target = folder_ / "blobs" / blob;
  std::error_code ignored;
  fs::remove(folder_ / ".no_exist" / commit / file, ignored);
  if (IsFile(path)) return path;
  fs::remove(path, ignored);  // It may be a link to a blob that was deleted.
  if (symlink(target.lexically_relative(path.parent_path()).c_str(), path.c_str()) == 0 ||
      errno == EEXIST) {
    return path;
  }
  // On a file system without links the snapshot holds the contents, as in huggingface_hub.
  const bool no_links = errno == EPERM || errno == ENOTSUP || errno == ENOSYS;
  if (no_links && std::rename(target.c_str(), path.c_str()) == 0) return path;
  throw CacheWriteError(path, errno);
}

}  // namespace ossicle
