#include "augment/recording-set.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>

#include "audio/audio-table.h"
#include "augment/signal.h"
#include "base/log.h"
#include "io/checksum.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

constexpr double kLongestClipSeconds = 10;
constexpr int kMostSilentDraws = 200;

/// Folders of noises come with licences and lists, and from a Mac with "._" beside each file.
bool IsAudioFileName(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".aac",  ".aif", ".aiff", ".au",   ".caf",
                                              ".flac", ".m4a", ".mp3",  ".oga",  ".ogg",
                                              ".opus", ".sph", ".wav",  ".webm", ".wma"};
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return !path.filename().string().starts_with('.') &&
         std::ranges::count(kExtensions, extension) > 0;
}

std::vector<std::string> ListFolder(const std::string& folder) try {
  std::vector<std::string> sources;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink)) {
    if (IsAudioFileName(entry.path()) && !entry.is_directory()) sources.push_back(entry.path());
  }
  std::ranges::sort(sources);
  return sources;
} catch (const fs::filesystem_error& error) {
  throw Error("cannot list the files of {}: {}.", folder, error.code().message());
}

std::vector<std::string> ListSources(const std::string& name) {
  std::error_code ignored;
  if (fs::is_directory(name, ignored)) return ListFolder(name);
  if (!IsTableSpecifier(name) && IsAudioFileName(name)) return {name};
  TableCursor script(IsTableSpecifier(name) ? name : "scp:" + name);
  if (!script.specifier().is_script) {
    throw Error("{} is an archive. Give the scp that lists its entries, or a folder.", name);
  }
  std::vector<std::string> sources;
  while (script.Next()) sources.push_back(AudioSourceOf(script.location()));
  return sources;
}

}  // namespace

RecordingSet::RecordingSet(const std::string& name, int64_t cache_bytes)
    : name_(name), cache_(cache_bytes) {
  const bool permissive = IsTableSpecifier(name) && ReadSpecifier::Parse(name).permissive;
  for (const std::string& source : ListSources(name)) {
    try {
      const Audio audio = OpenAudio(source);
      if (audio.num_samples() == 0) throw Error("it has no samples.");
      audio.RequireEnd();
      const auto num_clips = static_cast<int64_t>(std::ceil(audio.Seconds() / kLongestClipSeconds));
      recordings_.push_back({source, audio.num_samples(), num_clips_, num_clips});
      num_clips_ += num_clips;
    } catch (const Error& error) {
      if (!permissive)
        throw Error("{}: {} Mend it, or take it out of {}.", source, error.what(), name);
      Warn("leaving out {}: {}", source, error.what());
    }
  }
  if (recordings_.empty()) {
    throw Error("{} has no recordings. Name a folder of audio files, or a wav.scp.", name);
  }
}

SharedSamples RecordingSet::ReadClip(const Recording& recording, int64_t clip, int channel,
                                     int sample_rate) const {
  const int64_t first = recording.num_samples * clip / recording.num_clips;
  const int64_t end = recording.num_samples * (clip + 1) / recording.num_clips;
  const int64_t version = 2 * int64_t{sample_rate} + channel;
  return cache_.Get(version * num_clips_ + recording.first_clip + clip, [&] {
    return AudioClip{recording.source, channel, first, end - first}.Read(sample_rate);
  });
}

Samples RecordingSet::DrawExcerpt(size_t size, int sample_rate, Random random) const {
  for (int draw = 0; draw < kMostSilentDraws; ++draw) {
    auto clip = static_cast<int64_t>(random.Uniform() * static_cast<double>(num_clips_));
    const Recording& recording =
        *std::prev(std::ranges::upper_bound(recordings_, clip, {}, &Recording::first_clip));
    clip -= recording.first_clip;
    Samples excerpt;
    for (double start = random.Uniform(); excerpt.size() < size; start = 0, ++clip) {
      const SharedSamples samples =
          ReadClip(recording, clip % recording.num_clips, /*channel=*/-1, sample_rate);
      if (samples->empty()) break;
      const auto first = static_cast<ptrdiff_t>(start * static_cast<double>(samples->size()));
      excerpt.insert(excerpt.end(), samples->begin() + first, samples->end());
    }
    excerpt.resize(size);
    if (size < 2 || Power(excerpt) > 0) return excerpt;
  }
  RefuseSilence();
}

SharedSamples RecordingSet::DrawImpulseResponse(int sample_rate, Random random) const {
  for (int draw = 0; draw < kMostSilentDraws; ++draw) {
    const int index = random.Integer(0, static_cast<int>(recordings_.size()) - 1);
    SharedSamples response = ReadClip(recordings_[index], /*clip=*/0, /*channel=*/0, sample_rate);
    if (!response->empty()) return response;
  }
  RefuseSilence();
}

void RecordingSet::RefuseSilence() const {
  throw Error("nearly all of {} is digital silence. Take the silent recordings out.", name_);
}

uint32_t RecordingSet::Fingerprint(const std::string& name) {
  std::vector<uintmax_t> sizes;
  std::error_code ignored;
  for (const std::string& source : ListSources(name))
    sizes.push_back(fs::file_size(source, ignored));
  return Crc32(std::as_bytes(std::span(sizes)));
}

}  // namespace ossicle
