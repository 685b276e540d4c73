#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ossicle {

/// Follows the final name in the name of a file that is still being written.
inline constexpr std::string_view kPartialMark = ".partial-";

/// A new file that is removed again unless it is given its final name: by the destructor, and when
/// the process is ended by INT, TERM or HUP.
class TemporaryFile {
 public:
  enum class Access {
    kAsReplaced,  ///< that of the file at the final path or, if there is none, of any new file
    kPrivate,     ///< the owner's alone, for a scratch copy of the user's data
  };

  /// Creates the file beside `final_path`, so that renaming it is atomic.
  explicit TemporaryFile(std::string final_path, Access access = Access::kAsReplaced);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }

  /// Takes the owner, group, mode and access list of `other`. Where the system does not allow that,
  /// fewer can read this file, and never more.
  void CopyAccess(const std::string& other) const;

  /// Fails at once if the disk has no room for so many bytes, where the file system can tell.
  void Reserve(int64_t size) const;

  void WriteAt(int64_t offset, std::span<const std::byte> bytes) const;

  /// Waits until the contents would survive a power cut.
  void Sync();

  /// Closes the file and gives it the final name.
  void Rename();

 private:
  std::string final_path_;
  std::string path_;
  int descriptor_ = -1;
  bool renamed_ = false;
};

}  // namespace ossicle
