#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hub/digest.h"

namespace ossicle {

/// A download in progress. Unlike a TemporaryFile it outlives the process, so that the next can go
/// on from its end.
///
/// Some cluster file systems grant a lock to every node at once. Two writers then do no harm: each
/// puts the same bytes at the same offsets, and the checksum is taken from the file itself.
class PartialFile {
 public:
  explicit PartialFile(std::string path);
  ~PartialFile();
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  int64_t size() const { return size_; }

  /// Throws an Error if the disk has no room for the file to grow to `total` bytes.
  void RequireRoom(int64_t total) const;

  void Append(std::string_view bytes);

  /// Starts again from nothing.
  void Discard();

  /// A SHA-1 is that of a git blob, which covers a header too.
  std::string Checksum(Digest::Kind kind) const;

  void Rename(const std::string& final_path);

 private:
  void Open();
  bool HasItsName() const;

  std::string path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

/// "1.6 kB", "378 MB" or "2.4 GB".
std::string FormatBytes(int64_t bytes);

}  // namespace ossicle
