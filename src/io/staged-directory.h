#pragma once

#include <string>
#include <vector>

namespace ossicle {

/// Replaces files that belong together. They are written to a hidden folder first, and the
/// directory never holds some that are old beside some that are new.
class StagedDirectory {
 public:
  /// Makes `directory` if need be. `names` are all the files of the set. Each keeps its
  /// permissions, and one that is not written again is removed.
  StagedDirectory(std::string directory, std::vector<std::string> names);
  ~StagedDirectory();
  StagedDirectory(const StagedDirectory&) = delete;
  StagedDirectory& operator=(const StagedDirectory&) = delete;

  /// Where to write one of the files, as an Output.
  std::string Path(const std::string& name) const;

  /// Whether the directory has this file, and Commit would give it other contents.
  bool Changes(const std::string& name) const;

  void Commit();

 private:
  std::string directory_;
  std::vector<std::string> names_;
  std::string stage_;
};

}  // namespace ossicle
