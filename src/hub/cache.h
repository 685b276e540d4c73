#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/error.h"

namespace ossicle {

/// Says that `path` could not be written, and gives the cure for that errno.
Error CacheWriteError(const std::string& path, int error_number);

/// Holds an flock, as huggingface_hub does. A lock only spares a second download, so where the file
/// system has none the work goes on without.
class CacheLock {
 public:
  /// `what` is named in the log if the wait is long.
  CacheLock(const std::string& path, const std::string& what);
  ~CacheLock();
  CacheLock(const CacheLock&) = delete;
  CacheLock& operator=(const CacheLock&) = delete;

 private:
  int descriptor_ = -1;
};

/// One model's folder in huggingface_hub's cache. The caller checks every name with hub/name.h.
///
///   models--OWNER--NAME/blobs/CHECKSUM          contents
///                       snapshots/COMMIT/FILE   a link to a blob
///                       .no_exist/COMMIT/FILE   empty: the commit has no such file
///                       refs/REVISION           the commit of a branch or a tag
///   .locks/models--OWNER--NAME/CHECKSUM.lock
///
/// The const methods write nothing, so they serve on a cache that is read-only.
class HubCache {
 public:
  HubCache(const std::string& root, const std::string& id);

  std::optional<std::string> ReadRef(const std::string& revision) const;
  void WriteRef(const std::string& revision, const std::string& commit);

  /// Writes the ref unless another process just has, and returns the commit that it then holds.
  std::string ClaimRef(const std::string& revision, const std::string& commit);

  std::optional<std::string> Find(const std::string& commit, const std::string& file) const;

  /// Whether the snapshot has model.safetensors or a shard of it.
  bool HasWeights(const std::string& commit) const;

  bool IsMarkedAbsent(const std::string& commit, const std::string& file) const;
  void MarkAbsent(const std::string& commit, const std::string& file);

  /// The folders of these two exist afterwards.
  std::string BlobPath(const std::string& name);
  std::string LockPath(const std::string& name);

  /// Enters a blob in a snapshot, and returns its path there.
  std::string Link(const std::string& commit, const std::string& file, const std::string& blob);

 private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

}  // namespace ossicle
