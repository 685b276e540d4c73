#pragma once

// Keeps a command's outputs off its inputs. Files are told apart by identity and not by name, so
// links and other spellings of a path make no difference.

#include <string>

namespace ossicle {

/// The functions below act only while one of these lives, as it does for the body of every Tool.
class FileGuard {
 public:
  FileGuard();
  ~FileGuard();
  FileGuard(const FileGuard&) = delete;
  FileGuard& operator=(const FileGuard&) = delete;
};

/// Says that the command reads this file. Throws an Error if it is also writing it. Anything but an
/// ordinary file is passed over.
void ProtectInput(const std::string& path);
void ProtectInput(int descriptor, const std::string& name);

/// Lets an output replace this input, because the output holds all that the input did.
void AllowReplacing(const std::string& path);

/// Throws an Error if writing to `path` would replace an input.
void RequireNotInput(const std::string& path);

/// Holds a name for an output that is being written. Throws an Error if it is that of an input, or
/// of another such output.
class OutputClaim {
 public:
  explicit OutputClaim(const std::string& path);
  ~OutputClaim();
  OutputClaim(const OutputClaim&) = delete;
  OutputClaim& operator=(const OutputClaim&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::string real_path_;
};

}  // namespace ossicle
