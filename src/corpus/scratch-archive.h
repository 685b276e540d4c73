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
  ~ScratchArchive();
  ScratchArchive(const ScratchArchive&) = delete;
  ScratchArchive& operator=(const ScratchArchive&) = delete;

  /// Returns where the features can be read after Finish.
  Location Add(const Matrix& features);

  /// With these, the file is a table that can be read by its path.
  void AddEntry(std::string_view key, const DoubleMatrix& matrix);
  void AddBytes(std::istream& archive);

  void Finish();

  /// Makes the file ahead of the first Add, and returns its name.
  std::string CreateNow();

  /// Opens the file that CreateNow made, in this process or in another on this host. The name can
  /// then be removed, since path() leads to the open file.
  void HoldOpen(const std::string& name);

  /// Empty until there is a file.
  const std::string& path() const { return path_; }

 private:
  void Create();
  template <typename Write>
  auto WithStream(Write&& write);

  std::string folder_;
  Readers readers_;
  int held_descriptor_ = -1;
  std::string path_;
  std::unique_ptr<TemporaryFile> file_;
  std::unique_ptr<Output> output_;
};

}  // namespace ossicle
