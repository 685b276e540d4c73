#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/options.h"
#include "recognizer/transcript.h"

namespace ossicle {

struct TranscriptWriterOptions {
  TranscriptFormat format = TranscriptFormat::kText;
  std::string output_dir;

  void Register(Options& options);
};

/// Writes transcripts to standard output, or each to a file of a folder. There, a file is replaced
/// only if it is an earlier transcript of the same recording that nobody has edited. A hidden file
/// keeps a checksum of each.
class TranscriptWriter {
 public:
  /// Throws an Error if any of the recordings' transcripts could not be written.
  TranscriptWriter(const TranscriptWriterOptions& options, std::vector<std::string> recordings);

  /// Writes the transcript of a recording, given by its index, or one for each of its channels.
  void Write(size_t recording, std::span<const Transcript> transcripts);

 private:
  std::filesystem::path PathOf(size_t recording) const;
  std::string Checksum(size_t recording, std::string_view text) const;
  void RequireReplaceable(size_t recording) const;
  void WriteFile(size_t recording, std::string_view text);

  TranscriptFormat format_;
  std::vector<std::string> recordings_;
  std::vector<std::string> ids_;
  std::filesystem::path folder_;  // Empty for standard output.
  std::unordered_set<std::string> checksums_;
};

}  // namespace ossicle
