#include "hub/partial-file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "hub/cache.h"

namespace ossicle {

PartialFile::PartialFile(std::string path) : path_(std::move(path)) { Open(); }

PartialFile::~PartialFile() {
  if (size_ == 0 && HasItsName()) unlink(path_.c_str());
  close(descriptor_);
}

void PartialFile::Open() {
  constexpr int kFlags = O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW;
  descriptor_ = open(path_.c_str(), kFlags, 0666);
  // In a cache that a group shares, it may be what another user left.
  if (descriptor_ < 0 && errno == EACCES && unlink(path_.c_str()) == 0) {
    descriptor_ = open(path_.c_str(), kFlags, 0666);
  }
  if (descriptor_ < 0) throw CacheWriteError(path_, errno == ENOENT ? EACCES : errno);
  size_ = lseek(descriptor_, 0, SEEK_END);
}

bool PartialFile::HasItsName() const {
  struct stat mine {};
  struct stat named {};
  return fstat(descriptor_, &mine) == 0 && stat(path_.c_str(), &named) == 0 &&
         mine.st_ino == named.st_ino;
}

void PartialFile::RequireRoom(int64_t total) const {
  struct statvfs disk {};
  // A file system that does not know its size reports none.
  if (fstatvfs(descriptor_, &disk) != 0 || disk.f_blocks == 0) return;
  const auto room = static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
  if (total - size_ <= room) return;
  throw Error(
      "{} more are needed in {}, and its disk has {} free. Make room, or set HF_HUB_CACHE to a "
      "folder on another disk.",
      FormatBytes(total - size_), std::filesystem::path(path_).parent_path().string(),
      FormatBytes(room));
}

void PartialFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw CacheWriteError(path_, errno);
    size_ += written;
    bytes.remove_prefix(written);
  }
}

void PartialFile::Discard() {
  if (size_ == 0) return;
  // Not truncated, since another writer may have given this very file its final name.
  if (unlink(path_.c_str()) != 0 && errno != ENOENT) throw CacheWriteError(path_, errno);
  close(descriptor_);
  Open();
}

std::string PartialFile::Checksum(Digest::Kind kind) const {
  Digest digest(kind);
  if (kind == Digest::Kind::kSha1) digest.Update(fmt::format("blob {}{}", size_, '\0'));
  std::string buffer(std::min<int64_t>(size_, 1 << 20), '\0');
  for (int64_t done = 0; done < size_;) {
    const size_t wanted = std::min<size_t>(buffer.size(), size_ - done);
    const ssize_t got = pread(descriptor_, buffer.data(), wanted, done);
    if (got < 0) throw Error("cannot read {}: {}.", path_, std::strerror(errno));
    if (got == 0) break;
    digest.Update(std::string_view(buffer).substr(0, got));
    done += got;
  }
  return digest.Finish();
}

void PartialFile::Rename(const std::string& final_path) {
  // Network file systems report a full disk only now.
  if (fsync(descriptor_) != 0 && errno != EINVAL) throw CacheWriteError(path_, errno);
  errno = ENOENT;
  if (HasItsName() && std::rename(path_.c_str(), final_path.c_str()) == 0) return;
  const int error = errno;
  if (access(final_path.c_str(), F_OK) != 0) throw CacheWriteError(final_path, error);
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} bytes", bytes);
  auto amount = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  while (amount >= 999.5) {
    amount /= 1000;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.{}f} {}B", amount, amount < 9.95 ? 1 : 0, prefixes.front());
}

}  // namespace ossicle
