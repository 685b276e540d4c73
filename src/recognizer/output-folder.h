#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace ossicle {

/// A name for each recording, to go in a CTM file and to begin its transcript's name. It is the
/// file's, without the extension. Recordings that share that get their folders before it, as in
/// "monday_1", or else keep their extensions. No two are the same, even with "_" for their spaces.
std::vector<std::string> DistinctNames(const std::vector<std::string>& recordings);

/// A folder of transcripts, where a file is replaced only if it is an earlier transcript of the
/// same recording that nobody has edited. A hidden file there keeps a checksum of each.
class OutputFolder {
 public:
  explicit OutputFolder(const std::string& path);

  /// Throws an Error unless the file `name` is absent, or may be replaced.
  void RequireReplaceable(const std::string& name, const std::string& recording) const;

  void Write(const std::string& name, const std::string& recording, std::string_view transcript);

 private:
  std::string Checksum(const std::string& name, const std::string& recording,
                       std::string_view transcript) const;

  std::filesystem::path path_;
  std::unordered_set<std::string> checksums_;
};

}  // namespace ossicle
