#include "programs/transcribe/transcript-writer.h"

#include <boost/crc.hpp>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>

#include "base/file-guard.h"
#include "io/output.h"
#include "recognizer/recording-ids.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kChecksumsName = ".transcribe-checksums";

}  // namespace

void TranscriptWriterOptions::Register(Options& options) {
  options.AddChoice("format", &format,
                    {{"text", TranscriptFormat::kText},
                     {"ctm", TranscriptFormat::kCtm},
                     {"srt", TranscriptFormat::kSrt},
                     {"vtt", TranscriptFormat::kVtt},
                     {"json", TranscriptFormat::kJson}},
                    "What to write. CTM and JSON have each word's time and confidence.");
  options.Add("output-dir", &output_dir, "Write a file here for each recording, not to stdout.");
}

TranscriptWriter::TranscriptWriter(const TranscriptWriterOptions& options,
                                   std::vector<std::string> recordings)
    : format_(options.format), recordings_(std::move(recordings)), ids_(RecordingIds(recordings_)) {
  for (const std::string& recording : recordings_) ProtectInput(recording);
  if (options.output_dir.empty()) {
    if (!IsSubtitles(format_) || recordings_.size() == 1) return;
    throw Error("subtitles of several recordings cannot share a file. Give --output-dir.");
  }
  folder_ = fs::absolute(options.output_dir);
  std::error_code failure;
  fs::create_directories(folder_, failure);
  if (failure) throw Error("cannot make the folder {}: {}.", options.output_dir, failure.message());
  std::ifstream checksums(folder_ / kChecksumsName);
  checksums_ = {std::istream_iterator<std::string>(checksums), {}};
  for (size_t i = 0; i < recordings_.size(); ++i) RequireReplaceable(i);
}

void TranscriptWriter::Write(size_t recording, std::span<const Transcript> transcripts) {
  const std::string text = Format(transcripts, ids_[recording], format_);
  folder_.empty() ? WriteAll("-", text) : WriteFile(recording, text);
}

fs::path TranscriptWriter::PathOf(size_t recording) const {
  constexpr const char* kExtensions[] = {".txt", ".ctm", ".srt", ".vtt", ".json"};
  return folder_ / (ids_[recording] + kExtensions[static_cast<int>(format_)]);
}

std::string TranscriptWriter::Checksum(size_t recording, std::string_view text) const {
  // By its path from here, so that the folder can move together with the recordings.
  std::error_code ignored;
  const std::string source = fs::proximate(recordings_[recording], folder_, ignored);
  const std::string record =
      fmt::format("{}\n{}\n{}", PathOf(recording).filename().string(), source, text);
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693> crc;  // ECMA-182.
  crc.process_bytes(record.data(), record.size());
  return fmt::format("{:016x}", crc.checksum());
}

void TranscriptWriter::RequireReplaceable(size_t recording) const {
  const fs::path path = PathOf(recording);
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return;
  std::ifstream file(path, std::ios::binary);
  const std::string found{std::istreambuf_iterator<char>(file), {}};
  if (checksums_.contains(Checksum(recording, found))) return;
  throw Error(
      "{} is in the way: it is not what transcribe wrote there for {}, or it has been edited. Give "
      "another --output-dir, or move that file.",
      path.string(), recordings_[recording]);
}

void TranscriptWriter::WriteFile(size_t recording, std::string_view text) {
  RequireReplaceable(recording);
  // The checksum goes first, and is appended, so that a kill or a second process loses none.
  if (const std::string checksum = Checksum(recording, text); checksums_.insert(checksum).second) {
    std::ofstream checksums(folder_ / kChecksumsName, std::ios::app);
    checksums << checksum + '\n' << std::flush;
    if (!checksums) throw Error("cannot write to {}: {}.", folder_.string(), std::strerror(errno));
  }
  const std::string& audio = recordings_[recording];
  std::error_code ignored;
  const bool is_private =
      fs::is_regular_file(audio, ignored) &&
      (fs::status(audio, ignored).permissions() & fs::perms::others_read) == fs::perms::none;
  const fs::path path = PathOf(recording);
  Output output(path);
  if (is_private && !fs::exists(path, ignored)) output.CopyAccess(audio);
  output.stream() << text;
  output.Commit();
}

}  // namespace ossicle
