#pragma once

// Tables of recordings: wav.scp, and archives of WAV files. A recording of a script that is
// missing, damaged or cut short is a Failure, or under the `p` modifier a plain Skip. A command
// that fails, and a damaged archive, are treated as in any table.

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "audio/audio-file.h"
#include "base/tally.h"
#include "io/table-reader.h"

namespace ossicle {

/// A line of a wav.scp as OpenAudio takes it. A path may end in brackets, which for a matrix would
/// be a range.
std::string AudioSourceOf(const Location& location);

/// ForEachEntry, for recordings. It skips those that have no samples.
Tally ForEachRecording(const std::string& rspecifier,
                       const std::function<void(const std::string& key, const Audio&)>& action);

/// Finds recordings by their ids, and keeps the last one open.
class RecordingTable {
 public:
  explicit RecordingTable(const std::string& rspecifier);

  /// Calls `action` with the recording. Throws a Skip if there is none, or it cannot be used.
  void With(const std::string& key, const std::function<void(const Audio&)>& action);

 private:
  Audio Open(const std::string& key);

  std::string name_;
  ReadSpecifier specifier_;
  std::unordered_map<std::string, std::string> sources_;
  std::optional<RandomTableReader<Audio>> archive_;

  std::string last_key_;
  Audio last_audio_;
  std::exception_ptr last_skip_;  // So that a bad recording is not decoded for each segment.
};

}  // namespace ossicle
