#pragma once

#include <cstdint>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>

namespace ossicle {

class DescriptorWriter;
class GzipWriter;
class OutputClaim;
class Subprocess;
class TemporaryFile;

/// Opens a Kaldi output name: a path, `-` for standard output, or `| command`. A path that ends in
/// ".gz" is compressed. A file gets its name only at Commit, so a failure leaves neither a partial
/// file nor a damaged older one, whose permissions it keeps. Writing throws an Error on any
/// failure, as it does for a file that the command also reads.
class Output {
 public:
  enum class Durability { kOrdinary, kSurvivesPowerCut };

  explicit Output(const std::string& name);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  std::ostream& stream() { return stream_; }

  /// The number of bytes written so far, if uncompressed.
  int64_t Tell() const;

  /// Whether another program may be reading as we write.
  bool IsLive() const { return file_ == nullptr; }

  /// For a copy or a cache of `source`: lets just those read the file who can read that one.
  void CopyAccess(const std::string& source);

  /// Flushes, then names the file or waits for the command.
  void Commit(Durability durability = Durability::kOrdinary);

 private:
  int OpenPath(const std::string& path);

  int owned_descriptor_ = -1;
  std::unique_ptr<Subprocess> command_;
  std::unique_ptr<OutputClaim> claim_;
  std::unique_ptr<TemporaryFile> file_;
  std::unique_ptr<DescriptorWriter> writer_;
  std::unique_ptr<GzipWriter> gzip_;
  std::ostream stream_{nullptr};
};

/// Writes and commits a whole output.
void WriteAll(const std::string& name, std::string_view bytes);

}  // namespace ossicle
