#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

#include "base/matrix.h"
#include "io/output.h"
#include "io/table-cursor.h"
#include "io/temporary-file.h"

namespace ossicle {

/// A temporary archive that holds features or audio for the length of a run. The first Add makes
/// the file.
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

  /// With these, the file is a table that can be read by its path.
  void AddEntry(std::string_view key, const DoubleMatrix& matrix);
  void AddBytes(std::istream& archive);

  void Finish();

  /// Empty until the first Add.
  const std::string& path() const { return path_; }

 private:
  void Create();
  template <typename Write>
  auto WithStream(Write&& write);

  std::string folder_;
  Readers readers_;
  std::string path_;
  std::unique_ptr<TemporaryFile> file_;
  std::unique_ptr<Output> output_;
};

}  // namespace ossicle
