#include "io/temporary-file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <utility>
#include <vector>

#include "base/error.h"

namespace ossicle {
namespace {

// A fixed table of atomics, because a signal handler may neither lock nor allocate.
std::array<std::atomic<const char*>, 32> unfinished_paths;

void RemoveUnfinishedAndDie(int signal_number) {
  for (const auto& slot : unfinished_paths) {
    if (const char* path = slot.load()) unlink(path);
  }
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

void HandleFatalSignals() {
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction present {};
    sigaction(signal_number, nullptr, &present);
    if (present.sa_handler == SIG_DFL) std::signal(signal_number, RemoveUnfinishedAndDie);
  }
}

void ReplaceSlot(const char* old_path, const char* new_path) {
  for (auto& slot : unfinished_paths) {
    const char* expected = old_path;
    if (slot.compare_exchange_strong(expected, new_path)) return;
  }
}

/// Whether the two files now have the same access list, or both have none.
bool CopyAccessList(const std::string& from, int to) {
  constexpr const char* kAttribute = "system.posix_acl_access";
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = getxattr(from.c_str(), kAttribute, list.data(), list.size());
  if (size >= 0) return fsetxattr(to, kAttribute, list.data(), size, 0) == 0;
  // A new file has its folder's default list.
  return fremovexattr(to, kAttribute) == 0 || errno == ENODATA || errno == ENOTSUP;
}

}  // namespace

TemporaryFile::TemporaryFile(std::string final_path, Access access)
    : final_path_(std::move(final_path)) {
  static std::once_flag once;
  std::call_once(once, HandleFatalSignals);

  std::error_code ignored;
  const bool replaces =
      access == Access::kAsReplaced && std::filesystem::is_regular_file(final_path_, ignored);
  // It begins private, because whoever opens a file can go on reading it after its mode narrows.
  const mode_t mode = replaces || access == Access::kPrivate ? 0600 : 0666;
  // Process ids repeat across the nodes that share a folder.
  for (int number = getpid(); descriptor_ < 0; ++number) {
    path_ = fmt::format("{}{}{}", final_path_, kPartialMark, number);
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor_ < 0 && errno != EEXIST) {
      throw Error("cannot write to {}: {}.{}", final_path_, std::strerror(errno),
                  errno == ENOENT ? " Make its folder first." : "");
    }
  }
  ReplaceSlot(nullptr, path_.c_str());
  if (replaces) CopyAccess(final_path_);
}

TemporaryFile::~TemporaryFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!renamed_) unlink(path_.c_str());
  ReplaceSlot(path_.c_str(), nullptr);
}

void TemporaryFile::CopyAccess(const std::string& other) const {
  struct stat status {};
  if (stat(other.c_str(), &status) != 0) return;
  // Only root can give a file away, and only a group's members can give it to that group.
  const bool same_group = fchown(descriptor_, status.st_uid, status.st_gid) == 0 ||
                          fchown(descriptor_, static_cast<uid_t>(-1), status.st_gid) == 0;
  mode_t mode = status.st_mode & ACCESSPERMS;
  if (!same_group || !CopyAccessList(other, descriptor_)) {
    const mode_t of_all = mode & (mode >> 3) & S_IRWXO;
    mode = (mode & S_IRWXU) | (of_all << 3) | of_all;
  }
  fchmod(descriptor_, mode);
}

void TemporaryFile::Reserve(int64_t size) const {
  if (fallocate(descriptor_, 0, 0, size) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
    throw Error("cannot write to {}: {}.", final_path_, std::strerror(errno));
  }
}

void TemporaryFile::WriteAt(int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw Error("cannot write to {}: {}.", final_path_, std::strerror(errno));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void TemporaryFile::Sync() {
  if (fsync(descriptor_) != 0 && errno != EINVAL) {
    throw Error("cannot write to {}: {}.", final_path_, std::strerror(errno));
  }
}

void TemporaryFile::Rename() {
  // Network file systems report a full disk only on closing.
  if (close(std::exchange(descriptor_, -1)) != 0 ||
      std::rename(path_.c_str(), final_path_.c_str()) != 0) {
    throw Error("cannot write to {}: {}.", final_path_, std::strerror(errno));
  }
  renamed_ = true;
}

}  // namespace ossicle
