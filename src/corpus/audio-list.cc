#include "corpus/audio-list.h"

#include <optional>
#include <unordered_map>

#include "audio/audio-table.h"
#include "base/log.h"
#include "corpus/feature-index.h"

namespace ossicle {
namespace {

struct NamedSource {
  std::string key;
  std::string source;
};

std::vector<NamedSource> ListArchive(TableCursor& cursor, bool permissive) {
  std::vector<NamedSource> sources;
  while (cursor.Next()) {
    const Location location = LocationIn(cursor.archive());
    try {
      Codec<Audio>::Read(cursor.archive().stream());
    } catch (const Error& error) {
      if (!permissive) throw Error("{}: {}", cursor.Place(false), error.what());
      Warn("{}: {} The rest of the archive is left out.", cursor.Place(false), error.what());
      break;
    }
    sources.push_back({cursor.key(), location.input});
  }
  return sources;
}

std::vector<NamedSource> ListSources(const std::string& rspecifier, ScratchArchive& spool) {
  TableCursor cursor(rspecifier);
  const bool permissive = cursor.specifier().permissive;
  if (cursor.specifier().is_script) {
    std::vector<NamedSource> sources;
    while (cursor.Next()) sources.push_back({cursor.key(), AudioSourceOf(cursor.location())});
    return sources;
  }
  if (cursor.archive().Seekable()) return ListArchive(cursor, permissive);
  spool.AddBytes(cursor.archive().stream());
  spool.Finish();
  TableCursor copy("ark:" + spool.path());
  return At(rspecifier, [&] { return ListArchive(copy, permissive); });
}

std::vector<ListedRecording> ReadTables(const std::string& rspecifier, const std::string& segments,
                                        const std::string& utt2spk, ScratchArchive& spool) {
  const std::vector<NamedSource> sources = ListSources(rspecifier, spool);
  std::vector<ListedRecording> recordings;
  std::unordered_map<std::string, size_t> places;
  for (const auto& [key, source] : sources) {
    if (!places.emplace(key, recordings.size()).second) {
      throw Error("{}: {}: this id occurs twice. utils/fix_data_dir.sh removes repeats.",
                  rspecifier, key);
    }
    recordings.push_back({source, {}});
  }

  std::optional<RandomTableReader<std::string>> speakers;
  if (!utt2spk.empty()) speakers.emplace(utt2spk);
  int64_t position = 0;
  const auto add = [&](Segment segment) {
    const auto [place, is_new] = places.emplace(segment.recording, recordings.size());
    if (is_new) recordings.emplace_back();
    const std::string* speaker = speakers ? speakers->Find(segment.utterance) : nullptr;
    recordings[place->second].utterances.push_back(
        {position++, std::move(segment), speaker != nullptr ? *speaker : ""});
  };
  if (segments.empty()) {
    for (const NamedSource& whole : sources) add({whole.key, whole.key});
  } else {
    ForEachLine(segments, [&](std::string_view line) { add(Segment::FromLine(line)); });
  }
  std::erase_if(recordings,
                [](const ListedRecording& unused) { return unused.utterances.empty(); });
  return recordings;
}

void Broadcast(std::vector<ListedRecording>& recordings, Synchronizer& ranks) {
  Packet packet;
  packet.Put(recordings.size());
  for (const auto& [source, utterances] : recordings) {
    packet.Put(source).Put(utterances.size());
    for (const auto& [position, segment, speaker] : utterances) {
      packet.Put(position).Put(segment.utterance).Put(segment.recording).Put(segment.start);
      packet.Put(segment.end).Put(segment.channel).Put(speaker);
    }
  }
  ranks.BroadcastBytes(packet.bytes(), "to share the list of audio");
  recordings.resize(packet.Take<size_t>());
  for (auto& [source, utterances] : recordings) {
    source = packet.Take<std::string>();
    utterances.resize(packet.Take<size_t>());
    for (ListedUtterance& utterance : utterances) {
      utterance = {packet.Take<int64_t>(),
                   {packet.Take<std::string>(), packet.Take<std::string>(), packet.Take<double>(),
                    packet.Take<double>(), packet.Take<int>()},
                   packet.Take<std::string>()};
    }
  }
}

}  // namespace

std::vector<ListedRecording> ListAudio(const std::string& recordings, const std::string& segments,
                                       const std::string& utt2spk, ScratchArchive& spool,
                                       Synchronizer& ranks) {
  std::vector<ListedRecording> list;
  ranks.RunWithHeartbeat("to list the audio", [&] {
    if (ranks.is_root()) list = ReadTables(recordings, segments, utt2spk, spool);
  });
  if (ranks.size() > 1) Broadcast(list, ranks);
  return list;
}

}  // namespace ossicle
