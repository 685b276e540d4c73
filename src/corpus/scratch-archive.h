#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/matrix.h"
#include "io/output.h"
#include "io/table-cursor.h"
#include "io/temporary-file.h"

namespace ossicle {

/// A temporary archive that holds features for the length of a run. The first Add makes the file.
class ScratchArchive {
 public:
  enum class Readers {
    kThisProcess,  ///< it has no name, and so vanishes however the process ends
    kAllRanks,     ///< if the process is killed, the next such archive in its folder removes it
  };

  ScratchArchive(std::string folder, Readers readers)
      : folder_(std::move(folder)), readers_(readers) {}

  /// Returns where the features can be read after Finish.
  Location Add(const Matrix& features);
  void Finish();

  /// Empty until the first Add.
  const std::string& path() const { return path_; }

 private:
  void Create();

  std::string folder_;
  Readers readers_;
  std::string path_;
  std::unique_ptr<TemporaryFile> file_;
  std::unique_ptr<Output> output_;
};

}  // namespace ossicle
